#include "apps/agent/arguments.hpp"

#include <cstring>

#include "apps/agent/queries.hpp"

namespace gpudiag::agent {
namespace {

/// A launch takes a `CUkernel` in the place of a `CUfunction`, and only trying tells which it is.
std::vector<Range> parameters_of(const Driver& driver, CUfunction function) {
    std::vector<Range> parameters;
    for (Driver::ParameterInfo* const get : {driver.function_parameter, driver.kernel_parameter}) {
        std::size_t offset = 0;
        std::size_t size = 0;
        while (get != nullptr && get(function, parameters.size(), &offset, &size) == CUDA_SUCCESS) {
            parameters.push_back({offset, offset + size});
        }
        if (!parameters.empty()) {
            break;
        }
    }
    return parameters;
}

/// Arguments come one by one, or packed in a buffer that `extra` names.
std::span<const std::byte> packed_arguments(void* const* extra) {
    const std::byte* bytes = nullptr;
    std::size_t size = 0;
    for (; extra != nullptr && extra[0] != CU_LAUNCH_PARAM_END; extra += 2) {
        if (std::bit_cast<std::uintptr_t>(extra[0]) == CU_LAUNCH_PARAM_BUFFER_POINTER_AS_INT) {
            bytes = static_cast<const std::byte*>(extra[1]);
        } else if (std::bit_cast<std::uintptr_t>(extra[0]) == CU_LAUNCH_PARAM_BUFFER_SIZE_AS_INT) {
            size = *static_cast<const std::size_t*>(extra[1]);
        }
    }
    return {bytes, bytes != nullptr ? size : 0};
}

void add_target(std::vector<ScanTarget>& targets, const AllocationPtr& allocation,
                std::uint64_t offset) {
    const Range bytes{offset / 8 * 8, allocation->memory.bytes};
    const auto same = std::ranges::find(targets, allocation, &ScanTarget::allocation);
    if (same == targets.end()) {
        targets.push_back({allocation, bytes});
    } else {
        same->bytes.begin = std::min(same->bytes.begin, bytes.begin);
    }
}

void add_size(trace::Launched& launch, std::uint64_t value) {
    constexpr std::uint64_t largest = std::uint64_t{1} << 40U;
    if (value > 1 && value < largest &&
        std::ranges::find(launch.sizes, value) == launch.sizes.end()) {
        launch.sizes.push_back(value);
    }
}

}  // namespace

std::shared_ptr<const ArgumentReader::Kernel> ArgumentReader::kernel_of(CUfunction function,
                                                                        const char* symbol,
                                                                        bool& is_new) {
    std::unique_lock lock(mutex_);
    if (const auto known = kernels_.find(function); known != kernels_.end()) {
        return known->second;
    }
    lock.unlock();
    is_new = true;
    const auto kernel = std::make_shared<const Kernel>(Kernel{
        recorder_->name(symbol != nullptr ? symbol : "?"), parameters_of(*driver_, function)});
    lock.lock();
    return kernels_[function] = kernel;
}

void ArgumentReader::forget_kernels() {
    const std::scoped_lock lock(mutex_);
    kernels_.clear();
}

void ArgumentReader::read_parameter(std::uint16_t index, std::span<const std::byte> bytes,
                                    trace::Launched& launch,
                                    std::vector<ScanTarget>& targets) const {
    // A struct of a pointer and a few sizes is common, and larger ones are mostly libraries'.
    constexpr std::size_t small_struct = 32;
    constexpr std::uint64_t lowest_address = std::uint64_t{1} << 22U;
    const bool is_scalar = bytes.size() <= 8;
    std::uint64_t& hash = is_scalar ? launch.scalar_hash : launch.struct_hash;
    for (std::size_t at = 0; at < bytes.size(); at += 8) {
        std::uint64_t word = 0;
        std::memcpy(&word, bytes.data() + at, std::min<std::size_t>(8, bytes.size() - at));
        if (const AllocationPtr allocation = allocations_->find(word)) {
            word -= allocation->memory.address;
            launch.pointers.push_back({index, trace::Target::buffer, allocation->memory.id, word});
            add_target(targets, allocation, word);
        } else if (bytes.size() == 8 && word == 0) {
            launch.pointers.push_back({index, trace::Target::null});
        } else if (bytes.size() == 8 && word >= lowest_address && word >> 56U == 0) {
            const bool is_known = memory_kind(*driver_, word).space != trace::Space::pageable;
            launch.pointers.push_back(
                {index, is_known ? trace::Target::other_cuda_memory : trace::Target::unknown});
            add_size(launch, word);
            word = word >> 40U != 0 ? 0 : word;  // Addresses differ from run to run.
        } else if (bytes.size() <= small_struct) {
            add_size(launch, word & 0xffffffffU);
            add_size(launch, is_scalar && word >> 32U > 0xffff ? 0 : word >> 32U);
        }
        hash = (hash * 0x100000001b3U) + word;
    }
}

ArgumentReader::Arguments ArgumentReader::read(const LaunchRequest& request, const char* symbol,
                                               trace::Launched& into) {
    Arguments found;
    const auto kernel = kernel_of(request.function, symbol, found.is_new_kernel);
    into.kernel = kernel->name;
    const std::span<const std::byte> packed = packed_arguments(request.extra);
    for (std::uint16_t index = 0; const Range parameter : kernel->parameters) {
        if (request.arguments != nullptr && request.arguments[index] != nullptr) {
            read_parameter(
                index, {static_cast<const std::byte*>(request.arguments[index]), parameter.size()},
                into, found.targets);
        } else if (parameter.end <= packed.size()) {
            read_parameter(index, packed.subspan(parameter.begin, parameter.size()), into,
                           found.targets);
        }
        ++index;
    }
    return found;
}

}  // namespace gpudiag::agent
