#include "checks/svd/task_verifier.hpp"

#include <cstring>

namespace gpudiag::svd {
namespace {

template <class R>
Complex value_at(const HostArray<R>& reals, std::size_t i, const Layout& layout) {
    return layout.is_complex ? Complex(reals[2 * i], reals[(2 * i) + 1]) : Complex(reals[i]);
}

template <class R>
Matrix widened(ThreadPool& pool, const HostArray<R>& reals, std::size_t rows, const Layout& layout,
               bool adjoint) {
    return make_matrix(pool, rows, layout.cols, [&](std::size_t row, std::size_t col) {
        return adjoint ? std::conj(value_at(reals, (row * layout.cols) + col, layout))
                       : value_at(reals, (col * rows) + row, layout);
    });
}

/// All but the long factor.
template <class R>
Decomposition short_parts(ThreadPool& pool, const Factors<R>& factors, const Layout& layout) {
    return {.s = {factors.singular.view().begin(), factors.singular.view().end()},
            .v = widened(pool, factors.short_factor, layout.cols, layout,
                         layout.short_factor_is_adjoint())};
}

template <class R>
HostArray<R> copy_of(ThreadPool& pool, const HostArray<R>& array) {
    HostArray<R> copy(array.size());
    pool.for_ranges(array.size(), 8 * light_work_step, [&](Range range) {
        std::copy_n(&array[range.begin], range.size(), &copy[range.begin]);
    });
    return copy;
}

template <class R>
Factors<R> copy_of(ThreadPool& pool, const Factors<R>& factors) {
    return {{.values = copy_of(pool, factors.values), .violations = factors.violations},
            copy_of(pool, factors.singular),
            copy_of(pool, factors.short_factor),
            factors.info};
}

}  // namespace

template <class R>
HostArray<R> packed(ThreadPool& pool, const Matrix& a, const Layout& layout) {
    HostArray<R> reals(layout.long_reals());
    pool.for_ranges(a.values.size(), light_work_step, [&](Range range) {
        for (std::size_t i = range.begin; i < range.end; ++i) {
            const Complex value =
                layout.input_is_adjoint() ? std::conj(a(i / a.cols, i % a.cols)) : a.values[i];
            reals[i * layout.reals_per_value()] = static_cast<R>(value.real());
            if (layout.is_complex) {
                reals[(2 * i) + 1] = static_cast<R>(value.imag());
            }
        }
    });
    return reals;
}

template <class R>
Decomposition unpacked(ThreadPool& pool, const Factors<R>& factors, const Layout& layout) {
    Decomposition actual = short_parts(pool, factors, layout);
    actual.u = widened(pool, factors.values, layout.rows, layout, false);
    return actual;
}

template <class R>
Errors measure(ThreadPool& pool, const Reference& reference, const Factors<R>& factors,
               const Layout& layout) {
    const auto read = [&](std::size_t col, Range rows, Complex* into) {
        for (std::size_t i = 0; i < rows.size(); ++i) {
            into[i] = value_at(factors.values, (col * layout.rows) + rows.begin + i, layout);
        }
    };
    const Decomposition actual = short_parts(pool, factors, layout);
    return measure(pool, reference, actual.s, {layout.rows, layout.cols, read}, actual.v);
}

template <class R>
bool same_bits(const Factors<R>& a, const Factors<R>& b) {
    const auto same = [](const HostArray<R>& x, const HostArray<R>& y) {
        return std::memcmp(x.data(), y.data(), x.view().size_bytes()) == 0;
    };
    return a.info == b.info && same(a.singular, b.singular) &&
           same(a.short_factor, b.short_factor) && same(a.values, b.values);
}

template <class R>
bool TaskVerifier<R>::verify(std::size_t task, const Factors<R>& factors) {
    const bool had_verified = has_verified_;
    if (is_known(factors)) {
        ++by_bits_;
        return true;
    }
    std::unique_lock lock(mutex_);
    if (failure_) {
        return false;
    }
    if (!had_verified && has_verified_) {  // It came while this thread waited.
        lock.unlock();
        if (is_known(factors)) {
            ++by_bits_;
            return true;
        }
        lock.lock();
    }
    const Errors errors = measure(*pool_, *reference_, factors, layout_);
    ++in_full_;

    if (!(errors.largest() <= allowed_) || !factors.violations.empty() ||
        !factors.has_valid_info()) {
        failure_ = Failure{.task = task, .factors = copy_of(*pool_, factors), .errors = errors};
        return false;
    }
    worst_ = errors.largest() >= worst_.largest() ? errors : worst_;
    largest_info_ = std::max(largest_info_, factors.info);
    if (!has_verified_) {
        verified_ = copy_of(*pool_, factors);
        has_verified_ = true;
    }
    return true;
}

template HostArray<float> packed(ThreadPool&, const Matrix&, const Layout&);
template HostArray<double> packed(ThreadPool&, const Matrix&, const Layout&);
template Decomposition unpacked(ThreadPool&, const Factors<float>&, const Layout&);
template Decomposition unpacked(ThreadPool&, const Factors<double>&, const Layout&);
template Errors measure(ThreadPool&, const Reference&, const Factors<float>&, const Layout&);
template Errors measure(ThreadPool&, const Reference&, const Factors<double>&, const Layout&);
template bool same_bits(const Factors<float>&, const Factors<float>&);
template bool same_bits(const Factors<double>&, const Factors<double>&);
template class TaskVerifier<float>;
template class TaskVerifier<double>;

}  // namespace gpudiag::svd
