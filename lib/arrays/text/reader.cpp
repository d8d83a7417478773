#include "lib/arrays/text/reader.hpp"

#include "lib/arrays/text/indexed_reader.hpp"
#include "lib/arrays/text/printed_reader.hpp"
#include "lib/arrays/text/table_reader.hpp"

namespace gpudiag {

Array parse_text(const ArrayPath& path, std::string_view text, const ReadHints& hints) {
    if (auto array = read_indexed(path, text, hints)) {
        return *std::move(array);
    }
    if (auto array = read_printed(path, text, hints)) {
        return *std::move(array);
    }
    require_no_member(path);
    return read_table(path.file, text, hints);
}

}  // namespace gpudiag
