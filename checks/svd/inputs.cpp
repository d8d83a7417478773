#include "checks/svd/inputs.hpp"

#include <cmath>
#include <memory>

namespace gpudiag::svd {
namespace {

/// Written out, since a library may fuse or reorder the steps of a complex product.
Complex times(Complex a, Complex b) {
    return {(a.real() * b.real()) - (a.imag() * b.imag()),
            (a.real() * b.imag()) + (a.imag() * b.real())};
}

/// A random unitary matrix, as layers of plane rotations at distances 1, 2, 4, …
class RandomUnitary {
public:
    RandomUnitary(Random random, bool is_complex) {
        for (std::size_t i = 0; i < turns_.size(); ++i) {
            const Complex angle = on_circle(0.3 + (0.25 * random.unit(2 * i)));
            const Complex phase = is_complex ? on_circle(random.signed_unit((2 * i) + 1)) : 1;
            turns_.at(i) = {.cosine = angle.real(), .sine = angle.imag() * phase};
        }
    }

    void apply(std::span<Complex> x) const {
        for (std::size_t gap = 1; gap < x.size(); gap *= 2) {
            for (std::size_t i = 0; i + gap < x.size(); ++i) {
                if ((i & gap) == 0) {
                    const auto& [cosine, sine] = turns_[(i + gap) % turns_.size()];
                    const Complex upper = x[i];
                    x[i] = (cosine * upper) + times(sine, x[i + gap]);
                    x[i + gap] = (cosine * x[i + gap]) - times(std::conj(sine), upper);
                }
            }
        }
    }

private:
    struct Turn {
        double cosine = 1;
        Complex sine;
    };

    /// From the tangent of half the angle, with no call to libm.
    static Complex on_circle(double t) {
        return {(1 - (t * t)) / (1 + (t * t)), 2 * t / (1 + (t * t))};
    }

    std::array<Turn, 61> turns_;
};

/// condition^-share, with the logarithm and the power both taken as straight between powers of two.
double falling(double condition, double share) {
    int exponent = 0;
    const double fraction = std::frexp(condition, &exponent);
    const double logarithm = share * (exponent - 2 + (2 * fraction));
    const double whole = std::floor(logarithm);
    return 1 / std::ldexp(1 + (logarithm - whole), static_cast<int>(whole));
}

Matrix with_singular_values(ThreadPool& pool, const InputSpec& spec, Random random) {
    const RandomUnitary left(random.stream(1), spec.is_complex);
    const RandomUnitary right(random.stream(2), spec.is_complex);
    const std::size_t n = spec.cols;
    Matrix a = make_matrix(pool, spec.rows, n, [](std::size_t, std::size_t) { return Complex(); });
    pool.for_each(n, [&](std::size_t col) {
        const std::span column(&a(0, col), a.rows);
        column[col] = 1;
        right.apply(column.first(n));
        for (std::size_t i = 0; i < n; ++i) {
            const double share = n == 1 ? 0 : static_cast<double>(i) / static_cast<double>(n - 1);
            const double repeated = 2 * i < n ? 1 : 0.5;
            column[i] *= spec.data == Data::repeated ? repeated : falling(spec.condition, share);
        }
        left.apply(column);
    });
    return a;
}

}  // namespace

Columns make_input(ThreadPool& pool, const InputSpec& spec, Random random) {
    const auto normal = [=](std::size_t index) {
        return Complex(random.normal(2 * index),
                       spec.is_complex ? random.normal((2 * index) + 1) : 0);
    };
    const bool is_designed = spec.data == Data::ill_conditioned || spec.data == Data::repeated;
    const auto designed =
        std::make_shared<Matrix>(is_designed ? with_singular_values(pool, spec, random) : Matrix());
    const auto value_at = [=](std::size_t row, std::size_t col) -> Complex {
        switch (spec.data) {
            case Data::normal: return normal((col * spec.rows) + row);
            case Data::zeros: return 0;
            case Data::rank_one: return times(normal(row), normal(spec.rows + col));
            case Data::single_entry: return row == 0 && col == 0 ? normal(0) : 0;
            default: return (*designed)(row, col);
        }
    };
    return {spec.rows, spec.cols, [=](std::size_t col, Range rows, Complex* into) {
                for (std::size_t i = 0; i < rows.size(); ++i) {
                    const Complex value = value_at(rows.begin + i, col);
                    into[i] = {round_to(spec.type, value.real()),
                               round_to(spec.type, value.imag())};
                }
            }};
}

}  // namespace gpudiag::svd
