#include "checks/files/keep.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <system_error>

#include "checks/files/whole_file.hpp"
#include "kernels/base/text.hpp"

namespace gpudiag {

void keep_arrays(Context& context, Result& result, const std::vector<ArrayToSave>& arrays) {
    if (context.settings().save_folder.empty()) {
        return;
    }
    context.stage("saving the arrays");
    std::string name = context.job().what.name;
    std::ranges::replace(name, ' ', '-');
    const auto folder = std::filesystem::path(context.settings().save_folder) / name;
    try {
        std::filesystem::create_directories(folder);
        std::vector<std::string> files;
        for (const ArrayToSave& array : arrays) {
            files.push_back(array.name + ".npy");
            write_whole_file(folder / files.back(),
                             [&](std::ostream& out) { write_npy(out, array); });
        }
        result.details.push_back(
            note(fmt::format("saved {} in {}", list_of(files), folder.string())));
    } catch (const std::system_error& error) {
        result.details.push_back(note(fmt::format("could not save the arrays in {}: {}",
                                                  folder.string(), error.code().message())));
    }
}

}  // namespace gpudiag
