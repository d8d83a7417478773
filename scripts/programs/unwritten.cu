// Mistaken programs that leave a part of their output unwritten.

#include "scripts/programs/program.cuh"

__global__ void root_chain(float* x, float* y, int n) {
    if (const int i = index_x(); i < n) {
        y[i] = sqrtf(sqrtf(sqrtf(x[i])));
    }
}

__global__ void double_without_block_index(const float* x, float* y, int n) {
    if (const int i = threadIdx.x; i < n) {
        y[i] = 2 * x[i];
    }
}

__global__ void brighten(const float* in, float* out, int width, int height) {
    if (const int x = index_x(), y = index_y(); x < width && y < height) {
        out[y * width + x] = 1.5F * in[y * width + x];
    }
}

__global__ void blur(const float* in, float* out, int width, int height) {
    if (const int x = index_x(), y = index_y(); x > 0 && y > 0 && x < width - 1 && y < height - 1) {
        const int i = y * width + x;
        out[i] = (in[i - 1] + in[i + 1] + in[i - width] + in[i + width]) / 4;
    }
}

__global__ void smooth(const double* in, double* out, int n) {
    if (const int i = index_x(); i > 0 && i < n - 1) {
        out[i] = (in[i - 1] + in[i] + in[i + 1]) / 3;
    }
}

void sqrt_chain_grid_rounded_down() {
    const int n = 300'000;
    float* y = allocate(n);
    root_chain<<<n / 512, 512>>>(upload(some_values(n)), y, n);
    print_sum(download(y, n));
}

void one_block() {
    const int n = 5000;
    float* y = allocate(n);
    square_roots<<<1, 1024>>>(upload(some_values(n)), y, n);
    print_sum(download(y, n));
}

void no_block_index() {
    const int n = 5000;
    float* y = allocate(n);
    double_without_block_index<<<blocks_for(n), 256>>>(upload(some_values(n)), y, n);
    print_sum(download(y, n));
}

void image_grid_rounded_down() {
    const int width = 500;
    const int height = 375;
    float* out = allocate(width * height);
    brighten<<<dim3(width / 16, height / 16), dim3(16, 16)>>>(upload(some_values(width * height)),
                                                              out, width, height);
    print_sum(download(out, width * height));
}

void blur_edges() {
    const int width = 640;
    const int height = 480;
    float* out = allocate(width * height);
    blur<<<dim3(width / 16, height / 16), dim3(16, 16)>>>(upload(some_values(width * height)), out,
                                                          width, height);
    print_sum(download(out, width * height));
}

void stencil_ends() {
    const int n = 10'000;
    double* out = allocate<double>(n);
    smooth<<<blocks_for(n), 256>>>(upload(some_values<double>(n)), out, n);
    print_sum(download(out, n));
}

int main(int argc, char** argv) {
    return run_named(argc, argv,
                     {{"sqrt-chain-grid-rounded-down", sqrt_chain_grid_rounded_down},
                      {"one-block", one_block},
                      {"no-block-index", no_block_index},
                      {"image-grid-rounded-down", image_grid_rounded_down},
                      {"blur-edges", blur_edges},
                      {"stencil-ends", stencil_ends}});
}
