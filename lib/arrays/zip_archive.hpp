#pragma once

#include <memory>
#include <string>

#include "lib/arrays/array.hpp"

struct zip;
struct zip_source;

namespace gpudiag {

inline constexpr std::string_view zip_magic = "PK\x03\x04";

/// A zip archive in memory, read through libzip. All its functions throw `Error`.
class ZipArchive {
public:
    ZipArchive(std::string name, Bytes file);

    [[nodiscard]] const std::vector<std::string>& entries() const { return entries_; }

    /// The content of entry number `index`, which is refused unread if it has over `most_bytes`
    /// and must be unpacked. One that is stored uncompressed is not copied.
    [[nodiscard]] Bytes read(std::size_t index, std::size_t most_bytes,
                             const ReadHints& hints) const;

private:
    std::string name_;
    Bytes file_;
    std::unique_ptr<zip, void (*)(zip*)> archive_;
    zip_source* source_ = nullptr;  ///< The archive's view of the file.
    std::vector<std::string> entries_;
};

}  // namespace gpudiag
