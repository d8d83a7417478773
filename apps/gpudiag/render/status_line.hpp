#pragma once

#include <string>

#include "kernels/base/time.hpp"

namespace gpudiag {

/// One line of progress on standard error, if that is a terminal. It is erased with this object.
class StatusLine {
public:
    explicit StatusLine(bool wanted);
    StatusLine(const StatusLine&) = delete;
    StatusLine& operator=(const StatusLine&) = delete;
    ~StatusLine();

    void show(const std::string& status);

private:
    bool enabled_;
    bool shown_ = false;
    Stopwatch running_;
    Seconds next_update_{0.5};  ///< A run that is over by then shows none.
};

}  // namespace gpudiag
