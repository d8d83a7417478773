#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <exception>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

#include "lib/base/range.hpp"

namespace gpudiag {

/// Thrown out of a loop of a pool that was cancelled.
class Cancelled : public std::exception {};

/// Spreads loops over a fixed number of cores. The calling thread works too, and several threads
/// may run loops at once.
class ThreadPool {
public:
    explicit ThreadPool(std::size_t threads);
    ThreadPool(const ThreadPool&) = delete;
    ThreadPool& operator=(const ThreadPool&) = delete;
    ~ThreadPool();

    [[nodiscard]] std::size_t threads() const { return helpers_.size() + 1; }

    /// Calls `body` for 0 to `count` - 1 in any order. An exception ends the loop and comes out
    /// here.
    void for_each(std::size_t count, const std::function<void(std::size_t)>& body);

    /// The same for consecutive ranges of at most `step` indexes.
    void for_ranges(std::size_t count, std::size_t step, const std::function<void(Range)>& body);

    /// Calls each of the tasks, which must not depend on each other.
    template <class... Tasks>
    void run_together(const Tasks&... tasks) {
        const std::vector<std::function<void()>> all{tasks...};
        for_each(all.size(), [&](std::size_t i) { all[i](); });
    }

    /// While this is set, every loop soon throws `Cancelled`.
    void set_cancelled(bool cancelled) { cancelled_ = cancelled; }

    /// For a body that takes long, to call now and then.
    void throw_if_cancelled() const;

private:
    struct Loop;
    void help();
    void work_on(Loop& loop);

    std::mutex mutex_;
    std::condition_variable loop_added_;
    std::condition_variable helper_left_;
    std::deque<Loop*> loops_;
    bool closing_ = false;
    std::atomic<bool> cancelled_ = false;
    std::vector<std::jthread> helpers_;
};

/// A range size for loops that do little for each element: about 0.1 ms of work, within L2.
inline constexpr std::size_t light_work_step = 1U << 16U;

}  // namespace gpudiag
