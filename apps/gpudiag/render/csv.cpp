#include <fmt/format.h>

#include "apps/gpudiag/render/formats.hpp"
#include "apps/gpudiag/render/phrases.hpp"
#include "lib/record/serialise.hpp"

namespace gpudiag {
namespace {

/// A field that a spreadsheet reads as text. A leading apostrophe keeps it from being a formula.
std::string field(std::string_view text) {
    std::string safe = text.find_first_of("=+-@") == 0 ? "\"'" : "\"";
    for (const char c : printable(text)) {
        safe.append(c == '"' ? 2 : 1, c);
    }
    return safe + "\"";
}

}  // namespace

std::string render_csv(const Record& record) {
    std::string text =
        "started,check,case,device,name,id,verdict,cause,suspect,compared,mismatches,seconds,"
        "injected,summary,reproduce\r\n";
    for (const Result& result : record.results) {
        const Finding* const first = result.findings.empty() ? nullptr : &result.findings.front();
        text += fmt::format(
            "{},{},{},{},{},{},{},{},{},{},{},{:.3f},{},{},{}\r\n", field(record.started),
            field(result.check), field(result.case_name), device_key(result.device),
            field(result.device.name), field(short_id(result.device)), name_of(result.verdict),
            first != nullptr ? name_of(first->cause) : "",
            first != nullptr ? name_of(first->suspect) : "", result.compared, result.mismatches,
            result.seconds.count(), field(result.injected.value_or("")), field(result.summary),
            field(result.reproduce));
    }
    return text;
}

}  // namespace gpudiag
