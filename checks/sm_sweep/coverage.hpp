#pragma once

#include <map>
#include <set>
#include <vector>

#include "kernels/sm_sweep/units.hpp"
#include "lib/record/result.hpp"
#include "lib/verify/evidence.hpp"

namespace gpudiag::sm_sweep {

/// Which multiprocessors each unit was tested on, and where it was wrong.
class SmCoverage {
public:
    explicit SmCoverage(std::size_t sms) : sms_(sms) {}

    void add(Unit unit, const SmMap& map, const Evidence& evidence);

    [[nodiscard]] bool covers(Unit unit) const {
        return rows_.contains(unit) && rows_.at(unit).reached.size() >= sms_;
    }
    [[nodiscard]] bool has_failed(Unit unit) const {
        return rows_.contains(unit) && rows_.at(unit).mismatches > 0;
    }

    /// Adds the map and the coverage. It makes a result that has not failed a `pass` or a `warn`,
    /// and names the SMs and units in one that has, if they are few.
    void conclude(Result& result) const;

private:
    struct Row {
        std::set<SmId> reached;
        std::set<SmId> wrong;
        std::set<SmId> always_wrong;  ///< In each of at least two blocks.
        std::size_t mismatches = 0;
    };

    [[nodiscard]] Detail map() const;
    void name_the_faulty(Result& result) const;

    std::size_t sms_;
    std::map<Unit, Row> rows_;
};

}  // namespace gpudiag::sm_sweep
