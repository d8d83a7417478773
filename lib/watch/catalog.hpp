#pragma once

#include <functional>
#include <map>
#include <unordered_map>

#include "lib/trace/events.hpp"
#include "lib/watch/signature.hpp"

namespace gpudiag::watch {

/// What is not known is empty, or 0.
struct SourceLine {
    std::string function;
    std::string file;
    std::size_t line = 0;
};

/// The lines of these return addresses in a program or a library, innermost first. An address has
/// several where functions were inlined.
using Symboliser = std::function<std::vector<SourceLine>(
    const std::string& file, const std::vector<std::uint64_t>& offsets)>;

/// The texts and the call stacks of one process, in the words of a finding.
class Catalog {
public:
    explicit Catalog(Symboliser symboliser) : symboliser_(std::move(symboliser)) {}

    void add(const trace::Named& named) { names_[named.id] = named.text; }
    void add(const trace::Place& place) { places_[place.id] = place; }

    /// Empty for a number that it does not know.
    [[nodiscard]] std::string text(trace::NameId id) const;

    [[nodiscard]] const Signature& signature(trace::NameId kernel) const;

    /// "cudaMemcpy at add.cu:12", "cudaMemcpy in main" or "cudaMemcpy".
    [[nodiscard]] std::string describe(const trace::Call& call) const;

    /// "the kernel add (launched at add.cu:18)"
    [[nodiscard]] std::string describe_launch(trace::NameId kernel, trace::PlaceId place) const;
    [[nodiscard]] std::string describe(const trace::Launched& launch) const {
        return describe_launch(launch.kernel, launch.call.place);
    }

    /// " at add.cu:12" or " in main", in the program's own code; empty where it has no symbols.
    [[nodiscard]] const std::string& where(trace::PlaceId place, trace::NameId kernel = 0) const;

    /// Whether a library such as cuBLAS or PyTorch made the call, and not the program itself.
    [[nodiscard]] bool is_from_library(trace::PlaceId place) const;

    /// Whether one of NVIDIA's libraries made it for its own ends. cuBLAS also copies for its user.
    [[nodiscard]] bool is_inside_math_library(trace::PlaceId place) const;

    /// Whether it came from a framework that cuts its arrays out of large allocations.
    [[nodiscard]] bool is_from_caching_allocator(trace::PlaceId place) const;

private:
    [[nodiscard]] std::vector<std::string> files_of(trace::PlaceId place) const;

    Symboliser symboliser_;
    std::unordered_map<trace::NameId, std::string> names_;
    std::unordered_map<trace::PlaceId, trace::Place> places_;
    mutable std::unordered_map<trace::NameId, Signature> signatures_;
    mutable std::unordered_map<trace::PlaceId, std::string> described_places_;
};

/// The text as the start of a sentence.
std::string capitalised(std::string text);

}  // namespace gpudiag::watch
