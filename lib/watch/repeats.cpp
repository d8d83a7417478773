#include "lib/watch/repeats.hpp"

#include <fmt/format.h>

#include "lib/base/text.hpp"
#include "lib/watch/difference.hpp"

namespace gpudiag::watch {
namespace {

/// What is known of the poisons of two runs that differ.
enum class Poisons : std::uint8_t {
    same,
    other,
    other_and_same_agree,  ///< Runs with one poison have agreed with each other.
};

/// What reaches the host decides, since scratch memory may differ in a right program. If nothing
/// does, the launches are all that there is.
bool differ(const Totals& a, const Totals& b) {
    return a.download_count + b.download_count > 0 ? a.downloads != b.downloads
                                                   : a.launches != b.launches;
}

std::string describe(const Difference& difference) {
    const StepFingerprint& step =
        difference.first != nullptr ? *difference.first : *difference.second;
    const Catalog& catalog = *difference.catalog;
    if (step.kind == StepFingerprint::Kind::launch) {
        return fmt::format("launch {}, {}", with_commas(difference.number),
                           catalog.describe_launch(step.kernel, step.call.place));
    }
    return fmt::format("{} {}, {}",
                       step.kind == StepFingerprint::Kind::upload ? "upload" : "download",
                       with_commas(difference.number), catalog.describe(step.call));
}

Issue other_inputs(const std::string& evidence) {
    return {Verdict::warn,
            "the runs had different inputs, so their results differ",
            {.cause = Cause::nondeterministic,
             .suspect = Suspect::input,
             .evidence = evidence + " So the runs say nothing about a race.",
             .advice =
                 "fix the program's random seeds, and anything else that it takes from the clock"}};
}

Issue nondeterministic(const std::string& evidence) {
    return {Verdict::warn,
            "the results change a little from run to run",
            {.cause = Cause::nondeterministic, .evidence = evidence}};
}

std::string by_how_much(const Distance& distance) {
    if (distance.size == Size::order_only) {
        return "the same values in another order";
    }
    if (distance.share == 0) {
        return distance.size == Size::large ? "other values"
                                            : "values that differ in their last bits";
    }
    return fmt::format("values that differ by about {} of their size", brief(distance.share));
}

/// Poison that a result depends on leaves more or fewer of itself, or of NaN or huge numbers, as it
/// changes from one kind to the other.
bool shows_poison(const StepFingerprint& launch, const Distance& distance) {
    const DataFingerprint& a = *distance.first;
    const DataFingerprint& b = *distance.second;
    return a.poison != b.poison ||
           2 * std::max(a.left_out_words, b.left_out_words) > (a.bytes / 4) + a.poison ||
           std::ranges::any_of(launch.data, &DataFingerprint::is_unset_input);
}

Issue depends_on_poison(const Difference& difference, const Distance& distance) {
    const std::vector<DataFingerprint>& data = difference.first->data;
    auto unset = std::ranges::find_if(data, &DataFingerprint::is_unset_input);
    const bool is_input = unset != data.end();
    unset = is_input ? unset : std::ranges::find_if(data, &DataFingerprint::was_unset);
    const DataFingerprint& buffer =
        !is_input && distance.first->was_unset ? *distance.first : *unset;
    return {
        Verdict::fail,
        "a result depends on memory that nothing had set",
        {.cause = Cause::unset_memory,
         .evidence =
             fmt::format("The result of {}, changes with what gpudiag fills new memory with. It "
                         "was given buffer {} ({}) before all of that was set.",
                         describe(difference), buffer.buffer, count_of(buffer.bytes, "byte")),
         .advice = is_input
                       ? "copy the input to the GPU before the launch, with cudaMemcpyHostToDevice"
                       : std::string(info_of(Cause::unset_memory).advice)},
        true};
}

Issue of_launch(const Difference& difference, const std::optional<Difference>& download,
                Poisons poisons) {
    const StepFingerprint& first = *difference.first;
    if (first.scalar_hash != difference.second->scalar_hash) {
        return other_inputs(fmt::format("They first differ at {}, which was given other arguments.",
                                        describe(difference)));
    }
    const Distance distance = distance_of(difference);
    const bool had_poison =
        poisons != Poisons::same && std::ranges::any_of(first.data, &DataFingerprint::was_unset);
    const Size on_host = download ? distance_of(*download).size : Size::rounding;
    if (had_poison && download &&
        (poisons == Poisons::other_and_same_agree
             ? distance.size == Size::large || shows_poison(first, distance)
             : shows_poison(first, distance) &&
                   (distance.size == Size::large ||
                    distance.first->poison != distance.second->poison))) {
        return depends_on_poison(difference, distance);
    }
    if (had_poison && !download && poisons == Poisons::other_and_same_agree) {
        return {Verdict::pass,
                "The runs differ only in what they compute from unset memory, and none of that "
                "comes back."};
    }
    const std::string seen =
        fmt::format("The runs first differ at {}, which gave {} on equal inputs.",
                    describe(difference), by_how_much(distance));
    if (distance.size != Size::large) {
        return nondeterministic(
            seen +
            (distance.size == Size::order_only
                 ? " Threads that take their places from an atomic counter do that."
                 : " Sums that atomics add up in another order do that.") +
            (on_host == Size::large ? " Later steps magnify it." : ""));
    }
    if (first.struct_hash != difference.second->struct_hash) {
        return other_inputs(
            fmt::format("They first differ at {}. A struct among its arguments differs too, in a "
                        "field such as a seed or only in its padding.",
                        describe(difference)));
    }
    if (on_host != Size::large) {
        return nondeterministic(seen +
                                " That may be scratch memory, since no download differs by more "
                                "than rounding or order.");
    }
    return {Verdict::fail,
            "a kernel gives different results on equal inputs",
            {.cause = Cause::race,
             .evidence =
                 seen +
                 " That is too much for rounding. A faulty card, or a kernel that reads the clock, "
                 "can do it too. But nearly always threads write one place at once, or read it "
                 "before another has written it." +
                 (had_poison && poisons == Poisons::other ? " --repeat 3 rules out unset memory."
                                                          : "")}};
}

std::optional<Issue> compare(const Fingerprints& a, const Fingerprints& b, Poisons poisons) {
    if (!differ(a.totals, b.totals)) {
        return std::nullopt;
    }
    const std::optional<Difference> difference = first_difference(a, b, std::nullopt);
    if (!difference) {
        return a.totals.uploads != b.totals.uploads ? other_inputs("Their uploads differ.")
                                                    : nondeterministic(
                                                          "They differ only after more steps than "
                                                          "gpudiag keeps, so where and by how "
                                                          "much is not known.");
    }
    if (difference->is_other_work()) {
        return other_inputs(
            fmt::format("The program itself took another way, at {}.", describe(*difference)));
    }
    if (difference->first->kind == StepFingerprint::Kind::upload) {
        return other_inputs(fmt::format("They first differ at {}, which sent other values.",
                                        describe(*difference)));
    }
    if (difference->first->kind == StepFingerprint::Kind::download) {
        return nondeterministic(fmt::format(
            "The runs first differ at {}, which has {}. No scanned launch differs, so it "
            "comes from a graph, from memory that was not scanned, or from a copy that "
            "does not wait for its kernel.",
            describe(*difference), by_how_much(distance_of(*difference))));
    }
    return of_launch(*difference, first_difference(a, b, StepFingerprint::Kind::download), poisons);
}

}  // namespace

trace::Poison poison_of_run(std::size_t run, bool wants_poison) {
    if (!wants_poison) {
        return trace::Poison::none;
    }
    return run % 2 == 0 ? trace::Poison::nan : trace::Poison::finite;
}

void Repeats::add(Fingerprints run) {
    const std::size_t poisons = has_poison_ ? 2 : 1;
    const std::size_t number = runs_++;
    launches_differ_ = launches_differ_ ||
                       (number > 0 && run.totals.launches != first_runs_.front().totals.launches);
    if (number < poisons) {
        first_runs_.push_back(std::move(run));
        return;
    }
    std::optional<Issue> issue = compare(first_runs_[number % poisons], run, Poisons::same);
    if (issue && (!with_same_poison_ || issue->verdict > with_same_poison_->verdict)) {
        with_same_poison_ = std::move(issue);
    }
}

std::optional<Issue> Repeats::judge() const {
    if (runs_ < 2) {
        return std::nullopt;
    }
    std::optional<Issue> issue = with_same_poison_;
    if (has_poison_) {
        const bool same_agree = runs_ > 2 && !with_same_poison_;
        const auto across = compare(first_runs_[0], first_runs_[1],
                                    same_agree ? Poisons::other_and_same_agree : Poisons::other);
        issue = across && (!issue || across->verdict > issue->verdict) ? across : issue;
    }
    if (issue) {
        return issue;
    }
    if (first_runs_.front().totals.download_count == 0) {
        return Issue{
            Verdict::pass,
            fmt::format("All {} runs left the same bits after every scanned launch.", runs_)};
    }
    return Issue{
        Verdict::pass,
        fmt::format(
            "All {} runs downloaded the same bits{}.", runs_,
            launches_differ_ ? ", though some memory that stayed on the GPU differed" : "")};
}

}  // namespace gpudiag::watch
