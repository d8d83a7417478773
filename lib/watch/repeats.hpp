#pragma once

#include "lib/watch/fingerprints.hpp"
#include "lib/watch/issues.hpp"

namespace gpudiag::watch {

/// Runs take the two poisons in turn, so that a result which depends on unset memory changes.
trace::Poison poison_of_run(std::size_t run, bool wants_poison);

/// Compares each run with the first that had its poison, and the second with the first.
class Repeats {
public:
    explicit Repeats(bool has_poison) : has_poison_(has_poison) {}

    void add(Fingerprints run);

    /// Nothing before the second run, and a remark if all agree.
    [[nodiscard]] std::optional<Issue> judge() const;

private:
    bool has_poison_;
    std::size_t runs_ = 0;
    std::vector<Fingerprints> first_runs_;
    std::optional<Issue> with_same_poison_;
    bool launches_differ_ = false;
};

}  // namespace gpudiag::watch
