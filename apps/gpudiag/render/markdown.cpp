#include <fmt/format.h>

#include <algorithm>

#include "apps/gpudiag/render/formats.hpp"
#include "apps/gpudiag/render/layout.hpp"
#include "apps/gpudiag/render/phrases.hpp"
#include "kernels/base/text.hpp"

namespace gpudiag {
namespace {

/// Text that stays text: no markup, link, HTML, formula or mention.
std::string escaped(std::string_view text) {
    constexpr std::string_view special = "\\`*_[]<>|&~#@$";
    std::string safe;
    for (const char c : printable(text)) {
        safe.append(special.find(c) != std::string_view::npos ? "\\" : "").push_back(c);
    }
    return safe;
}

/// An indented block, which nothing inside it can close.
std::string verbatim(std::string_view lines) {
    std::string block = "\n";
    for (const std::string_view line : split(lines.substr(0, lines.size() - 1), '\n')) {
        block += fmt::format("    {}\n", line);
    }
    return block;
}

std::string results_table(const Record& record) {
    std::string table = "\n| Verdict | Check | Case | Device | Summary |\n|---|---|---|---|---|\n";
    for (const Result& result : record.results) {
        table += fmt::format("| {}{} | {} | {} | {} | {} |\n", shout(result.verdict),
                             result.injected ? " (injected " + escaped(*result.injected) + ")" : "",
                             escaped(result.title), escaped(result.case_name),
                             device_label(result.device), escaped(result.summary));
    }
    return table;
}

std::string findings(const Record& record) {
    std::string text;
    for (const auto& [result, finding] : explanations_of(record)) {
        text += fmt::format("\n**{} on {}: {}**\n\n{}\n", escaped(case_label(*result)),
                            device_label(result->device), cause_phrase(*finding),
                            escaped(finding->evidence));
        if (!finding->advice.empty()) {
            text += fmt::format("\nTry: {}\n", escaped(finding->advice));
        }
        text += verbatim(wrapped_command(result->reproduce, 0));
    }
    return text;
}

std::string details(const Record& record) {
    std::string text;
    for (const Result& result : record.results) {
        std::string lines;
        for (const Detail& detail : result.details) {
            lines += detail.verbose ? "" : drawn(detail, 0);
        }
        if (!lines.empty()) {
            text += fmt::format("\nDetails of {} on {}:\n{}", escaped(result.case_name),
                                device_label(result.device), verbatim(lines));
        }
    }
    return text;
}

}  // namespace

std::string render_markdown(const Record& record) {
    std::string text =
        fmt::format("### gpudiag: {} {}\n", shout(record.verdict), closing_words(record));
    for (auto result = record.results.begin(); result != record.results.end(); ++result) {
        if (result == record.results.begin() || result->device != std::prev(result)->device) {
            text += fmt::format("\n{}\n", escaped(device_heading(result->device)));
        }
    }
    for (const auto& paragraphs : {record.conclusion, overrides_of(record)}) {
        for (const std::string& paragraph : paragraphs) {
            text += fmt::format("\n{}\n", escaped(paragraph));
        }
    }
    text += results_table(record) + findings(record) + details(record);
    text += fmt::format("\n<details><summary>Set-up</summary>\n\n- gpudiag: {}\n- command: {}\n",
                        escaped(record.version), escaped(record.command));
    for (const auto& [name, value] : record.environment) {
        text += fmt::format("- {}: {}\n", escaped(name), escaped(value));
    }
    return text + "\n</details>\n";
}

}  // namespace gpudiag
