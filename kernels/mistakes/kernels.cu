// These keep their C++ names, as a user's kernels do, since `run` reads the types from the name.

namespace {

__device__ unsigned own_index() { return blockIdx.x * blockDim.x + threadIdx.x; }

}  // namespace

__global__ void add_roots(const float* x, float* y, unsigned n) {
    if (const unsigned i = own_index(); i < n) {
        y[i] += sqrtf(x[i]);
    }
}

__global__ void roots(const float* x, float* y, unsigned n) {
    if (const unsigned i = own_index(); i < n) {
        y[i] = sqrtf(x[i]);
    }
}

__global__ void racy_sums(const float* x, float* y, unsigned n) {
    if (const unsigned i = own_index(); i < n) {
        y[i % 64] += x[i];
    }
}
