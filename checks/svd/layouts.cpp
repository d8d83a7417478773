#include "checks/svd/layouts.hpp"

namespace gpudiag::svd {

template <class R>
HostArray<R> packed(ThreadPool& pool, const Columns& a, const Layout& layout) {
    constexpr std::size_t band = 4096;
    HostArray<R> reals(layout.long_reals());
    const std::size_t bands = ceil_div(a.rows, band);
    const bool adjoint = layout.input_is_adjoint();
    pool.for_each(a.cols * bands, [&](std::size_t task) {
        const std::size_t col = task / bands;
        const Range rows = piece_of(a.rows, band, task % bands);
        std::vector<Complex> values(rows.size());
        a.read(col, rows, values.data());
        for (std::size_t row = rows.begin; row < rows.end; ++row) {
            const Complex value = values[row - rows.begin];
            const std::size_t i = adjoint ? (row * a.cols) + col : (col * a.rows) + row;
            reals[i * layout.reals_per_value()] = static_cast<R>(value.real());
            if (layout.is_complex) {
                reals[(2 * i) + 1] = static_cast<R>(adjoint ? -value.imag() : value.imag());
            }
        }
    });
    return reals;
}

template <class R>
Columns columns_of(const HostArray<R>& reals, const Layout& layout, bool adjoint) {
    const std::size_t width = layout.reals_per_value();
    const std::size_t cols = layout.cols;
    const std::size_t rows = reals.size() / width / cols;
    return {rows, cols, [=, &reals](std::size_t col, Range range, Complex* into) {
                const std::size_t step = width * (adjoint ? cols : 1);
                const R* from =
                    &reals[(width * (adjoint ? col : col * rows)) + (step * range.begin)];
                for (std::size_t i = 0; i < range.size(); ++i) {
                    const double imaginary = width == 2 ? from[(i * step) + 1] : 0;
                    into[i] = {from[i * step], adjoint ? -imaginary : imaginary};
                }
            }};
}

template <class R>
Decomposition short_parts(ThreadPool& pool, const Factors<R>& factors, const Layout& layout) {
    return {.s = {factors.singular.view().begin(), factors.singular.view().end()},
            .v = matrix_of(
                pool, columns_of(factors.short_factor, layout, layout.short_factor_is_adjoint()))};
}

template <class R>
Decomposition unpacked(ThreadPool& pool, const Factors<R>& factors, const Layout& layout) {
    Decomposition actual = short_parts(pool, factors, layout);
    actual.u = matrix_of(pool, columns_of(factors.values, layout, false));
    return actual;
}

template HostArray<float> packed(ThreadPool&, const Columns&, const Layout&);
template HostArray<double> packed(ThreadPool&, const Columns&, const Layout&);
template Columns columns_of(const HostArray<float>&, const Layout&, bool);
template Columns columns_of(const HostArray<double>&, const Layout&, bool);
template Decomposition short_parts(ThreadPool&, const Factors<float>&, const Layout&);
template Decomposition short_parts(ThreadPool&, const Factors<double>&, const Layout&);
template Decomposition unpacked(ThreadPool&, const Factors<float>&, const Layout&);
template Decomposition unpacked(ThreadPool&, const Factors<double>&, const Layout&);

}  // namespace gpudiag::svd
