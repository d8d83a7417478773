// Mistaken programs whose copies have the wrong size or direction, or are missing.

#include "scripts/programs/program.cuh"

constexpr int n = 100'000;
constexpr std::size_t bytes = n * sizeof(float);

__global__ void add(float* a, float* b, float* c, int count) {
    if (const int i = index_x(); i < count) {
        c[i] = a[i] + b[i];
    }
}

__global__ void square_in_place(int* x) { x[threadIdx.x] *= x[threadIdx.x]; }

__global__ void histogram(const float* x, int count, int* bins, int bin_count) {
    if (const int i = index_x(); i < count) {
        atomicAdd(&bins[min(static_cast<int>((x[i] - 1) * bin_count), bin_count - 1)], 1);
    }
}

float* roots_of(const float* x) {
    float* y = allocate(n);
    square_roots<<<blocks_for(n), 256>>>(x, y, n);
    return y;
}

void upload_elements() {
    float* x = allocate(n);
    cudaMemcpy(x, some_values(n).data(), n, cudaMemcpyHostToDevice);
    print_sum(download(roots_of(x), n));
}

void download_elements() {
    std::vector<float> values = some_values(n);
    cudaMemcpy(values.data(), roots_of(upload(values)), n, cudaMemcpyDeviceToHost);
    print_sum(values);
}

void upload_sizeof_pointer() {
    std::vector<int> values(64);
    std::iota(values.begin(), values.end(), 1);
    int* x = allocate<int>(64);
    cudaMemcpy(x, values.data(), sizeof(x), cudaMemcpyHostToDevice);
    square_in_place<<<1, 64>>>(x);
    print_sum(download(x, 64));
}

void download_sizeof_pointer() {
    std::vector<float> values = some_values(n);
    float* y = roots_of(upload(values));
    cudaMemcpy(values.data(), y, sizeof(y), cudaMemcpyDeviceToHost);
    print_sum(values);
}

void doubles_sized_as_floats() {
    double* x = allocate<double>(n);
    double* y = allocate<double>(n);
    cudaMemcpy(x, some_values<double>(n).data(), n * sizeof(float), cudaMemcpyHostToDevice);
    square_roots<<<blocks_for(n), 256>>>(x, y, n);
    print_sum(download(y, n));
}

void memset_elements() {
    const int bin_count = 256;
    int* bins = allocate<int>(bin_count);
    cudaMemset(bins, 0, bin_count);
    histogram<<<blocks_for(n), 256>>>(upload(some_values(n)), n, bins, bin_count);
    print_sum(download(bins, bin_count));
}

void direction_swapped() {
    float* x = allocate(n);
    cudaMemcpy(x, some_values(n).data(), bytes, cudaMemcpyDeviceToHost);
    print_sum(download(roots_of(x), n));
}

void pointers_swapped() {
    std::vector<float> values = some_values(n);
    cudaMemcpy(roots_of(upload(values)), values.data(), bytes, cudaMemcpyDeviceToHost);
    print_sum(values);
}

void upload_for_download() {
    std::vector<float> values = some_values(n);
    cudaMemcpy(roots_of(upload(values)), values.data(), bytes, cudaMemcpyHostToDevice);
    print_sum(values);
}

void input_never_uploaded() {
    float* a = upload(some_values(n));
    float* b = allocate(n);
    float* c = allocate(n);
    add<<<blocks_for(n), 256>>>(a, b, c, n);
    print_sum(download(c, n));
}

void result_never_downloaded() {
    const std::vector<float> values = some_values(n);
    roots_of(upload(values));
    cudaDeviceSynchronize();
    print_sum(values);
}

void download_before_launch() {
    float* x = upload(some_values(n));
    float* y = allocate(n);
    const std::vector<float> roots = download(y, n);
    square_roots<<<blocks_for(n), 256>>>(x, y, n);
    cudaDeviceSynchronize();
    print_sum(roots);
}

int main(int argc, char** argv) {
    return run_named(argc, argv,
                     {{"upload-elements", upload_elements},
                      {"download-elements", download_elements},
                      {"upload-sizeof-pointer", upload_sizeof_pointer},
                      {"download-sizeof-pointer", download_sizeof_pointer},
                      {"doubles-sized-as-floats", doubles_sized_as_floats},
                      {"memset-elements", memset_elements},
                      {"direction-swapped", direction_swapped},
                      {"pointers-swapped", pointers_swapped},
                      {"upload-for-download", upload_for_download},
                      {"input-never-uploaded", input_never_uploaded},
                      {"result-never-downloaded", result_never_downloaded},
                      {"download-before-launch", download_before_launch}});
}
