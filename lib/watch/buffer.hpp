#pragma once

#include <deque>
#include <memory>

#include "lib/watch/catalog.hpp"

namespace gpudiag::watch {

using LaunchPtr = std::shared_ptr<const trace::Launched>;

struct Origin;

/// All that is known of one allocation.
struct Buffer {
    trace::Allocated allocation;
    ElementType element;     ///< From the first kernel whose signature tells.
    bool is_cached = false;  ///< It holds many arrays, so its size and its counts say little.

    /// What its last scan, or a copy over all of it, showed; nothing if it may have changed since.
    std::optional<trace::Statistics> contents;

    /// Uploads and memsets have set it from the start up to here, the last by `last_fill`.
    std::uint64_t filled_bytes = 0;
    trace::Copied last_fill;
    bool has_other_fills = false;

    std::uint64_t launches = 0;
    LaunchPtr writer;                      ///< The last launch that changed it, or may have.
    std::shared_ptr<const Origin> origin;  ///< Of the NaN, or the unset values, that it holds.

    std::uint64_t downloaded_bytes = 0;  ///< From the start.
    trace::Copied last_download;
    bool has_other_reads = false;
    bool has_overrun = false;

    [[nodiscard]] std::uint64_t bytes() const { return allocation.bytes; }
    [[nodiscard]] std::uint64_t words() const { return bytes() / 4; }
    [[nodiscard]] bool was_never_filled() const { return filled_bytes == 0 && !has_other_fills; }

    /// Floats and ints are the likeliest where the type is not known.
    [[nodiscard]] std::uint64_t element_bytes() const {
        return element.bytes != 0 ? element.bytes : 4;
    }

    /// Its size is that of one array, with no padding that CUDA chose.
    [[nodiscard]] bool is_one_array() const {
        return !is_cached && allocation.pitch == 0 && !allocation.is_mapping;
    }

    /// "buffer 2 (4,000 bytes, allocated at add.cu:12)"
    [[nodiscard]] std::string describe(const Catalog& catalog) const;

    /// What tells it from others in a loop that allocates again and again.
    [[nodiscard]] std::uint64_t subject() const { return allocation.call.place; }
};

using BufferPtr = std::shared_ptr<Buffer>;

/// The live buffers, and the last that were freed, whose scans may still come.
class Buffers {
public:
    BufferPtr add(const trace::Allocated& allocation, const Catalog& catalog);
    void release(trace::BufferId id);

    /// Null if there is none.
    [[nodiscard]] BufferPtr find(trace::BufferId id) const;
    [[nodiscard]] std::vector<BufferPtr> live() const;

private:
    std::map<trace::BufferId, BufferPtr> live_;
    std::deque<BufferPtr> freed_;
};

/// A buffer as one launch had it.
struct Use {
    BufferPtr buffer;
    std::size_t parameter = 0;
    bool is_read_only = false;
    std::optional<trace::Statistics> before;  ///< These two are of the whole buffer.
    std::optional<trace::Statistics> after;

    /// Where no hash was taken before, only its poison and its NaN can tell.
    [[nodiscard]] bool is_unchanged() const {
        if (!before || !after) {
            return false;
        }
        return before->hash != 0 ? before->hash == after->hash
                                 : before->poison == after->poison && before->poison > 0 &&
                                       before->nans.of_32 == after->nans.of_32;
    }
};

/// Whether the number is one of a launch's arguments, or the product of two or three of them.
bool is_given(const trace::Launched& launch, std::uint64_t number);

/// Whether a launch is meant to cover so many elements, going by its arguments or its grid.
bool is_meant_for(const trace::Launched& launch, std::uint64_t elements);

inline std::uint64_t threads_of(const trace::Launched& launch) {
    return trace::product_of(launch.grid) * trace::product_of(launch.block);
}

/// "<<<3, 256>>>"
std::string configuration_text(const trace::Extents& grid, const trace::Extents& block);

}  // namespace gpudiag::watch
