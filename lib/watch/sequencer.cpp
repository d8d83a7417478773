#include "lib/watch/sequencer.hpp"

namespace gpudiag::watch {
namespace {

/// The launch or copy, if something more is to come about it; otherwise 0.
trace::OperationId awaited_by(const trace::Event& event) {
    if (const auto* launch = std::get_if<trace::Launched>(&event)) {
        return launch->will_be_scanned ? launch->id : 0;
    }
    const auto* copy = std::get_if<trace::Copied>(&event);
    return copy != nullptr && copy->will_be_examined ? copy->id : 0;
}

}  // namespace

Step* Sequencer::claim(trace::OperationId id) {
    const auto entry = waiting_.extract(id);
    return entry ? entry.mapped() : nullptr;
}

void Sequencer::add(const trace::Event& event) {
    const auto* scan = std::get_if<trace::Scanned>(&event);
    const auto* examined = std::get_if<trace::Examined>(&event);
    if (Step* launch = scan != nullptr ? claim(scan->launch) : nullptr) {
        launch->scan = std::make_unique<trace::Scanned>(*scan);
    } else if (Step* copy = examined != nullptr ? claim(examined->copy) : nullptr) {
        copy->examined = std::make_unique<trace::Examined>(*examined);
    } else {
        held_.push_back({event});
        if (const trace::OperationId id = awaited_by(event); id != 0) {
            waiting_[id] = &held_.back();
        }
    }
    // Far more than CUDA queues. Only a kernel that runs for long beside others gets here.
    constexpr std::size_t most_held = 16384;
    release(most_held);
}

void Sequencer::release(std::size_t most_held) {
    while (!held_.empty()) {
        const trace::OperationId id = awaited_by(held_.front().event);
        if (held_.size() <= most_held && waiting_.contains(id)) {
            return;
        }
        waiting_.erase(id);
        take_(held_.front());
        held_.pop_front();
    }
}

}  // namespace gpudiag::watch
