#pragma once

#include "lib/record/causes.hpp"
#include "lib/watch/issue.hpp"

/// The one place that sets verdicts. A `fail` needs a fact that no right program
/// shows. What fits a right program too is at most a `warn`, and a `pass` is only a remark.
namespace gpudiag::watch {

/// What a trial could settle about an issue.
enum class Doubt : std::uint8_t {
    none,
    unset_input,   ///< Whether the kernel reads it. Equal downloads under both poisons settle that.
    unset_values,  ///< Whether the program uses those that came back.
    order,
    early_read,
};

struct Assessment {
    Verdict verdict = Verdict::fail;
    Cause cause = Cause::unknown;
    Doubt doubt = Doubt::none;
    bool may_be_consequence = false;  ///< An earlier failure can leave this behind.
};

Assessment assess(const Issue& issue);

/// Whether it is a `fail` that says more than that the program failed.
bool names_a_failure(const Issue& issue);

}  // namespace gpudiag::watch
