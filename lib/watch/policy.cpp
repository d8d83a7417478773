#include "lib/watch/policy.hpp"

#include "lib/replay/policy.hpp"
#include "lib/watch/statuses.hpp"

namespace gpudiag::watch {
namespace {

Cause cause_of_failure(const facts::FailedCall& call) {
    const bool is_launch = call.failure.call.kind == trace::CallKind::launch;
    switch (call.failure.status) {
        case status::out_of_memory: return Cause::out_of_memory;
        case status::driver_too_old: return Cause::driver_too_old;
        case status::no_device:
        case status::invalid_device: return Cause::no_device;
        case status::no_kernel_image:
        case status::unsupported_ptx:
        case status::invalid_device_function: return Cause::no_kernel_image;
        default: break;
    }
    if (call.oversized) {
        return Cause::out_of_bounds;
    }
    return is_launch ? Cause::launch_rejected : Cause::cuda_error;
}

Assessment assessment_of(const facts::FailedCall& call) {
    using enum facts::FailedCall::Sequel;
    const Verdict verdict = call.sequel == doubtful ? Verdict::warn : Verdict::fail;
    return {call.sequel == handled ? Verdict::pass : verdict, cause_of_failure(call), Doubt::none,
            call.sequel == doubtful};
}

Assessment assessment_of(const facts::KernelError& error) {
    switch (error.failure.status) {
        case status::illegal_address: return {Verdict::fail, Cause::out_of_bounds};
        case status::launch_timeout: return {Verdict::fail, Cause::watchdog};
        case status::uncorrectable_ecc: return {Verdict::fail, Cause::ecc_errors};
        case status::ended_by_mps: return {Verdict::error, Cause::interrupted};
        default: return {Verdict::fail, Cause::cuda_error};
    }
}

Assessment assessment_of(const facts::OversizedCopy& /*copy*/) {
    return {Verdict::fail, Cause::out_of_bounds};
}

/// A long overrun of one buffer ends in the front zone of the next.
Assessment assessment_of(const facts::GuardWritten& guard) {
    return {Verdict::fail, Cause::out_of_bounds, Doubt::none, guard.is_before_start};
}

Assessment assessment_of(const facts::TensorOverrun& /*overrun*/) {
    return {Verdict::fail, Cause::out_of_bounds};
}

/// An array may be meant to be read as another type.
Assessment assessment_of(const facts::WrongArgumentType& mistake) {
    return {mistake.argument.is_array ? Verdict::warn : Verdict::fail, Cause::wrong_type};
}

/// The strides may be written into the kernel.
Assessment assessment_of(const facts::UntoldStrides& /*mistake*/) {
    return {Verdict::warn, Cause::wrong_stride};
}

Assessment assessment_of(const facts::ShortCopy& copy) {
    const bool is_fill = !copy.part.last->is_download();
    return {copy.is_proven ? Verdict::fail : Verdict::warn, Cause::short_copy,
            is_fill && !copy.is_proven ? Doubt::unset_input : Doubt::none};
}

Cause cause_of_gap(const facts::Unwritten& gap) {
    using enum facts::Unwritten::Shape;
    switch (gap.shape) {
        case all:
            return gap.reason == facts::Unwritten::Reason::atomics ? Cause::unset_memory
                                                                   : Cause::not_run;
        case tail: return Cause::tail_unwritten;
        case scattered: return Cause::unset_memory;
        default: return gap.is_short_pattern ? Cause::wrong_stride : Cause::boundary;
    }
}

Assessment assessment_of(const facts::Unwritten& gap) {
    using enum facts::Unwritten::Reason;
    if (gap.reason == grid_too_small && !gap.is_filled_later && !gap.may_be_filled_later) {
        return {Verdict::fail, cause_of_gap(gap), Doubt::none, true};
    }
    return {gap.reason == intended || gap.is_filled_later ? Verdict::pass : Verdict::warn,
            cause_of_gap(gap), Doubt::unset_values, true};
}

/// A right kernel may compute on the unset padding of an array, but not on an array that is all
/// unset.
Assessment assessment_of(const facts::UnsetRead& read) {
    if (read.has_come_back && read.origin.was_wholly_unset) {
        return {Verdict::fail, Cause::unset_memory, Doubt::none, true};
    }
    return {Verdict::warn, Cause::unset_memory,
            read.has_come_back ? Doubt::unset_values : Doubt::unset_input, true};
}

/// The GPU's NaN has the bits of the largest int, and nothing tells the type of a variable.
Assessment assessment_of(const facts::NonFinite& values) {
    const bool may_be_integer = values.download->from.buffer == 0 && values.count == 1;
    return {may_be_integer ? Verdict::pass : Verdict::warn, Cause::non_finite, Doubt::none, true};
}

Assessment assessment_of(const facts::NeverDownloaded& result) {
    return {result.is_benchmark ? Verdict::pass : Verdict::warn, Cause::never_downloaded,
            Doubt::none, true};
}

Assessment assessment_of(const facts::Unordered& pair) {
    if (pair.certainty == facts::Certainty::certain) {
        return {Verdict::fail, Cause::stream_order};
    }
    const bool can_be_tried = pair.launch_beside_operator() == nullptr;
    return {pair.certainty == facts::Certainty::likely ? Verdict::warn : Verdict::pass,
            Cause::stream_order, can_be_tried ? Doubt::order : Doubt::none};
}

Assessment assessment_of(const facts::UnorderedOperators& pair) {
    return {pair.may_be_harmless() ? Verdict::warn : Verdict::fail, Cause::stream_order};
}

/// A right program may fill a table on its first use, wherever that falls.
Assessment assessment_of(const facts::EscapedCapture& /*kernel*/) {
    return {Verdict::warn, Cause::stream_order};
}

Assessment assessment_of(const facts::AsyncDownload& /*download*/) {
    return {Verdict::pass, Cause::stream_order, Doubt::early_read};
}

/// A mistake in the kernel's own code is one whatever came before it. Bad numbers may have come in.
Assessment assessment_of(const facts::Replayed& kernel) {
    if (!kernel.mistake) {
        return {Verdict::pass, Cause::rounding};
    }
    if (kernel.retry == facts::Retry::varies) {
        return {Verdict::fail, Cause::wrong_result};
    }
    const auto [verdict, cause] = replay::judge(*kernel.mistake);
    return {verdict, cause, Doubt::none, info_of(cause).suspect != Suspect::program};
}

/// It only gives a cause to a failure that the program has reported itself.
Assessment assessment_of(const facts::VaryingSum& sum) {
    return {sum.exit.empty() ? Verdict::pass : Verdict::fail, Cause::nondeterministic};
}

Assessment assessment_of(const facts::Pauses& pauses) {
    return {pauses.slower_call ? Verdict::warn : Verdict::pass, Cause::idle_slowdown};
}

Assessment assessment_of(const facts::RunsAgree& /*runs*/) { return {Verdict::pass}; }

Assessment assessment_of(const facts::RunsDiffer& runs) {
    using enum facts::RunsDiffer::Reason;
    if (runs.reason == unset_input) {
        return {Verdict::fail, Cause::unset_memory, Doubt::none, true};
    }
    if (runs.reason == unset_memory) {
        return {Verdict::warn, Cause::unset_memory, Doubt::unset_values, true};
    }
    if (runs.reason == unexplained && runs.distance.size == DifferenceSize::large &&
        runs.on_host == DifferenceSize::large) {
        return {runs.is_sole_source ? Verdict::fail : Verdict::warn, Cause::race, Doubt::none,
                true};
    }
    return {Verdict::warn, Cause::nondeterministic, Doubt::none, true};
}

Assessment assessment_of(const facts::Hang& /*hang*/) { return {Verdict::hang, Cause::hang}; }

Assessment assessment_of(const facts::ProgramFailed& /*program*/) {
    return {Verdict::fail, Cause::program_failed, Doubt::none, true};
}

Assessment assessment_of(const facts::NotJudged& run) {
    using enum facts::NotJudged::Reason;
    switch (run.reason) {
        case no_cupti: return {Verdict::error, Cause::library_missing};
        case other_profiler: return {Verdict::error, Cause::device_busy};
        case interrupted: return {Verdict::error, Cause::interrupted};
        default: return {Verdict::error, Cause::inconclusive};
    }
}

/// A right program may meet NaN and deal with it. None ends on one, or reads a number that was
/// computed from memory which nothing has set.
Assessment assessment_of(const python::NonFiniteOrigin& origin) {
    using enum python::NonFiniteOrigin::Reason;
    using enum python::NonFiniteOrigin::Outcome;
    const bool has_failed =
        origin.outcome == exception || (origin.reason == unset && origin.outcome == number);
    const Verdict verdict = has_failed ? Verdict::fail : Verdict::warn;
    if (origin.reason == unset) {
        return {verdict, origin.is_tail ? Cause::tail_unwritten : Cause::unset_memory};
    }
    return {verdict, origin.reason == overflow ? Cause::overflow : Cause::non_finite};
}

/// Where it was right the second time, something else may have written to its tensors.
Assessment assessment_of(const python::WrongOperator& call) {
    return {call.repeats ? Verdict::fail : Verdict::warn, Cause::wrong_result};
}

Assessment assessment_of(const python::JudgedCall& /*in_tf32*/) {
    return {Verdict::pass, Cause::reduced_precision};
}

Assessment assessment_of(const python::Remark& remark) {
    return {Verdict::pass, remark.kind == python::Remark::Kind::tf32 ? Cause::reduced_precision
                                                                     : Cause::nondeterministic};
}

/// What the runs show together comes after what each shows, and how the program ended comes last.
std::pair<int, std::int64_t> place_in_time(const Issue& issue) {
    if (std::holds_alternative<facts::ProgramFailed>(issue.facts)) {
        return {3, 0};
    }
    if (std::holds_alternative<facts::RunsDiffer>(issue.facts)) {
        return {2, 0};
    }
    // What can only be a cause comes before what may be a consequence.
    return {assess(issue).may_be_consequence ? 1 : 0, issue.time_ns};
}

template <class Facts, class Test>
bool has(const std::vector<Issue>& issues, Test test) {
    return std::ranges::any_of(issues, [&](const Issue& issue) {
        const auto* const facts = std::get_if<Facts>(&issue.facts);
        return facts != nullptr && test(*facts);
    });
}

template <class Facts>
bool has(const std::vector<Issue>& issues) {
    return has<Facts>(issues, [](const Facts& /*any*/) { return true; });
}

/// What a scan or an error showed from outside is needless where a replay has its line. And a NaN
/// inside a kernel matters only if one came back.
bool is_redundant(const Issue& issue, const std::vector<Issue>& all) {
    const auto has_overrun = [&](auto is_same) {
        return has<facts::Replayed>(all, [&](const facts::Replayed& kernel) {
            const auto* const access = kernel.as<replay::OutOfBounds>();
            return access != nullptr && is_same(kernel.launch, *access);
        });
    };
    if (const auto* const guard = std::get_if<facts::GuardWritten>(&issue.facts)) {
        return has_overrun([&](const LaunchPtr& launch, const replay::OutOfBounds& access) {
            return launch == guard->launch ||
                   access.element.region->allocation.buffer == guard->buffer.id();
        });
    }
    if (const auto* const overrun = std::get_if<facts::TensorOverrun>(&issue.facts)) {
        return has_overrun([&](const LaunchPtr& launch, const replay::OutOfBounds& /*any*/) {
            return launch->kernel == overrun->launch->kernel;
        });
    }
    if (const auto* const error = std::get_if<facts::KernelError>(&issue.facts)) {
        return has_overrun([&](const LaunchPtr& launch, const replay::OutOfBounds& /*any*/) {
            return std::ranges::count(error->suspects, launch) > 0 &&
                   error->failure.status == status::illegal_address;
        });
    }
    if (const auto* const origin = std::get_if<python::NonFiniteOrigin>(&issue.facts)) {
        return origin->reason == python::NonFiniteOrigin::Reason::given &&
               origin->outcome != python::NonFiniteOrigin::Outcome::exception &&
               has<facts::Replayed>(all, [](const facts::Replayed& kernel) {
                   return kernel.as<replay::NonFinite>() != nullptr;
               });
    }
    const auto* const kernel = std::get_if<facts::Replayed>(&issue.facts);
    return kernel != nullptr && kernel->as<replay::NonFinite>() != nullptr &&
           !has<facts::NonFinite>(all) && !has<python::NonFiniteOrigin>(all);
}

const Kernel* kernel_beside_operator(const Issue& issue) {
    const auto* const pair = std::get_if<facts::Unordered>(&issue.facts);
    const Launch* const launch = pair != nullptr ? pair->launch_beside_operator() : nullptr;
    return launch != nullptr ? launch->kernel : nullptr;
}

/// What was seen of PyTorch's buffers is needless where its operators tell the same of a tensor.
bool is_reported_by_operators(const Issue& issue, const std::vector<Issue>& all) {
    if (std::holds_alternative<facts::Unwritten>(issue.facts) ||
        std::holds_alternative<facts::UnsetRead>(issue.facts)) {
        return has<python::NonFiniteOrigin>(all, [](const python::NonFiniteOrigin& origin) {
            return origin.reason == python::NonFiniteOrigin::Reason::unset;
        });
    }
    if (std::holds_alternative<facts::NonFinite>(issue.facts)) {
        return has<python::NonFiniteOrigin>(all) || has<python::WrongOperator>(all);
    }
    const auto* const pair = std::get_if<facts::Unordered>(&issue.facts);
    return pair != nullptr && pair->launch_beside_operator() == nullptr &&
           std::ranges::any_of(all, [&](const Issue& other) {
               return (std::holds_alternative<facts::UnorderedOperators>(other.facts) ||
                       kernel_beside_operator(other) != nullptr) &&
                      assess(other).verdict >= std::max(assess(issue).verdict, Verdict::warn);
           });
}

/// A kernel in the wrong stream meets an operator at each of its tensors. One of those will do.
bool repeats_a_surer_pair(const Issue& issue, const std::vector<Issue>& all) {
    const auto rank = [](const Issue& pair) {
        return std::tuple(assess(pair).verdict, -pair.time_ns, pair.subject);
    };
    const Kernel* const kernel = kernel_beside_operator(issue);
    return kernel != nullptr && std::ranges::any_of(all, [&](const Issue& other) {
               return kernel_beside_operator(other) == kernel && rank(other) > rank(issue);
           });
}

/// A program that fetches a varying sum twice, and then gives up, has most likely compared the two.
void blame_varying_sum(std::vector<Issue>& issues) {
    facts::VaryingSum* first = nullptr;
    std::string exit;
    for (Issue& issue : issues) {
        first = first != nullptr ? first : std::get_if<facts::VaryingSum>(&issue.facts);
        const auto* const program = std::get_if<facts::ProgramFailed>(&issue.facts);
        if (program != nullptr && !program->has_crashed) {
            exit = program->exit;
        }
    }
    if (first != nullptr && std::ranges::none_of(issues, names_a_failure)) {
        first->exit = exit;
    }
}

/// The worst come first. But where a program gives up by itself, a mistake with its kernels is the
/// likelier cause, though that alone would only be a warning.
std::pair<int, int> rank_of(const Issue& issue) {
    const Assessment assessment = assess(issue);
    const auto* const program = std::get_if<facts::ProgramFailed>(&issue.facts);
    const bool has_given_up = program != nullptr && !program->has_crashed && !program->exception;
    const bool is_of_kernel = (std::holds_alternative<facts::Replayed>(issue.facts) ||
                               std::holds_alternative<facts::EscapedCapture>(issue.facts) ||
                               kernel_beside_operator(issue) != nullptr) &&
                              assessment.verdict == Verdict::warn && !assessment.may_be_consequence;
    const Verdict verdict = is_of_kernel ? Verdict::fail : assessment.verdict;
    return {-static_cast<int>(verdict), has_given_up ? 2 : static_cast<int>(is_of_kernel)};
}

/// Those with equal keys keep their order.
template <class Key>
std::vector<Issue> sorted_by(std::vector<Issue> issues, Key key) {
    std::multimap<decltype(key(issues.front())), Issue> ordered;
    for (Issue& issue : issues) {
        const auto place = key(issue);
        ordered.emplace(place, std::move(issue));
    }
    std::ranges::transform(ordered, issues.begin(),
                           [](auto& entry) { return std::move(entry.second); });
    return issues;
}

}  // namespace

Assessment assess(const Issue& issue) {
    Assessment assessment =
        std::visit([](const auto& held) { return assessment_of(held); }, issue.facts);
    if (issue.effect && issue.effect != Effect::unclear) {
        assessment.verdict = issue.effect == Effect::none ? Verdict::pass : Verdict::fail;
    }
    return assessment;
}

bool names_a_failure(const Issue& issue) {
    const Assessment assessment = assess(issue);
    return assessment.verdict == Verdict::fail && assessment.cause != Cause::program_failed;
}

std::vector<Issue> in_order(std::vector<Issue> issues) {
    issues = sorted_by(std::move(issues), place_in_time);
    blame_varying_sum(issues);
    std::erase_if(issues, [all = issues](const Issue& issue) {
        return is_redundant(issue, all) || is_reported_by_operators(issue, all) ||
               repeats_a_surer_pair(issue, all);
    });
    const bool runs_agree = has<facts::RunsAgree>(issues);
    const bool has_failure = std::ranges::any_of(issues, names_a_failure);
    std::vector<Issue> kept;
    std::int64_t failed_at = INT64_MAX;
    for (Issue& issue : issues) {
        const Assessment assessment = assess(issue);
        const bool is_late = place_in_time(issue).first > 1;
        const bool is_explained = assessment.may_be_consequence &&
                                  (is_late ? failed_at != INT64_MAX : failed_at <= issue.time_ns);
        const bool is_moot = assessment.verdict < Verdict::fail &&
                             ((has_failure && assessment.doubt != Doubt::none) ||
                              (runs_agree && assessment.doubt == Doubt::unset_input));
        if (!is_explained && !is_moot) {
            failed_at = assessment.verdict == Verdict::fail ? std::min(failed_at, issue.time_ns)
                                                            : failed_at;
            kept.push_back(std::move(issue));
        }
    }
    return sorted_by(std::move(kept), rank_of);
}

}  // namespace gpudiag::watch
