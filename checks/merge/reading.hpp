#pragma once

#include <string>
#include <vector>

#include "checks/core/result.hpp"
#include "checks/merge/merge.hpp"

namespace gpudiag::merge {

/// A record, without its details, and where it was found.
struct Entry {
    Record record;
    std::size_t file = 0;  ///< Its place in the request.
};

struct Collection {
    std::vector<Entry> entries;
    std::vector<Result> troubles;  ///< At most one for each file.
};

/// Takes JSON Lines, records that are spread over indented lines, and arrays of records.
/// What is damaged costs only itself.
Collection read_records(const Request& request);

/// What a file is called in the results.
std::string source_name(const Request& request, std::size_t file);

}  // namespace gpudiag::merge
