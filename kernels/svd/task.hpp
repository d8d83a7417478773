#pragma once

#include <array>
#include <functional>
#include <optional>

#include "kernels/svd/handle_pool.hpp"
#include "lib/base/dtype.hpp"

namespace gpudiag::svd {

/// What one task left behind. `values` is the long factor.
template <class R>
struct Factors : Observation<R> {
    HostArray<R> singular;
    HostArray<R> short_factor;
    std::int32_t info = 0;  ///< Positive if the solver did not converge.

    [[nodiscard]] std::array<std::span<const R>, 3> parts() const {
        return {this->values.view(), singular.view(), short_factor.view()};
    }

    [[nodiscard]] bool has_valid_info() const {
        return info >= 0 && !is_poison(bits_of(info), sizeof info);
    }
};

/// Whether the long factor is so large that the host should not hold one for each thread.
template <class R>
bool is_large(const Layout& layout) {
    return layout.long_reals() * sizeof(R) > std::size_t{256} << 20U;
}

/// How long one decomposition takes on a device that runs as it was built to.
Seconds nominal_time(const Layout& layout, bool is_double, const DeviceFacts& facts);

/// One thread's share of the tasks: upload, decompose, download.
template <class R>
class TaskRunner {
public:
    /// `input` is laid out for the solver. With `keeps_buffers`, only the first task allocates.
    TaskRunner(Device& device, const Layout& layout, std::span<const R> input,
               HandlePool<R>& handles, std::size_t thread, bool keeps_buffers)
        : device_(&device),
          layout_(layout),
          input_(input),
          handles_(&handles),
          thread_(thread),
          keeps_buffers_(keeps_buffers) {}

    /// The first use of a solver loads its kernels, and may compile them.
    void set_loading() { loading_ = true; }

    /// If there is an `is_needed`, it gets the long factor's keyed sum once `into` has all else,
    /// and decides whether that is fetched or left empty.
    void run(std::size_t task, Factors<R>& into,
             const std::function<bool(std::uint64_t)>& is_needed = {});

private:
    struct Buffers {
        Buffer<R> a;
        Buffer<R> singular;
        Buffer<R> long_factor;
        Buffer<R> short_factor;
        Buffer<R> work;
        Buffer<std::int32_t> info;
    };

    void prepare_buffers();
    Seconds solve(const std::string& task);

    Device* device_;
    Layout layout_;
    std::span<const R> input_;
    HandlePool<R>* handles_;
    std::size_t thread_;
    bool keeps_buffers_;
    bool loading_ = false;
    std::optional<Buffers> buffers_;
};

}  // namespace gpudiag::svd
