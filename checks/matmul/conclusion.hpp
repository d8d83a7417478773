#pragma once

#include <span>
#include <string>
#include <vector>

#include "checks/matmul/dense.hpp"
#include "checks/matmul/request.hpp"

/// What matmul says about products that were right.
namespace gpudiag::matmul {

/// It names the strongest test that dense data could be held to.
std::string pass_summary(const Request& request, const DenseOutcome& outcome);

/// Why a library's dense data was not held to the bit.
std::string other_order_note(const DenseOutcome& outcome);

/// What was compared how, where the CPU computed only a sample.
std::string sampling_note(const Request& request, const DenseOutcome& outcome, const SmMap& first,
                          const SmMap& second);

std::string rounding_sentence(DeviceKind device, Dtype type, double error, double plain_loop_error);

std::vector<std::string> conclude(std::span<Result> results);

}  // namespace gpudiag::matmul
