// Right programs whose data has padding, or lies in other kinds of memory.

#include "scripts/programs/program.cuh"

constexpr int width = 300;
constexpr int height = 200;
const dim3 block(16, 16);
const dim3 grid(blocks_for(width, 16), blocks_for(height, 16));

struct Particle {
    char kind;
    double mass;
    float charge;
};

__constant__ float weights[2];

__global__ void fill_rows(float* image, std::size_t pitch, int columns, int rows) {
    if (const int x = index_x(), y = index_y(); x < columns && y < rows) {
        image[y * (pitch / sizeof(float)) + x] = x + y;
    }
}

__global__ void fill_inside_halo(float* field, int columns, int rows) {
    if (const int x = index_x(), y = index_y(); x < columns && y < rows) {
        field[(y + 1) * (columns + 2) + x + 1] = x + y;
    }
}

__global__ void make_particles(Particle* particles, int count) {
    if (const int i = index_x(); i < count) {
        particles[i].kind = 'e';
        particles[i].mass = i;
        particles[i].charge = -1;
    }
}

__global__ void invert(const unsigned char* in, unsigned char* out, int count) {
    if (const int i = index_x(); i < count) {
        out[i] = 255 - in[i];
    }
}

__global__ void weigh(cudaTextureObject_t texture, float* y, int count) {
    if (const int i = index_x(); i < count) {
        y[i] = weights[0] * tex1Dfetch<float>(texture, i) + weights[1];
    }
}

void pitched_image() {
    float* image = nullptr;
    std::size_t pitch = 0;
    cudaMallocPitch(&image, &pitch, width * sizeof(float), height);
    fill_rows<<<grid, block>>>(image, pitch, width, height);
    std::vector<float> packed(width * height);
    cudaMemcpy2D(packed.data(), width * sizeof(float), image, pitch, width * sizeof(float), height,
                 cudaMemcpyDeviceToHost);
    require(download(image, pitch / sizeof(float) * height)[1] == 1 &&
            packed.back() == width + height - 2);
    cudaFree(image);
}

void padded_rows() {
    const int stride = 320;
    float* image = allocate(stride * height);
    fill_rows<<<grid, block>>>(image, stride * sizeof(float), width, height);
    require(download(image, stride * height)[stride] == 1);
}

void halo() {
    float* field = allocate((width + 2) * (height + 2));
    fill_inside_halo<<<grid, block>>>(field, width, height);
    require(download(field, (width + 2) * (height + 2))[width + 4] == 1);
}

void padded_structs() {
    Particle* particles = allocate<Particle>(width);
    make_particles<<<blocks_for(width), 256>>>(particles, width);
    require(download(particles, width).back().mass == width - 1);
}

void length_rounded_up() {
    const int count = 1000;
    float* x = allocate(1024);
    float* y = allocate(1024);
    cudaMemcpy(x, std::vector<float>(count, 4).data(), count * sizeof(float),
               cudaMemcpyHostToDevice);
    square_roots<<<4, 256>>>(x, y, count);
    require(download(y, 1024)[count - 1] == 2);
}

/// Its output is the grey that the finite poison is, and its size no multiple of 4.
void grey_bytes() {
    const int count = 301 * 201;
    unsigned char* out = allocate<unsigned char>(count);
    invert<<<blocks_for(count), 256>>>(upload(std::vector<unsigned char>(count, 164)), out, count);
    require(download(out, count) == std::vector<unsigned char>(count, 91));
}

void texture_and_constants() {
    const float values[] = {2, 1};
    cudaMemcpyToSymbol(weights, values, sizeof values);
    cudaResourceDesc source{.resType = cudaResourceTypeLinear};
    source.res.linear = {upload(std::vector<float>(width, 3)), cudaCreateChannelDesc<float>(),
                         width * sizeof(float)};
    const cudaTextureDesc reading{};
    cudaTextureObject_t texture = 0;
    cudaCreateTextureObject(&texture, &source, &reading, nullptr);
    float* y = allocate(width);
    weigh<<<blocks_for(width), 256>>>(texture, y, width);
    require(download(y, width) == std::vector<float>(width, 7));
}

void mapped_result() {
    float* y = nullptr;
    cudaMallocHost(&y, width * sizeof(float));
    square_roots<<<blocks_for(width), 256>>>(upload(std::vector<float>(width, 9)), y, width);
    cudaDeviceSynchronize();
    require(y[width - 1] == 3);
}

int main(int argc, char** argv) {
    return run_named(argc, argv,
                     {{"pitched-image", pitched_image},
                      {"padded-rows", padded_rows},
                      {"halo", halo},
                      {"padded-structs", padded_structs},
                      {"length-rounded-up", length_rounded_up},
                      {"grey-bytes", grey_bytes},
                      {"texture-and-constants", texture_and_constants},
                      {"mapped-result", mapped_result}});
}
