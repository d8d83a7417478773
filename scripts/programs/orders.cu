// Programs that need a wait between two streams. Each is right with it, and mistaken without.

#include <algorithm>

#include "scripts/programs/program.cuh"

constexpr int n = 1 << 16;
constexpr std::size_t bytes = n * sizeof(float);

struct Streams {
    cudaStream_t first = nullptr;
    cudaStream_t second = nullptr;
    cudaEvent_t event = nullptr;

    Streams() {
        cudaStreamCreateWithFlags(&first, cudaStreamNonBlocking);
        cudaStreamCreateWithFlags(&second, cudaStreamNonBlocking);
        cudaEventCreate(&event);
    }

    void order_if(bool waits) const {
        if (waits) {
            cudaEventRecord(event, first);
            cudaStreamWaitEvent(second, event);
        }
    }
};

void roots(cudaStream_t stream, const float* x, float* y) {
    square_roots<<<blocks_for(n), 256, 0, stream>>>(x, y, n);
}

void finish(const float* y, bool waits) {
    cudaDeviceSynchronize();
    const std::vector<float> values = download(y, n);
    print_sum(values);
    require(!waits || values == std::vector<float>(n, 2));
}

template <bool Waits>
void kernel_after_upload() {
    const Streams streams;
    float* host = nullptr;
    cudaMallocHost(&host, bytes);
    std::fill_n(host, n, 4);
    float* x = allocate(n);
    float* y = allocate(n);
    cudaMemcpyAsync(x, host, bytes, cudaMemcpyHostToDevice, streams.first);
    streams.order_if(Waits);
    roots(streams.second, x, y);
    finish(y, Waits);
}

template <bool Waits>
void fork_in_graph() {
    const Streams streams;
    float* x = upload(std::vector<float>(n, 16));
    float* y = allocate(n);
    float* z = allocate(n);
    cudaDeviceSynchronize();
    cudaGraph_t graph = nullptr;
    cudaGraphExec_t ready = nullptr;
    cudaStreamBeginCapture(streams.first, cudaStreamCaptureModeGlobal);
    streams.order_if(true);
    roots(streams.first, x, y);
    streams.order_if(Waits);
    roots(streams.second, y, z);
    cudaEventRecord(streams.event, streams.second);
    cudaStreamWaitEvent(streams.first, streams.event);
    cudaStreamEndCapture(streams.first, &graph);
    cudaGraphInstantiate(&ready, graph);
    cudaGraphLaunch(ready, streams.first);
    finish(z, Waits);
}

void graph_grid_rounded_down() {
    const Streams streams;
    const int count = 1000;
    float* x = upload(some_values(count));
    float* y = allocate(count);
    cudaDeviceSynchronize();
    cudaGraph_t graph = nullptr;
    cudaGraphExec_t ready = nullptr;
    cudaStreamBeginCapture(streams.first, cudaStreamCaptureModeGlobal);
    square_roots<<<count / 256, 256, 0, streams.first>>>(x, y, count);
    cudaStreamEndCapture(streams.first, &graph);
    cudaGraphInstantiate(&ready, graph);
    cudaGraphLaunch(ready, streams.first);
    cudaStreamSynchronize(streams.first);
    print_sum(download(y, count));
}

/// The launch names no stream, so it runs during the capture, and the graph stays empty.
void kernel_outside_graph() {
    const Streams streams;
    const int count = 1000;
    float* x = upload(some_values(count));
    float* y = allocate(count);
    cudaGraph_t graph = nullptr;
    cudaGraphExec_t ready = nullptr;
    cudaStreamBeginCapture(streams.first, cudaStreamCaptureModeGlobal);
    square_roots<<<blocks_for(count), 256>>>(x, y, count);
    cudaStreamEndCapture(streams.first, &graph);
    cudaGraphInstantiate(&ready, graph);
    cudaGraphLaunch(ready, streams.first);
    cudaDeviceSynchronize();
    print_sum(download(y, count));
}

/// For timing: nearly all of its work is copies.
void many_copies() {
    const std::size_t count = 1 << 24;
    float* host = nullptr;
    cudaMallocHost(&host, count * sizeof(float));
    std::fill_n(host, count, 1);
    float* x = allocate(count);
    for (int i = 0; i < 200; ++i) {
        cudaMemcpy(x, host, count * sizeof(float), cudaMemcpyHostToDevice);
        square_roots<<<blocks_for(count), 256>>>(x, x, count);
        cudaMemcpy(host, x, count * sizeof(float), cudaMemcpyDeviceToHost);
    }
    require(host[count - 1] == 1);
}

int main(int argc, char** argv) {
    return run_named(argc, argv,
                     {{"kernel-after-upload", kernel_after_upload<true>},
                      {"kernel-beside-upload", kernel_after_upload<false>},
                      {"graph-with-fork", fork_in_graph<true>},
                      {"graph-without-edge", fork_in_graph<false>},
                      {"graph-grid-rounded-down", graph_grid_rounded_down},
                      {"kernel-outside-graph", kernel_outside_graph},
                      {"many-copies", many_copies}});
}
