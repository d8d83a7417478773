#pragma once

/// Marks a hot function to be compiled for several generations of CPU, of which the best is chosen
/// when the program starts. Templates cannot carry it: they are inlined into a function that does.
#if defined(__x86_64__) && !defined(__clang__) && __GNUC__ >= 12
#define GPUDIAG_VECTORISED \
    [[gnu::flatten, gnu::target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default")]]
#elif defined(__x86_64__) && !defined(__clang__)
#define GPUDIAG_VECTORISED [[gnu::flatten, gnu::target_clones("avx512f", "fma", "default")]]
#else
#define GPUDIAG_VECTORISED
#endif

namespace gpudiag {

/// Whether the CPU has a fused multiply-add instruction. Without one, `std::fma` takes about a
/// hundred times as long.
inline bool cpu_has_fma() {
#ifdef __x86_64__
    return __builtin_cpu_supports("fma");
#else
    return true;
#endif
}

}  // namespace gpudiag
