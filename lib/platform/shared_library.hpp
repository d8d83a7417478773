#pragma once

#include <optional>
#include <string>

namespace gpudiag {

/// A library loaded while the program runs. It stays loaded: NVIDIA's do not survive unloading.
class SharedLibrary {
public:
    static std::optional<SharedLibrary> open(const std::string& path);

    /// With every symbol bound at once, so that one which is missing shows now and not in the
    /// middle of a call. If the file is there and fails, `complaint` gets what the system says.
    static std::optional<SharedLibrary> open_bound(const std::string& path, std::string& complaint);

    /// Only if the process has loaded it already.
    static std::optional<SharedLibrary> find_loaded(const std::string& name);

    /// The file that was really loaded, with links followed.
    [[nodiscard]] std::string file() const;

    /// Null if there is none. Pass `decltype(f)`, so that the type comes from the library's header.
    template <class Function>
    [[nodiscard]] Function* find(const char* name) const {
        return reinterpret_cast<Function*>(address_of(name));
    }

    /// The same for a function that the work cannot do without. Throws `Error`.
    template <class Function>
    [[nodiscard]] Function* get(const char* name) const {
        auto* const function = find<Function>(name);
        if (function == nullptr) {
            throw_missing(name);
        }
        return function;
    }

private:
    SharedLibrary(void* handle, std::string path) : handle_(handle), path_(std::move(path)) {}
    [[nodiscard]] void* address_of(const char* name) const;
    [[noreturn]] void throw_missing(const char* name) const;

    void* handle_;
    std::string path_;
};

}  // namespace gpudiag

/// A function of a loaded library, with its name and its type taken from one identifier.
#define GPUDIAG_FUNCTION(library, name) (library).template get<decltype(name)>(#name)
