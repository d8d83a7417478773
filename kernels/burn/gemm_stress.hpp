#pragma once

#include <array>
#include <span>

#include "kernels/burn/arena.hpp"
#include "kernels/matmul/cublas.hpp"
#include "lib/platform/host_array.hpp"

namespace gpudiag::burn {

/// The largest product that is a short launch on this device, and whose operands fit the arena.
ProductSize size_for(Dtype type, const DeviceFacts& device, std::size_t arena_bytes);

/// The device memory that a `GemmStress` may take beside its arena.
std::size_t stress_bytes(const DeviceFacts& device);

struct StressResult {
    Counters counters;
    Seconds time{};
};

/// Products of one type and size, made and checked on the device with no wait between them.
template <class Out>
class GemmStress {
public:
    /// Without cuBLAS a GPU runs our kernel, which has fp32 and fp64.
    GemmStress(Device& device, Arena& arena, const ProductSize& size);

    /// How long a product and its check take: as measured, once one has been made.
    [[nodiscard]] Seconds time_for_one() const { return time_for_one_; }

    /// `lines` are A's and then B's, as the device stores them.
    void load(OperandKind kind, std::span<const std::byte> lines);

    /// Sets what products of that kind must equal from now on.
    void hold_to(OperandKind kind, const Answers<Out>& answers);

    /// Lays the operands out in a new place, and makes and checks their product `count` times.
    StressResult run(const OperandLayout& layout, std::size_t count);

    /// The first wrong product of the last run.
    HostArray<Out> wrong_product();

private:
    [[nodiscard]] OperandFill next_fill(const OperandLayout& layout);
    [[nodiscard]] Work work_of(std::size_t count) const;
    template <class In>
    [[nodiscard]] matmul::Piece<In, Out> piece(const OperandFill& fill, Out* c) const;
    void multiply_on_gpu(const OperandFill& fill, Out* c);
    void multiply_on_host(const OperandFill& fill, Out* c);
    void inject_fault(OperandKind kind);

    Device* device_;
    Arena* arena_;
    ProductSize size_;
    Seconds time_for_one_;
    bool paced_ = false;
    LibraryHandle<matmul::Cublas> cublas_;
    std::array<Buffer<std::byte>, kind_count> lines_;
    std::array<Buffer<Out>, kind_count> answer_buffers_;
    std::array<Answers<Out>, kind_count> answers_;
    Buffer<Out> c_;
    Buffer<Out> kept_;
    Buffer<SmId> sms_;
    Buffer<Counters> counters_;
};

}  // namespace gpudiag::burn
