#include "lib/watch/issues.hpp"

namespace gpudiag::watch {

Issue as_suspicion(Issue issue) {
    issue.verdict = Verdict::warn;
    issue.is_suspicion = issue.may_be_consequence = true;
    return issue;
}

std::vector<Issue> Issues::in_order() const {
    std::multimap<std::int64_t, Issue> by_time(entries_.begin(), entries_.end());
    std::vector<Issue> issues;
    bool has_failed = false;
    for (auto& [time, issue] : by_time) {
        if (!has_failed || !issue.may_be_consequence) {
            has_failed = has_failed || issue.verdict >= Verdict::fail;
            issues.push_back(std::move(issue));
        }
    }
    if (has_failed) {
        std::erase_if(issues, std::mem_fn(&Issue::is_suspicion));
    }
    return issues;
}

}  // namespace gpudiag::watch
