#include "lib/watch/failed_calls.hpp"

#include "lib/base/sticky_errors.hpp"

namespace gpudiag::watch {
namespace {

using trace::CallKind;

/// The process is ending; or peer access, or a host buffer's registration, was as it was wanted.
bool is_harmless(int status) {
    constexpr std::array harmless{4, 704, 705, 709, 712, 713};
    return std::ranges::find(harmless, status) != harmless.end();
}

std::set<trace::BufferId> buffers_of(const trace::Launched& launch) {
    std::set<trace::BufferId> buffers;
    for (const trace::Pointer& pointer : launch.pointers) {
        buffers.insert(pointer.buffer);
    }
    buffers.erase(0);
    return buffers;
}

}  // namespace

void FailedCalls::report(const trace::Failed& failure, const std::function<Issue()>& explain) {
    issues_->set_time(failure.call.start_ns);
    issues_->add(name_of(failure.kind), failure.call.place, explain);
}

void FailedCalls::report_unchecked_allocation(const std::string& consequence,
                                              const Surroundings& around) {
    report(*failed_allocation_, [&] {
        Issue issue = explain_failure(*failed_allocation_, around);
        issue.summary += ", and the program went on";
        issue.finding.evidence += " " + consequence;
        return issue;
    });
}

void FailedCalls::add(const trace::Failed& failure, const UnfinishedLaunches& unfinished,
                      const Surroundings& around) {
    const Catalog& catalog = *around.catalog;
    if (has_sticky_error_ || is_harmless(failure.status)) {
        return;
    }
    if (is_sticky(failure.status)) {
        has_sticky_error_ = true;
        const std::vector<LaunchPtr> suspects = unfinished.suspects();
        if (failed_allocation_ && !suspects.empty() && stray_pointer(*suspects.front(), catalog)) {
            report_unchecked_allocation(
                "Its pointer then went to " + catalog.describe(*suspects.front()) + ".", around);
        }
        report(failure, [&] { return explain_sticky_error(failure, suspects, around); });
        return;
    }
    last_failure_ = failure;
    constexpr std::size_t most_rejected = 64;
    if (failure.kind == CallKind::launch) {
        const bool is_repeat = std::ranges::any_of(rejected_, [&](const RejectedLaunch& earlier) {
            return earlier.failure.launch.kernel == failure.launch.kernel &&
                   earlier.failure.call.place == failure.call.place;
        });
        if (!is_repeat && rejected_.size() < most_rejected) {
            // The driver's functions return their status, so nothing shows whether it was looked
            // at.
            rejected_.push_back({failure, !failure.is_from_runtime});
        }
    } else if (failure.kind == CallKind::copy && failed_allocation_ &&
               lacks_device_pointer(failure.copy)) {
        report_unchecked_allocation(
            catalog.describe(failure.call) + " then failed for want of that memory.", around);
    } else if (failure.kind == CallKind::copy) {
        report(failure, [&] { return explain_failure(failure, around); });
    } else if (failure.kind != CallKind::allocation && failure.is_from_runtime &&
               !catalog.is_from_library(failure.call.place)) {
        report(failure, [&] {
            Issue issue = explain_failure(failure, around);
            issue.verdict = Verdict::warn;
            issue.may_be_consequence = true;
            return issue;
        });
    } else {
        failed_allocation_ = failure.kind == CallKind::allocation ? failure : failed_allocation_;
        ++handled_;
    }
}

void FailedCalls::error_was_read() {
    for (RejectedLaunch& rejected : rejected_) {
        rejected.was_noticed = true;
    }
}

void FailedCalls::launch_succeeded(const trace::Launched& launch) {
    last_failure_.reset();
    handled_ += std::erase_if(rejected_, [&](const RejectedLaunch& rejected) {
        const trace::Launched& tried = rejected.failure.launch;
        const bool is_in_its_place = rejected.is_latest && !buffers_of(tried).empty() &&
                                     buffers_of(tried) == buffers_of(launch);
        return rejected.was_noticed &&
               ((tried.kernel != 0 && tried.kernel == launch.kernel) || is_in_its_place);
    });
    for (RejectedLaunch& rejected : rejected_) {
        rejected.is_latest = false;
    }
}

void FailedCalls::finish(const Surroundings& around) {
    for (const RejectedLaunch& rejected : rejected_) {
        report(rejected.failure, [&] {
            Issue issue = explain_failure(rejected.failure, around);
            if (!rejected.was_noticed) {
                issue.summary += ", and the program did not notice";
                issue.finding.advice += "; and check cudaGetLastError() after every launch";
            }
            return issue;
        });
    }
}

std::optional<Issue> FailedCalls::last_failure(const Surroundings& around) const {
    return last_failure_ ? std::optional(explain_failure(*last_failure_, around)) : std::nullopt;
}

}  // namespace gpudiag::watch
