// Right programs that use Thrust, and through it CUB.

#include <thrust/copy.h>
#include <thrust/device_vector.h>
#include <thrust/scan.h>
#include <thrust/sort.h>

#include <algorithm>
#include <cmath>

#include "scripts/programs/program.cuh"

constexpr int n = 1 << 20;

struct IsLarge {
    __device__ bool operator()(float value) const { return value > 1.5F; }
};

std::vector<float> on_host(const thrust::device_vector<float>& values) {
    return download(thrust::raw_pointer_cast(values.data()), values.size());
}

void sort_and_select() {
    std::vector<float> values = some_values(n);
    thrust::device_vector<float> x = values;
    thrust::device_vector<float> large(n);
    thrust::sort(x.begin(), x.end());
    large.erase(thrust::copy_if(x.begin(), x.end(), large.begin(), IsLarge()), large.end());
    std::sort(values.begin(), values.end());
    values.erase(values.begin(), std::upper_bound(values.begin(), values.end(), 1.5F));
    require(on_host(large) == values);
}

void scan_and_reduce() {
    thrust::device_vector<float> x = some_values(n);
    const float total = thrust::reduce(x.begin(), x.end());
    thrust::inclusive_scan(x.begin(), x.end(), x.begin());
    require(std::abs(on_host(x).back() - total) < 1e-4 * total);
}

int main(int argc, char** argv) {
    return run_named(argc, argv,
                     {{"thrust-sort", sort_and_select}, {"thrust-scan", scan_and_reduce}});
}
