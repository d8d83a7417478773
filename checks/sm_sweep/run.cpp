#include "checks/sm_sweep/run.hpp"

#include <fmt/format.h>

#include "checks/sm_sweep/coverage.hpp"
#include "checks/sm_sweep/inputs.hpp"
#include "checks/sm_sweep/verify.hpp"
#include "kernels/sm_sweep/probe.hpp"
#include "lib/base/text.hpp"
#include "lib/harness/repeated_run.hpp"
#include "lib/harness/save_arrays.hpp"
#include "lib/verify/diagnosis.hpp"
#include "lib/verify/matmul/dot_model.hpp"
#include "lib/verify/output_hash.hpp"

namespace gpudiag::sm_sweep {
namespace {

/// How many more rounds a unit gets if some SM has had none of its blocks.
constexpr std::size_t spare_rounds = 16;

/// What the card has beyond, or in place of, the instructions that were run.
std::optional<std::string> note_on_generation(int compute_capability) {
    if (compute_capability >= 120) {
        return "not reached: this card's products in fp4 and fp6, and those with block scales";
    }
    if (compute_capability >= 100) {
        return "not reached: this card's tcgen05 instructions and tensor memory, which are its "
               "only "
               "way to native fp8, fp6 and fp4; matmul and burn use them through cuBLAS";
    }
    return std::nullopt;
}

class Run {
public:
    explicit Run(Context& context)
        : context_(&context), probe_(context.device()), coverage_(context.device().facts().sms) {
        repeated_.observed.values.resize_for_overwrite(probe_.blocks() * plane_words);
        pin_ = context.device().pin(std::as_bytes(repeated_.observed.values.view()));
    }

    /// A unit that fails is not tested again, and the others go on, so that the map is whole.
    Result run() && {
        const std::size_t rounds = context_->params().count("rounds");
        std::vector<Unit> units = chosen_units();
        for (std::size_t round = 0; !units.empty() && round < rounds + spare_rounds; ++round) {
            run_round(units, round);
            std::erase_if(units, [&](Unit unit) {
                return coverage_.has_failed(unit) ||
                       (round + 1 >= rounds && coverage_.covers(unit));
            });
        }
        coverage_.conclude(result_);
        result_.fingerprint = hash_.fingerprint(false);  // Each generation has its own units.
        result_.measure("share_of_bound", share_of_bound_);
        if (!left_out_.empty()) {
            result_.details.push_back(
                note("not on this card, or not in this build: " + list_of(left_out_)));
        }
        if (const auto text = note_on_generation(context_->device().facts().compute_capability)) {
            result_.details.push_back(note(*text));
        }
        if (result_.is_right() && !off_model_.empty()) {
            matmul::report_model_mismatch(result_,
                                          "dense data in " + list_of(words_for(off_model_)));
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
            if (probe_.supports(unit)) {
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
        std::vector<ProbeInputs> inputs(units.size());
        const SweepSpec sweep{&context_->device().facts(), probe_.shared_words(),
                              context_->random()};
        context_->pool().for_each(units.size(), [&](std::size_t i) {
            inputs[i] = make_inputs(context_->pool(), sweep, units[i], round);
        });
        context_->stage("comparing with the CPU");
        for (std::size_t i = 0; i < units.size(); ++i) {
            run_unit(units[i], inputs[i]);
            // Every block has the same answers, and how many spare rounds there are is a matter of
            // chance.
            if (round < context_->params().count("rounds")) {
                hash_.add(context_->pool(), repeated_.observed.values.view().first(plane_words),
                          plane_words * hashed_++);
            }
        }
    }

    void run_unit(Unit unit, const ProbeInputs& inputs) {
        ThreadPool& pool = context_->pool();
        repeated_.run(
            pool, context_->settings().repeat,
            [&](Answers& into) { probe_.run(unit, inputs.operands, into); },
            [&](const Answers& observed) {
                return inputs.near.empty() ? against_answers(pool, observed, inputs.answers)
                                           : against_consensus(pool, observed, inputs);
            });
        const auto first_block = std::as_bytes(repeated_.observed.values.view().first(plane_words));
        if (tensors_of(unit) &&
            !std::ranges::equal(first_block, std::as_bytes(std::span(inputs.answers)))) {
            off_model_.insert(unit);
        }
        result_.compared += repeated_.evidence.compared;
        share_of_bound_ = std::max(share_of_bound_, repeated_.evidence.max_share_of_allowed);
        coverage_.add(unit, repeated_.observed.sms, repeated_.evidence);
        if (repeated_.passed() || result_.verdict == Verdict::fail) {
            return;
        }
        const std::vector<std::size_t> shape{probe_.blocks(), plane_words};
        report_failure(result_, diagnosis_input_of(repeated_, shape), name_of(unit));
        const auto to_save = [](const std::string& name, const std::vector<Word>& words) {
            return array_to_save(name, {words.size()}, [&](std::size_t i) {
                return static_cast<std::int32_t>(words[i]);
            });
        };
        save_arrays(*context_, result_,
                    {to_save("operands", inputs.operands), to_save("expected", inputs.answers),
                     array_to_save("actual", shape,
                                   [&](std::size_t i) { return repeated_.observed.values[i]; })});
    }

    Context* context_;
    SmProbe probe_;
    SmCoverage coverage_;
    RepeatedRun<std::int32_t> repeated_;
    Pin pin_;
    std::vector<std::string> left_out_;
    std::set<Unit> off_model_;
    double share_of_bound_ = 0;
    OutputHash hash_;
    std::size_t hashed_ = 0;
    Result result_;
};

}  // namespace

Result run(Context& context) { return Run(context).run(); }

}  // namespace gpudiag::sm_sweep
