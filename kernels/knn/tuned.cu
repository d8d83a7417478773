// A warp scans all points for one row. It keeps those that may still be among the nearest in a
// list in shared memory, prunes the list whenever it fills, and sorts it once at the end.

#include "kernels/knn/kernels.hpp"
#include "kernels/runtime/intrinsics.cuh"

namespace gpudiag::knn {
namespace {

constexpr unsigned all_lanes = 0xffff'ffff;

__device__ Key key_of(float distance, unsigned point) {
    return (Key{__float_as_uint(distance)} << 32U) | point;
}
__device__ float distance_in(Key key) { return __uint_as_float(static_cast<unsigned>(key >> 32U)); }
__device__ unsigned lane() { return threadIdx.x % warp_size; }

/// The candidates of one row. All lanes of a warp call each function together.
class List {
public:
    __device__ explicit List(Key* keys) : keys_(keys) {}

    __device__ unsigned size() const { return size_; }
    __device__ float farthest() const { return distance_in(limit_); }
    __device__ Key operator[](unsigned i) const { return keys_[i]; }

    __device__ void offer(Key key, bool valid) {
        const bool wanted = valid && key < limit_;
        const unsigned takers = __ballot_sync(all_lanes, wanted);
        if (wanted) {
            keys_[size_ + __popc(takers & ((1U << lane()) - 1))] = key;
        }
        size_ += __popc(takers);
    }

    /// Keeps the smallest keys: from `least` to `most` of them. The limit is found by bisection.
    __device__ void prune(unsigned least, unsigned most) {
        __syncwarp();
        Key too_low = 0;
        for (unsigned kept = size_; kept > most;) {
            const Key middle = too_low + (limit_ - too_low) / 2;
            const unsigned count = count_below(middle);
            if (count < least) {
                too_low = middle;
            } else {
                limit_ = middle;
                kept = count;
            }
        }
        const unsigned before = size_;
        size_ = 0;
        for (unsigned start = 0; start < before; start += warp_size) {
            const bool valid = start + lane() < before;
            const Key key = valid ? keys_[start + lane()] : 0;
            __syncwarp();
            offer(key, valid);
        }
    }

    /// A bitonic sort. `length` is a power of two, and no less than the size.
    __device__ void sort(unsigned length) {
        for (unsigned i = size_ + lane(); i < length; i += warp_size) {
            keys_[i] = ~Key{0};
        }
        for (unsigned run = 2; run <= length; run *= 2) {
            for (unsigned gap = run / 2; gap > 0; gap /= 2) {
                __syncwarp();
                for (unsigned pair = lane(); pair < length / 2; pair += warp_size) {
                    const unsigned low = 2 * pair - (pair & (gap - 1));
                    const Key a = keys_[low];
                    const Key b = keys_[low + gap];
                    if ((a > b) == ((low & run) == 0)) {
                        keys_[low] = b;
                        keys_[low + gap] = a;
                    }
                }
            }
        }
        __syncwarp();
    }

private:
    __device__ unsigned count_below(Key limit) const {
        unsigned count = 0;
        for (unsigned i = lane(); i < size_; i += warp_size) {
            count += keys_[i] < limit ? 1 : 0;
        }
        for (unsigned gap = warp_size / 2; gap > 0; gap /= 2) {
            count += __shfl_xor_sync(all_lanes, count, gap);
        }
        return count;
    }

    Key* keys_;
    unsigned size_ = 0;
    Key limit_ = Key{0x7f80'0000} << 32U;  // Infinity, which keeps the padding out.
};

/// From point `own` to four points in a row.
__device__ float4 squared_distances(const Chunk& chunk, unsigned own, unsigned first) {
    float4 sums{};
    const float* axis = chunk.coordinates;
    for (unsigned left = static_cast<unsigned>(chunk.dim); left > 0; --left, axis += chunk.pitch) {
        const float q = __ldg(axis + own);
        const float4 p = __ldg(reinterpret_cast<const float4*>(axis + first));
        sums.x = fused_multiply_add(p.x - q, p.x - q, sums.x);
        sums.y = fused_multiply_add(p.y - q, p.y - q, sums.y);
        sums.z = fused_multiply_add(p.z - q, p.z - q, sums.z);
        sums.w = fused_multiply_add(p.w - q, p.w - q, sums.w);
    }
    return sums;
}

}  // namespace

extern "C" __global__ void gpudiag_search(const TunedLaunch part) {
    const auto& [chunk, rows, capacity, sorted_length] = part;
    extern __shared__ Key lists[];
    const SmId sm = current_sm();
    const unsigned warp = threadIdx.x / warp_size;
    const unsigned warps = blockDim.x / warp_size;
    const std::size_t row = rows.begin + std::size_t{blockIdx.x} * warps + warp;
    if (row >= rows.end) {
        return;
    }
    const auto own = static_cast<unsigned>(chunk.first + row);
    const auto k = static_cast<unsigned>(chunk.k);
    const auto pitch = static_cast<unsigned>(chunk.pitch);

    List list(lists + warp * capacity);
    for (unsigned first = 4 * lane(); first < pitch; first += points_per_step) {
        const float4 d = squared_distances(chunk, own, first);
        if (!__any_sync(all_lanes, fminf(fminf(d.x, d.y), fminf(d.z, d.w)) <= list.farthest())) {
            continue;
        }
        list.offer(key_of(d.x, first), first != own);
        list.offer(key_of(d.y, first + 1), first + 1 != own);
        list.offer(key_of(d.z, first + 2), first + 2 != own);
        list.offer(key_of(d.w, first + 3), first + 3 != own);
        if (list.size() + points_per_step > capacity) {
            list.prune(k, k + k / 4 + warp_size);
        }
    }
    list.prune(k, sorted_length);
    list.sort(sorted_length);

    for (unsigned i = lane(); i < k; i += warp_size) {
        chunk.distances[row * k + i] = distance_in(list[i]);
        chunk.indexes[row * k + i] = static_cast<std::int32_t>(list[i]);
    }
    if (threadIdx.x == 0) {
        chunk.sms[row / warps] = sm_since(sm);
    }
}

}  // namespace gpudiag::knn
