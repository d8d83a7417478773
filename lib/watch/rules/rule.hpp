#pragma once

#include "lib/watch/issue.hpp"
#include "lib/watch/state/state.hpp"

namespace gpudiag::watch {

/// One kind of mistake. A rule sees each step in the program's order, with the state as it was
/// before that step. It changes nothing there, and knows of no other rule.
class Rule {
public:
    Rule(const State& state, Issues& issues) : state_(&state), issues_(&issues) {}
    Rule(const Rule&) = delete;
    Rule& operator=(const Rule&) = delete;
    virtual ~Rule() = default;

    virtual void on_launch(const LaunchStep& /*step*/) {}
    virtual void on_copy(const CopyStep& /*step*/) {}

    virtual void on_operator(const trace::OperatorRan& /*ran*/) {}

    /// `moment` has no stream unless the call has.
    virtual void on_allocation(const Buffer& /*buffer*/, Moment /*moment*/) {}
    virtual void on_release(const Buffer& /*buffer*/, const trace::Call& /*call*/,
                            Moment /*moment*/) {}

    /// For the scans that follow no launch.
    virtual void on_guard_check(std::span<const trace::ScannedBuffer> /*scans*/) {}
    virtual void on_failure(const trace::Failed& /*failure*/) {}
    virtual void on_note(const trace::Noted& /*note*/) {}

    /// `is_complete` is false if the process was stopped or failed, and might have done more.
    virtual void on_end(bool /*is_complete*/) {}

protected:
    [[nodiscard]] const State& state() const { return *state_; }

    void report(facts::Any facts, const trace::Call& when, std::uint64_t subject) {
        issues_->add(std::move(facts), when, subject);
    }

private:
    const State* state_;
    Issues* issues_;
};

using RuleMaker = std::unique_ptr<Rule>(const State& state, Issues& issues);

/// Each is in the file of its name.
RuleMaker failed_calls_rule, kernel_error_rule, out_of_bounds_rule, short_copy_rule,
    bad_values_rule, unwritten_rule, never_downloaded_rule, stream_order_rule, async_download_rule,
    escaped_capture_rule, tensor_order_rule, python_arguments_rule;

inline constexpr std::array all_rules{
    failed_calls_rule,   kernel_error_rule,    out_of_bounds_rule,    short_copy_rule,
    bad_values_rule,     unwritten_rule,       never_downloaded_rule, stream_order_rule,
    async_download_rule, escaped_capture_rule, tensor_order_rule,     python_arguments_rule};

}  // namespace gpudiag::watch
