#pragma once

#include <optional>

#include "checks/svd/errors.hpp"
#include "lib/arrays/array.hpp"
#include "lib/harness/context.hpp"
#include "lib/verify/diagnosis_input.hpp"

/// A user's S, U and V, whichever of the usual ways they were saved in.
namespace gpudiag::svd {

ReadHints hints_for(const Params& params, Dimensions shape, std::size_t columns);

Complex entry(const Array& file, std::size_t row, std::size_t col);

/// How a matrix can be taken for another.
struct Reading {
    bool transposed = false;
    bool conjugated = false;
    bool other_order = false;  ///< Stored by columns, and read by rows.
};

/// The user's U, and V or Vᴴ. Each is an economy factor or a full one.
struct UserVectors {
    Array u;
    Array v;
    bool has_vh = false;

    /// As the factors of the tall form of `a`, without the vectors that only full factors have.
    void put_into(ThreadPool& pool, Decomposition& actual, const Array& a, Reading for_u,
                  Reading for_v) const;
};

struct UserFactors {
    Array s;
    bool s_is_matrix = false;  ///< A diagonal one, as MATLAB returns.
    std::vector<double> singular;
    std::optional<UserVectors> vectors;

    /// The coarsest of the files' types.
    [[nodiscard]] Dtype type() const;
    [[nodiscard]] bool is_complex() const;
    /// How many numbers the files hold, a complex one counting once.
    [[nodiscard]] std::size_t size() const;
};

/// Reads --s and, if they were given, --u and --vh or --v. Throws an `Error` with `bad-input`.
UserFactors read_factors(Context& context, const Params& given, const Array& a);

/// `fits(for_u, for_v)` says whether the factors are right when they are read that way.
std::vector<Alternative> misreadings(const UserVectors& user,
                                     const std::function<bool(Reading, Reading)>& fits);

}  // namespace gpudiag::svd
