#include "checks/svd/user_files.hpp"

#include <fmt/format.h>

#include "checks/svd/thresholds.hpp"
#include "checks/svd/verify.hpp"
#include "lib/base/text.hpp"
#include "lib/harness/user_files.hpp"

namespace gpudiag::svd {
namespace {

ReadHints hints_for(const Params& params, Dimensions shape, std::size_t columns) {
    return with_given_type(params, {.shape = std::move(shape), .columns = columns});
}

Complex entry(const Array& file, std::size_t row, std::size_t col) {
    const std::size_t i = (row * file.shape.back()) + col;
    return file.is_complex ? Complex(file.at(2 * i), file.at((2 * i) + 1)) : file.at(i);
}

/// How a matrix can be taken for another.
struct Reading {
    bool transposed = false;
    bool conjugated = false;
    bool other_order = false;  ///< Stored by columns, and read by rows.
};

/// The first `count` vectors of a factor: its columns, or its rows if it is read transposed.
Matrix vectors_in(ThreadPool& pool, const Array& file, std::size_t length, std::size_t count,
                  Reading reading) {
    return make_matrix(pool, length, count, [&](std::size_t along, std::size_t vector) {
        const std::size_t row = reading.transposed ? vector : along;
        const std::size_t col = reading.transposed ? along : vector;
        const Complex value = reading.other_order ? entry(file, 0, (col * file.shape.front()) + row)
                                                  : entry(file, row, col);
        return reading.conjugated ? std::conj(value) : value;
    });
}

/// An economy factor, or a full one with `length` vectors.
Array read_factor(Context& context, const Params& given, const std::string& name,
                  std::size_t length, std::size_t count) {
    const Dimensions economy = name == "vh" ? Dimensions{count, length} : Dimensions{length, count};
    Array file = read_parameter(context, name, hints_for(given, economy, economy.back()));
    if (file.shape != Dimensions{length, length}) {
        require_shape(file, economy, "that factor of this matrix is");
    }
    return file;
}

/// A list, or the diagonal matrix that MATLAB returns.
Array read_singular_values(Context& context, const Params& given, std::size_t count,
                           std::vector<double>& into) {
    ReadHints hints = hints_for(given, {}, 1);
    hints.is_complex = false;
    Array file = read_parameter(context, "s", hints);
    require_real(file);
    const bool is_diagonal =
        file.shape.size() == 2 && count > 1 && std::ranges::min(file.shape) == count;
    if (!is_diagonal) {
        require_shape(file, {count}, "the singular values of this matrix are");
    }
    for (std::size_t j = 0; j < count; ++j) {
        into.push_back(file.at(is_diagonal ? j * (file.shape.back() + 1) : j));
    }
    return file;
}

double largest_print_error(const Array& file, bool is_input) {
    double largest = 0;
    for (std::size_t i = 0; file.is_text && i < file.values(); ++i) {
        largest = std::max(largest,
                           is_input ? file.input_error(file.at(i)) : file.print_error(file.at(i)));
    }
    return largest;
}

/// The user's U and V or Vᴴ.
struct UserVectors {
    Array u;
    Array v;
    bool has_vh = false;

