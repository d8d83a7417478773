#pragma once

#include "lib/watch/fingerprints.hpp"

/// Where two runs first differ, and by how much.
namespace gpudiag::watch {

/// A step of one run, and the other's in its place. One is null if its thread ended before.
struct Difference {
    const Catalog* catalog = nullptr;  ///< Of `first`, or of `second` if that is null.
    const StepFingerprint* first = nullptr;
    const StepFingerprint* second = nullptr;
    std::size_t number = 0;  ///< Among its thread's steps of that kind, from 1.

    [[nodiscard]] bool is_other_work() const {
        return first == nullptr || second == nullptr || first->kind != second->kind ||
               first->work != second->work;
    }
};

/// The earliest step that differs, of all or of one kind.
std::optional<Difference> first_difference(const Fingerprints& a, const Fingerprints& b,
                                           std::optional<StepFingerprint::Kind> kind);

enum class Size : std::uint8_t { order_only, rounding, large };

struct Distance {
    Size size = Size::order_only;
    double share = 0;  ///< Of the array's own size, both as lengths of vectors; 0 for integers.
    const DataFingerprint* first = nullptr;
    const DataFingerprint* second = nullptr;
};

/// Of the buffer that differs most, for two steps that did the same work.
Distance distance_of(const Difference& difference);

}  // namespace gpudiag::watch
