#include "tests/support/numerics.hpp"

#include "lib/base/random.hpp"

namespace gpudiag::test {

Floats floats_of(std::size_t count, const std::function<double(std::size_t)>& value_at) {
    Floats values(count);
    for (std::size_t i = 0; i < count; ++i) {
        values[i] = static_cast<float>(value_at(i));
    }
    return values;
}

Floats normal_floats(std::uint64_t seed, std::size_t count) {
    return floats_of(count, [&](std::size_t i) { return Random(seed).normal(i); });
}

Floats rounded(const Floats& values, Dtype type, double factor) {
    return floats_of(values.size(),
                     [&](std::size_t i) { return round_to(type, factor * values[i]); });
}

Floats product_of(const Floats& a, const Floats& b, const Summing& how) {
    const std::size_t n = b.size() / how.k;
    return floats_of(a.size() / how.k * n, [&](std::size_t i) {
        const float* const row = &a[i / n * how.k];
        const float* const column = &b[i % n];
        double sum = 0;
        for (std::size_t k = 0; k < how.terms; ++k) {
            sum += static_cast<double>(row[k]) * column[k * n];
            if ((k + 1) % how.block == 0 || k + 1 == how.terms) {
                sum = how.sums == Dtype::fp32 ? static_cast<float>(sum) : round_to(how.sums, sum);
            }
        }
        return sum;
    });
}

}  // namespace gpudiag::test
