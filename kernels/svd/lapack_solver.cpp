#include <algorithm>
#include <type_traits>
#include <vector>

#include "kernels/svd/solver.hpp"
#include "lib/base/lapack.hpp"

namespace gpudiag::svd {
namespace {

/// Replaces a rows × cols matrix with its adjoint.
template <class R>
void take_adjoint(R* matrix, std::size_t rows, std::size_t cols, std::size_t width) {
    const std::vector<R> before(matrix, matrix + (rows * cols * width));
    for (std::size_t i = 0; i < before.size(); ++i) {
        const std::size_t value = i / width;
        matrix[(((value % rows * cols) + (value / rows)) * width) + (i % width)] =
            i % width == 1 ? -before[i] : before[i];
    }
}

/// gesdd stands in for every algorithm, and hands over its factors as that one would.
template <class R>
class Lapack final : public Solver<R> {
public:
    explicit Lapack(const Layout& layout) : layout_(layout), integers_(8 * layout.cols) {
        std::array<R, 2> wanted{};
        std::int32_t info = 0;
        call({.work = wanted.data(), .info = &info}, -1);
        // The size comes as a real number, which may have been rounded down.
        work_values_ = static_cast<int>(std::min(2e9, (1.001 * wanted[0]) + 64));
    }

    [[nodiscard]] std::string name() const override { return "LAPACK's gesdd"; }

    [[nodiscard]] std::size_t work_reals() const override {
        const std::size_t n = layout_.cols;
        return complex_work() + (layout_.is_complex
                                     ? n * std::max((5 * n) + 7, (2 * layout_.rows) + (2 * n) + 1)
                                     : 0);
    }

    void solve(Stream /*stream*/, const Arrays<R>& arrays) override {
        if (layout_.input_is_adjoint()) {
            take_adjoint(arrays.a, layout_.cols, layout_.rows, layout_.reals_per_value());
        }
        // Poison is NaN, which LAPACK multiplies by zero in places.
        std::fill_n(arrays.work, work_reals(), R{0});
        call(arrays, work_values_);
        if (!layout_.short_factor_is_adjoint()) {
            take_adjoint(arrays.short_factor, layout_.cols, layout_.cols,
                         layout_.reals_per_value());
        }
    }

private:
    [[nodiscard]] std::size_t complex_work() const {
        return work_values_ * layout_.reals_per_value();
    }

    void call(const Arrays<R>& x, int work_values) {
        const auto m = static_cast<int>(layout_.rows);
        const auto n = static_cast<int>(layout_.cols);
        const auto paired = [](R* reals) { return reinterpret_cast<std::complex<R>*>(reals); };
        R* const real_work = x.work + complex_work();
        int* const integers = integers_.data();
        if constexpr (std::is_same_v<R, float>) {
            if (layout_.is_complex) {
                LAPACK_cgesdd("S", &m, &n, paired(x.a), &m, x.singular, paired(x.long_factor), &m,
                              paired(x.short_factor), &n, paired(x.work), &work_values, real_work,
                              integers, x.info);
            } else {
                LAPACK_sgesdd("S", &m, &n, x.a, &m, x.singular, x.long_factor, &m, x.short_factor,
                              &n, x.work, &work_values, integers, x.info);
            }
        } else if (layout_.is_complex) {
            LAPACK_zgesdd("S", &m, &n, paired(x.a), &m, x.singular, paired(x.long_factor), &m,
                          paired(x.short_factor), &n, paired(x.work), &work_values, real_work,
                          integers, x.info);
        } else {
            LAPACK_dgesdd("S", &m, &n, x.a, &m, x.singular, x.long_factor, &m, x.short_factor, &n,
                          x.work, &work_values, integers, x.info);
        }
    }

    Layout layout_;
    std::vector<int> integers_;
    int work_values_ = 0;
};

}  // namespace

template <class R>
std::unique_ptr<Solver<R>> open_lapack(const Layout& layout) {
    return std::make_unique<Lapack<R>>(layout);
}

template std::unique_ptr<Solver<float>> open_lapack(const Layout&);
template std::unique_ptr<Solver<double>> open_lapack(const Layout&);

}  // namespace gpudiag::svd
