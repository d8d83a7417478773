#include "checks/registry.hpp"

#include <stdexcept>

#include "checks/matmul/descriptor.hpp"

namespace gpudiag {

std::vector<const Descriptor*> all_checks() {
    return {
        &matmul::descriptor(),
    };
}

const Descriptor& find_check(std::string_view name) {
    for (const Descriptor* check : all_checks()) {
        if (check->name == name) {
            return *check;
        }
    }
    throw std::out_of_range("there is no check " + std::string(name));
}

}  // namespace gpudiag
