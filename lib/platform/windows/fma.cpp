// MinGW's fma rounds more than once, which would accuse every healthy card. These take its place.

#include "lib/platform/windows/fma.hpp"

#include <bit>
#include <cmath>
#include <cstdint>

#include "lib/platform/vectorised.hpp"

namespace gpudiag {
namespace {

__extension__ using Quad = __float128;
__extension__ using QuadBits = unsigned __int128;

/// The product is exact in `Wide`. The sum is rounded to odd there, after which a second rounding,
/// to two or more bits fewer, gives what a single one would (Boldo and Melquiond, 2008).
template <class Wide, class Bits, class T>
T round_once(T a, T b, T c) {
    const Wide product = static_cast<Wide>(a) * b;
    const Wide sum = product + c;
    const Wide of_c = sum - product;
    const Wide lost = (product - (sum - of_c)) + (c - of_c);  // NaN if the sum is not finite.
    Bits bits = std::bit_cast<Bits>(sum);
    if ((lost < 0 || lost > 0) && bits % 2 == 0) {
        bits = (lost > 0) == (sum > 0) ? bits + 1 : bits - 1;
    }
    return static_cast<T>(std::bit_cast<Wide>(bits));
}

template <class T>
[[gnu::target("fma")]] T hardware_fma(T a, T b, T c) {
    if constexpr (sizeof(T) == sizeof(float)) {
        return __builtin_fmaf(a, b, c);
    } else {
        return __builtin_fma(a, b, c);
    }
}

template <class T>
T best_fma(T a, T b, T c) {
    return cpu_has_fma() ? hardware_fma(a, b, c) : software_fma(a, b, c);
}

}  // namespace

float software_fma(float a, float b, float c) { return round_once<double, std::uint64_t>(a, b, c); }

double software_fma(double a, double b, double c) { return round_once<Quad, QuadBits>(a, b, c); }

}  // namespace gpudiag

extern "C" float fmaf(float x, float y, float z) { return gpudiag::best_fma(x, y, z); }
extern "C" double fma(double x, double y, double z) { return gpudiag::best_fma(x, y, z); }
