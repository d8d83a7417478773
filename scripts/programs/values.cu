// Mistaken programs whose formulas are wrong. Only those that make NaN leave a mark.

#include "scripts/programs/program.cuh"

constexpr int n = 4096;

__global__ void scale(float* x, float factor, int count) {
    if (const int i = index_x(); i < count) {
        x[i] *= factor;
    }
}

__global__ void softmax_of_pairs(const float* x, float* y, int count) {
    if (const int i = index_x(); i < count) {
        y[i] = expf(x[i]) / (expf(x[i]) + expf(x[i ^ 1]));
    }
}

__global__ void attraction(const double* position, double* force, int count) {
    const int i = index_x();
    double total = 0;
    for (int j = 0; j < count; ++j) {
        const double distance = position[j] - position[i];
        total += distance / pow(fabs(distance), 3);
    }
    force[i] = total;
}

__global__ void multiply_transposed(const float* a, const float* b, float* c, int side) {
    float sum = 0;
    for (int k = 0; k < side; ++k) {
        sum += a[index_y() * side + k] * b[index_x() * side + k];
    }
    c[index_y() * side + index_x()] = sum;
}

__global__ void celsius(const float* fahrenheit, float* result, int count) {
    if (const int i = index_x(); i < count) {
        result[i] = 5 / 9 * (fahrenheit[i] - 32);
    }
}

void softmax_overflows() {
    float* x = upload(some_values(n));
    float* y = allocate(n);
    scale<<<blocks_for(n), 256>>>(x, 50, n);
    softmax_of_pairs<<<blocks_for(n), 256>>>(x, y, n);
    scale<<<blocks_for(n), 256>>>(y, 100, n);
    print_sum(download(y, n));
}

void body_attracts_itself() {
    double* force = allocate<double>(n);
    attraction<<<n / 256, 256>>>(upload(some_values<double>(n)), force, n);
    print_sum(download(force, n));
}

void matmul_index_swapped() {
    float* a = upload(some_values(n));
    float* c = allocate(n);
    multiply_transposed<<<dim3(4, 4), dim3(16, 16)>>>(a, a, c, 64);
    print_sum(download(c, n));
}

void integer_division() {
    float* result = allocate(n);
    celsius<<<blocks_for(n), 256>>>(upload(some_values(n)), result, n);
    print_sum(download(result, n));
}

int main(int argc, char** argv) {
    return run_named(argc, argv,
                     {{"softmax-overflows", softmax_overflows},
                      {"body-attracts-itself", body_attracts_itself},
                      {"matmul-index-swapped", matmul_index_swapped},
                      {"integer-division", integer_division}});
}
