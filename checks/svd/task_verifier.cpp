#include "checks/svd/task_verifier.hpp"

#include <cstring>

#include "lib/verify/comparison.hpp"

namespace gpudiag::svd {
namespace {

template <class R>
HostArray<R> copy_of(ThreadPool& pool, const HostArray<R>& array) {
    HostArray<R> copy(array.size());
    pool.for_ranges(array.size(), 8 * light_work_step, [&](Range range) {
        std::copy_n(&array[range.begin], range.size(), &copy[range.begin]);
    });
    return copy;
}

/// All but the long factor.
template <class R>
Factors<R> copy_of_other_parts(ThreadPool& pool, const Factors<R>& factors) {
    return {{.violations = factors.violations},
            copy_of(pool, factors.singular),
            copy_of(pool, factors.short_factor),
            factors.info};
}

}  // namespace

template <class R>
Errors measure(ThreadPool& pool, const Input<R>& input, const Factors<R>& factors) {
    const Decomposition actual = short_parts(pool, factors, input.layout);
    return measure(pool, *input.reference, input.columns(), actual.s,
                   columns_of(factors.values, input.layout, false), actual.v);
}

template <class R>
bool same_bits(const Factors<R>& a, const Factors<R>& b) {
    return a.info == b.info && std::ranges::equal(a.parts(), b.parts(), [](auto x, auto y) {
               return x.empty() || std::memcmp(x.data(), y.data(), x.size_bytes()) == 0;
           });
}

template <class R>
std::optional<Evidence> few_differences(ThreadPool& pool, const Factors<R>& later,
                                        const Factors<R>& earlier, Algo algo) {
    std::optional<Evidence> found;
    std::size_t compared = 0;
    std::size_t differing = 0;
    for (std::size_t part = 0; part < later.parts().size(); ++part) {
        Evidence evidence =
            compare_bits<R>(pool, {later.parts().at(part)}, earlier.parts().at(part));
        compared += evidence.compared;
        differing += evidence.mismatches;
        // gesvda works in fp64, so in fp32 a change upstream may tip only a few roundings.
        if (!found && evidence.mismatches > 0 &&
            evidence.max_ulp > (algo == Algo::gesvda ? 1 : 0)) {
            evidence.output = part;
            found = std::move(evidence);
        }
    }
    return differing <= std::min<std::size_t>(compared / 256, 16) ? found : std::nullopt;
}

template <class R>
bool TaskVerifier<R>::needs_long_factor(std::uint64_t sum, const Factors<R>& other_parts) {
    const std::scoped_lock lock(sum_mutex_);
    if (!first_summed_) {
        first_summed_.emplace(sum, copy_of_other_parts(*pool_, other_parts));
        return true;
    }
    return sum != first_summed_->first || !same_bits(first_summed_->second, other_parts) ||
           !other_parts.violations.empty();
}

/// A small long factor may be pinned for its thread's next task.
template <class R>
Factors<R> TaskVerifier<R>::keep(Factors<R>& factors) const {
    Factors<R> kept = copy_of_other_parts(*pool_, factors);
    kept.values =
        is_large<R>(input_.layout) ? std::move(factors.values) : copy_of(*pool_, factors.values);
    return kept;
}

template <class R>
bool TaskVerifier<R>::verify(std::size_t task, Factors<R>& factors) {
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
    const Errors errors = measure(*pool_, input_, factors);
    ++in_full_;
    const auto against_earlier =
        has_verified_ ? few_differences(*pool_, factors, verified_, input_.layout.algo)
                      : std::nullopt;
    if (!(errors.largest() <= input_.allowed) || errors.lone.error > input_.allowed_alone ||
        against_earlier || !factors.violations.empty() || !factors.has_valid_info()) {
        failure_ = Failure{task, keep(factors), errors, against_earlier};
        return false;
    }
    worst_ = errors.largest() >= worst_.largest() ? errors : worst_;
    largest_info_ = std::max(largest_info_, factors.info);
    if (!has_verified_) {
        verified_ = keep(factors);
        verified_task_ = task;
        has_verified_ = true;
    }
    return true;
}

template <class R>
void TaskVerifier<R>::settle(const Factors<R>& third) {
    if (failure_ && failure_->against_earlier && same_bits(third, failure_->factors)) {
        const auto differences = few_differences(*pool_, verified_, third, input_.layout.algo);
        failure_ = Failure{verified_task_, std::move(verified_), worst_, differences};
    }
}

template Errors measure(ThreadPool&, const Input<float>&, const Factors<float>&);
template Errors measure(ThreadPool&, const Input<double>&, const Factors<double>&);
template std::optional<Evidence> few_differences(ThreadPool&, const Factors<float>&,
                                                 const Factors<float>&, Algo);
template std::optional<Evidence> few_differences(ThreadPool&, const Factors<double>&,
                                                 const Factors<double>&, Algo);
template bool same_bits(const Factors<float>&, const Factors<float>&);
template bool same_bits(const Factors<double>&, const Factors<double>&);
template class TaskVerifier<float>;
template class TaskVerifier<double>;

}  // namespace gpudiag::svd
