#include "apps/agent/functions.hpp"

#include <cupti.h>

#include <algorithm>
#include <map>

namespace gpudiag::agent {
namespace {

using trace::CallKind;
using trace::Direction;
using trace::Fact;

template <class Parameters>
std::optional<CUstream> stream_in(const Parameters& given, CUstream default_stream) {
    if constexpr (requires { given.hStream; }) {
        return given.hStream != nullptr ? given.hStream : default_stream;
    } else {
        return std::nullopt;
    }
}

template <class Parameters>
Request allocation(void* parameters, CUstream default_stream) {
    auto& given = *static_cast<Parameters*>(parameters);
    if constexpr (requires { given.pPitch; }) {
        return AllocationRequest{given.dptr, &given.WidthInBytes, &given.Height, given.pPitch};
    } else {
        return AllocationRequest{.address = given.dptr,
                                 .bytes = &given.bytesize,
                                 .stream = stream_in(given, default_stream)};
    }
}

template <class Parameters>
Request release(void* parameters, CUstream default_stream) {
    const auto& given = *static_cast<Parameters*>(parameters);
    if constexpr (requires { given.dptr; }) {
        return ReleaseRequest{{given.dptr, given.dptr + 1}, stream_in(given, default_stream)};
    } else {
        return ReleaseRequest{{given.ptr, given.ptr + given.size}};
    }
}

Request create(void* parameters, CUstream /*default_stream*/) {
    return CreateRequest{static_cast<cuMemCreate_params*>(parameters)->handle};
}

Request map(void* parameters, CUstream /*default_stream*/) {
    const auto& given = *static_cast<cuMemMap_params*>(parameters);
    return MapRequest{{given.ptr, given.ptr + given.size}, given.handle};
}

Request set_access(void* parameters, CUstream /*default_stream*/) {
    const auto& given = *static_cast<cuMemSetAccess_params*>(parameters);
    return AccessRequest{{given.ptr, given.ptr + given.size}, {given.desc, given.count}};
}

CUdeviceptr address_of(const void* pointer) { return std::bit_cast<CUdeviceptr>(pointer); }

template <class Parameters>
Request on_stream(CopyRequest copy, const Parameters& given, CUstream default_stream) {
    const std::optional<CUstream> stream = stream_in(given, default_stream);
    copy.stream = stream.value_or(default_stream);
    copy.is_asynchronous = stream.has_value();
    return copy;
}

/// The names of a function's parameters say what they are.
template <class Parameters>
Request linear_copy(void* parameters, CUstream default_stream) {
    const auto& given = *static_cast<Parameters*>(parameters);
    CopyRequest copy{.row_bytes = given.ByteCount};
    if constexpr (requires { given.src; }) {
        copy.from.address = given.src;
        copy.to.address = given.dst;
    } else if constexpr (requires { given.srcHost; }) {
        copy.from.address = address_of(given.srcHost);
        copy.to.address = given.dstDevice;
        copy.stated = Direction::upload;
    } else if constexpr (requires { given.dstHost; }) {
        copy.from.address = given.srcDevice;
        copy.to.address = address_of(given.dstHost);
        copy.stated = Direction::download;
    } else {
        copy.from.address = given.srcDevice;
        copy.to.address = given.dstDevice;
    }
    return on_stream(copy, given, default_stream);
}

CopyEnd end_of(CUmemorytype type, const void* host, CUdeviceptr device, std::size_t pitch,
               std::size_t offset) {
    if (type == CU_MEMORYTYPE_ARRAY) {
        return {.is_array = true};
    }
    return {(type == CU_MEMORYTYPE_HOST ? address_of(host) : device) + offset, pitch};
}

template <class Parameters>
Request pitched_copy(void* parameters, CUstream default_stream) {
    const auto& given = *static_cast<Parameters*>(parameters);
    if (given.pCopy == nullptr) {
        return {};
    }
    const auto& how = *given.pCopy;
    CopyRequest copy{.row_bytes = how.WidthInBytes, .rows = how.Height};

    copy.from = end_of(how.srcMemoryType, how.srcHost, how.srcDevice, how.srcPitch,
                       (how.srcY * how.srcPitch) + how.srcXInBytes);
    copy.to = end_of(how.dstMemoryType, how.dstHost, how.dstDevice, how.dstPitch,
                     (how.dstY * how.dstPitch) + how.dstXInBytes);
    if constexpr (requires { how.Depth; }) {
        copy.rows *= how.Depth;
        copy.has_even_rows =
            how.Depth == 1 || (how.srcHeight == how.Height && how.dstHeight == how.Height);
        copy.from.address += how.srcZ * how.srcHeight * copy.from.pitch;
        copy.to.address += how.dstZ * how.dstHeight * copy.to.pitch;
    }
    if ((how.srcMemoryType == CU_MEMORYTYPE_HOST) != (how.dstMemoryType == CU_MEMORYTYPE_HOST)) {
        copy.stated =
            how.srcMemoryType == CU_MEMORYTYPE_HOST ? Direction::upload : Direction::download;
    }
    return on_stream(copy, given, default_stream);
}

template <class Parameters, std::size_t ValueBytes>
Request set(void* parameters, CUstream default_stream) {
    const auto& given = *static_cast<Parameters*>(parameters);
    CopyRequest copy{.to = {given.dstDevice}};
    if constexpr (requires { given.N; }) {
        copy.row_bytes = given.N * ValueBytes;
    } else {
        copy.to.pitch = given.dstPitch;
        copy.row_bytes = given.Width * ValueBytes;
        copy.rows = given.Height;
    }
    return on_stream(copy, given, default_stream);
}

template <class Shape, class Parameters>
Request launch_of(const Shape& shape, const Parameters& given, CUstream default_stream) {
    LaunchRequest launch{.function = given.f,
                         .grid = {shape.gridDimX, shape.gridDimY, shape.gridDimZ},
                         .block = {shape.blockDimX, shape.blockDimY, shape.blockDimZ},
                         .shared_bytes = shape.sharedMemBytes,
                         .stream = stream_in(shape, default_stream).value(),
                         .arguments = given.kernelParams};
    if constexpr (requires { given.extra; }) {
        launch.extra = given.extra;
    }
    return launch;
}

template <class Parameters>
Request launch(void* parameters, CUstream default_stream) {
    const auto& given = *static_cast<Parameters*>(parameters);
    if constexpr (requires { given.config; }) {
        return given.config != nullptr ? launch_of(*given.config, given, default_stream)
                                       : Request();
    } else {
        return launch_of(given, given, default_stream);
    }
}

Request launch_graph(void* parameters, CUstream default_stream) {
    return LaunchRequest{
        .stream =
            stream_in(*static_cast<cuGraphLaunch_params*>(parameters), default_stream).value()};
}

/// The runtime rejects some launches without asking the driver.
Request runtime_launch(void* parameters, CUstream /*default_stream*/) {
    const auto& given = *static_cast<cudaLaunchKernel_v7000_params*>(parameters);
    return LaunchRequest{.grid = {given.gridDim.x, given.gridDim.y, given.gridDim.z},
                         .block = {given.blockDim.x, given.blockDim.y, given.blockDim.z},
                         .shared_bytes = static_cast<std::uint32_t>(given.sharedMem)};
}

Request wait_for_stream(void* parameters, CUstream default_stream) {
    return WaitRequest{
        stream_in(*static_cast<cuStreamSynchronize_params*>(parameters), default_stream).value()};
}

template <auto Value>
Request always(void* /*parameters*/, CUstream /*default_stream*/) {
    return Value;
}

struct Row {
    CallKind kind;
    Function::Decode decode;
};

/// The names are exact, since the first version of many has parameters of 32 bits.
const std::map<std::string_view, Row>& decoded_functions() {
    using enum CallKind;
    static const std::map<std::string_view, Row> rows{
        {"cuMemAlloc_v2", {allocation, agent::allocation<cuMemAlloc_v2_params>}},
        {"cuMemAllocPitch_v2", {allocation, agent::allocation<cuMemAllocPitch_v2_params>}},
        {"cuMemAllocAsync", {allocation, agent::allocation<cuMemAllocAsync_params>}},
        {"cuMemAllocFromPoolAsync",
         {allocation, agent::allocation<cuMemAllocFromPoolAsync_params>}},
        {"cuMemCreate", {allocation, create}},
        {"cuMemMap", {other, map}},
        {"cuMemSetAccess", {other, set_access}},
        {"cuMemFree_v2", {release, agent::release<cuMemFree_v2_params>}},
        {"cuMemFreeAsync", {release, agent::release<cuMemFreeAsync_params>}},
        {"cuMemUnmap", {release, agent::release<cuMemUnmap_params>}},
        {"cuMemcpy", {copy, linear_copy<cuMemcpy_params>}},
        {"cuMemcpyAsync", {copy, linear_copy<cuMemcpyAsync_params>}},
        {"cuMemcpyHtoD_v2", {copy, linear_copy<cuMemcpyHtoD_v2_params>}},
        {"cuMemcpyHtoDAsync_v2", {copy, linear_copy<cuMemcpyHtoDAsync_v2_params>}},
        {"cuMemcpyDtoH_v2", {copy, linear_copy<cuMemcpyDtoH_v2_params>}},
        {"cuMemcpyDtoHAsync_v2", {copy, linear_copy<cuMemcpyDtoHAsync_v2_params>}},
        {"cuMemcpyDtoD_v2", {copy, linear_copy<cuMemcpyDtoD_v2_params>}},
        {"cuMemcpyDtoDAsync_v2", {copy, linear_copy<cuMemcpyDtoDAsync_v2_params>}},
        {"cuMemcpyPeer", {copy, linear_copy<cuMemcpyPeer_params>}},
        {"cuMemcpyPeerAsync", {copy, linear_copy<cuMemcpyPeerAsync_params>}},
        {"cuMemcpy2D_v2", {copy, pitched_copy<cuMemcpy2D_v2_params>}},
        {"cuMemcpy2DUnaligned_v2", {copy, pitched_copy<cuMemcpy2DUnaligned_v2_params>}},
        {"cuMemcpy2DAsync_v2", {copy, pitched_copy<cuMemcpy2DAsync_v2_params>}},
        {"cuMemcpy3D_v2", {copy, pitched_copy<cuMemcpy3D_v2_params>}},
        {"cuMemcpy3DAsync_v2", {copy, pitched_copy<cuMemcpy3DAsync_v2_params>}},
        {"cuMemsetD8_v2", {copy, set<cuMemsetD8_v2_params, 1>}},
        {"cuMemsetD16_v2", {copy, set<cuMemsetD16_v2_params, 2>}},
        {"cuMemsetD32_v2", {copy, set<cuMemsetD32_v2_params, 4>}},
        {"cuMemsetD8Async", {copy, set<cuMemsetD8Async_params, 1>}},
        {"cuMemsetD16Async", {copy, set<cuMemsetD16Async_params, 2>}},
        {"cuMemsetD32Async", {copy, set<cuMemsetD32Async_params, 4>}},
        {"cuMemsetD2D8_v2", {copy, set<cuMemsetD2D8_v2_params, 1>}},
        {"cuMemsetD2D16_v2", {copy, set<cuMemsetD2D16_v2_params, 2>}},
        {"cuMemsetD2D32_v2", {copy, set<cuMemsetD2D32_v2_params, 4>}},
        {"cuMemsetD2D8Async", {copy, set<cuMemsetD2D8Async_params, 1>}},
        {"cuMemsetD2D16Async", {copy, set<cuMemsetD2D16Async_params, 2>}},
        {"cuMemsetD2D32Async", {copy, set<cuMemsetD2D32Async_params, 4>}},
        {"cuLaunchKernel", {launch, agent::launch<cuLaunchKernel_params>}},
        {"cuLaunchKernelEx", {launch, agent::launch<cuLaunchKernelEx_params>}},
        {"cuLaunchCooperativeKernel", {launch, agent::launch<cuLaunchCooperativeKernel_params>}},
        {"cuGraphLaunch", {launch, launch_graph}},
        {"cudaLaunchKernel", {launch, runtime_launch}},
        {"cudaLaunchCooperativeKernel", {launch, runtime_launch}},
        {"cuStreamSynchronize", {wait, wait_for_stream}},
    };
    return rows;
}

/// For those whose arguments do not matter. The first whose name begins like this applies.
constexpr auto by_prefix = std::to_array<std::pair<std::string_view, Row>>({
    {"cuCtxSynchronize", {CallKind::wait, always<WaitRequest{nullptr, true}>}},
    {"cuEventSynchronize", {CallKind::wait, always<WaitRequest{}>}},
    {"cuStreamBeginCapture", {CallKind::other, always<CaptureRequest{}>}},
    {"cuModuleUnload", {CallKind::other, always<UnloadRequest{}>}},
    {"cuLibraryUnload", {CallKind::other, always<UnloadRequest{}>}},
    {"cuDevicePrimaryCtxRetain", {CallKind::start_up, always<Fact::start_up>}},
    {"cuCtxCreate", {CallKind::start_up, always<Fact::start_up>}},
    {"cuModuleLoad", {CallKind::start_up, always<Fact::start_up>}},
    {"cuLibraryLoad", {CallKind::start_up, always<Fact::start_up>}},
    {"cuLibraryGetKernel", {CallKind::start_up, always<Fact::start_up>}},
    {"cuEventElapsedTime", {CallKind::other, always<Fact::timing>}},
    {"cuMemAllocManaged", {CallKind::allocation, always<Fact::other_access>}},
    {"cuMemcpy", {CallKind::copy, always<Fact::other_access>}},
    {"cuMemHostGetDevicePointer", {CallKind::other, always<Fact::other_access>}},
    {"cuMemExportToShareableHandle", {CallKind::other, always<Fact::other_access>}},
    {"cuIpc", {CallKind::other, always<Fact::other_access>}},
    {"cuGraphics", {CallKind::other, always<Fact::other_access>}},
    {"cuImportExternal", {CallKind::other, always<Fact::other_access>}},
    {"cudaMalloc", {CallKind::allocation, nullptr}},
    {"cudaFree", {CallKind::release, nullptr}},
    {"cudaMemcpy", {CallKind::copy, nullptr}},
    {"cudaMemset", {CallKind::copy, nullptr}},
    {"cudaLaunchKernel", {CallKind::launch, nullptr}},
    {"cudaGraphLaunch", {CallKind::launch, nullptr}},
    {"cudaDeviceSynchronize", {CallKind::wait, nullptr}},
    {"cudaStreamSynchronize", {CallKind::wait, nullptr}},
    {"cudaEventSynchronize", {CallKind::wait, nullptr}},
});

constexpr auto parts_of_questions = std::to_array<std::string_view>(
    {"Get", "Query", "IsCapturing", "Occupancy", "CallConfiguration", "CtxSetCurrent", "CtxPush",
     "CtxPop", "ExchangeStreamCaptureMode", "TensorMapEncode"});

std::string_view before(std::string_view name, std::string_view ending) {
    return name.substr(0, name.find(ending));
}

}  // namespace

std::optional<Function> function_named(std::string_view cupti_name, bool is_runtime) {
    const std::string_view for_any_stream = before(cupti_name, "_pt");
    Function function{
        .default_stream = for_any_stream == cupti_name ? CU_STREAM_LEGACY : CU_STREAM_PER_THREAD,
        .is_runtime = is_runtime,
        .name = before(for_any_stream, "_v")};
    // <<<…>>> calls __cudaLaunchKernel from CUDA 13 on.
    function.name.remove_prefix(function.name.starts_with("__") ? 2 : 0);
    function.reads_last_error =
        function.name == "cudaGetLastError" || function.name == "cudaPeekAtLastError";

    const auto exact =
        decoded_functions().find(is_runtime ? before(for_any_stream, "_v") : for_any_stream);
    const auto* const prefixed = std::ranges::find_if(
        by_prefix, [&](const auto& row) { return function.name.starts_with(row.first); });
    if (exact != decoded_functions().end() || prefixed != by_prefix.end()) {
        const Row row = exact != decoded_functions().end() ? exact->second : prefixed->second;
        function.kind = row.kind;
        function.decode = row.decode;
        return function;
    }
    const bool is_question = std::ranges::any_of(parts_of_questions, [&](std::string_view part) {
        return function.name.find(part) != std::string_view::npos;
    });
    return is_question && !function.reads_last_error ? std::nullopt : std::optional(function);
}

}  // namespace gpudiag::agent
