#include <fmt/format.h>

#include <algorithm>

#include "apps/gpudiag/render/formats.hpp"
#include "apps/gpudiag/render/phrases.hpp"

namespace gpudiag {
namespace {

/// JUnit's element for a test case with this verdict.
std::string_view element_for(Verdict verdict) {
    constexpr std::array<std::string_view, verdict_names.size()> elements{
        "skipped", "system-out", "system-out", "error", "failure", "failure"};
    return elements.at(static_cast<std::size_t>(verdict));
}

std::string test_case(const Result& result) {
    std::string body = xml_text(result.summary) + "\n";
    for (const Finding& finding : result.findings) {
        body += fmt::format("{}: {}\n", cause_phrase(finding), xml_text(finding.evidence));
    }
    body += xml_text(result.reproduce);
    const std::string message =
        result.is_right() ? "" : fmt::format(" message=\"{}\"", xml_text(result.summary));
    return fmt::format(
        "    <testcase classname=\"{0}\" name=\"{1} on {2}{3}\" time=\"{4:.3f}\">\n"
        "      <{5}{6}>{7}</{5}>\n    </testcase>\n",
        xml_text(result.check), xml_text(result.case_name), device_key(result.device),
        result.injected ? " (injected " + xml_text(*result.injected) + ")" : "",
        result.seconds.count(), element_for(result.verdict), message, body);
}

}  // namespace

std::string render_junit(const Record& record) {
    const auto count = [&](std::string_view element) {
        return std::ranges::count(record.results, element,
                                  [](const Result& r) { return element_for(r.verdict); });
    };
    std::string text = fmt::format(
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n"
        "  <testsuite name=\"{}\" timestamp=\"{}\" time=\"{:.3f}\" tests=\"{}\" failures=\"{}\" "
        "errors=\"{}\" skipped=\"{}\">\n",
        xml_text(record.command), xml_text(record.started), record.seconds.count(),
        record.results.size(), count("failure"), count("error"), count("skipped"));
    for (const Result& result : record.results) {
        text += test_case(result);
    }
    return text + "  </testsuite>\n</testsuites>\n";
}

}  // namespace gpudiag
