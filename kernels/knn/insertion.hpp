#pragma once

#include <cmath>
#include <limits>

#include "kernels/knn/chunk.hpp"

#ifdef __CUDACC__
#define GPUDIAG_ON_BOTH __host__ __device__
#else
#define GPUDIAG_ON_BOTH
#endif

/// The insertion sort of one row, for a thread of a GPU and for the CPU back end alike.
namespace gpudiag::knn {

GPUDIAG_ON_BOTH inline float squared_distance(const Chunk& chunk, std::size_t p, std::size_t q) {
    float sum = 0;
    for (std::size_t axis = 0; axis < chunk.dim; ++axis) {
        const float along = chunk.coordinates[(axis * chunk.pitch) + p] -
                            chunk.coordinates[(axis * chunk.pitch) + q];
        sum = std::fma(along, along, sum);
    }
    return sum;
}

GPUDIAG_ON_BOTH inline void clear_row(const Chunk& chunk, std::size_t row) {
    for (std::size_t i = row * chunk.k; i < (row + 1) * chunk.k; ++i) {
        chunk.distances[i] = std::numeric_limits<float>::infinity();
        chunk.indexes[i] = -1;
    }
}

/// Turn t offers point t · stride mod n. In their own order, the points of a grid would each come
/// nearer than all before them, and each move the whole row.
GPUDIAG_ON_BOTH inline void offer_points(const Chunk& chunk, std::size_t row, Range turns,
                                         std::size_t stride) {
    float* const distances = chunk.distances + (row * chunk.k);
    std::int32_t* const indexes = chunk.indexes + (row * chunk.k);
    const std::size_t own = chunk.first + row;
    std::size_t point = turns.begin * stride % chunk.points;
    for (std::size_t turn = turns.begin; turn < turns.end; ++turn) {
        const float distance = squared_distance(chunk, point, own);
        if (point != own && distance < distances[chunk.k - 1]) {
            std::size_t place = chunk.k - 1;
            for (; place > 0 && distance < distances[place - 1]; --place) {
                distances[place] = distances[place - 1];
                indexes[place] = indexes[place - 1];
            }
            distances[place] = distance;
            indexes[place] = static_cast<std::int32_t>(point);
        }
        point += stride;
        point -= point >= chunk.points ? chunk.points : 0;
    }
}

}  // namespace gpudiag::knn
