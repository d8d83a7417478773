#include "tests/support/arrays.hpp"

#include <fmt/format.h>

#include "lib/arrays/reader.hpp"
#include "lib/base/random.hpp"
#include "lib/base/text.hpp"
#include "tests/support/catch.hpp"

namespace gpudiag::test {

std::string npy_file(const std::string& header, std::string_view data, int version) {
    std::string file = "\x93NUMPY";
    file += {static_cast<char>(version), '\0', static_cast<char>((header.size() + 1) % 256),
             static_cast<char>((header.size() + 1) / 256)};
    file.append(version == 1 ? 0 : 2, '\0');
    return file.append(header).append("\n").append(data);
}

std::string text_of(const std::vector<float>& values, std::size_t cols, std::string_view format,
                    std::string_view separator) {
    std::string text;
    for (std::size_t i = 0; i < values.size(); ++i) {
        text.append(fmt::format(fmt::runtime(format), values[i]))
            .append((i + 1) % cols == 0 ? "\n" : separator);
    }
    return text;
}

Array parsed(std::string_view content, const ReadHints& hints, const std::string& name) {
    const auto copy = std::make_shared<std::string>(content);
    const std::size_t colon = name.find(':');
    const auto member =
        colon == std::string::npos ? std::nullopt : std::optional(name.substr(colon + 1));
    return parse_array({.file = name.substr(0, colon), .member = member},
                       {.view = *copy, .owner = copy}, hints);
}

std::vector<double> values_in(const Array& array) {
    std::vector<double> values(array.values());
    array.read(0, values);
    return values;
}

std::string refusal(std::string_view content, const ReadHints& hints, const std::string& name) {
    try {
        parsed(content, hints, name);
    } catch (const Error& error) {
        CHECK(error.problem().cause == Cause::bad_input);
        return error.problem().evidence;
    }
    return "";
}

std::vector<float> random_floats(std::uint64_t seed, std::size_t count) {
    std::vector<float> values(count);
    for (std::size_t i = 0; i < count; ++i) {
        values[i] = static_cast<float>(Random(seed).signed_unit(i));
    }
    return values;
}

std::vector<Result> FileFixture::run_all(const std::string& command) const {
    std::string full;
    for (const std::string_view word : split(command, ' ')) {
        full.append(full.empty() ? "" : " ")
            .append(word.starts_with('@') ? (folder_.path() / word.substr(1)).string()
                                          : std::string(word));
    }
    return CommandFixture().run(full);
}

std::string FileFixture::outcome(const std::string& command) const {
    const Result result = run(command);
    UNSCOPED_INFO(describe(result));
    return fmt::format("{}{}{}", name_of(result.verdict), result.findings.empty() ? "" : " ",
                       result.findings.empty() ? "" : name_of(result.findings.front().cause));
}

std::string samples_folder() { return (source_folder() / "tests/samples").string(); }

}  // namespace gpudiag::test
