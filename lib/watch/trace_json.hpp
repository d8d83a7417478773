#pragma once

#include <string>

#include "lib/trace/events.hpp"

/// Events as lines of JSON, so that a trace from a GPU can be kept and judged again by tests. It is
/// no part of the interface.
namespace gpudiag::watch {

std::string json_line(const trace::Event& event);

/// Throws if the line is none that `json_line` wrote.
trace::Event parse_event(std::string_view line);

}  // namespace gpudiag::watch
