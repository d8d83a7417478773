#pragma once

#include <functional>
#include <map>
#include <set>
#include <vector>

#include "lib/record/result.hpp"

namespace gpudiag::watch {

/// A finding, with the verdict and the summary that it calls for. One that is a `pass` is a remark.
struct Issue {
    Verdict verdict = Verdict::fail;
    std::string summary;
    Finding finding;
    /// Any earlier mistake can leave this behind, so it is not reported after one.
    bool may_be_consequence = false;
    /// A warning about unset memory that may never be read. Runs with both poisons settle it.
    bool is_suspicion = false;
};

/// The issue as a warning that `--repeat` confirms or clears.
Issue as_suspicion(Issue issue);

/// The issues of a process, in the order in which they arose, and bounded however long it runs.
class Issues {
public:
    /// `subject` tells its repeats from other issues of that kind. `make` is not called for those,
    /// since naming places in the source takes time.
    void add(std::string_view kind, std::uint64_t subject,
             const std::function<std::optional<Issue>()>& make) {
        constexpr std::size_t most_of_a_kind = 8;
        std::set<std::uint64_t>& subjects = seen_[std::string(kind)];
        if (subjects.size() == most_of_a_kind || subjects.contains(subject)) {
            return;
        }
        if (std::optional<Issue> issue = make()) {
            subjects.insert(subject);
            entries_.emplace_back(now_, *std::move(issue));
        }
    }

    /// The time that those added from now on arose at.
    void set_time(std::int64_t nanoseconds) { now_ = nanoseconds; }

    /// Without those that an earlier failure explains.
    [[nodiscard]] std::vector<Issue> in_order() const;

private:
    std::int64_t now_ = 0;
    std::map<std::string, std::set<std::uint64_t>> seen_;
    std::vector<std::pair<std::int64_t, Issue>> entries_;
};

}  // namespace gpudiag::watch
