#pragma once

#include <stdexcept>
#include <string>
#include <utility>

#include "lib/base/cause.hpp"

namespace gpudiag {

/// Why a job could not be finished, in words for its user.
struct Problem {
    Cause cause = Cause::unknown;
    std::string summary;   ///< What happened, in a few words.
    std::string evidence;  ///< What was seen, and what it means.
    std::string advice;    ///< Empty for the advice that the table of causes has.
    std::string status;    ///< A sentence on the call that failed, for those who know CUDA.
    int code = 0;          ///< The number of that call's CUDA error, if it had one.
    bool sticky = false;   ///< CUDA is unusable in this process from now on.
    std::string stage;     ///< Filled in by the stage that it interrupts.
};

class Error : public std::runtime_error {
public:
    explicit Error(Problem problem)
        : std::runtime_error(problem.summary + ": " + problem.evidence),
          problem_(std::move(problem)) {}

    [[nodiscard]] const Problem& problem() const { return problem_; }

    void happened_in(const std::string& stage) {
        if (problem_.stage.empty()) {
            problem_.stage = stage;
        }
    }

private:
    Problem problem_;
};

/// A command that makes no sense. It is answered with one line and no record.
class UsageError : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
};

}  // namespace gpudiag
