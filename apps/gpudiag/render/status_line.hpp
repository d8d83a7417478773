#pragma once

#include <span>
#include <string>

#include "apps/gpudiag/supervisor/supervisor.hpp"
#include "lib/base/time.hpp"

namespace gpudiag {

/// A line of progress for each device on standard error, if that is a terminal. It is erased with
/// this object.
class StatusLine {
public:
    explicit StatusLine(bool wanted);
    StatusLine(const StatusLine&) = delete;
    StatusLine& operator=(const StatusLine&) = delete;
    ~StatusLine();

    void show(std::span<const Status> statuses);

private:
    [[nodiscard]] std::string eraser() const;

    bool enabled_;
    std::size_t lines_shown_ = 0;
    Stopwatch running_;
    Seconds next_update_{0.5};  ///< A run that is over by then shows none.
};

}  // namespace gpudiag
