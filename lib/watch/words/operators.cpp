#include "lib/watch/words/operators.hpp"

#include <fmt/ranges.h>

#include "lib/watch/words/writer.hpp"

namespace gpudiag::watch {
namespace {

constexpr const char* fp32_switch =
    "for full fp32, set torch.backends.cudnn.allow_tf32 and torch.backends.cuda.matmul.allow_tf32 "
    "to False";

/// What makes PyTorch take another way.
std::string way_around(const std::string& name) {
    for (const auto& [word, remedy] :
         {std::pair{"compiled", "TORCH_COMPILE_DISABLE=1"},
          {"cudnn_attention", "torch.backends.cuda.enable_cudnn_sdp(False)"},
          {"efficient_attention", "torch.backends.cuda.enable_mem_efficient_sdp(False)"},
          {"flash_attention", "torch.backends.cuda.enable_flash_sdp(False)"},
          {"convolution", "torch.backends.cudnn.enabled = False"},
          {"cudnn", "torch.backends.cudnn.enabled = False"}}) {
        if (name.find(word) != std::string::npos) {
            return remedy;
        }
    }
    return "another version of PyTorch, or another type for that operator";
}

std::string unwatched_text(const python::Journal& journal) {
    return fmt::format("PyTorch's operators were not watched: {}.", journal.why_unwatched);
}

std::string samples_text(const python::Journal& journal, bool is_repeated) {
    if (!journal.why_unwatched.empty()) {
        return unwatched_text(journal);
    }
    const std::string watched =
        fmt::format("PyTorch's operators: {} watched{}", count_of(journal.watched_calls, "call"),
                    journal.has_gaps ? ", in samples" : "");
    if (is_repeated) {
        return watched +
               ", only for the order of streams. A plain run or --thorough follows NaN and "
               "uninitialised tensors.";
    }
    return fmt::format("{}. With more than one run, --thorough holds them to the CPU{}.", watched,
                       journal.has_gaps ? ", and misses no NaN" : "");
}

std::string loss_text(const python::JudgedCall& call) {
    return fmt::format("{} in {}{} ({})", call.place.operator_name, call.precision, at(call.place),
                       brief(call.error));
}

std::vector<std::string> worst_losses(const python::Journal& journal) {
    constexpr std::size_t max_named = 3;
    std::multimap<double, std::string, std::greater<>> by_error;
    for (const auto& [name, call] : journal.least_accurate) {
        by_error.emplace(call.error, loss_text(call));
    }
    std::vector<std::string> texts;
    for (const auto& [error, text] : by_error) {
        if (error > 0 && texts.size() < max_named) {
            texts.push_back(text);
        }
    }
    return texts;
}

}  // namespace

Where where_of(const python::Place& place) {
    // A division in the backward pass of a root means nothing to the user, and the root does.
    const bool names_itself =
        place.node.empty() || place.operator_name.find("backward") != std::string::npos;
    return {.file = place.file,
            .line = place.line,
            .function = place.function,
            .module_name = place.module_name,
            .operator_name = names_itself ? place.operator_name : place.node,
            .step = place.step};
}

std::string at(const python::Place& place) {
    std::vector<std::string> parts;
    const auto add = [&](bool is_known, const std::string& part) {
        if (is_known) {
            parts.push_back(part);
        }
    };
    add(place.line != 0, fmt::format("at {}:{}", place.file, place.line));
    add(!place.module_name.empty(), "in the module " + place.module_name);
    add(place.step != 0, fmt::format("in step {}", place.step));
    add(!place.rank.empty(), "on rank " + place.rank);
    return parts.empty() ? "" : fmt::format(" {}", fmt::join(parts, ", "));
}

// NOLINTBEGIN(readability-convert-member-functions-to-static): a visitor's cannot be.
Sentences Writer::operator()(const python::WrongOperator& call) const {
    const std::string& name = call.place.operator_name;
    std::string to_report = call.saved.empty()
                                ? "--save DIR keeps its inputs and a script for a bug report"
                                : "the saved " + call.saved + " shows it, for a bug report";
    if (name.ends_with("compiled region")) {
        to_report = "TORCH_COMPILE_DEBUG=1 keeps a script for a bug report";
    }
    return {fmt::format("{} gives a wrong result{}", name, at(call.place)),
            fmt::format("{} of the {} of its output {} ({}) {} wrong. At [{}] it gives {}, and the "
                        "CPU gives {} from the same inputs in fp64. Called again, it was {}.",
                        with_commas(call.values.count), count_of(call.values.size, "value"),
                        call.output, call.values.type, call.values.count == 1 ? "is" : "are",
                        fmt::join(call.index, ", "), brief(call.actual), brief(call.exact),
                        call.repeats ? "wrong again" : "right"),
            call.repeats ? fmt::format("avoid it with {}; {}", way_around(name), to_report)
                         : "test the card with gpudiag report, and look for another stream or "
                           "process that writes to its tensors",
            where_of(call.place), call.repeats ? Suspect::library : Suspect::unknown};
}

Sentences Writer::operator()(const python::JudgedCall& call) const {
    return {"",
            fmt::format("{}{} ran in TF32, which keeps 10 of fp32's 23 bits. Its result is right "
                        "for that type, and differs from the exact one by {} of its size.",
                        call.place.operator_name, at(call.place), brief(call.error)),
            fp32_switch, where_of(call.place)};
}

Sentences Writer::operator()(const python::Remark& remark) const {
    const std::string call = remark.place.operator_name + at(remark.place);
    if (remark.kind == python::Remark::Kind::tf32) {
        return {"",
                call +
                    " may run in TF32, which keeps 10 of fp32's 23 bits. Its result can then "
                    "differ from the CPU's in the fourth digit.",
                fp32_switch, where_of(remark.place)};
    }
    return {"",
            fmt::format("{} may add in another order each time; {}.", call, deterministic_switch)};
}
// NOLINTEND(readability-convert-member-functions-to-static)

void describe_samples(const python::Journal& journal, bool is_repeated, Result& result) {
    result.details.push_back({.content = Text{samples_text(journal, is_repeated)},
                              .verbose = result.verdict != Verdict::pass});
    result.measure("operator_calls_watched", journal.watched_calls);
}

void describe_operators(const python::Journal& journal, Result& result) {
    if (!journal.why_unwatched.empty()) {
        result.details.push_back(note(unwatched_text(journal)));
        return;
    }
    std::string text = fmt::format("Recomputed on the CPU: {} of {}.",
                                   count_of(journal.judged_calls, "distinct call"),
                                   count_of(journal.least_accurate.size(), "operator"));
    if (!journal.left_out.empty()) {
        text += fmt::format(" Left out: {}.", count_of(journal.left_out.size(), "operator"));
    }
    if (const auto losses = worst_losses(journal); !losses.empty() && result.findings.empty()) {
        text +=
            fmt::format(" The least accurate, by relative RMS error: {}.", fmt::join(losses, "; "));
    }
    result.details.push_back(note(text));
    Table left_out{.columns = {"operator left out", "why"}};
    for (const auto& [name, reason] : journal.left_out) {
        left_out.rows.push_back({name, reason});
    }
    if (!left_out.rows.empty()) {
        result.details.push_back({.content = left_out, .verbose = true});
    }
    result.measure("operator_calls_judged", journal.judged_calls);
    result.measure("operator_calls_judged_on_gpu", journal.judged_on_gpu);
    result.measure("operators_judged", journal.least_accurate.size());
    result.measure("operators_left_out", journal.left_out.size());
}

}  // namespace gpudiag::watch
