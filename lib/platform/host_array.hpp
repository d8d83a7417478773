#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <type_traits>
#include <utility>

#include "lib/platform/host.hpp"

namespace gpudiag {

/// A large array in host memory. Unlike a vector it starts out unwritten, so that the threads
/// that fill it also share the page faults.
template <class T>
class HostArray {
    static_assert(std::is_trivially_copyable_v<T>);

public:
    HostArray() = default;
    explicit HostArray(std::size_t size)
        : data_(static_cast<T*>(allocate_host(size * sizeof(T)))), size_(size), capacity_(size) {}

    HostArray(HostArray&& other) noexcept
        : data_(std::move(other.data_)),
          size_(std::exchange(other.size_, 0)),
          capacity_(std::exchange(other.capacity_, 0)) {}
    HostArray& operator=(HostArray&& other) noexcept {
        data_ = std::move(other.data_);
        size_ = std::exchange(other.size_, 0);
        capacity_ = std::exchange(other.capacity_, 0);
        return *this;
    }
    ~HostArray() = default;

    /// Makes room for `size` values. Its memory and what that holds stay, unless it is too small.
    void resize_for_overwrite(std::size_t size) {
        if (size > capacity_) {
            *this = {};
            *this = HostArray(size);
        }
        size_ = size;
    }

    [[nodiscard]] std::size_t size() const { return size_; }
    [[nodiscard]] T* data() { return data_.get(); }
    [[nodiscard]] const T* data() const { return data_.get(); }
    [[nodiscard]] std::span<T> span() { return {data(), size_}; }
    [[nodiscard]] std::span<const T> view() const { return {data(), size_}; }
    T& operator[](std::size_t i) { return data()[i]; }
    const T& operator[](std::size_t i) const { return data()[i]; }

private:
    struct Free {
        void operator()(T* data) const { free_host(data); }
    };
    std::unique_ptr<T, Free> data_;
    std::size_t size_ = 0;
    std::size_t capacity_ = 0;
};

}  // namespace gpudiag
