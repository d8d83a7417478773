#pragma once

#include "apps/gpudiag/commands/diff/pairing.hpp"

/// What differs between two results of one case.
namespace gpudiag::diff {

/// A `pass` is neither better nor worse, or better.
struct Change {
    Verdict verdict = Verdict::pass;
    std::string words;
    std::vector<Finding> findings;
};

/// The two records that a pair is from.
struct Records {
    const Record* before = nullptr;
    const Record* after = nullptr;
};

std::optional<Change> change_of_verdict(const Pair& pair);
std::optional<Change> change_of_speed(const Pair& pair);

/// Whether both have fingerprints of the same work on the same inputs.
bool can_compare_bits(const Pair& pair);

std::optional<Change> change_of_bits(const Pair& pair, const Records& records);

}  // namespace gpudiag::diff
