#include "lib/arrays/zip_archive.hpp"

#include <fmt/format.h>
#include <zip.h>

#include "lib/arrays/members.hpp"
#include "lib/arrays/stored_values.hpp"
#include "lib/base/text.hpp"
#include "lib/platform/shared_library.hpp"
#include "lib/platform/system.hpp"

#define GPUDIAG_ZIP(name) GPUDIAG_FUNCTION(libzip(), name)

#include "lib/platform/conventions.hpp"

namespace gpudiag {
namespace {

/// The checksum costs a second for each GiB, so larger entries that are read in place go without.
constexpr std::size_t most_checked_bytes = std::size_t{64} << 20U;

/// It is loaded on first use, since it brings OpenSSL with it and only archives need either. The
/// packages have their own copy.
const SharedLibrary& libzip() {
    static const SharedLibrary library = [] {
        const std::filesystem::path package = "/" / own_executable().parent_path().parent_path();
        std::vector<std::string> paths{(package / conventions::packaged_libzip).string()};
        std::ranges::copy(conventions::system_libzips, std::back_inserter(paths));
        for (const std::string& path : paths) {
            if (auto found = SharedLibrary::open(path)) {
                return *std::move(found);
            }
        }
        throw Error({.cause = Cause::library_missing,
                     .summary = "libzip was not found",
                     .evidence = "An .npz or torch.save file is a zip archive, and takes libzip.",
                     .advice = "install libzip, keep the package's lib folder beside its bin "
                               "folder, or save the array as .npy or .safetensors"});
    }();
    return library;
}

[[noreturn]] void refuse_damage(const std::string& name, std::string_view what) {
    refuse_file(name, fmt::format("it is a zip archive that is damaged or cut short ({})", what),
                "copy or save it again");
}

/// An entry that is being read.
class OpenEntry {
public:
    OpenEntry(std::string name, zip* archive, std::size_t index)
        : name_(std::move(name)),
          file_(GPUDIAG_ZIP(zip_fopen_index)(archive, index, 0), GPUDIAG_ZIP(zip_fclose)) {
        if (!file_) {
            refuse_damage(name_, GPUDIAG_ZIP(zip_strerror)(archive));
        }
    }

    void read(std::span<char> into) {
        while (!into.empty()) {
            const std::size_t count = read_some(into);
            if (count == 0) {
                refuse_damage(name_, "an entry is shorter than it says");
            }
            into = into.subspan(count);
        }
    }

    /// libzip compares the checksum when it meets the end.
    void require_end() {
        if (char more = 0; read_some({&more, 1}) > 0) {
            refuse_damage(name_, "an entry is longer than it says");
        }
    }

private:
    std::size_t read_some(std::span<char> into) {
        const auto count = GPUDIAG_ZIP(zip_fread)(file_.get(), into.data(), into.size());
        if (count < 0) {
            refuse_damage(name_, GPUDIAG_ZIP(zip_file_strerror)(file_.get()));
        }
        return count;
    }

    std::string name_;
    std::unique_ptr<zip_file_t, int (*)(zip_file_t*)> file_;
};

}  // namespace

ZipArchive::ZipArchive(std::string name, Bytes file)
    : name_(std::move(name)), file_(std::move(file)), archive_(nullptr, GPUDIAG_ZIP(zip_discard)) {
    source_ =
        GPUDIAG_ZIP(zip_source_buffer_create)(file_.view.data(), file_.view.size(), 0, nullptr);
    if (source_ == nullptr) {
        throw std::bad_alloc();
    }
    archive_.reset(GPUDIAG_ZIP(zip_open_from_source)(source_, ZIP_RDONLY, nullptr));
    if (!archive_) {
        GPUDIAG_ZIP(zip_source_free)(source_);
        refuse_damage(name_, "its list of entries cannot be read");
    }
    const auto count =
        static_cast<std::size_t>(GPUDIAG_ZIP(zip_get_num_entries)(archive_.get(), 0));
    if (count > most_members) {
        refuse_many_members(name_);
    }
    const auto name_of_entry = GPUDIAG_ZIP(zip_get_name);
    for (std::size_t index = 0; index < count; ++index) {
        const char* const entry = name_of_entry(archive_.get(), index, 0);
        entries_.emplace_back(entry != nullptr ? entry : "");
    }
}

Bytes ZipArchive::read(std::size_t index, std::size_t most_bytes, const ReadHints& hints) const {
    zip_stat_t facts{};
    if (GPUDIAG_ZIP(zip_stat_index)(archive_.get(), index, 0, &facts) != 0) {
        refuse_damage(name_, GPUDIAG_ZIP(zip_strerror)(archive_.get()));
    }
    const bool is_stored = facts.comp_method == ZIP_CM_STORE;
    if (facts.encryption_method != ZIP_EM_NONE ||
        (!is_stored && facts.comp_method != ZIP_CM_DEFLATE)) {
        refuse_file(name_, "it is encrypted, or compressed in another way than with deflate",
                    "use it as NumPy or PyTorch saved it");
    }
    if (facts.size == 0) {
        return {};
    }
    OpenEntry entry(name_, archive_.get(), index);
    if (!is_stored) {
        if (facts.size > most_bytes) {
            refuse_expansion(name_, facts.size, most_bytes);
        }
        const WritableBytes unpacked = allocate_bytes(name_, facts.size, hints);
        entry.read(unpacked.space);
        entry.require_end();
        return unpacked.bytes;
    }

    // libzip does not tell where an entry starts, but its source tells how far it has been read.
    char first = 0;
    entry.read({&first, 1});
    const auto start = static_cast<std::size_t>(GPUDIAG_ZIP(zip_source_tell)(source_) - 1);
    if (start >= file_.view.size() || facts.size > file_.view.size() - start ||
        facts.size != facts.comp_size || file_.view[start] != first) {
        refuse_damage(name_, "an entry is not where it should be");
    }
    // torch.save writes 0 where it was told to compute no checksums.
    if (facts.size <= most_checked_bytes && facts.crc != 0) {
        std::vector<char> piece(std::min<std::size_t>(facts.size, 1U << 16U));
        for (std::size_t done = 1; done < facts.size; done += piece.size()) {
            entry.read(std::span(piece).first(std::min(piece.size(), facts.size - done)));
        }
        entry.require_end();
    }
    return {.view = file_.view.substr(start, facts.size), .owner = file_.owner};
}

}  // namespace gpudiag
