#include "lib/watch/footprints.hpp"

namespace gpudiag::watch {
namespace {

using facts::Certainty;
using replay::Footprint;

std::optional<Footprint> footprint_of(const facts::Operation& operation, const BufferInfo& buffer,
                                      const FindFootprint& find) {
    if (operation.launch) {
        return find(operation.launch);
    }
    const CopyPtr& copy = operation.copy;
    if (copy && copy->rows != 1) {
        return std::nullopt;
    }
    Range bytes = operation.tensor ? operation.tensor->bytes : Range{0, buffer.bytes()};
    if (copy) {
        bytes = copy->span_at(operation.writes ? copy->to : copy->from);
    }
    const std::uint64_t address = buffer.allocation.address;
    Footprint footprint;
    (operation.writes ? footprint.written : footprint.read)
        .add({address + bytes.begin, address + bytes.end});
    return footprint;
}

void settle(facts::Unordered& pair, const Footprint& earlier, const Footprint& later,
            bool may_tell_host) {
    const bool hands_over = earlier.written.meets(later.read);
    const bool both_write = earlier.written.meets(later.written);
    if (hands_over || earlier.read.meets(later.written)) {
        // What is written back as it was read changes nothing, so an update is no proof.
        const bool is_sure = !earlier.may_synchronise && !later.may_synchronise && !may_tell_host &&
                             !both_write && !pair.may_be_warm_up;
        if (is_sure) {
            pair.certainty = Certainty::certain;
        } else if (pair.launch_beside_operator() != nullptr) {
            pair.certainty = Certainty::likely;
        }
        pair.earlier.writes = hands_over;
        pair.later.writes = !hands_over || both_write;
    } else if (earlier.is_whole && later.is_whole && !both_write) {
        pair.certainty = Certainty::possible;  // Their later launches may still meet.
    }
}

}  // namespace

void settle_stream_order(Observed& observed, const FindFootprint& find) {
    for (Issue& issue : observed.issues) {
        auto* const pair = std::get_if<facts::Unordered>(&issue.facts);
        if (pair == nullptr || pair->certainty == Certainty::certain) {
            continue;
        }
        const auto earlier = footprint_of(pair->earlier, pair->buffer, find);
        const auto later = earlier ? footprint_of(pair->later, pair->buffer, find) : std::nullopt;
        if (earlier && later) {
            settle(*pair, *earlier, *later,
                   observed.limitations.contains(Limitation::unseen_memory));
        }
    }
}

}  // namespace gpudiag::watch
