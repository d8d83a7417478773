#pragma once

#include <atomic>
#include <mutex>
#include <optional>

#include "checks/svd/errors.hpp"
#include "kernels/svd/task.hpp"

namespace gpudiag::svd {

/// The tall matrix as the solver takes it.
template <class R>
HostArray<R> packed(ThreadPool& pool, const Matrix& a, const Layout& layout);

template <class R>
Decomposition unpacked(ThreadPool& pool, const Factors<R>& factors, const Layout& layout);

template <class R>
Errors measure(ThreadPool& pool, const Reference& reference, const Factors<R>& factors,
               const Layout& layout);

template <class R>
bool same_bits(const Factors<R>& a, const Factors<R>& b);

/// Verifies every task of a job, for any number of threads: by its having the bits of the first
/// that was right, or else in full. It keeps two sets of factors at most.
template <class R>
class TaskVerifier {
public:
    struct Failure {
        std::size_t task = 0;
        Factors<R> factors;
        Errors errors;
    };

    TaskVerifier(ThreadPool& pool, const Reference& reference, const Layout& layout, double allowed)
        : pool_(&pool), reference_(&reference), layout_(layout), allowed_(allowed) {}

    /// Returns whether they are right.
    bool verify(std::size_t task, const Factors<R>& factors);

    // For when the threads have ended.
    [[nodiscard]] const std::optional<Failure>& failure() const { return failure_; }
    [[nodiscard]] const Factors<R>& first_right() const { return verified_; }
    [[nodiscard]] const Errors& worst() const { return worst_; }
    [[nodiscard]] std::size_t verified() const { return by_bits_ + in_full_; }
    [[nodiscard]] std::size_t in_full() const { return in_full_; }
    [[nodiscard]] std::int32_t largest_info() const { return largest_info_; }

private:
    [[nodiscard]] bool is_known(const Factors<R>& factors) const {
        return has_verified_ && factors.violations.empty() && same_bits(factors, verified_);
    }

    ThreadPool* pool_;
    const Reference* reference_;
    Layout layout_;
    double allowed_;

    std::mutex mutex_;
    Factors<R> verified_;  ///< Never changed once `has_verified_` is set.
    std::atomic<bool> has_verified_ = false;
    std::atomic<std::size_t> by_bits_ = 0;
    std::size_t in_full_ = 0;
    Errors worst_;
    std::int32_t largest_info_ = 0;
    std::optional<Failure> failure_;
};

}  // namespace gpudiag::svd
