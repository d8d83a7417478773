#include "checks/svd/saving.hpp"

#include "lib/arrays/array.hpp"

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
std::vector<ArrayToSave> all_to_save(const Reference& reference, const Decomposition& actual) {
    return {matrix_to_save<R>("a", reference.a, reference.wide, reference.is_complex),
            matrix_to_save<R>(reference.wide ? "v" : "u", actual.u, false, reference.is_complex),
            matrix_to_save<R>(reference.wide ? "u" : "v", actual.v, false, reference.is_complex),
            array_to_save("s", {actual.s.size()},
                          [&](std::size_t j) { return static_cast<R>(actual.s[j]); }),
            array_to_save("expected-s", {actual.s.size()},
                          [&](std::size_t j) { return reference.singular[j]; })};
}

}  // namespace

std::vector<ArrayToSave> arrays_to_save(const Reference& reference, const Decomposition& actual) {
    return reference.type == Dtype::fp64 ? all_to_save<double>(reference, actual)
                                         : all_to_save<float>(reference, actual);
}

}  // namespace gpudiag::svd
