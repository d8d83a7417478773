#pragma once

#include "checks/svd/matrix.hpp"
#include "lib/base/dtype.hpp"

/// How far a decomposition is from having the properties of an SVD.
namespace gpudiag::svd {

/// The tall matrix, and what is known to be true of it.
struct Reference {
    Matrix a;  ///< A run holds it only as the solver takes it, until there is a failure to explain.
    std::vector<double> singular;
    Dtype type = Dtype::fp32;
    bool is_complex = false;
    bool wide = false;  ///< The user's U is our V, and the other way round.

    /// σ₁, but no less than what underflow leaves meaningful.
    [[nodiscard]] double scale() const;
};

/// An output, by which A = U · diag(s) · Vᴴ. U and V are both there, or both empty.
struct Decomposition {
    std::vector<double> s;
    Matrix u;
    Matrix v;

    [[nodiscard]] std::size_t values() const {
        return s.size() + u.values.size() + v.values.size();
    }
};

/// The worst of a figure over all columns. NaN is worse than any number.
struct Worst {
    double error = 0;
    std::size_t column = 0;

    void add(double candidate, std::size_t where);
};

/// Vectors are never compared with other vectors, so any phases and any basis of a repeated
/// singular value are right.
struct Errors {
    Worst singular;  ///< |sⱼ − σⱼ| / σ₁; infinite if sⱼ is negative or out of order.
    Worst residual;  ///< ‖A·vⱼ − sⱼ·uⱼ‖ / σ₁
    Worst u;         ///< The largest entry in column j of UᴴU − I.
    Worst v;
    /// How far one entry of A·vⱼ − sⱼ·uⱼ stands out from the rest of its column, over σ₁. It is no
    /// part of `largest`, since it means something only where all rows are alike.
    Worst lone;
    std::size_t lone_row = 0;

    [[nodiscard]] double largest() const;
};

Errors measure(ThreadPool& pool, const Reference& reference, const Columns& a,
               std::span<const double> s, const Columns& u, const Matrix& v);

inline Errors measure(ThreadPool& pool, const Reference& reference, const Decomposition& actual) {
    return measure(pool, reference, columns_of(reference.a), actual.s, columns_of(actual.u),
                   actual.v);
}

}  // namespace gpudiag::svd
