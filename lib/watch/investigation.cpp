#include "lib/watch/investigation.hpp"

#include "lib/watch/step_table.hpp"
#include "lib/watch/words/operators.hpp"

namespace gpudiag::watch {
namespace {

Behaviour behaviour_of(const Run& run, bool with_downloads) {
    return {(run.exit ? run.exit->how : "hung") + run.observed.crash.value_or(""), run.output,
            run.is_output_whole, with_downloads ? run.observed.fingerprints.totals.downloads : 0};
}

/// 0 for what the agent cannot hold back: a graph's node, an allocation or a release.
trace::OperationId holdable_id(const facts::Operation& operation) {
    if (operation.launch) {
        return operation.launch->event.lane == 0 ? operation.launch->event.id : 0;
    }
    return operation.copy && operation.copy->lane == 0 ? operation.copy->id : 0;
}

}  // namespace

/// Two poisons in turn, so that a result which depends on unset memory changes.
trace::Poison Investigation::poison_of_run(std::size_t number) const {
    if (!options_.wants_poison) {
        return trace::Poison::none;
    }
    return number % 2 == 0 ? trace::Poison::nan : trace::Poison::finite;
}

std::optional<trace::Conditions> Investigation::next() const {
    if (is_stopped_ || (is_in_trials() && trials_.empty())) {
        return std::nullopt;
    }
    if (!is_in_trials()) {
        return trace::Conditions{poison_of_run(runs_)};
    }
    const Trial& trial = trials_.front().trial;
    return trial.conditions(trial.next_side().value());
}

void Investigation::add(Run run) {
    if (!is_in_trials()) {
        add_judged(std::move(run));
        return;
    }
    ++trial_runs_;
    if (run.was_interrupted) {
        issues_.push_back(issues_of(run).back());
        is_stopped_ = true;
        return;
    }
    PlannedTrial& planned = trials_.front();
    planned.trial.add(planned.trial.next_side().value(),
                      behaviour_of(run, planned.compares_downloads));
    close_finished_trials();
}

void Investigation::add_judged(Run run) {
    constexpr std::size_t max_behaviours = 8;  // As many as a trial takes.
    const bool is_first = runs_++ == 0;
    for (Issue& issue : issues_of(run)) {
        const Assessment assessment = assess(issue);
        is_stopped_ |= assessment.verdict == Verdict::error || assessment.verdict == Verdict::hang;
        const bool is_known = std::ranges::any_of(issues_, [&](const Issue& known) {
            return assess(known).cause == assessment.cause && assess(known).verdict > Verdict::pass;
        });
        // The finite poison leaves marks that mean nothing by themselves, so only a cause is new.
        const bool is_cause = (!assessment.may_be_consequence && assessment.doubt == Doubt::none) ||
                              assessment.cause == Cause::program_failed;
        if (is_first || (!is_known && is_cause && assessment.verdict > Verdict::pass)) {
            issue.run = runs_;
            issues_.push_back(std::move(issue));
        }
    }
    has_children_left_ |= run.has_children_left;
    if (behaviours_.size() < max_behaviours) {
        behaviours_.push_back(behaviour_of(run, false));
    }
    if (is_first) {
        first_ = run.observed;
        first_exit_ = run.exit;
        first_journal_ = run.journal;
    }
    if (!is_stopped_) {
        comparison_.add(std::move(run.observed.fingerprints));
    }
    if (is_stopped_ || is_in_trials()) {
        if (std::optional<Issue> compared = comparison_.issue()) {
            issues_.push_back(*std::move(compared));
        }
        plan_trials();
    }
}

std::vector<std::size_t> Investigation::in_doubt(std::initializer_list<Doubt> doubts) const {
    std::vector<std::size_t> places;
    for (const Verdict verdict : {Verdict::warn, Verdict::pass}) {
        for (std::size_t place = 0; place < issues_.size(); ++place) {
            const Assessment assessment = assess(issues_[place]);
            if (assessment.verdict == verdict && std::ranges::count(doubts, assessment.doubt) > 0 &&
                !is_ignored(issues_[place], options_.ignored)) {
                places.push_back(place);
            }
        }
    }
    return places;
}

void Investigation::plan_trials() {
    constexpr std::size_t max_order_trials = 3;  // Each takes 2 to 8 runs.
    const bool has_answer = std::ranges::any_of(issues_, [&](const Issue& issue) {
        return names_a_failure(issue) && !is_ignored(issue, options_.ignored);
    });
    if (!options_.wants_trials || is_stopped_ || has_answer) {
        return;
    }
    const trace::Poison poison = poison_of_run(0);
    for (const std::size_t place : in_doubt({Doubt::order})) {
        const auto& [earlier, later] = std::get<facts::Unordered>(issues_[place].facts).latest;
        if (holdable_id(earlier) != 0 && holdable_id(later) != 0 &&
            trials_.size() < max_order_trials) {
            trials_.push_back({{{.poison = poison, .held_operation = holdable_id(earlier)},
                                {.poison = poison, .held_operation = holdable_id(later)}},
                               {place},
                               true});
        }
    }
    if (const auto places = in_doubt({Doubt::early_read}); !places.empty()) {
        trials_.push_back(
            {{{poison, trace::HeldDownloads::intact}, {poison, trace::HeldDownloads::scrambled}},
             places,
             true});
    }
    if (const auto unset = in_doubt({Doubt::unset_input, Doubt::unset_values});
        !unset.empty() && options_.wants_poison) {
        // A program that checks itself may fail under both poisons, and pass with the usual zeros.
        for (const trace::Poison other : {trace::Poison::finite, trace::Poison::zeros}) {
            Trial trial({poison}, {other});
            for (std::size_t number = 0; number < behaviours_.size(); ++number) {
                if (poison_of_run(number) == poison || poison_of_run(number) == other) {
                    trial.add(number % 2, behaviours_[number]);
                }
            }
            trials_.push_back({std::move(trial), unset});
        }
    }
    close_finished_trials();
}

void Investigation::close_finished_trials() {
    while (!trials_.empty() && !trials_.front().trial.next_side()) {
        const PlannedTrial& planned = trials_.front();
        const Effect effect = planned.trial.effect();
        if (effect > Effect::unclear) {
            issues_[planned.issues.front()].effect = effect;
            trials_.clear();
            return;
        }
        for (const std::size_t place : planned.issues) {
            issues_[place].effect = std::max(issues_[place].effect.value_or(effect), effect);
        }
        trials_.pop_front();
    }
}

bool Investigation::wants_operators() const {
    return options_.wants_trials && !versions().empty() &&
           std::ranges::none_of(issues_, [](const Issue& issue) {
               const Cause cause = assess(issue).cause;
               return cause == Cause::hang || cause == Cause::interrupted;
           });
}

void Investigation::add_operators(Run run) {
    // An exception that only this run raised is a doing of its poison.
    for (python::NonFiniteOrigin& origin : run.journal.origins) {
        if (origin.outcome == python::NonFiniteOrigin::Outcome::exception && first_exit_ &&
            first_exit_->is_success) {
            origin.outcome = python::NonFiniteOrigin::Outcome::number;
        }
    }
    std::ranges::move(issues_of_operators(run), std::back_inserter(issues_));
    operators_ = std::move(run);
}

void Investigation::describe_operator_run(Result& result) const {
    const bool is_repeated = options_.runs > 1;
    if (operators_) {
        describe_operators(operators_->journal, result);
        result.details.push_back(operator_table(operators_->journal.hashed));
        const std::string end = operators_->exit ? operators_->exit->how : "was stopped";
        if (first_exit_ && end != first_exit_->how) {
            result.details.push_back(note("While its operators were watched, the program " + end +
                                          ", so later ones were not seen."));
        }
    } else if (!versions().empty()) {
        describe_samples(first_journal_, is_repeated, result);
    } else if (first_.limitations.contains(Limitation::pytorch_operators)) {
        describe_samples({.why_unwatched = "that takes Python, without -I, -E or -S"}, is_repeated,
                         result);
    }
}

Result Investigation::result() const {
    std::vector<Issue> issues = issues_;
    // A mistake in operators on the CPU is worth more than the news that the GPU was not used.
    if (std::ranges::any_of(issues, [&](const Issue& issue) {
            const Verdict verdict = assess(issue).verdict;
            return (verdict == Verdict::warn || verdict == Verdict::fail) &&
                   !is_ignored(issue, options_.ignored);
        })) {
        std::erase_if(issues, [](const Issue& issue) {
            const auto* const why = std::get_if<facts::NotJudged>(&issue.facts);
            return why != nullptr && why->reason == facts::NotJudged::Reason::no_calls;
        });
    }
    Result result = report(std::move(issues), options_.ignored, first_,
                           {runs_ > 1, options_.wants_trials, has_children_left_});
    describe_operator_run(result);
    result.measure("runs", runs_);
    if (options_.wants_trials) {
        result.measure("trial_runs", trial_runs_);
    }
    return result;
}

}  // namespace gpudiag::watch
