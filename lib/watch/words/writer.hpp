#pragma once

#include <fmt/format.h>

#include "lib/base/text.hpp"
#include "lib/record/result.hpp"
#include "lib/watch/facts.hpp"

namespace gpudiag::watch {

/// What is left out comes from the table of causes.
struct Sentences {
    std::string summary;
    std::string evidence;
    std::string advice;
    Where where;
    std::optional<Suspect> suspect;
};

/// Words the facts of one process. Each file of this folder has one family of them.
class Writer {
public:
    explicit Writer(const SymbolTable& symbols) : symbols_(&symbols) {}

    Sentences operator()(const facts::FailedCall& call) const;
    Sentences operator()(const facts::KernelError& error) const;
    Sentences operator()(const facts::OversizedCopy& copy) const;
    Sentences operator()(const facts::GuardWritten& guard) const;
    Sentences operator()(const facts::ShortCopy& copy) const;
    Sentences operator()(const facts::Unwritten& gap) const;
    Sentences operator()(const facts::UnsetRead& read) const;
    Sentences operator()(const facts::NonFinite& values) const;
    Sentences operator()(const facts::NeverDownloaded& result) const;
    Sentences operator()(const facts::Unordered& pair) const;
    Sentences operator()(const facts::EscapedCapture& kernel) const;
    Sentences operator()(const facts::AsyncDownload& download) const;
    Sentences operator()(const facts::Replayed& kernel) const;
    Sentences operator()(const facts::VaryingSum& varying) const;
    Sentences operator()(const facts::Pauses& pauses) const;
    Sentences operator()(const facts::RunsAgree& runs) const;
    Sentences operator()(const facts::RunsDiffer& runs) const;
    Sentences operator()(const facts::Hang& hang) const;
    Sentences operator()(const facts::ProgramFailed& program) const;
    Sentences operator()(const facts::NotJudged& run) const;
    Sentences operator()(const facts::TensorOverrun& overrun) const;
    Sentences operator()(const facts::WrongArgumentType& mistake) const;
    Sentences operator()(const facts::UntoldStrides& mistake) const;
    Sentences operator()(const facts::UnorderedOperators& pair) const;
    Sentences operator()(const python::Remark& remark) const;
    Sentences operator()(const python::NonFiniteOrigin& origin) const;
    Sentences operator()(const python::WrongOperator& call) const;
    Sentences operator()(const python::JudgedCall& call) const;

    /// "cudaMemcpy at add.cu:12", "cudaMemcpy in main", "cudaMemcpy" or "aten.mm at fit.py:3".
    [[nodiscard]] std::string name(const trace::Call& call) const;

    /// "the kernel add (launched at add.cu:18)"; "the kernel" for null.
    [[nodiscard]] std::string name(const LaunchPtr& launch) const;
    [[nodiscard]] std::string kernel_name(const std::string& kernel, const trace::Call& call) const;

    /// "the kernel a, or the kernel b"
    [[nodiscard]] std::string name(const std::vector<LaunchPtr>& suspects) const;

    /// "buffer 2 (4,000 bytes, allocated at add.cu:12)"
    [[nodiscard]] std::string name(const BufferInfo& buffer) const;

    /// "error 1 (invalid argument)"
    [[nodiscard]] std::string status_of(const trace::Failed& failure) const;

    [[nodiscard]] Where where(const trace::Call& call, trace::BufferId buffer = 0,
                              const std::string& kernel = {}) const;
    [[nodiscard]] Where where(const LaunchPtr& launch, trace::BufferId buffer = 0) const;

    [[nodiscard]] const SymbolTable& symbols() const { return *symbols_; }

private:
    const SymbolTable* symbols_;
};

/// The text as the start of a sentence.
std::string capitalised(std::string text);

/// "<<<3, 256>>>"
std::string configuration_text(const trace::Extents& grid, const trace::Extents& block);

}  // namespace gpudiag::watch
