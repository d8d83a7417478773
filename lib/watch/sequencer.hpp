#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <unordered_map>

#include "lib/trace/events.hpp"

namespace gpudiag::watch {

/// An event with what the GPU or the host later found, which is null if nothing did.
struct Step {
    trace::Event event;
    std::unique_ptr<trace::Scanned> scan;
    std::unique_ptr<trace::Examined> examined;
};

/// Scans and examinations arrive when the GPU gets to them. This holds events back until theirs
/// has, so that all can be judged in the order in which the program made its calls.
class Sequencer {
public:
    explicit Sequencer(std::function<void(const Step&)> take) : take_(std::move(take)) {}

    void add(const trace::Event& event);

    /// Hands over all that is held back.
    void flush() { release(0); }

private:
    Step* claim(trace::OperationId id);
    void release(std::size_t most_held);

    std::function<void(const Step&)> take_;
    std::deque<Step> held_;
    std::unordered_map<trace::OperationId, Step*> waiting_;
};

}  // namespace gpudiag::watch
