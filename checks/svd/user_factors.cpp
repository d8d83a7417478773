#include "checks/svd/user_factors.hpp"

#include "lib/harness/user_files.hpp"

namespace gpudiag::svd {
namespace {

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

UserFactors read_singular_values(Context& context, const Params& given, std::size_t count) {
    ReadHints hints = hints_for(given, {}, 1);
    hints.is_complex = false;
    UserFactors user{.s = read_parameter(context, "s", hints)};
    const Dimensions& shape = user.s.shape;
    require_real(user.s);
    user.s_is_matrix = shape.size() == 2 && count > 1 && std::ranges::min(shape) == count;
    if (!user.s_is_matrix) {
        require_shape(user.s, {count}, "the singular values of this matrix are");
    }
    for (std::size_t j = 0; j < count; ++j) {
        user.singular.push_back(user.s.at(user.s_is_matrix ? j * (shape.back() + 1) : j));
    }
    return user;
}

}  // namespace

ReadHints hints_for(const Params& params, Dimensions shape, std::size_t columns) {
    return with_given_type(params, {.shape = std::move(shape), .columns = columns});
}

Complex entry(const Array& file, std::size_t row, std::size_t col) {
    const std::size_t i = (row * file.shape.back()) + col;
    return file.is_complex ? Complex(file.at(2 * i), file.at((2 * i) + 1)) : file.at(i);
}

void UserVectors::put_into(ThreadPool& pool, Decomposition& actual, const Array& a, Reading for_u,
                           Reading for_v) const {
    for_v.transposed = for_v.transposed != has_vh;
    for_v.conjugated = for_v.conjugated != has_vh;
    actual.u = vectors_in(pool, u, a.shape.front(), actual.s.size(), for_u);
    actual.v = vectors_in(pool, v, a.shape.back(), actual.s.size(), for_v);
    if (a.shape.front() < a.shape.back()) {
        std::swap(actual.u, actual.v);
    }
}

Dtype UserFactors::type() const {
    return vectors ? coarser_of(s.type, coarser_of(vectors->u.type, vectors->v.type)) : s.type;
}

bool UserFactors::is_complex() const {
    return vectors && (vectors->u.is_complex || vectors->v.is_complex);
}

std::size_t UserFactors::size() const {
    return s.size() + (vectors ? vectors->u.size() + vectors->v.size() : 0);
}

UserFactors read_factors(Context& context, const Params& given, const Array& a) {
    const std::size_t count = std::min(a.shape.front(), a.shape.back());
    UserFactors user = read_singular_values(context, given, count);
    if (given.given("u")) {
        const bool has_vh = given.given("vh");
        user.vectors = UserVectors{
            .u = read_factor(context, given, "u", a.shape.front(), count),
            .v = read_factor(context, given, has_vh ? "vh" : "v", a.shape.back(), count),
            .has_vh = has_vh};
    }
    return user;
}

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

}  // namespace gpudiag::svd
