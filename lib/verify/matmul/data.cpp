#include "lib/verify/matmul/data.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "lib/base/range.hpp"

namespace gpudiag::matmul {
namespace {

/// As many exponents as the type has, but so few that no sum overflows or underflows in fp32.
int wide_span(Dtype type) { return std::min(30, 1 - format_of(type).min_exponent()); }

double sign_of_line(Random random, const Element& element) {
    return random.stream(0).bits(element.line) % 2 == 0 ? 1 : -1;
}

/// From -`reach` to `reach`, and round again.
int sweep(std::size_t step, int reach) {
    return static_cast<int>(step % static_cast<std::size_t>((2 * reach) + 1)) - reach;
}

/// As k goes by, A's exponents rise and B's fall, so that all terms of a sum matter. Each line adds
/// an exponent of its own, which spreads the sums. In fp64 a square must not overflow.
double with_swept_exponent(Dtype type, Random random, const Element& element) {
    const int reach = std::min(-format_of(type).min_exponent(), 480);
    const int of_k = sweep(element.k, reach - (reach / 3));
    const int exponent = (element.is_of_b ? -of_k : of_k) + sweep(element.line, reach / 3);
    return scattered(random, element.index, 1) * power_of_two(exponent + 1);
}

/// The second half of the terms takes back the first, but for their last bits.
double cancelling(const DataSpec& spec, Random random, const Element& element) {
    const std::size_t half = ceil_div(spec.depth, 2);
    const double value = sign_of_line(random, element) *
                         (1 + random.stream(1).stream(element.line).unit(element.k % half));
    const double change =
        8 * format_of(spec.type).unit_roundoff() * random.signed_unit(element.index);
    return element.is_of_b && element.k >= half ? -value * (1 + change) : value;
}

/// In each term one factor is about 1, and the other as often subnormal as not.
double near_underflow(Dtype type, Random random, const Element& element) {
    return element.k % 2 == (element.is_of_b ? 1 : 0)
               ? random.signed_unit(element.index) * 2 * format_of(type).smallest_normal()
               : scattered(random.stream(0), element.index, 1);
}

/// A is what a ReLU leaves, of which five in six are 0. B is weights with half of them pruned.
double sparse(Random random, const Element& element) {
    const double value = random.normal(element.index);
    if (element.is_of_b) {
        return std::fabs(value) > 0.675 ? value : 0;
    }
    return std::max(value - 1, 0.0);
}

/// Each doubling of the scale is a quarter as likely, up to 64 times, as in a network's outliers.
double heavy_tailed(Random random, std::size_t index) {
    return random.normal(index) *
           power_of_two(std::countr_zero(random.stream(0).bits(index) | 0x1000U) / 2);
}

/// All terms of a sum have one sign, so that every addition carries far.
double with_full_mantissa(Dtype type, Random random, const Element& element) {
    return sign_of_line(random, element) * (2 - (2 * format_of(type).unit_roundoff())) *
           power_of_two(-static_cast<int>(random.below(element.index, 3)));
}

}  // namespace

double scattered(Random random, std::size_t index, int span) {
    const std::uint64_t choice = random.bits((2 * index) + 1);
    const int exponent =
        static_cast<int>((choice >> 33U) % (2 * static_cast<std::uint64_t>(span))) - span;
    return ((choice & 1U) != 0 ? -1 : 1) * (1 + random.unit(2 * index)) * power_of_two(exponent);
}

double real_value(const DataSpec& spec, Random random, const Element& element) {
    const std::size_t index = element.index;
    switch (spec.data) {
        case Data::uniform: return random.signed_unit(index);
        case Data::normal: return random.normal(index);
        case Data::positive: return 0.5 + random.unit(index);
        case Data::ramp: return (static_cast<double>(index % 67) / 67) + 0.5;
        case Data::ones: return 1;
        case Data::wide: return scattered(random, index, wide_span(spec.type));
        case Data::exponents: return with_swept_exponent(spec.type, random, element);
        case Data::cancelling: return cancelling(spec, random, element);
        case Data::subnormal: return near_underflow(spec.type, random, element);
        case Data::sparse: return sparse(random, element);
        case Data::heavy_tailed: return heavy_tailed(random, index);
        case Data::full_mantissas: return with_full_mantissa(spec.type, random, element);
    }
    return 0;
}

double integer_value(const DataSpec& spec, double largest, Random random, const Element& element) {
    const auto scaled_from = [&](double peak) {
        const double real = real_value({spec.data, Dtype::bf16, spec.depth}, random, element);
        return std::clamp(largest / peak * real, -largest, largest);
    };
    switch (spec.data) {
        case Data::uniform: return scaled_from(1);
        case Data::positive:
        case Data::ramp: return scaled_from(1.5);
        case Data::cancelling:
        case Data::full_mantissas: return scaled_from(2);
        case Data::normal:
        case Data::sparse: return scaled_from(6);
        case Data::heavy_tailed: return scaled_from(24);
        case Data::wide:
        case Data::exponents: return largest / 8 * scattered(random, element.index, 3);
        case Data::subnormal: return random.signed_unit(element.index);
        case Data::ones: return 1;
    }
    return 0;
}

}  // namespace gpudiag::matmul
