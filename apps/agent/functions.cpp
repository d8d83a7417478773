#include "apps/agent/functions.hpp"

#include <algorithm>
#include <map>

#include "apps/agent/decoders.hpp"

namespace gpudiag::agent {
namespace {

using trace::Awaited;
using trace::CallKind;
using trace::Fact;

struct Row {
    CallKind kind;
    Function::Decode decode;
};

/// The names are exact, since the first version of many has parameters of 32 bits.
const std::map<std::string_view, Row>& decoded_functions() {
    using enum CallKind;
    static const std::map<std::string_view, Row> rows{
        {"cuMemAlloc_v2", {allocation, decode::allocation<cuMemAlloc_v2_params>}},
        {"cuMemAllocPitch_v2", {allocation, decode::allocation<cuMemAllocPitch_v2_params>}},
        {"cuMemAllocAsync", {allocation, decode::allocation<cuMemAllocAsync_params>}},
        {"cuMemAllocFromPoolAsync",
         {allocation, decode::allocation<cuMemAllocFromPoolAsync_params>}},
        {"cuMemCreate", {allocation, decode::create}},
        {"cuMemMap", {other, decode::map}},
        {"cuMemSetAccess", {other, decode::set_access}},
        {"cuMemFree_v2", {release, decode::release<cuMemFree_v2_params>}},
        {"cuMemFreeAsync", {release, decode::release<cuMemFreeAsync_params>}},
        {"cuMemUnmap", {release, decode::release<cuMemUnmap_params>}},
        {"cuMemcpy", {copy, decode::linear_copy<cuMemcpy_params>}},
        {"cuMemcpyAsync", {copy, decode::linear_copy<cuMemcpyAsync_params>}},
        {"cuMemcpyHtoD_v2", {copy, decode::linear_copy<cuMemcpyHtoD_v2_params>}},
        {"cuMemcpyHtoDAsync_v2", {copy, decode::linear_copy<cuMemcpyHtoDAsync_v2_params>}},
        {"cuMemcpyDtoH_v2", {copy, decode::linear_copy<cuMemcpyDtoH_v2_params>}},
        {"cuMemcpyDtoHAsync_v2", {copy, decode::linear_copy<cuMemcpyDtoHAsync_v2_params>}},
        {"cuMemcpyDtoD_v2", {copy, decode::linear_copy<cuMemcpyDtoD_v2_params>}},
        {"cuMemcpyDtoDAsync_v2", {copy, decode::linear_copy<cuMemcpyDtoDAsync_v2_params>}},
        {"cuMemcpyPeer", {copy, decode::linear_copy<cuMemcpyPeer_params>}},
        {"cuMemcpyPeerAsync", {copy, decode::linear_copy<cuMemcpyPeerAsync_params>}},
        {"cuMemcpy2D_v2", {copy, decode::pitched_copy<cuMemcpy2D_v2_params>}},
        {"cuMemcpy2DUnaligned_v2", {copy, decode::pitched_copy<cuMemcpy2DUnaligned_v2_params>}},
        {"cuMemcpy2DAsync_v2", {copy, decode::pitched_copy<cuMemcpy2DAsync_v2_params>}},
        {"cuMemcpy3D_v2", {copy, decode::pitched_copy<cuMemcpy3D_v2_params>}},
        {"cuMemcpy3DAsync_v2", {copy, decode::pitched_copy<cuMemcpy3DAsync_v2_params>}},
        {"cuMemsetD8_v2", {copy, decode::set<cuMemsetD8_v2_params, 1>}},
        {"cuMemsetD16_v2", {copy, decode::set<cuMemsetD16_v2_params, 2>}},
        {"cuMemsetD32_v2", {copy, decode::set<cuMemsetD32_v2_params, 4>}},
        {"cuMemsetD8Async", {copy, decode::set<cuMemsetD8Async_params, 1>}},
        {"cuMemsetD16Async", {copy, decode::set<cuMemsetD16Async_params, 2>}},
        {"cuMemsetD32Async", {copy, decode::set<cuMemsetD32Async_params, 4>}},
        {"cuMemsetD2D8_v2", {copy, decode::set<cuMemsetD2D8_v2_params, 1>}},
        {"cuMemsetD2D16_v2", {copy, decode::set<cuMemsetD2D16_v2_params, 2>}},
        {"cuMemsetD2D32_v2", {copy, decode::set<cuMemsetD2D32_v2_params, 4>}},
        {"cuMemsetD2D8Async", {copy, decode::set<cuMemsetD2D8Async_params, 1>}},
        {"cuMemsetD2D16Async", {copy, decode::set<cuMemsetD2D16Async_params, 2>}},
        {"cuMemsetD2D32Async", {copy, decode::set<cuMemsetD2D32Async_params, 4>}},
        {"cuLaunchKernel", {launch, decode::launch<cuLaunchKernel_params>}},
        {"cuLaunchKernelEx", {launch, decode::launch<cuLaunchKernelEx_params>}},
        {"cuLaunchCooperativeKernel", {launch, decode::launch<cuLaunchCooperativeKernel_params>}},
        {"cuGraphLaunch", {launch, decode::launch_graph}},
        {"cudaLaunchKernel", {launch, decode::runtime_launch}},
        {"cudaLaunchCooperativeKernel", {launch, decode::runtime_launch}},
        {"cuMemcpyBatchAsync", {copy, decode::batch<4>}},
        {"cuMemcpyBatchAsync_v2", {copy, decode::batch<3>}},
        {"cuMemAllocManaged", {allocation, decode::host_allocation<cuMemAllocManaged_params>}},
        {"cuMemHostAlloc", {allocation, decode::host_allocation<cuMemHostAlloc_params>}},
        {"cuMemAllocHost_v2", {allocation, decode::host_allocation<cuMemAllocHost_v2_params>}},
        {"cuMemHostRegister_v2", {other, decode::host_allocation<cuMemHostRegister_v2_params>}},
        {"cuMemFreeHost", {release, decode::release<cuMemFreeHost_params>}},
        {"cuMemHostUnregister", {other, decode::release<cuMemHostUnregister_params>}},
        {"cuMemRelease", {other, decode::release_handle}},
        {"cuMemExportToShareableHandle", {other, decode::export_handle}},
        {"cuMulticastBindMem", {other, decode::bind_to_multicast}},
        {"cuMemPoolCreate", {other, decode::create_pool<cuMemPoolCreate_params>}},
        {"cuMemGetAddressRange_v2", {other, decode::address_range}},
        {"cuPointerGetAttribute", {other, decode::pointer_attribute}},
        {"cuPointerGetAttributes", {other, decode::pointer_attributes}},
        {"cuStreamCreate", {other, decode::create_stream}},
        {"cuStreamCreateWithPriority", {other, decode::create_stream}},
        {"cuEventRecord", {other, decode::event_in_stream<cuEventRecord_params, false>}},
        {"cuEventRecordWithFlags",
         {other, decode::event_in_stream<cuEventRecordWithFlags_params, false>}},
        {"cuStreamWaitEvent", {other, decode::event_in_stream<cuStreamWaitEvent_params, true>}},
        {"cuStreamSynchronize", {wait, decode::await_stream<Awaited::stream>}},
        {"cuStreamQuery", {other, decode::await_stream<Awaited::stream>}},
        {"cuEventSynchronize", {wait, decode::await_event}},
        {"cuEventQuery", {other, decode::await_event}},
        {"cuModuleLoad", {start_up, decode::load_file<false>}},
        {"cuModuleLoadData", {start_up, decode::load_image<false>}},
        {"cuModuleLoadDataEx", {start_up, decode::load_image<false>}},
        {"cuModuleLoadFatBinary", {start_up, decode::load_image<false>}},
        {"cuLibraryLoadFromFile", {start_up, decode::load_file<true>}},
        {"cuLibraryLoadData", {start_up, decode::load_image<true>}},
        {"cuLibraryGetKernel", {start_up, decode::look_up}},
        {"cuLibraryGetModule", {other, decode::look_up}},
        {"cuKernelGetFunction", {other, decode::look_up}},
        {"cuModuleGetFunction", {other, decode::look_up}},
        {"cuModuleUnload", {other, decode::unload}},
        {"cuLibraryUnload", {other, decode::unload}},
        {"cuGraphExecGetFlags", {other, nullptr}},
    };
    return rows;
}

/// For families of functions. The first whose name begins like this applies.
constexpr auto by_prefix = std::to_array<std::pair<std::string_view, Row>>({
    {"cuCtxSynchronize", {CallKind::wait, decode::always<WaitRequest{}>}},
    {"cuArrayDestroy", {CallKind::release, decode::always<WaitRequest{}>}},
    {"cuLaunchHostFunc", {CallKind::other, decode::await_stream<Awaited::callback>}},
    {"cuStreamAddCallback", {CallKind::other, decode::await_stream<Awaited::callback>}},
    {"cuGraphInstantiate", {CallKind::other, decode::instantiate_graph}},
    {"cuGraphExecUpdate", {CallKind::other, decode::update_graph}},
    {"cuGraphExec", {CallKind::other, decode::change_graph}},
    {"cuGraphNodeSetEnabled", {CallKind::other, decode::change_graph}},
    {"cuStreamBeginCapture", {CallKind::other, decode::always<CaptureRequest{}>}},
    {"cuStreamEndCapture", {CallKind::other, decode::always<Fact::capture_ended>}},
    {"cuDevicePrimaryCtxRetain", {CallKind::start_up, decode::always<Fact::call>}},
    {"cuCtxCreate", {CallKind::start_up, decode::always<Fact::call>}},
    {"cuEventElapsedTime", {CallKind::other, decode::elapsed_time}},
    {"cuMemcpy", {CallKind::copy, decode::always<UndecodedRequest{}>}},
    {"cuMemBatchDecompress", {CallKind::other, decode::always<UndecodedRequest{}>}},
    {"cuGraphics", {CallKind::other, decode::always<UndecodedRequest{}>}},
    {"cuIpc", {CallKind::other, decode::always<Fact::unseen_access>}},
    {"cuMemImport", {CallKind::other, decode::always<Fact::unseen_access>}},
    {"cuMemPoolExportPointer", {CallKind::other, decode::always<Fact::unseen_access>}},
    {"cuMemPoolImportPointer", {CallKind::other, decode::always<Fact::unseen_access>}},
    {"cuMemGetHandleForAddressRange", {CallKind::other, decode::always<Fact::unseen_access>}},
    {"cuImportExternal", {CallKind::other, decode::always<Fact::unseen_access>}},
    {"cuStreamWaitValue", {CallKind::other, decode::always<Fact::unseen_order>}},
    {"cuStreamWriteValue", {CallKind::other, decode::always<Fact::unseen_order>}},
    {"cuStreamBatchMemOp", {CallKind::other, decode::always<Fact::unseen_order>}},
    {"cuWaitExternalSemaphores", {CallKind::other, decode::always<Fact::unseen_order>}},
    {"cuCtxRecordEvent", {CallKind::other, decode::always<Fact::unseen_order>}},
    {"cuCtxWaitEvent", {CallKind::other, decode::always<Fact::unseen_order>}},
    {"cuGreenCtxRecordEvent", {CallKind::other, decode::always<Fact::unseen_order>}},
    {"cuGreenCtxWaitEvent", {CallKind::other, decode::always<Fact::unseen_order>}},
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

constexpr auto query_name_parts = std::to_array<std::string_view>(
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

    function.is_query = !function.reads_last_error &&
                        std::ranges::any_of(query_name_parts, [&](std::string_view part) {
                            return function.name.find(part) != std::string_view::npos;
                        });

    const auto exact =
        decoded_functions().find(is_runtime ? before(for_any_stream, "_v") : for_any_stream);
    const auto* const prefixed = std::ranges::find_if(
        by_prefix, [&](const auto& row) { return function.name.starts_with(row.first); });
    if (exact == decoded_functions().end() && prefixed == by_prefix.end()) {
        return function.is_query ? std::nullopt : std::optional(function);
    }
    const Row row = exact != decoded_functions().end() ? exact->second : prefixed->second;
    function.kind = row.kind;
    function.decode = row.decode;
    function.is_query = function.is_query && row.kind == CallKind::other;
    return function;
}

}  // namespace gpudiag::agent
