#include "checks/matmul/examination.hpp"

#include <fmt/format.h>

#include "checks/core/trial.hpp"
#include "checks/diagnosis/diagnosis.hpp"
#include "checks/files/keep.hpp"
#include "checks/files/user_arrays.hpp"
#include "checks/matmul/conclusion.hpp"
#include "checks/matmul/large.hpp"
#include "checks/matmul/limits.hpp"
#include "checks/matmul/oracle.hpp"
#include "checks/matmul/own_operands.hpp"
#include "checks/matmul/own_result.hpp"
#include "checks/matmul/request.hpp"
#include "checks/matmul/scalar.hpp"
#include "kernels/base/text.hpp"

namespace gpudiag::matmul {
namespace {

/// The real operands with their reference, which our kernel's case hands on to cuBLAS's.
template <class Out>
struct Reals {
    Reals(ThreadPool& pool, const Recipe& from, Data kind, Operands<ValueFor<Out>> values,
          std::vector<Panel> panels, Wanted wanted)
        : recipe(from),
          data(kind),
          operands(std::move(values)),
          oracle(pool, operands, std::move(panels), wanted) {}

    Recipe recipe;
    Data data;
    Operands<ValueFor<Out>> operands;
    Oracle<Out> oracle;
};

template <class V>
ArrayToSave operand_to_save(const std::string& name, Matrices<const V> values, std::size_t batch,
                            std::size_t rows, std::size_t cols) {
    return array_to_save(name, dimensions(batch, rows, cols), [=](std::size_t i) {
        return *values.at(i / cols / rows, i / cols % rows, i % cols);
    });
}

template <class Out>
class Examination {
    using V = ValueFor<Out>;
    using Judge = Trial<Out>::Judge;
    using Sparse = SingleProducts<V>::Sparse;

public:
    /// `own` is the user's operands, which take the place of the real data; or null.
    Examination(Context& context, const Request& request, const OwnOperands* own)
        : context_(&context),
          own_(own),
          pool_(&context.pool()),
          request_(request),
          recipe_{.shape = request.shape, .type = request.type, .seed = context.settings().seed} {}

    /// A full replay leaves nothing for the exact tests to add. Otherwise they go first, since
    /// a mistake is easiest to read against an exact answer.
    Result run() && {
        auto reals = context_->take_keepsake<Reals<Out>>();
        if (reals && (own_ != nullptr || replayed() || reals->recipe != recipe_ ||
                      reals->data != request_.data)) {
            reals.reset();
        }
        const bool exact_tests = !replayed() || request_.sampled;
        if ((!exact_tests || (singles(Sparse::b) && singles(Sparse::a) && integers())) &&
            real_data(std::move(reals))) {
            result_.verdict = Verdict::pass;
        }
        result_.measure("runs", runs_);
        return std::move(result_);
    }

private:
    [[nodiscard]] bool replayed() const { return request_.impl == Impl::kernel; }
    [[nodiscard]] const Shape& shape() const { return request_.shape; }

    bool singles(Sparse sparse) {
        context_->stage("making single products");
        const SingleProducts<V> inputs(*pool_, recipe_, sparse);
        conduct(inputs.operands(), 1, [&](const Observation<Out>& observed) {
            return compare_within<Out>(
                *pool_, {.values = observed.values.view(), .sms = &observed.sms},
                [&](std::size_t i) { return Expectation{inputs.expected_at(i)}; });
        });
        return conclude("single products", inputs.operands(), false);
    }

    bool integers() {
        context_->stage("computing the integer product on the CPU");
        const Operands<V> operands = make_integers<V>(*pool_, recipe_);
        if (request_.sampled) {
            conduct(operands, 1, [&](const Observation<Out>& observed) {
                return against_checksums(*pool_, operands, observed, context_->random());
            });
        } else {
            Oracle<Out> oracle(*pool_, operands, all_panels(shape()), {.small_integers = true});
            conduct(operands, 1, [&](const Observation<Out>& observed) {
                return oracle.against_bound(observed, {});
            });
        }
        return conclude("integers", operands, false);
    }

    bool real_data(std::shared_ptr<Reals<Out>> reals) {
        context_->stage("computing the product on the CPU");
        if (!reals) {
            const bool rounds = std::is_floating_point_v<Out>;
            reals = std::make_shared<Reals<Out>>(
                *pool_, recipe_, request_.data,
                own_ != nullptr ? own_->as<V>(*pool_, shape(), request_.type)
                                : make_reals<V>(*pool_, recipe_, request_.data),
                request_.sampled ? sample_panels(shape(), context_->random()) : all_panels(shape()),
                Wanted{.magnitudes = rounds && (!replayed() || worth_keeping(request_)),
                       .replay = replayed(),
                       .plain_loop = rounds});
            reals->oracle.prepare();
        }
        const Bound bound = rounding_bound(request_.type, shape().k);
        conduct(reals->operands, request_.sampled && replayed() ? 1 : 2,
                [&](const Observation<Out>& observed) {
                    return replayed() ? reals->oracle.against_replay(observed)
                                      : reals->oracle.against_bound(observed, bound);
                });
        const Evidence against_cpu = trial_.evidence;
        if (request_.sampled && trial_.passed()) {
            run_on_other_sms(reals->operands, bound);
        }
        if (!conclude(replayed() ? "" : "reals", reals->operands, replayed())) {
            return false;
        }
        describe_pass(against_cpu, reals->oracle.plain_loop_error());
        if (replayed() && worth_keeping(request_) && own_ == nullptr) {
            context_->leave_keepsake(std::move(reals));
        }
        return true;
    }

