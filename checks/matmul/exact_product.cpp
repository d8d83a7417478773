#include "checks/matmul/exact_product.hpp"

#include <algorithm>

#include "lib/verify/blas.hpp"

namespace gpudiag::matmul {
namespace {

template <class ValueAt>
HostArray<double> array_of(ThreadPool& pool, std::size_t count, ValueAt value_at) {
    HostArray<double> values(count);
    pool.for_ranges(count, light_work_step, [&](Range range) {
        for (std::size_t i = range.begin; i < range.end; ++i) {
            values[i] = value_at(i);
        }
    });
    return values;
}

/// C = A · B + keep · C, in bands of rows.
void multiply(ThreadPool& pool, const Shape& shape, const HostArray<double>& a,
              const HostArray<double>& b, double keep, HostArray<double>& c) {
    constexpr std::size_t band = 128;
    const std::size_t bands = ceil_div(shape.m, band);
    c.resize_for_overwrite(shape.outputs());
    pool.for_each(shape.batch * bands, [&](std::size_t task) {
        const Range rows = piece_of(shape.m, band, task % bands);
        const std::size_t first = (task / bands * shape.m) + rows.begin;
        blas_product(rows.size(), shape.n, shape.k, &a[first * shape.k],
                     &b[task / bands * shape.k * shape.n], keep, &c[first * shape.n]);
    });
}

/// What the values are divided by, so that their squares neither overflow nor vanish.
double unit_of(const HostArray<double>& values) {
    double largest = format_of(Dtype::fp64).smallest_normal();
    for (const double value : values.view()) {
        largest = std::isfinite(value) ? std::max(largest, std::fabs(value)) : largest;
    }
    return largest;
}

}  // namespace

Operands<double> operands_of(ThreadPool& pool, const UserOperands& user, const Shape& shape) {
    const auto values_of = [&](const Array& array) {
        return array_of(pool, array.size(), [&](std::size_t i) { return array.at(i); });
    };
    return {.shape = shape, .a_values = values_of(user.a), .b_values = values_of(user.b)};
}

ExactProduct exact_product(ThreadPool& pool, const UserOperands& user, Operands<double> operands) {
    ExactProduct product{.operands = std::move(operands)};
    const Shape& shape = product.operands.shape;
    const HostArray<double>& a = product.operands.a_values;
    const HostArray<double>& b = product.operands.b_values;
    const auto each_of = [&](const HostArray<double>& values, auto change) {
        return array_of(pool, values.size(), [&](std::size_t i) { return change(values[i]); });
    };
    const auto size = [](double value) { return std::fabs(value); };
    const auto square_in = [](double unit) {
        return [unit](double value) { return (value / unit) * (value / unit); };
    };

    multiply(pool, shape, a, b, 0, product.value);
    multiply(pool, shape, each_of(a, size), each_of(b, size), 0, product.magnitude);
    const double a_unit = unit_of(a);
    const double b_unit = unit_of(b);
    multiply(pool, shape, each_of(a, square_in(a_unit)), each_of(b, square_in(b_unit)), 0,
             product.term_norm);
    product.term_norm = each_of(
        product.term_norm, [&](double squares) { return std::sqrt(squares) * a_unit * b_unit; });

    // With errors Ea and Eb in the operands, the product is off by up to Ea · (|B| + Eb) + |A| ·
    // Eb.
    if (user.a.is_text || user.b.is_text) {
        const auto in_a = [&](double value) { return user.a.input_error(value); };
        const auto in_b = [&](double value) { return user.b.input_error(value); };
        multiply(pool, shape, each_of(a, in_a),
                 each_of(b, [&](double value) { return size(value) + in_b(value); }), 0,
                 product.from_print);
        multiply(pool, shape, each_of(a, size), each_of(b, in_b), 1, product.from_print);
    }
    return product;
}

}  // namespace gpudiag::matmul
