#pragma once

#include <string>
#include <vector>

#include "checks/core/parameters.hpp"
#include "checks/core/result.hpp"

namespace gpudiag::merge {

struct Request {
    std::vector<std::string> files;
    bool by_node = false;   ///< Each file is one node's, is named for it, and must hold a record.
    bool identify = false;  ///< The host names in the records may be shown.
};

const std::vector<Parameter>& parameters();

/// Gives the record a result for each GPU, each repeated command and each thing that could not be
/// read, and a conclusion.
void merge_into(Record& record, const Request& request);

}  // namespace gpudiag::merge
