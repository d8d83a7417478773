#pragma once

#include <array>
#include <span>

#include "kernels/base/host_array.hpp"
#include "kernels/burn/arena.hpp"
#include "kernels/matmul/cublas.hpp"

namespace gpudiag::burn {

/// The largest product that is a short launch on this device, and whose operands fit the arena.
Size size_for(Dtype type, const DeviceFacts& device, std::size_t arena_bytes);

/// The device memory that a furnace may take beside its arena.
std::size_t furnace_bytes(const DeviceFacts& device);

struct Burnt {
    Tally tally;
    Seconds time{};
};

/// Products of one type and size, made and checked on the device with no wait between them.
template <class Out>
class Furnace {
public:
    /// Without cuBLAS a GPU runs our kernel, which has fp32 and fp64.
    Furnace(Device& device, Arena& arena, const Size& size);

    /// How long a product and its check take: as measured, once one has been made.
    [[nodiscard]] Seconds time_for_one() const { return time_for_one_; }

    /// `lines` are A's and then B's, as the device stores them. Reals have no use for `answers`.
    void load(Kind kind, std::span<const std::byte> lines, std::span<const double> answers);

    /// Makes the product that all later ones of reals are held to, and fetches it to be verified.
    HostArray<Out> make_standard(const Deal& deal);

    /// Lays the operands out in a new place, and makes and checks their product `count` times.
    Burnt run(const Deal& deal, std::size_t count);

    /// The first wrong product of the last run.
    HostArray<Out> wrong_product();

private:
    [[nodiscard]] Dealing next_dealing(const Deal& deal);
    [[nodiscard]] Work work_of(std::size_t count) const;
    template <class In>
    [[nodiscard]] matmul::Piece<In, Out> piece(const Dealing& dealing, Out* c) const;
    void multiply_on_gpu(const Dealing& dealing, Out* c);
    void multiply_on_control(const Dealing& dealing, Out* c);
    void offer_to_saboteur();

    Device* device_;
    Arena* arena_;
    Size size_;
    Seconds time_for_one_;
    bool paced_ = false;
    LibraryHandle<matmul::Cublas> cublas_;
    std::array<Buffer<std::byte>, kind_count> lines_;
    std::array<Buffer<Out>, kind_count> answers_;
    Buffer<Out> c_;
    Buffer<Out> kept_;
    Buffer<SmId> sms_;
    Buffer<Tally> tally_;
};

}  // namespace gpudiag::burn
