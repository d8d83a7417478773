#include "checks/sm_sweep/examination.hpp"

#include <fmt/format.h>

#include "checks/core/trial.hpp"
#include "checks/diagnosis/diagnosis.hpp"
#include "checks/files/keep.hpp"
#include "checks/sm_sweep/inputs.hpp"
#include "checks/sm_sweep/judgement.hpp"
#include "checks/sm_sweep/ledger.hpp"
#include "kernels/base/text.hpp"
#include "kernels/sm_sweep/model.hpp"
#include "kernels/sm_sweep/quiz.hpp"

namespace gpudiag::sm_sweep {
namespace {

/// How many more rounds a unit gets if some SM has had none of its blocks.
constexpr std::size_t spare_rounds = 16;

/// What the CPU prepares for one unit in one round.
struct Paper {
    std::vector<Word> operands;
    std::vector<Word> answers;
};

class Examination {
public:
    explicit Examination(Context& context)
        : context_(&context), quiz_(context.device()), ledger_(context.device().facts().sms) {
        trial_.observed.values.resize_for_overwrite(quiz_.blocks() * plane_words);
        pin_ = context.device().pin(std::as_bytes(trial_.observed.values.view()));
    }

    /// A unit that fails is not asked again, and the others go on, so that the map is whole.
    Result run() && {
        const std::size_t rounds = context_->params().count("rounds");
        std::vector<Unit> units = chosen_units();
        for (std::size_t round = 0; !units.empty() && round < rounds + spare_rounds; ++round) {
            run_round(units, round);
            std::erase_if(units, [&](Unit unit) {
                return ledger_.has_failed(unit) || (round + 1 >= rounds && ledger_.covers(unit));
            });
        }
        ledger_.conclude(result_);
        result_.measure("share_of_bound", share_of_bound_);
        if (!left_out_.empty()) {
            result_.details.push_back(
                note("not on this card, or not in this build: " + list_of(left_out_)));
        }
        return std::move(result_);
    }

private:
    std::vector<Unit> chosen_units() {
        const std::string wanted = context_->params().text("unit");
        std::vector<Unit> units;
        for (const std::string_view name : unit_names) {
            const Unit unit = from_name<Unit>(name).value();
            if (wanted != "all" && wanted != name) {
                continue;
            }
            if (quiz_.can_ask(unit)) {
                units.push_back(unit);
            } else {
                left_out_.emplace_back(name);
            }
        }
        if (units.empty()) {
            throw Error(
                {.cause = Cause::unsupported,
                 .summary = "this card has no " + wanted + ", or this build has no code for it",
                 .evidence =
                     fmt::format("It came with compute capability {:.1f}.",
                                 first_capability(from_name<Unit>(wanted).value()) / 10.0)});
        }
        return units;
    }

    void run_round(const std::vector<Unit>& units, std::size_t round) {
        context_->stage("working out the answers on the CPU");
        std::vector<Paper> papers(units.size());
        context_->pool().for_each(units.size(), [&](std::size_t i) {
            papers[i].operands = make_operands(units[i], round, context_->random());
            papers[i].answers = model_answers(units[i], papers[i].operands, quiz_.shared_words());
        });
        context_->stage("comparing with the CPU");
        for (std::size_t i = 0; i < units.size(); ++i) {
            run_unit(units[i], papers[i]);
        }
    }

    void run_unit(Unit unit, const Paper& paper) {
        ThreadPool& pool = context_->pool();
        trial_.conduct(
            pool, context_->settings().repeat,
            [&](Answers& into) { quiz_.ask(unit, paper.operands, into); },
            [&](const Answers& observed) {
                return unit == Unit::approximate ? against_consensus(pool, observed, paper.operands)
                                                 : against_answers(pool, observed, paper.answers);
            });
        result_.compared += trial_.evidence.compared;
        share_of_bound_ = std::max(share_of_bound_, trial_.evidence.max_share_of_allowed);
        ledger_.add(unit, trial_.observed.sms, trial_.evidence);
        if (trial_.passed() || result_.verdict == Verdict::fail) {
            return;
        }
        const std::vector<std::size_t> shape{quiz_.blocks(), plane_words};
        report_failure(result_, clues_from(trial_, shape), name_of(unit));
        const auto to_save = [](const std::string& name, const std::vector<Word>& words) {
            return array_to_save(name, {words.size()}, [&](std::size_t i) {
                return static_cast<std::int32_t>(words[i]);
            });
        };
        keep_arrays(*context_, result_,
                    {to_save("operands", paper.operands), to_save("expected", paper.answers),
                     array_to_save("actual", shape,
                                   [&](std::size_t i) { return trial_.observed.values[i]; })});
    }

    Context* context_;
    Quiz quiz_;
    Ledger ledger_;
    Trial<std::int32_t> trial_;
    Pin pin_;
    std::vector<std::string> left_out_;
    double share_of_bound_ = 0;
    Result result_;
};

}  // namespace

Result examine(Context& context) { return Examination(context).run(); }

}  // namespace gpudiag::sm_sweep
