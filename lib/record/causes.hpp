#pragma once

#include <span>
#include <string_view>

#include "lib/base/cause.hpp"
#include "lib/record/verdict.hpp"

namespace gpudiag {

/// A row of the table of causes, against which docs/causes.md is tested.
struct CauseInfo {
    Cause cause;
    std::string_view name;
    /// These two are what a finding has unless it knows better.
    Suspect suspect;
    std::string_view advice;
    /// The verdict of a job that it cuts short. Only a failure in the middle of valid work may
    /// count against a card.
    Verdict if_cut_short = Verdict::error;
};

std::span<const CauseInfo> all_causes();

const CauseInfo& info_of(Cause cause);

Names names_of(Cause tag);

}  // namespace gpudiag
