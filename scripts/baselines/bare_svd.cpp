// bare_svd M N THREADS TASKS: complex fp32 SVDs by gesvdj, each task with its own allocations and
// copies. Prints the tasks a second.

#include <cusolverDn.h>

#include <atomic>
#include <chrono>
#include <string>
#include <thread>

#include "scripts/baselines/bare.hpp"

namespace {

using bare::must;

struct Solver {
    cudaStream_t stream = nullptr;
    cusolverDnHandle_t handle = nullptr;
    gesvdjInfo_t jacobi = nullptr;

    Solver() {
        must(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
        must(cusolverDnCreate(&handle));
        must(cusolverDnSetStream(handle, stream));
        must(cusolverDnCreateGesvdjInfo(&jacobi));
    }

    void decompose(int m, int n, const std::vector<float>& input,
                   std::vector<float>& output) const {
        const std::size_t size = static_cast<std::size_t>(m) * n;
        auto* const a = bare::allocate<cuComplex>(size);
        auto* const u = bare::allocate<cuComplex>(size);
        auto* const v = bare::allocate<cuComplex>(static_cast<std::size_t>(n) * n);
        auto* const s = bare::allocate<float>(n);
        auto* const info = bare::allocate<int>(1);
        int work_size = 0;
        must(cusolverDnCgesvdj_bufferSize(handle, CUSOLVER_EIG_MODE_VECTOR, 1, m, n, a, m, s, u, m,
                                          v, n, &work_size, jacobi));
        auto* const work = bare::allocate<cuComplex>(work_size);
        must(cudaMemcpyAsync(a, input.data(), size * sizeof *a, cudaMemcpyHostToDevice, stream));
        must(cusolverDnCgesvdj(handle, CUSOLVER_EIG_MODE_VECTOR, 1, m, n, a, m, s, u, m, v, n, work,
                               work_size, info, jacobi));
        must(cudaMemcpyAsync(output.data(), s, n * sizeof *s, cudaMemcpyDeviceToHost, stream));
        must(cudaStreamSynchronize(stream));
        for (void* memory : std::initializer_list<void*>{a, u, v, s, info, work}) {
            must(cudaFree(memory));
        }
    }
};

}  // namespace

int main(int argc, char** argv) {
    must(argc != 5);
    const int m = std::stoi(argv[1]);
    const int n = std::stoi(argv[2]);
    const int tasks = std::stoi(argv[4]);
    const std::vector<float> input = bare::random_values(2 * static_cast<std::size_t>(m) * n);
    const std::vector<Solver> solvers(std::stoi(argv[3]));
    std::vector<float> first(n);
    solvers.front().decompose(m, n, input, first);

    const auto start = std::chrono::steady_clock::now();
    std::atomic<int> next = 0;
    std::vector<std::jthread> threads;
    threads.reserve(solvers.size());
    for (const Solver& solver : solvers) {
        threads.emplace_back([&] {
            std::vector<float> singular(n);
            while (next++ < tasks) {
                solver.decompose(m, n, input, singular);
            }
        });
    }
    threads.clear();
    std::cout << tasks /
                     std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count()
              << "\n";
}
