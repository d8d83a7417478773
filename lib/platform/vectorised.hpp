#pragma once

#include <utility>

/// `vectorised<function>(arguments...)` calls a hot function, which is compiled with all that it
/// calls for several generations of CPU, in the best form that this CPU runs.
namespace gpudiag {

#ifdef __x86_64__

/// Without the instruction, `std::fma` takes about a hundred times as long.
inline bool cpu_has_fma() { return __builtin_cpu_supports("fma"); }

namespace generations {

inline bool has_avx2() {
    return cpu_has_fma() && __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi") &&
           __builtin_cpu_supports("bmi2");
}

inline bool has_avx512() {
    return has_avx2() && __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512bw") &&
           __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512cd");
}

template <auto Function, class... Arguments>
[[gnu::flatten, gnu::target("avx2,fma,bmi,bmi2")]] auto with_avx2(Arguments&&... arguments) {
    return Function(std::forward<Arguments>(arguments)...);
}

template <auto Function, class... Arguments>
[[gnu::flatten, gnu::target("avx2,fma,bmi,bmi2,avx512vl,avx512bw,avx512dq,avx512cd")]] auto
with_avx512(Arguments&&... arguments) {
    return Function(std::forward<Arguments>(arguments)...);
}

}  // namespace generations

/// Whether `vectorised` has 32 registers of 64 bytes.
inline bool has_wide_vectors() { return generations::has_avx512(); }

template <auto Function, class... Arguments>
auto vectorised(Arguments&&... arguments) {
    if (generations::has_avx512()) {
        return generations::with_avx512<Function>(std::forward<Arguments>(arguments)...);
    }
    if (generations::has_avx2()) {
        return generations::with_avx2<Function>(std::forward<Arguments>(arguments)...);
    }
    return Function(std::forward<Arguments>(arguments)...);
}

#else

/// Every 64-bit Arm CPU has vectors and a fused multiply-add.
inline bool cpu_has_fma() { return true; }
inline bool has_wide_vectors() { return false; }

template <auto Function, class... Arguments>
[[gnu::flatten]] auto vectorised(Arguments&&... arguments) {
    return Function(std::forward<Arguments>(arguments)...);
}

#endif

}  // namespace gpudiag
