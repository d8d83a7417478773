#pragma once

#include <ostream>
#include <span>

#include "lib/record/result.hpp"

/// The files of a check that measures over time.
namespace gpudiag {

bool has_series(const Record& record);
bool has_samples(std::span<const Result> results);

/// A picture for a forum post, with a panel for each result that has a `Series`.
std::string render_plot(const Record& record);

/// CSV with a row for each sample, after the device and the case that it belongs to.
void write_samples(std::ostream& out, std::span<const Result> results);

}  // namespace gpudiag
