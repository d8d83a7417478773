#pragma once

#include "lib/arrays/stored_values.hpp"
#include "lib/arrays/torch/pickle.hpp"

/// What torch.save's pickle says about one tensor.
namespace gpudiag {

/// A view of a storage, which is an entry of the archive.
struct TorchTensor {
    std::string_view storage;
    ElementType element;
    std::size_t offset = 0;  ///< In elements.
    StridedLayout layout;
    bool is_conjugated = false;  ///< PyTorch puts these two off until the values are needed.
    bool is_negated = false;
};

/// Whether a global is one that describes a tensor, a container, or a plain value such as a device.
bool is_plain_data(const pickle::Object& global);

/// Whether it is a tensor or a Parameter.
bool is_tensor(const pickle::Object& object);

/// Throws an `Error` with `bad-input`, for the file called `name`.
TorchTensor describe_tensor(const std::string& name, const pickle::Object& tensor);

}  // namespace gpudiag
