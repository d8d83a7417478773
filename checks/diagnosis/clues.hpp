#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "checks/core/trial.hpp"
#include "kernels/base/error.hpp"

namespace gpudiag {

/// What the answer would be after one particular mistake.
struct Alternative {
    Cause cause = Cause::unknown;
    std::string name;  ///< Completes "the values fit …"; for reduced precision, the format.
    std::function<double(std::size_t)> value_at;
};

/// All that diagnosis sees. Which fault was planted, if any, is not among it.
struct Clues {
    const Evidence* evidence = nullptr;
    std::vector<std::size_t> shape;  ///< Of the output, which is row-major.
    std::function<std::uint64_t(std::size_t)> actual_bits_at;

    /// Optional: the input at the same index, for work that could be done in place.
    std::function<double(std::size_t)> input_at;

    /// Optional: the right answer and its rivals, which are tried at up to `probes` indexes.
    std::function<double(std::size_t)> exact_at;
    std::vector<Alternative> alternatives;
    std::size_t probes = 256;

    const SmMap* sms = nullptr;
    std::span<const GuardBreach> breaches;
    Rerun rerun = Rerun::not_tried;
    bool from_file = false;

    [[nodiscard]] std::size_t size() const {
        std::size_t count = 1;
        for (const std::size_t extent : shape) {
            count *= extent;
        }
        return count;
    }
};

/// The clues refer to the trial, which must outlive them.
template <class T>
Clues clues_from(const Trial<T>& trial, std::vector<std::size_t> shape) {
    return {.evidence = &trial.evidence,
            .shape = std::move(shape),
            .actual_bits_at = [&trial](std::size_t i) { return bits_of(trial.observed.values[i]); },
            .sms = &trial.observed.sms,
            .breaches = trial.observed.breaches,
            .rerun = trial.rerun};
}

}  // namespace gpudiag
