#include "lib/harness/save_arrays.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <system_error>

#include "lib/base/text.hpp"
#include "lib/platform/atomic_file.hpp"
#include "lib/platform/shell.hpp"

namespace gpudiag {

void save_arrays(Context& context, Result& result, const std::vector<ArrayToSave>& arrays) {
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
            write_atomically(folder / files.back(),
                             [&](std::ostream& out) { write_npy(out, array); });
        }
        result.details.push_back(
            note(fmt::format("saved {} in {}", list_of(files), shell_word(folder.string()))));
        result.measure("arrays_saved", files.size());
    } catch (const std::system_error& error) {
        result.details.push_back(note(fmt::format("could not save the arrays in {}: {}",
                                                  folder.string(), error.code().message())));
        result.measure("arrays_saved", 0);
    }
}

void note_if_nothing_saved(const Settings& settings, Result& result) {
    if (!settings.save_folder.empty() && result.verdict == Verdict::fail &&
        !result.metric("arrays_saved")) {
        result.details.push_back(
            note("--save: nothing was saved, since this failure has no arrays to keep"));
    }
}

}  // namespace gpudiag
