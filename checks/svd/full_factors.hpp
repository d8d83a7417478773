#pragma once

#include "checks/svd/user_tolerance.hpp"
#include "lib/record/result.hpp"

/// The entries that only full factors have. Each check gives a `fail`, or nothing.
namespace gpudiag::svd {

/// A matrix S must have zeros off its diagonal, or the noise that Uᴴ·A·V leaves there.
std::optional<Result> check_off_diagonal(const Reference& reference, const UserFactors& user,
                                         const UserTolerance& tolerance);

/// The vectors of a full U or V beyond the last singular value must be finite, and orthonormal
/// with all the others. The work grows with the size of the file, not with its side cubed.
std::optional<Result> check_extra_vectors(ThreadPool& pool, const UserFactors& user,
                                          const UserTolerance& tolerance);

}  // namespace gpudiag::svd
