#include "checks/svd/saving.hpp"

#include "checks/files/array.hpp"

namespace gpudiag::svd {
namespace {

/// In the type that it had, which sets the threshold when it is judged again.
template <class R>
ArrayToSave matrix_to_save(const std::string& name, const Matrix& matrix, bool adjoint,
                           bool is_complex) {
    const Dimensions shape =
        adjoint ? Dimensions{matrix.cols, matrix.rows} : Dimensions{matrix.rows, matrix.cols};
    const auto at = [&matrix, adjoint](std::size_t i) {
        return std::complex<R>(adjoint ? std::conj(matrix.values[i])
                                       : matrix(i / matrix.cols, i % matrix.cols));
    };
    return is_complex ? array_to_save(name, shape, at)
                      : array_to_save(name, shape, [at](std::size_t i) { return at(i).real(); });
}

template <class R>
std::vector<ArrayToSave> all_to_save(const Truth& truth, const Decomposition& claim) {
    return {matrix_to_save<R>("a", truth.a, truth.wide, truth.is_complex),
            matrix_to_save<R>(truth.wide ? "v" : "u", claim.u, false, truth.is_complex),
            matrix_to_save<R>(truth.wide ? "u" : "v", claim.v, false, truth.is_complex),
            array_to_save("s", {claim.s.size()},
                          [&](std::size_t j) { return static_cast<R>(claim.s[j]); }),
            array_to_save("expected-s", {claim.s.size()},
                          [&](std::size_t j) { return truth.singular[j]; })};
}

}  // namespace

std::vector<ArrayToSave> arrays_to_save(const Truth& truth, const Decomposition& claim) {
    return truth.type == Dtype::fp64 ? all_to_save<double>(truth, claim)
                                     : all_to_save<float>(truth, claim);
}

}  // namespace gpudiag::svd
