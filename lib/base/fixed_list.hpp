#pragma once

#include <array>
#include <cstdint>
#include <initializer_list>

namespace gpudiag {

/// A short list that owns no memory, so that it can be copied as bytes.
template <class T, std::size_t Capacity>
class FixedList {
public:
    using value_type = T;

    FixedList() = default;
    FixedList(std::initializer_list<T> items) {
        for (const T& item : items) {
            push_back(item);
        }
    }

    /// What does not fit is dropped.
    void push_back(const T& item) {
        if (!full()) {
            items_[size_++] = item;
        }
    }

    [[nodiscard]] std::size_t size() const { return size_; }
    [[nodiscard]] bool empty() const { return size_ == 0; }
    [[nodiscard]] bool full() const { return size_ >= Capacity; }
    [[nodiscard]] const T& operator[](std::size_t index) const { return items_[index]; }
    [[nodiscard]] const T* begin() const { return items_.data(); }
    [[nodiscard]] const T* end() const { return items_.data() + size_; }

private:
    std::uint32_t size_ = 0;
    std::array<T, Capacity> items_{};
};

}  // namespace gpudiag