    /// Covers the elements that were not sampled. Our kernel's bits do not depend on where the
    /// launches are cut; cuBLAS's may.
    void run_on_other_sms(const Operands<V>& operands, Bound bound) {
        ++runs_;
        if (replayed()) {
            trial_.repeat(*pool_, [&](Observation<Out>& into) { product_->run_shifted(into); });
        } else {
            product_->run_shifted(trial_.other);
            std::swap(trial_.observed, trial_.other);
            trial_.evidence =
                against_other_run(*pool_, operands, trial_.observed, trial_.other, bound);
            trial_.rerun = trial_.evidence.mismatches > 0 ? Rerun::differs : Rerun::not_tried;
        }
        trial_.evidence.compared = shape().outputs();
    }

    void conduct(const Operands<V>& operands, std::size_t least_runs, const Judge& judge) {
        if (!product_) {
            product_ = make_product<Out>(context_->device(), shape(), request_.type, request_.impl);
        }
        product_->load(operands);
        context_->stage("comparing with the CPU");
        trial_.conduct(
            *pool_, std::max(least_runs, context_->settings().repeat),
            [&](Observation<Out>& into) { product_->run(into); }, judge);
        runs_ += trial_.runs;
    }

    /// Counts the last trial and, if it failed, explains it. Returns whether it passed.
    bool conclude(std::string_view test, const Operands<V>& operands, bool by_replay) {
        result_.compared += trial_.evidence.compared;
        if (trial_.passed()) {
            return true;
        }
        context_->stage("looking for the cause");
        const auto size = dimensions(shape().batch, shape().m, shape().n);
        Clues clues = clues_from(trial_, size);
        add_alternatives(clues, operands, request_.type);
        report_failure(result_, clues, test);

        std::vector arrays{operand_to_save("a", operands.a(), shape().batch, shape().m, shape().k),
                           operand_to_save("b", operands.b(), shape().batch, shape().k, shape().n),
                           array_to_save("actual", size,
                                         [&](std::size_t i) { return trial_.observed.values[i]; })};
        Oracle<Out> oracle(*pool_, operands, all_panels(shape()), {.replay = by_replay});
        if (!request_.sampled) {
            arrays.push_back(array_to_save("expected", size, [&](std::size_t i) {
                return static_cast<Out>(oracle.expected_at(i, by_replay));
            }));
        }
        keep_arrays(*context_, result_, arrays);
        return false;
    }

    void describe_pass(const Evidence& against_cpu, double plain_loop_error) {
        result_.summary = pass_summary(request_, against_cpu);
        if (request_.sampled) {
            result_.details.push_back(note(sampling_note(request_, against_cpu.compared,
                                                         trial_.observed.sms, trial_.other.sms)));
        }
        const double terms =
            static_cast<double>(shape().outputs()) * static_cast<double>(shape().k);
        result_.measure("kernel_seconds", trial_.fastest.count());
        result_.measure("tflops", 2e-12 * terms / trial_.fastest.count());
        result_.measure("max_error", against_cpu.max_error);
        result_.measure("cpu_loop_max_error", plain_loop_error);
        if (replayed()) {
            result_.measure("max_ulp", 0);
            result_.measure("sms_covered", trial_.observed.sms.covered());
        } else {
            result_.measure("share_of_bound", against_cpu.max_share_of_allowed);
        }
        if (against_cpu.max_error > 0) {
            result_.findings.push_back(
                {.cause = Cause::rounding,
                 .suspect = Suspect::numerics,
                 .evidence = rounding_sentence(context_->device().facts().id.kind, request_.type,
                                               against_cpu.max_error, plain_loop_error),
                 .advice =
                     "compare with a tolerance that grows with k and the size of the values"});
        }
    }

    Context* context_;
    const OwnOperands* own_;
    ThreadPool* pool_;
    Request request_;
    Recipe recipe_;
    std::unique_ptr<Product<Out>> product_;
    Trial<Out> trial_;
    std::size_t runs_ = 0;
    Result result_;
};

Result examine_in_type(Context& context, const OwnOperands* own) {
    const Request request = request_of(context.params(), context.pool().threads());
    switch (request.type) {
        case Dtype::fp64: return Examination<double>(context, request, own).run();
        case Dtype::int8: return Examination<std::int32_t>(context, request, own).run();
        default: return Examination<float>(context, request, own).run();
    }
}

Result examine_own_operands(Context& context) {
    const OwnOperands own = read_operands(context);
    const Params params = own.sized(context.params());
    const Dtype type = params.given("dtype") ? params.choice<Dtype>("dtype")
                                             : coarser_of(working_type(own.a), working_type(own.b));
    own.require_range_of(type);
    const std::string name(name_of(type));
    context.adopt(params.with("dtype", name), params.text("impl") + " " + name);
    Result result = examine_in_type(context, &own);
    add_notes(result, own.a);
    add_notes(result, own.b);
    return result;
}

}  // namespace

Result examine(Context& context) {
    if (const Source source = context.job().what.source; source != Source::seed) {
        return source == Source::result_files ? judge_own_result(context)
                                              : examine_own_operands(context);
    }
    Result result = examine_in_type(context, nullptr);
    if (result.is_right() && context.device().facts().is_gpu()) {
        find_limits(context, context.params().choice<Dtype>("dtype"), result);
    }
    return result;
}

}  // namespace gpudiag::matmul
