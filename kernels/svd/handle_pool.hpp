#pragma once

#include <condition_variable>
#include <deque>
#include <mutex>

#include "kernels/svd/solver.hpp"

namespace gpudiag::svd {

/// Solvers that threads take turns with. With one for each thread, each keeps to its own.
template <class R>
class HandlePool {
    struct GiveBack {
        HandlePool* pool;
        std::size_t number;
        void operator()(Solver<R>* /*solver*/) const { pool->give_back(number); }
    };

public:
    using Lease = std::unique_ptr<Solver<R>, GiveBack>;

    HandlePool(Device& device, const Layout& layout, std::size_t handles, bool shared)
        : shared_(shared) {
        for (std::size_t number = 0; number < handles; ++number) {
            solvers_.push_back(open_solver<R>(device, layout));
            free_.push_back(number);
        }
    }

    [[nodiscard]] std::size_t work_reals() const { return solvers_.front()->work_reals(); }

    /// Waits until one is free.
    Lease take(std::size_t thread) {
        std::size_t number = thread;
        if (shared_) {
            std::unique_lock lock(mutex_);
            returned_.wait(lock, [&] { return !free_.empty(); });
            number = free_.front();
            free_.pop_front();
        }
        return {solvers_.at(number).get(), GiveBack{this, number}};
    }

    static std::size_t number_of(const Lease& lease) { return lease.get_deleter().number; }

private:
    void give_back(std::size_t number) {
        if (shared_) {
            const std::scoped_lock lock(mutex_);
            free_.push_back(number);
            returned_.notify_one();
        }
    }

    bool shared_;
    std::vector<LibraryHandle<Solver<R>>> solvers_;
    std::mutex mutex_;
    std::condition_variable returned_;
    std::deque<std::size_t> free_;
};

}  // namespace gpudiag::svd
