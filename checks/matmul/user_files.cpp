#include "checks/matmul/user_files.hpp"

#include "checks/matmul/request.hpp"
#include "checks/matmul/user_operands.hpp"
#include "lib/harness/user_files.hpp"
#include "lib/verify/blas.hpp"
#include "lib/verify/matmul/bounds.hpp"
#include "lib/verify/matmul/scalar.hpp"
#include "lib/verify/user_result.hpp"

namespace gpudiag::matmul {
namespace {

/// The arithmetic that the user named, or else the coarsest that the files show.
Dtype arithmetic_of(const Params& params, const UserOperands& user, const Array& c) {
    if (params.given("dtype")) {
        return params.choice<Dtype>("dtype");
    }
    const Dtype coarsest = coarser_of(coarser_of(user.a.type, user.b.type), c.type);
    return format_of(coarsest).is_integer() ? Dtype::fp64 : coarsest;
}

/// An operand's values, and how far from them those lie that the user's program multiplied.
struct Uncertain {
    HostArray<double> value;
    HostArray<double> size;
    HostArray<double> error;
};

/// Conversion to a coarser type may truncate, which costs a whole last place.
Uncertain uncertain(ThreadPool& pool, const Array& array, Dtype arithmetic) {
    const std::size_t count = array.size();
    Uncertain operand{HostArray<double>(count), HostArray<double>(count), HostArray<double>(count)};
    pool.for_ranges(count, light_work_step, [&](Range range) {
        for (std::size_t i = range.begin; i < range.end; ++i) {
            const double value = array.at(i);
            const bool converted = std::isfinite(value) && round_to(arithmetic, value) != value;
            operand.value[i] = value;
            operand.size[i] = std::fabs(value);
            operand.error[i] = array.input_error(value) +
                               (converted ? format_of(arithmetic).spacing_at(value) : 0);
        }
    });
    return operand;
}

/// C += A · B, in bands of rows.
void add_product(ThreadPool& pool, const Shape& shape, const HostArray<double>& a,
                 const HostArray<double>& b, HostArray<double>& c) {
    constexpr std::size_t band = 128;
    const std::size_t bands = ceil_div(shape.m, band);
    pool.for_each(shape.batch * bands, [&](std::size_t task) {
        const Range rows = piece_of(shape.m, band, task % bands);
        const std::size_t first = (task / bands * shape.m) + rows.begin;
        blas_product(rows.size(), shape.n, shape.k, &a[first * shape.k],
                     &b[task / bands * shape.k * shape.n], 1.0, &c[first * shape.n]);
    });
}

HostArray<double> zeros(std::size_t count) {
    HostArray<double> values(count);
    std::ranges::fill(values.span(), 0);
    return values;
}

/// With errors Ea and Eb in the operands, and r for the sums, the product is off by at most
///   (r·|A| + (1 + r)·Ea) · (|B| + Eb)  +  |A| · Eb.
HostArray<double> allowed_errors(ThreadPool& pool, const Shape& shape, Uncertain& a, Uncertain& b,
                                 double r) {
    HostArray<double> allowed = zeros(shape.outputs());
    if (std::ranges::any_of(b.error.view(), [](double error) { return error > 0; })) {
        add_product(pool, shape, a.size, b.error, allowed);
    }
    std::ranges::transform(
        a.size.view(), a.error.view(), a.size.data(),
        [r](double size, double error) { return (r * size) + ((1 + r) * error); });
    std::ranges::transform(b.size.view(), b.error.view(), b.size.data(), std::plus());
    add_product(pool, shape, a.size, b.size, allowed);
    return allowed;
}

}  // namespace

Result verify_user_result(Context& context) {
    const UserOperands user = read_operands(context);
    const Params params = user.sized(context.params());
    const Shape shape = shape_of(params);
    const Array c = read_product(context, params, user);

    const Dtype arithmetic = arithmetic_of(params, user, c);
    context.adopt(params.with("dtype", std::string(name_of(arithmetic))));

    context.stage("computing the product on the CPU");
    ThreadPool& pool = context.pool();
    Uncertain a = uncertain(pool, user.a, arithmetic);
    Uncertain b = uncertain(pool, user.b, arithmetic);
    HostArray<double> exact = zeros(shape.outputs());
    add_product(pool, shape, a.value, b.value, exact);
    const Bound bound = rounding_bound(arithmetic, shape.k);
    const HostArray<double> allowed = allowed_errors(pool, shape, a, b, bound.relative);

    const NumberFormat stored = format_of(c.type);
    const auto expect = [&](std::size_t i) {
        const double last_rounding =
            stored.is_integer() ? 0 : stored.spacing_at(std::fabs(exact[i]) + allowed[i]) / 2;
        return Expectation{.value = exact[i],
                           .allowed = allowed[i] + bound.absolute + last_rounding};
    };
    // A buffer that was used for A first may still hold it.
    std::function<double(std::size_t)> input_at;
    if (user.a.size() == c.size()) {
        input_at = [&](std::size_t i) { return user.a.at(i); };
    }
    const Evidence evidence = compare_array(pool, c, expect, input_at);
    const Operands<double> operands{
        .shape = shape, .a_values = std::move(a.value), .b_values = std::move(b.value)};
    DiagnosisInput observed = diagnosis_input_of(c, evidence);
    observed.input_at = input_at;
    observed.expectation_at = expect;
    observed.pool = &pool;
    add_alternatives(observed, operands, arithmetic);
    return verdict_on(c, observed, "the rounding bound");
}

}  // namespace gpudiag::matmul
