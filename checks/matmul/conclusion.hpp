#pragma once

#include <span>
#include <string>
#include <vector>

#include "checks/matmul/request.hpp"
#include "lib/verify/evidence.hpp"

/// What matmul says about products that were right.
namespace gpudiag::matmul {

std::string pass_summary(const Request& request, const Evidence& against_cpu);

/// What was compared how, where the CPU computed only `samples` values.
std::string sampling_note(const Request& request, std::size_t samples, const SmMap& first,
                          const SmMap& second);

std::string rounding_sentence(DeviceKind device, Dtype type, double error, double plain_loop_error);

std::vector<std::string> conclude(std::span<Result> results);

}  // namespace gpudiag::matmul
