#pragma once

#include <cmath>

#include "kernels/base/dtype.hpp"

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
/// Such a sum is off by up to about 300 u of itself if its terms have one sign, and by 200 u of
/// the array's RMS if they cancel; TF32 by 1,000 u of itself, or 5,000 u of the RMS.
/// 16-bit types are summed in fp32, and add only their own last roundings.
constexpr Tolerance default_tolerance(Dtype type, double rms) {
    const double stored = format_of(type).unit_roundoff();
    const double summed = std::min(stored, format_of(Dtype::fp32).unit_roundoff());
    return {.relative = std::max(256 * summed, 4 * stored),
            .absolute = std::max(512 * summed, 2 * stored) * rms};
}

}  // namespace gpudiag::compare
