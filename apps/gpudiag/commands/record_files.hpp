#pragma once

#include <string>
#include <vector>

#include "lib/record/result.hpp"

namespace gpudiag::record_files {

struct Request {
    std::vector<std::string> files;
    bool by_node = false;   ///< Each file is one node's, is named for it, and must hold a record.
    bool identify = false;  ///< The host names in the records may be shown.
    bool keeps_details = false;  ///< Otherwise only those of the set-up are kept.
};

/// A record, and where it was found.
struct Entry {
    Record record;
    std::size_t file = 0;  ///< Its place in the request.
};

struct Collection {
    std::vector<Entry> entries;
    std::vector<Result> unreadable_files;  ///< At most one for each file.
};

/// Takes JSON Lines, records that are spread over indented lines, and arrays of records.
/// What is damaged costs only itself.
Collection read_records(const Request& request);

/// One of the record's environment, or "".
std::string fact_of(const Record& record, const std::string& key);

/// What a file is called in the results.
std::string source_name(const Request& request, std::size_t file);

}  // namespace gpudiag::record_files
