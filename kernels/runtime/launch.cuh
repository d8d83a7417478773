#pragma once

#include <string_view>

#include "kernels/runtime/backend.hpp"
#include "kernels/runtime/cuda_check.hpp"

namespace gpudiag {

/// Which kernel is launched, how, and from where in the source.
struct Launch {
    std::string_view name;
    Stream stream;
    LaunchShape shape;
    std::size_t shared_bytes = 0;
    SourcePlace where = SourcePlace::current();
};

/// The only `<<<…>>>` of the checks, so that none of their launches goes unchecked.
template <class... Parameters, class... Arguments>
void launch(const Launch& how, void (*kernel)(Parameters...), const Arguments&... arguments) {
    kernel<<<static_cast<unsigned>(how.shape.blocks), static_cast<unsigned>(how.shape.threads),
             how.shared_bytes, how.stream>>>(arguments...);
    check_launch(how.name, how.shape, how.where);
}

}  // namespace gpudiag
