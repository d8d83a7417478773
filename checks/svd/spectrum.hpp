#pragma once

#include "checks/svd/user_tolerance.hpp"
#include "lib/record/result.hpp"

/// The threshold is a share of σ₁, so it lets the small singular values be almost anything. These
/// checks hold each to its own size. They give a `fail`, an `error` if they cannot tell, or
/// nothing.
namespace gpudiag::svd {

std::optional<Result> check_singular_values(const Reference& reference, const UserFactors& user,
                                            const UserTolerance& tolerance);

/// uⱼᴴ·A·vⱼ must be σⱼ too, which it is not if a vector has the wrong sign or the wrong place.
std::optional<Result> check_vector_pairs(ThreadPool& pool, const Reference& reference,
                                         const Decomposition& actual,
                                         const UserTolerance& tolerance);

/// A finding, if S is the right values times one factor that no solver gives.
std::optional<Finding> singular_values_scaled(const Reference& reference, const UserFactors& user,
                                              const UserTolerance& tolerance);

}  // namespace gpudiag::svd
