#include "checks/matmul/user_operands.hpp"

#include <fmt/format.h>

#include "checks/matmul/request.hpp"
#include "lib/base/text.hpp"
#include "lib/harness/user_files.hpp"
#include "lib/verify/matmul/bounds.hpp"
#include "lib/verify/matmul/scalar.hpp"

namespace gpudiag::matmul {
namespace {

std::size_t rows_of(const Array& array) { return array.shape[array.shape.size() - 2]; }
std::size_t batch_of(const Array& array) {
    return array.shape.size() == 3 ? array.shape.front() : 1;
}

/// A size as the options have it: --m and --k follow --n.
std::size_t stated(const Params& params, const std::string& name) {
    return params.given(name) || params.given("n") ? params.count(name) : 0;
}

Array read_operand(Context& context, const std::string& name, const ReadHints& hints) {
    Array array = read_parameter(context, name, hints);
    require_real(array);
    if (array.is_raw && !context.params().given("n")) {
        refuse_file(array.name, "it is raw binary, which does not say how large it is",
                    "give --n, and --m and --k if they differ from it");
    }
    if (array.shape.size() != 3) {
        require_matrix(array);
    }
    return array;
}

double largest_in(const Array& array) {
    double largest = 0;
    for (std::size_t i = 0; i < array.values(); ++i) {
        largest = std::max(largest, std::fabs(array.at(i)));
    }
    return largest;
}

template <class V>
HostArray<V> values_of(ThreadPool& pool, const Array& array, bool transposed, Dtype type) {
    const std::size_t rows = rows_of(array);
    const std::size_t cols = array.shape.back();
    HostArray<V> values(array.size());
    const Matrices<V> to{values.data(), Layout::dense(rows, cols, transposed)};
    pool.for_ranges(values.size(), light_work_step, [&](Range range) {
        for (std::size_t i = range.begin; i < range.end; ++i) {
            *to.at(i / cols / rows, i / cols % rows, i % cols) =
                static_cast<V>(round_to(type, array.at(i)));
        }
    });
    return values;
}

}  // namespace

ReadHints matrix_hints(const Params& params, std::size_t rows, std::size_t cols) {
    return with_given_type(
        params, {.shape = rows > 0 && cols > 0 ? dimensions(params.count("batch"), rows, cols)
                                               : Dimensions{},
                 .columns = cols});
}

UserOperands read_operands(Context& context) {
    const Params& params = context.params();
    const ReadHints for_b = matrix_hints(params, stated(params, "k"), stated(params, "n"));
    UserOperands user{.b = read_operand(context, "b", for_b)};
    user.a = read_operand(context, "a", matrix_hints(params, stated(params, "m"), rows_of(user.b)));
    if (user.a.shape.size() == 2 && user.a.shape.back() == 1 && user.a.size() == rows_of(user.b)) {
        user.a.shape = {1, user.a.size()};  // A list that is one row.
    }
    if (user.a.shape.back() != rows_of(user.b) || batch_of(user.a) != batch_of(user.b)) {
        refuse_file(
            user.b.name,
            fmt::format("it is {}, and cannot be multiplied with {}, which is {}",
                        shape_text(user.b.shape), shown_name(user.a.name),
                        shape_text(user.a.shape)),
            "B needs a row for each column of A: check the order of the files, and whether one is "
            "transposed");
    }
    return user;
}

Array read_product(Context& context, const Params& params, const UserOperands& user) {
    const Shape shape = shape_of(params);
    ReadHints hints = matrix_hints(params, shape.m, shape.n);
    if (hints.type && format_of(*hints.type).bytes == 1) {
        hints.type = hints.type == Dtype::int8 ? Dtype::int32 : Dtype::fp32;
    }
    Array c = read_parameter(context, "result", hints);
    require_real(c);
    require_shape(c, dimensions(shape.batch, shape.m, shape.n), "the product is");
    if (std::max({shape.m, shape.n, shape.k}) > INT32_MAX) {
        refuse_file(user.a.name, "a dimension is past 2^31", "judge a part of the product");
    }
    return c;
}

Params UserOperands::sized(const Params& params) const {
    Params known = with_size(params, "n", b.shape.back(), b);
    known = with_size(known, "m", rows_of(a), a);
    known = with_size(known, "k", a.shape.back(), a);
    return with_size(known, "batch", batch_of(a), a);
}

template <class V>
Operands<V> UserOperands::as(ThreadPool& pool, const Shape& shape, Dtype type) const {
    return {.shape = shape,
            .a_values = values_of<V>(pool, a, shape.transpose_a, type),
            .b_values = values_of<V>(pool, b, shape.transpose_b, type)};
}

template Operands<float> UserOperands::as(ThreadPool&, const Shape&, Dtype) const;
template Operands<double> UserOperands::as(ThreadPool&, const Shape&, Dtype) const;

void UserOperands::require_range_of(Dtype type) const {
    constexpr const char* advice = "scale the values down, or choose a wider --dtype";
    auto largest_sum = static_cast<double>(a.shape.back());
    for (const Array* operand : {&a, &b}) {
        require_finite(*operand);
        const double largest = largest_in(*operand);
        if (largest > format_of(type).largest) {
            refuse_file(operand->name,
                        fmt::format("it holds {}, which is too large for {}", brief(largest),
                                    name_of(type)),
                        advice);
        }
        largest_sum *= largest;
    }
    const double sums_hold = type == Dtype::int8
                                 ? static_cast<double>(exact_sum_limit(type))
                                 : format_of(type == Dtype::fp64 ? type : Dtype::fp32).largest;
    if (largest_sum >= sums_hold / 2) {
        refuse_file(b.name,
                    fmt::format("its product with {} may overflow in {}", shown_name(a.name),
                                name_of(type)),
                    advice);
    }
}

}  // namespace gpudiag::matmul
