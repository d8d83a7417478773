// bare_copy: copies a fifth of the free memory within the GPU, and prints the best GB/s of what is
// read and written together.

#include <algorithm>
#include <chrono>

#include "scripts/baselines/bare.hpp"

int main() {
    using bare::must;
    std::size_t free = 0;
    std::size_t total = 0;
    must(cudaMemGetInfo(&free, &total));
    const std::size_t bytes = free / 5 / 4096 * 4096;
    auto* const memory = bare::allocate<char>(2 * bytes);
    must(cudaMemset(memory, 0x5a, 2 * bytes));
    double best = 0;
    for (int run = 0; run < 8; ++run) {
        const auto start = std::chrono::steady_clock::now();
        must(cudaMemcpy(memory + bytes, memory, bytes, cudaMemcpyDeviceToDevice));
        must(cudaDeviceSynchronize());
        const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;
        best = std::max(best, 2e-9 * static_cast<double>(bytes) / time.count());
    }
    std::cout << best << "\n";
}
