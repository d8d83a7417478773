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

}  // namespace gpudiag::watch
