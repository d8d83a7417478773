#pragma once

#include <atomic>
#include <mutex>
#include <optional>

#include "checks/svd/layouts.hpp"
#include "lib/verify/evidence.hpp"

namespace gpudiag::svd {

/// A matrix as the solver takes it, and what its factors are held to.
template <class R>
struct Input {
    Layout layout;
    const HostArray<R>* reals = nullptr;
    const Reference* reference = nullptr;
    double allowed = 0;
    double allowed_alone = HUGE_VAL;  ///< For `Errors::lone`.

    [[nodiscard]] Columns columns() const {
        return columns_of(*reals, layout, layout.input_is_adjoint());
    }
};

template <class R>
Errors measure(ThreadPool& pool, const Input<R>& input, const Factors<R>& factors);

template <class R>
bool same_bits(const Factors<R>& a, const Factors<R>& b);

/// How `later` differs from `earlier`, if that is in a few values alone. A solver that takes
/// another path changes whole vectors. `Evidence::output` counts in `Factors::parts`.
template <class R>
std::optional<Evidence> few_differences(ThreadPool& pool, const Factors<R>& later,
                                        const Factors<R>& earlier, Algo algo);

/// Verifies every task of a job, for any number of threads: by its having the bits of the first
/// that was right, or else in full. It keeps two sets of factors at most.
template <class R>
class TaskVerifier {
public:
    struct Failure {
        std::size_t task = 0;
        Factors<R> factors;
        Errors errors;
        std::optional<Evidence> against_earlier;  ///< Its `few_differences` from a right task.
    };

    TaskVerifier(ThreadPool& pool, const Input<R>& input) : pool_(&pool), input_(input) {}

    /// Whether a long factor with this keyed sum must be fetched. It need not be if the task has
    /// the sum and the other parts of the first that asked, whose verdict then stands for both.
    bool needs_long_factor(std::uint64_t sum, const Factors<R>& other_parts);

    /// Returns whether they are right. It may take a large long factor out of them.
    bool verify(std::size_t task, Factors<R>& factors);

    // For when the threads have ended.

    /// Where two tasks disagree and a third run sides with the later, the earlier is the failure.
    void settle(const Factors<R>& third);

    [[nodiscard]] const std::optional<Failure>& failure() const { return failure_; }
    [[nodiscard]] const Factors<R>& first_right() const { return verified_; }
    [[nodiscard]] const Errors& worst() const { return worst_; }
    [[nodiscard]] std::size_t verified() const { return by_bits_ + in_full_; }
    [[nodiscard]] std::size_t in_full() const { return in_full_; }
    [[nodiscard]] std::int32_t largest_info() const { return largest_info_; }

private:
    [[nodiscard]] bool is_known(const Factors<R>& factors) const {
        return factors.values.size() == 0 ||
               (has_verified_ && factors.violations.empty() && same_bits(factors, verified_));
    }
    Factors<R> keep(Factors<R>& factors) const;

    ThreadPool* pool_;
    Input<R> input_;

    std::mutex sum_mutex_;
    std::optional<std::pair<std::uint64_t, Factors<R>>> first_summed_;

    std::mutex mutex_;
    Factors<R> verified_;  ///< Never changed once `has_verified_` is set.
    std::size_t verified_task_ = 0;
    std::atomic<bool> has_verified_ = false;
    std::atomic<std::size_t> by_bits_ = 0;
    std::size_t in_full_ = 0;
    Errors worst_;
    std::int32_t largest_info_ = 0;
    std::optional<Failure> failure_;
};

}  // namespace gpudiag::svd
