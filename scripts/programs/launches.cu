// Mistaken programs whose launches or allocations fail unnoticed.

#include "scripts/programs/program.cuh"

__global__ void multiply(float* a, float* b, float* c, int n) {
    const int row = index_y();
    const int column = index_x();
    if (row < n && column < n) {
        float sum = 0;
        for (int k = 0; k < n; ++k) {
            sum += a[row * n + k] * b[k * n + column];
        }
        c[row * n + column] = sum;
    }
}

__global__ void scale_rows(float* matrix, int columns) {
    matrix[blockIdx.y * columns + threadIdx.x] *= 2;
}

__global__ void reverse(float* x, int n) {
    extern __shared__ float copy[];
    for (int i = threadIdx.x; i < n; i += blockDim.x) {
        copy[i] = x[i];
    }
    __syncthreads();
    for (int i = threadIdx.x; i < n; i += blockDim.x) {
        x[i] = copy[n - 1 - i];
    }
}

/// It keeps its list in registers, more of them than a block of 1,024 threads has.
__global__ void hundredth_nearest(const float* points, float* distances, int n) {
    constexpr int k = 100;
    const int i = index_x();
    float best[k];
#pragma unroll
    for (int place = 0; place < k; ++place) {
        best[place] = 1e30F;
    }
    for (int j = 0; j < n; ++j) {
        float distance = fabsf(points[i] - points[j]);
#pragma unroll
        for (int place = 0; place < k; ++place) {
            const float larger = fmaxf(best[place], distance);
            best[place] = fminf(best[place], distance);
            distance = larger;
        }
    }
    distances[i] = best[k - 1];
}

void matmul_in_one_block() {
    const int n = 2000;
    float* a = upload(some_values(n * n));
    float* b = upload(some_values(n * n));
    float* c = allocate(n * n);
    multiply<<<1, dim3(n, n)>>>(a, b, c, n);
    print_sum(download(c, n * n));
}

void grid_and_block_swapped() {
    const int n = 1 << 20;
    float* x = upload(some_values(n));
    float* y = allocate(n);
    square_roots<<<256, blocks_for(n)>>>(x, y, n);
    print_sum(download(y, n));
}

void no_blocks() {
    const int n = 100;
    float* x = upload(some_values(n));
    square_roots<<<n / 256, 256>>>(x, x, n);
    print_sum(download(x, n));
}

void tall_grid() {
    const int rows = 100'000;
    const int columns = 32;
    float* matrix = upload(some_values(rows * columns));
    scale_rows<<<dim3(1, rows), columns>>>(matrix, columns);
    print_sum(download(matrix, rows * columns));
}

void too_much_shared_memory() {
    const int n = 16384;
    float* x = upload(some_values(n));
    reverse<<<1, 256, n * sizeof(float)>>>(x, n);
    print_sum(download(x, n));
}

void knn_too_many_registers() {
    const int n = 4096;
    float* points = upload(some_values(n));
    float* distances = allocate(n);
    hundredth_nearest<<<n / 1024, 1024>>>(points, distances, n);
    print_sum(download(distances, n));
}

void knn_all_distances() {
    const std::size_t n = 1'000'000;
    float* distances = allocate(n * n);
    print_sum(download(distances, n));
}

void size_overflows_int() {
    const volatile unsigned side = 50'000;
    const int count = static_cast<int>(side * side);
    float* matrix = nullptr;
    cudaMalloc(&matrix, count * sizeof(float));
    print_sum(download(matrix, side));
}

int main(int argc, char** argv) {
    return run_named(argc, argv,
                     {{"matmul-in-one-block", matmul_in_one_block},
                      {"grid-and-block-swapped", grid_and_block_swapped},
                      {"no-blocks", no_blocks},
                      {"tall-grid", tall_grid},
                      {"too-much-shared-memory", too_much_shared_memory},
                      {"knn-too-many-registers", knn_too_many_registers},
                      {"knn-all-distances", knn_all_distances},
                      {"size-overflows-int", size_overflows_int}});
}
