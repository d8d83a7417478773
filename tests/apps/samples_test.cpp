#include <nlohmann/json.hpp>

#include <fstream>

#include "lib/base/text.hpp"
#include "lib/platform/shell.hpp"
#include "lib/record/serialise.hpp"
#include "tests/support/arrays.hpp"
#include "tests/support/catch.hpp"

namespace gpudiag::test {

TEST_CASE("every sample gets its verdict and its cause from the real program") {
    const Json cases = Json::parse(std::ifstream(samples_folder() + "/cases.json"));
    REQUIRE(cases.size() >= 24);
    for (const Json& row : cases) {
        const std::string arguments = row["args"];
        const ShellResult ran = shell(
            fmt::format("cd {} && gpudiag {} --json", shell_word(samples_folder()), arguments));
        INFO(arguments << "\n" << ran.out << ran.err);
        const Result result = ran.record().results.at(0);
        CHECK(name_of(result.verdict) == row["verdict"].get<std::string>());
        CHECK(ran.status == exit_code(result.verdict, false));
        CHECK(result.device.kind == DeviceKind::file);
        if (!row["cause"].is_null()) {
            CHECK(name_of(result.findings.at(0).cause) == row["cause"].get<std::string>());
        }
    }
}

}  // namespace gpudiag::test
