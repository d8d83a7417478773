#pragma once

#include <cmath>

#include "lib/base/dtype.hpp"

namespace gpudiag::compare {

struct Tolerance {
    double relative = 0;
    double absolute = 0;
    double ulps = 0;

    [[nodiscard]] double at(double expected, double spacing) const {
        return (relative * std::fabs(expected)) + absolute + (ulps * spacing);
    }
};

/// No formula is known, so this is what separates right sums of 2,000 terms from TF32 ones.
/// If the terms have one sign, the two parts add up to 352 u: right sums differ by up to 305 u
/// (equal terms), and the worst of 150×150 in TF32 by 540 u. If they cancel, right sums use under
/// half of the tolerance, and TF32 misses it 60-fold.
/// 16-bit types are summed in fp32, and add only their own last roundings.
constexpr Tolerance default_tolerance(Dtype type, double rms) {
    const double stored = format_of(type).unit_roundoff();
    const double summed = std::min(stored, format_of(Dtype::fp32).unit_roundoff());
    return {.relative = std::max(64 * summed, 4 * stored),
            .absolute = std::max(288 * summed, 2 * stored) * rms};
}

}  // namespace gpudiag::compare
