#include "checks/memory/examination.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <thread>

#include "checks/core/memory_share.hpp"
#include "checks/diagnosis/diagnosis.hpp"
#include "checks/memory/copies.hpp"
#include "checks/memory/judgement.hpp"
#include "checks/memory/patterns.hpp"
#include "kernels/base/text.hpp"

namespace gpudiag::memory {
namespace {

class Examination {
public:
    explicit Examination(Context& context)
        : context_(&context),
          area_(context.device(),
                ceil_div(memory_to_use(context, Area::overhead(context.device().facts())),
                         tile_bytes)) {}

    /// The patterns go first: a copy can only be blamed once the memory is cleared.
    Result run() && {
        if (run_passes() && examine_copies(*context_, area_.bytes(), result_) &&
            !report_breaches(result_, context_->device().inspect_guards())) {
            describe_pass();
        }
        result_.measure("bytes_covered", area_.bytes().size());
        result_.measure("sweeps", sweeps_);
        return std::move(result_);
    }

private:
    bool run_passes() {
        const Params& params = context_->params();
        const Seconds duration =
            params.given("duration") ? params.duration("duration") : Seconds::max();
        const std::size_t unless_given = params.given("duration") ? SIZE_MAX : 1;
        const std::size_t passes = params.given("passes") ? params.count("passes") : unless_given;
        const Stopwatch stopwatch;
        for (std::size_t pass = 0; pass < passes; ++pass) {
            for (const Test& test : tests_of_pass(pass, context_->random())) {
                context_->tracker().set_task(fmt::format("pass {}, {}", pass + 1, test.name));
                for (std::size_t i = 0; i < context_->settings().repeat; ++i) {
                    if (!run_test(test)) {
                        return false;
                    }
                }
                if (stopwatch.elapsed() >= duration) {
                    return true;
                }
            }
        }
        return true;
    }

    bool run_test(const Test& test) {
        for (const Sweep& sweep : test.sweeps) {
            if (test.holds && &sweep == &test.sweeps.back()) {
                context_->stage("waiting");
                std::this_thread::sleep_for(context_->params().duration("hold"));
            }
            if (!judge(test, sweep, area_.run(sweep))) {
                return false;
            }
        }
        return true;
    }

    bool judge(const Test& test, const Sweep& sweep, const Swept& swept) {
        ++sweeps_;
        time_ += swept.time;
        bytes_moved_ += area_.bytes().size() * (sweep.action == Action::check_and_invert ? 2 : 1);
        read_by_writer_ += swept.tally.read_by_writer;
        result_.compared += sweep.action == Action::write ? 0 : swept.tally.tiles * tile_words;
        // A card in this much trouble may garble its own list.
        const bool credible = std::ranges::all_of(
            swept.misses, [&](const Miss& miss) { return miss.index < area_.words(); });
        if (swept.tally.tiles != area_.tiles() || !credible ||
            swept.misses.empty() != (swept.tally.wrong_words == 0)) {
            report_short_sweep(result_, swept, area_.tiles());
            return false;
        }
        if (swept.misses.empty()) {
            return true;
        }
        std::vector<Word> again;
        for (const Miss& miss :
             std::span(swept.misses).first(std::min(swept.misses.size(), words_read_again))) {
            again.push_back(area_.read(miss.index));
        }
        report_wrong_words(result_, test.name, swept, again);
        result_.details.push_back(
            note(fmt::format("{} were under test; offsets count from their start",
                             bytes_text(static_cast<double>(area_.bytes().size())))));
        return false;
    }

    void describe_pass() {
        const auto covered = static_cast<double>(area_.bytes().size());
        const auto total = static_cast<double>(context_->device().facts().total_bytes);
        const double rate = 1e-9 * static_cast<double>(bytes_moved_) / time_.count();
        result_.verdict = Verdict::pass;
        result_.summary = fmt::format(
            "{}{} right in {} at {} GB/s; copies right", bytes_text(covered),
            total > 0 ? " of " + bytes_text(total) : "", count_of(sweeps_, "sweep"), brief(rate));
        result_.measure("kernel_seconds", time_.count());
        result_.measure("gbytes_per_second", rate);
        result_.measure("bytes_read_by_their_writer", read_by_writer_ * tile_bytes);
        if (read_by_writer_ > 0) {
            result_.details.push_back(
                note(fmt::format("{} had to be read by the SM that wrote them",
                                 bytes_text(static_cast<double>(read_by_writer_ * tile_bytes)))));
        }
    }

    Context* context_;
    Area area_;
    Result result_;
    std::size_t sweeps_ = 0;
    std::size_t bytes_moved_ = 0;
    std::size_t read_by_writer_ = 0;
    Seconds time_{};
};

}  // namespace

Result examine(Context& context) { return Examination(context).run(); }

}  // namespace gpudiag::memory
