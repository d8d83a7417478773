#include "apps/agent/code_images.hpp"

#include <fstream>
#include <sstream>

#include "apps/agent/python_link.hpp"
#include "lib/platform/own_process.hpp"
#include "lib/trace/library_files.hpp"

namespace gpudiag::agent {
namespace {

/// Of all images that do not lie in a file of the program's. It bounds the agent's memory.
constexpr std::size_t max_copied_bytes = std::size_t{128} << 20U;

/// Libraries also compile code, or unpack it, into memory of their own. So does PyTorch, for its
/// rarer operators.
bool is_called_by_library() {
    // The library is the caller of the agent, CUPTI and CUDA.
    constexpr std::size_t max_frames = 16;
    std::array<void*, max_frames> room{};
    return std::ranges::any_of(call_stack(room), [](const void* address) {
        const std::string file = locate_code(address).file;
        return trace::is_math_library(file) || trace::is_named_like(file, {"libtorch_cuda"});
    });
}

/// Nothing is unpacked here, so a packed cubin may have it.
bool may_have_ptx(trace::Image image) {
    return std::ranges::any_of(trace::code_in(image), [](const trace::Code& code) {
        return code.is_ptx || code.packing != trace::Code::Packing::none ||
               std::ranges::any_of(trace::sections_of(code.bytes),
                                   [](const trace::Section& section) {
                                       return section.name.starts_with(trace::ptx_section);
                                   });
    });
}

std::string contents_of(const char* path) {
    std::ostringstream contents;
    contents << std::ifstream(path, std::ios::binary).rdbuf();
    return std::move(contents).str();
}

}  // namespace

/// In Python the user's own kernels get guard zones, whether or not they are captured.
bool CodeImages::is_wanted() const { return captures_launches_ || python::is_connected(); }

void CodeImages::loaded(const LoadRequest& request) {
    if (!is_wanted()) {
        return;
    }
    const std::string file = locate_code(request.image).file;
    if (file.empty() ? is_called_by_library() : trace::is_library_of_kernels(file)) {
        return;
    }
    const auto image = std::make_shared<CodeImage>(CodeImage{*request.handle, request.is_library});
    if (request.image == nullptr) {
        image->copy = contents_of(request.path);
        image->parts = {std::as_bytes(std::span(image->copy))};
    } else {
        image->parts = trace::images_at(request.image);
    }
    if (std::ranges::none_of(image->parts, may_have_ptx)) {
        image->parts.clear();
        image->copy = std::string();
    } else if (file.empty() && request.image != nullptr) {
        for (const trace::Image part : image->parts) {
            image->copy += trace::text_of(part);
        }
        image->parts = {std::as_bytes(std::span(image->copy))};
    }
    const std::scoped_lock lock(mutex_);
    if (copied_bytes_ + image->copy.size() <= max_copied_bytes) {
        copied_bytes_ += image->copy.size();
        handles_[image->handle] = {image};
    }
}

void CodeImages::looked_up(const LookUpRequest& request) {
    const std::scoped_lock lock(mutex_);
    const auto owner = handles_.find(request.owner);
    if (owner == handles_.end()) {
        handles_.erase(*request.handle);
    } else if (const auto image = owner->second.image; handles_[*request.handle].image != image) {
        handles_[*request.handle] = {image};
    }
}

void CodeImages::unloaded(const UnloadRequest& request) {
    const std::scoped_lock lock(mutex_);
    std::erase_if(handles_,
                  [&](const auto& entry) { return entry.second.image->handle == request.handle; });
}

std::shared_ptr<CodeImage> CodeImages::image_for_new_shape(const LaunchRequest& launch,
                                                           std::size_t max_shapes) {
    if (!is_wanted()) {
        return nullptr;
    }
    const std::scoped_lock lock(mutex_);
    const auto found = handles_.find(launch.function);
    if (found == handles_.end()) {
        return nullptr;
    }
    auto& [image, shapes] = found->second;
    const bool is_new =
        shapes.size() < (image->parts.empty() && !python::is_connected() ? 1 : max_shapes) &&
        shapes.insert({launch.grid, launch.block}).second;
    return is_new ? image : nullptr;
}

}  // namespace gpudiag::agent
