#include "lib/watch/buffer.hpp"

#include <fmt/format.h>

#include "lib/base/text.hpp"

namespace gpudiag::watch {
namespace {

std::string extents_text(const trace::Extents& extents) {
    const auto [x, y, z] = extents;
    if (z != 1) {
        return fmt::format("dim3({}, {}, {})", x, y, z);
    }
    return y != 1 ? fmt::format("dim3({}, {})", x, y) : std::to_string(x);
}

}  // namespace

std::string Buffer::describe(const Catalog& catalog) const {
    const std::string& where = catalog.where(allocation.call.place);
    return fmt::format("buffer {} ({}{})", allocation.buffer, count_of(bytes(), "byte"),
                       where.empty() ? "" : ", allocated" + where);
}

BufferPtr Buffers::add(const trace::Allocated& allocation, const Catalog& catalog) {
    auto buffer = std::make_shared<Buffer>();
    buffer->allocation = allocation;
    buffer->is_cached =
        allocation.is_mapping || catalog.is_from_caching_allocator(allocation.call.place);
    if (allocation.is_poisoned) {
        buffer->contents = trace::Statistics{.poison = buffer->words()};
    }
    return live_[allocation.buffer] = buffer;
}

void Buffers::release(trace::BufferId id) {
    constexpr std::size_t most_freed = 1024;
    if (auto entry = live_.extract(id)) {
        freed_.push_front(std::move(entry.mapped()));
        freed_.resize(std::min(freed_.size(), most_freed));
    }
}

BufferPtr Buffers::find(trace::BufferId id) const {
    if (const auto found = live_.find(id); found != live_.end() || id == 0) {
        return id != 0 ? found->second : nullptr;
    }
    const auto freed = std::ranges::find(
        freed_, id, [](const BufferPtr& buffer) { return buffer->allocation.buffer; });
    return freed != freed_.end() ? *freed : nullptr;
}

std::vector<BufferPtr> Buffers::live() const {
    std::vector<BufferPtr> buffers;
    std::ranges::transform(live_, std::back_inserter(buffers),
                           [](const auto& entry) { return entry.second; });
    return buffers;
}

bool is_given(const trace::Launched& launch, std::uint64_t number) {
    const auto is_size = [&](std::uint64_t value) {
        return std::ranges::find(launch.sizes, value) != launch.sizes.end();
    };
    const auto is_product = [&](std::uint64_t value, auto is_rest) {
        return std::ranges::any_of(launch.sizes, [&](std::uint64_t size) {
            return size != 0 && value % size == 0 && is_rest(value / size);
        });
    };
    return is_size(number) || is_product(number, [&](std::uint64_t rest) {
               return is_size(rest) || is_product(rest, is_size);
           });
}

bool is_meant_for(const trace::Launched& launch, std::uint64_t elements) {
    const std::uint64_t block = std::max<std::uint64_t>(trace::product_of(launch.block), 1);
    return is_given(launch, elements) ||
           (launch.sizes.empty() && round_up(elements, block) == threads_of(launch));
}

std::string configuration_text(const trace::Extents& grid, const trace::Extents& block) {
    return fmt::format("<<<{}, {}>>>", extents_text(grid), extents_text(block));
}

}  // namespace gpudiag::watch
