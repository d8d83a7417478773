#include "lib/base/thread_pool.hpp"

#include <system_error>

namespace gpudiag {

struct ThreadPool::Loop {
    const std::function<void(std::size_t)>* body;
    std::size_t count;
    std::atomic<std::size_t> next = 0;
    std::size_t helpers = 0;
    std::exception_ptr failure;
};

ThreadPool::ThreadPool(std::size_t threads) {
    try {
        while (helpers_.size() + 1 < threads) {
            helpers_.emplace_back([this] { help(); });
        }
    } catch (const std::system_error&) {
        return;  // A limit on processes was reached: the threads that did start do the work.
    }
}

ThreadPool::~ThreadPool() {
    {
        const std::scoped_lock lock(mutex_);
        closing_ = true;
    }
    loop_added_.notify_all();
}

void ThreadPool::throw_if_cancelled() const {
    if (cancelled_) {
        throw Cancelled();
    }
}

void ThreadPool::for_each(std::size_t count, const std::function<void(std::size_t)>& body) {
    Loop loop{.body = &body, .count = count};
    if (count > 1) {
        const std::scoped_lock lock(mutex_);
        loops_.push_back(&loop);
        loop_added_.notify_all();
    }
    work_on(loop);

    std::unique_lock lock(mutex_);
    std::erase(loops_, &loop);
    helper_left_.wait(lock, [&] { return loop.helpers == 0; });
    if (loop.failure) {
        std::rethrow_exception(loop.failure);
    }
}

void ThreadPool::for_ranges(std::size_t count, std::size_t step,
                            const std::function<void(Range)>& body) {
    for_each(ceil_div(count, step), [&](std::size_t i) { body(piece_of(count, step, i)); });
}

void ThreadPool::help() {
    std::unique_lock lock(mutex_);
    while (true) {
        loop_added_.wait(lock, [&] { return closing_ || !loops_.empty(); });
        if (closing_) {
            return;
        }
        Loop& loop = *loops_.front();
        ++loop.helpers;
        lock.unlock();
        work_on(loop);
        lock.lock();
        std::erase(loops_, &loop);
        --loop.helpers;
        helper_left_.notify_all();
    }
}

void ThreadPool::work_on(Loop& loop) {
    try {
        for (std::size_t i = loop.next++; i < loop.count; i = loop.next++) {
            throw_if_cancelled();
            (*loop.body)(i);
        }
    } catch (...) {
        loop.next = loop.count;
        const std::scoped_lock lock(mutex_);
        if (!loop.failure) {
            loop.failure = std::current_exception();
        }
    }
}

}  // namespace gpudiag
