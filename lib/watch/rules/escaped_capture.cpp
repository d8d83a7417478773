#include "lib/watch/rules/rule.hpp"

namespace gpudiag::watch {
namespace {

/// A thread launches a kernel in the default stream while it captures a graph. If the captured
/// stream is non-blocking, as PyTorch's are, CUDA runs the kernel at once and reports no error.
class EscapedCaptureRule final : public Rule {
public:
    using Rule::Rule;

    void on_launch(const LaunchStep& step) override {
        const trace::Launched& event = step.launch->event;
        const auto capture = first_escaped_.find(event.call.thread);
        if (capture != first_escaped_.end() && !capture->second && event.lane == 0 &&
            event.stream == trace::legacy_stream) {
            capture->second = step.launch;
        }
    }

    /// Only a capture that succeeds has its end noted, so a finding waits for that.
    void on_note(const trace::Noted& note) override {
        if (note.fact == trace::Fact::capture_begun) {
            first_escaped_[note.call.thread] = nullptr;
        } else if (note.fact == trace::Fact::capture_ended) {
            if (const auto capture = first_escaped_.extract(note.call.thread);
                capture && capture.mapped()) {
                const LaunchPtr& launch = capture.mapped();
                report(facts::EscapedCapture{launch}, launch->event.call, launch->event.kernel);
            }
        }
    }

private:
    std::unordered_map<std::uint32_t, LaunchPtr> first_escaped_;  ///< Of each thread that captures.
};

}  // namespace

std::unique_ptr<Rule> escaped_capture_rule(const State& state, Issues& issues) {
    return std::make_unique<EscapedCaptureRule>(state, issues);
}

}  // namespace gpudiag::watch