    void put_into(ThreadPool& pool, Decomposition& actual, const Array& a, Reading for_u,
                  Reading for_v) const {
        for_v.transposed = for_v.transposed != has_vh;
        for_v.conjugated = for_v.conjugated != has_vh;
        actual.u = vectors_in(pool, u, a.shape.front(), actual.s.size(), for_u);
        actual.v = vectors_in(pool, v, a.shape.back(), actual.s.size(), for_v);
        if (a.shape.front() < a.shape.back()) {
            std::swap(actual.u, actual.v);
        }
    }
};

/// `fits(for_u, for_v)` says whether the factors are right when they are read that way.
std::vector<Alternative> misreadings(const UserVectors& user,
                                     const std::function<bool(Reading, Reading)>& fits) {
    std::vector<Alternative> all;
    const auto add = [&](const std::string& name, Reading for_u, Reading for_v) {
        all.push_back({.cause = Cause::transposed, .name = name, .explains = [=] {
                           return fits(for_u, for_v);
                       }});
    };
    const bool v_is_square = user.v.shape.front() == user.v.shape.back();
    if (v_is_square) {
        add(user.has_vh ? "V in the place of Vᴴ (gesvdj returns V: use --v)"
                        : "Vᴴ in the place of V (gesvd and NumPy return Vᴴ: use --vh)",
            {}, {.transposed = true, .conjugated = true});
    }
    if (user.v.is_complex) {
        add("V with a conjugation too many or too few", {}, {.conjugated = true});
    }
    if (user.v.is_complex || !v_is_square) {
        add("V stored by columns and read by rows", {}, {.other_order = true});
    }
    add("U stored by columns and read by rows", {.other_order = true}, {});
    add("U and V both stored by columns and read by rows", {.other_order = true},
        {.other_order = true});
    return all;
}

}  // namespace

Array adopt_user_matrix(Context& context) {
    const Params& params = context.params();
    const bool has_sizes = params.given("m") && params.given("n");
    Array file = read_parameter(
        context, "a",
        hints_for(params,
                  has_sizes ? Dimensions{params.count("m"), params.count("n")} : Dimensions{},
                  given_size(params, "n")));
    if (file.is_raw && !has_sizes) {
        refuse_file(file.name, "it is raw binary, which does not say how large it is",
                    "give --m and --n");
    }
    require_matrix(file);
    require_finite(file);
    if (file.size() > most_entries) {
        refuse_file(file.name,
                    fmt::format("it has more than {} entries", with_commas(most_entries)),
                    "use a smaller matrix");
    }
    const Params sized =
        with_size(with_size(params, "m", file.shape.front(), file), "n", file.shape.back(), file);
    if (params.given("dtype") && !request_of(params).layout.is_complex) {
        require_real(file);
    }
    context.adopt(params.given("dtype")
                      ? sized
                      : sized.with("dtype", type_name(working_type(file), file.is_complex)));
    return file;
}

Matrix tall_matrix(ThreadPool& pool, const Array& file, const Request& request) {
    const Layout& layout = request.layout;
    // Solvers form sums of squares.
    const double largest =
        std::sqrt(format_of(request.type).largest / static_cast<double>(4 * file.size()));
    return make_matrix(pool, layout.rows, layout.cols, [&](std::size_t along, std::size_t across) {
        const Complex value =
            layout.wide ? std::conj(entry(file, across, along)) : entry(file, along, across);
        if (std::abs(value) > largest) {
            refuse_file(file.name,
                        fmt::format("it holds {}, so that sums of squares may overflow in {}",
                                    brief(std::abs(value)), name_of(request.type)),
                        "scale the matrix down");
        }
        return Complex(round_to(request.type, value.real()), round_to(request.type, value.imag()));
    });
}

Result verify_user_result(Context& context) {
    const Params given = context.params();
    const Array a = adopt_user_matrix(context);
    const Request request = request_of(context.params());
    const std::size_t rows = request.layout.rows;
    const std::size_t count = request.layout.cols;
    ThreadPool& pool = context.pool();

    Decomposition actual;
    const Array s = read_singular_values(context, given, count, actual.s);
    std::optional<UserVectors> vectors;
    Dtype type = coarser_of(request.type, s.type);
    bool is_complex = a.is_complex;
    double vector_uncertainty = 0;
    if (given.given("u")) {
        vectors = UserVectors{
            .u = read_factor(context, given, "u", a.shape.front(), count),
            .v = read_factor(context, given, given.given("vh") ? "vh" : "v", a.shape.back(), count),
            .has_vh = given.given("vh")};
        vectors->put_into(pool, actual, a, {}, {});
        type = coarser_of(type, coarser_of(vectors->u.type, vectors->v.type));
        is_complex = is_complex || vectors->u.is_complex || vectors->v.is_complex;
        vector_uncertainty =
            largest_print_error(vectors->u, false) + largest_print_error(vectors->v, false);
    }

    context.stage("computing the singular values on the CPU");
    Reference reference{.a = tall_matrix(pool, a, request),
                        .type = type,
                        .is_complex = is_complex,
                        .wide = request.layout.wide};
    reference.singular = singular_values(pool, reference.a);
    // Printing moves a vector by at most its error times the root of its length, and A likewise.
    const double printed =
        (2 * vector_uncertainty * std::sqrt(2 * static_cast<double>(rows))) +
        ((largest_print_error(s, false) +
          (largest_print_error(a, true) * std::sqrt(static_cast<double>(a.values())))) /
         reference.scale());
    // A 16-bit type only stores what was computed in fp32.
    const double rounded =
        std::max(loosest_threshold(type == Dtype::fp64 ? type : Dtype::fp32, rows, count),
                 4 * epsilon_of(type));
    const double allowed = rounded + printed;
    const Errors errors = measure(pool, reference, actual);

    Result result{.verdict = Verdict::pass, .compared = actual.values()};
    add_metrics(result, errors, type, allowed);
    if (errors.largest() <= allowed) {
        result.summary = fmt::format("{} right, using {} of the threshold",
                                     vectors ? "the factors are" : "the singular values are",
                                     percent(errors.largest() / allowed));
        if (constexpr double too_coarse = 0.01; printed > too_coarse) {
            result.findings.push_back(
                {.cause = Cause::too_few_digits,
                 .evidence =
                     fmt::format("The files have so few digits that an error of {} would not show.",
                                 percent(printed)),
                 .advice = "print with %.9g for float or %.17g for double, or save .npy files"});
        }
        if (errors.largest() > 0) {
            result.findings.push_back(
                {.cause = Cause::rounding,
                 .evidence = fmt::format(
                     "The largest error is {} of the largest singular value, and that is rounding.",
                     brief(errors.largest())),
                 .advice =
                     "judge an SVD by its residual: right vectors may differ in sign or phase"});
        }
    } else {
        const auto fits = [&](Reading for_u, Reading for_v) {
            Decomposition other{.s = actual.s};
            vectors->put_into(pool, other, a, for_u, for_v);
            return measure(pool, reference, other).largest() <= allowed;
        };
        report_wrong_factors(
            pool, result, reference, actual, errors, allowed,
            {.alternatives = vectors ? misreadings(*vectors, fits) : std::vector<Alternative>(),
             .from_file = true});
    }
    return result;
}

}  // namespace gpudiag::svd
