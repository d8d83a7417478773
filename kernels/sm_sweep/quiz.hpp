#pragma once

#include <cstdint>
#include <span>

#include "kernels/base/observation.hpp"
#include "kernels/runtime/device.hpp"
#include "kernels/sm_sweep/units.hpp"

namespace gpudiag::sm_sweep {

/// Puts one question to all the multiprocessors of a device at once.
class Quiz {
public:
    explicit Quiz(Device& device);

    /// Twice as many as there are SMs; more on a small card, so that chance can be ruled out.
    static std::size_t blocks_for(std::size_t sms);

    [[nodiscard]] std::size_t blocks() const { return sms_.size(); }
    [[nodiscard]] unsigned shared_words() const;

    /// Whether both the card and this build have the unit.
    bool can_ask(Unit unit);

    /// Gives a plane of answers for each block.
    void ask(Unit unit, std::span<const Word> operands, Observation<std::int32_t>& into);

private:
    Device* device_;
    Buffer<Word> operands_;
    Buffer<SmId> sms_;
    Buffer<std::int32_t> answers_;
};

}  // namespace gpudiag::sm_sweep
