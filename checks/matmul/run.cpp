#include "checks/matmul/run.hpp"

#include <fmt/format.h>

#include "checks/matmul/conclusion.hpp"
#include "checks/matmul/limits.hpp"
#include "checks/matmul/request.hpp"
#include "checks/matmul/user_operands.hpp"
#include "lib/base/text.hpp"
#include "lib/harness/repeated_run.hpp"
#include "lib/harness/save_arrays.hpp"
#include "lib/harness/user_files.hpp"
#include "lib/verify/diagnosis.hpp"
#include "lib/verify/matmul/checksums.hpp"
#include "lib/verify/matmul/reference.hpp"
#include "lib/verify/matmul/scalar.hpp"
#include "lib/verify/output_hash.hpp"

namespace gpudiag::matmul {
namespace {

/// The dense operands with their reference, which our kernel's case hands on to cuBLAS's.
template <class Out>
struct DenseCase {
    DenseCase(ThreadPool& pool, const InputSpec& from, Data kind, Operands<ValueFor<Out>> values,
              std::vector<Panel> panels, ReferenceParts wanted)
        : spec(from),
          data(kind),
          operands(std::move(values)),
          reference(pool, operands, std::move(panels), wanted) {}

    InputSpec spec;
    Data data;
    Operands<ValueFor<Out>> operands;
    Reference<Out> reference;
};

template <class V>
ArrayToSave operand_to_save(const std::string& name, Matrices<const V> values, std::size_t batch,
                            std::size_t rows, std::size_t cols) {
    return array_to_save(name, dimensions(batch, rows, cols), [=](std::size_t i) {
        return *values.at(i / cols / rows, i / cols % rows, i % cols);
    });
}

template <class Out>
class Run {
    using V = ValueFor<Out>;
    using Verify = RepeatedRun<Out>::Verify;
    using Sparse = OneHotOperands<V>::Sparse;

public:
    /// `user` is the user's operands, which take the place of the dense data; or null.
    Run(Context& context, const Request& request, const UserOperands* user)
        : context_(&context),
          user_(user),
          pool_(&context.pool()),
          request_(request),
          spec_{.shape = request.shape, .type = request.type, .seed = context.settings().seed} {}

    /// A full replay leaves nothing for the exact tests to add. Otherwise they go first, since
    /// a mistake is easiest to read against an exact answer.
    Result run() && {
        auto dense = context_->take_cached<DenseCase<Out>>();
        if (dense && (user_ != nullptr || replayed() || dense->spec != spec_ ||
                      dense->data != request_.data)) {
            dense.reset();
        }
        const bool exact_tests = !replayed() || request_.sampled;
        if ((!exact_tests || (one_hot(Sparse::b) && one_hot(Sparse::a) && integers())) &&
            dense_data(std::move(dense))) {
            result_.verdict = Verdict::pass;
        }
        result_.measure("runs", runs_);
        return std::move(result_);
    }

private:
    [[nodiscard]] bool replayed() const { return request_.impl == Impl::kernel; }
    [[nodiscard]] const Shape& shape() const { return request_.shape; }

    bool one_hot(Sparse sparse) {
        context_->stage("making one-hot products");
        const OneHotOperands<V> inputs(*pool_, spec_, sparse);
        run(inputs.operands(), 1, [&](const Observation<Out>& observed) {
            return compare_within<Out>(
                *pool_, {.values = observed.values.view(), .sms = &observed.sms},
                [&](std::size_t i) { return Expectation{inputs.expected_at(i)}; });
        });
        return conclude("one-hot products", inputs.operands(), false);
    }

    bool integers() {
        context_->stage("computing the integer product on the CPU");
        const Operands<V> operands = make_integers<V>(*pool_, spec_);
        if (request_.sampled) {
            run(operands, 1, [&](const Observation<Out>& observed) {
                return against_checksums(*pool_, operands, observed, context_->random());
            });
        } else {
            Reference<Out> reference(*pool_, operands, all_panels(shape()),
                                     {.small_integers = true});
            run(operands, 1, [&](const Observation<Out>& observed) {
                return reference.against_bound(observed, {});
            });
        }
        return conclude("integers", operands, false);
    }

    bool dense_data(std::shared_ptr<DenseCase<Out>> dense) {
        context_->stage("computing the product on the CPU");
        if (!dense) {
            const bool rounds = std::is_floating_point_v<Out>;
            dense = std::make_shared<DenseCase<Out>>(
                *pool_, spec_, request_.data,
                user_ != nullptr ? user_->as<V>(*pool_, shape(), request_.type)
                                 : make_dense<V>(*pool_, spec_, request_.data),
                request_.sampled ? sample_panels(shape(), context_->random()) : all_panels(shape()),
                ReferenceParts{.magnitudes = rounds && (!replayed() || worth_keeping(request_)),
                               .replay = replayed(),
                               .plain_loop = rounds});
            dense->reference.prepare();
        }
        const Bound bound = rounding_bound(request_.type, shape().k);
        run(dense->operands, request_.sampled && replayed() ? 1 : 2,
            [&](const Observation<Out>& observed) {
                return replayed() ? dense->reference.against_replay(observed)
                                  : dense->reference.against_bound(observed, bound);
            });
        const Evidence against_cpu = repeated_.evidence;
        OutputHash hash;
        hash.add(*pool_, repeated_.observed.values.view());
        result_.fingerprint = hash.fingerprint(replayed() || std::is_integral_v<Out>);
        if (request_.sampled && repeated_.passed()) {
            run_on_other_sms(dense->operands, bound);
        }
        if (!conclude(replayed() ? "" : "dense data", dense->operands, replayed())) {
            return false;
        }
        describe_pass(against_cpu, dense->reference.plain_loop_error());
        if (replayed() && worth_keeping(request_) && user_ == nullptr) {
            context_->cache_for_next_job(std::move(dense));
        }
        return true;
    }

    /// Covers the elements that were not sampled. Our kernel's bits do not depend on where the
    /// launches are cut; cuBLAS's may.
    void run_on_other_sms(const Operands<V>& operands, Bound bound) {
        ++runs_;
        if (replayed()) {
            repeated_.repeat(*pool_, [&](Observation<Out>& into) { product_->run_shifted(into); });
        } else {
            product_->run_shifted(repeated_.other);
            std::swap(repeated_.observed, repeated_.other);
            repeated_.evidence =
                against_other_run(*pool_, operands, repeated_.observed, repeated_.other, bound);
            repeated_.rerun = repeated_.evidence.mismatches > 0 ? Rerun::differs : Rerun::not_tried;
        }
        repeated_.evidence.compared = shape().outputs();
    }

    void run(const Operands<V>& operands, std::size_t least_runs, const Verify& verify) {
        if (!product_) {
            product_ = make_product<Out>(context_->device(), shape(), request_.type, request_.impl);
        }
        product_->load(operands);
        context_->stage("comparing with the CPU");
        repeated_.run(
            *pool_, std::max(least_runs, context_->settings().repeat),
            [&](Observation<Out>& into) { product_->run(into); }, verify);
        runs_ += repeated_.runs;
    }

    /// Counts the last run and, if it failed, explains it. Returns whether it passed.
    bool conclude(std::string_view test, const Operands<V>& operands, bool by_replay) {
        result_.compared += repeated_.evidence.compared;
        if (repeated_.passed()) {
            return true;
        }
        context_->stage("looking for the cause");
        const auto size = dimensions(shape().batch, shape().m, shape().n);
        DiagnosisInput observed = diagnosis_input_of(repeated_, size);
        add_alternatives(observed, operands, request_.type);
        report_failure(result_, observed, test);

        std::vector arrays{operand_to_save("a", operands.a(), shape().batch, shape().m, shape().k),
                           operand_to_save("b", operands.b(), shape().batch, shape().k, shape().n),
                           array_to_save("actual", size, [&](std::size_t i) {
                               return repeated_.observed.values[i];
                           })};
        Reference<Out> reference(*pool_, operands, all_panels(shape()), {.replay = by_replay});
        if (!request_.sampled) {
            arrays.push_back(array_to_save("expected", size, [&](std::size_t i) {
                return static_cast<Out>(reference.expected_at(i, by_replay));
            }));
        }
        save_arrays(*context_, result_, arrays);
        return false;
    }

    void describe_pass(const Evidence& against_cpu, double plain_loop_error) {
        result_.summary = pass_summary(request_, against_cpu);
        if (request_.sampled) {
            result_.details.push_back(note(sampling_note(
                request_, against_cpu.compared, repeated_.observed.sms, repeated_.other.sms)));
        }
        const double terms =
            static_cast<double>(shape().outputs()) * static_cast<double>(shape().k);
        result_.measure("kernel_seconds", repeated_.fastest.count());
        result_.measure("tflops", 2e-12 * terms / repeated_.fastest.count());
        result_.measure("max_error", against_cpu.max_error);
        result_.measure("cpu_loop_max_error", plain_loop_error);
        if (replayed()) {
            result_.measure("max_ulp", 0);
            result_.measure("sms_covered", repeated_.observed.sms.covered());
        } else {
            result_.measure("share_of_bound", against_cpu.max_share_of_allowed);
        }
        if (against_cpu.max_error > 0) {
            result_.findings.push_back(
                {.cause = Cause::rounding,
                 .evidence = rounding_sentence(context_->device().facts().id.kind, request_.type,
                                               against_cpu.max_error, plain_loop_error),
                 .advice =
                     "compare with a tolerance that grows with k and the size of the values"});
        }
    }

    Context* context_;
    const UserOperands* user_;
    ThreadPool* pool_;
    Request request_;
    InputSpec spec_;
    std::unique_ptr<Product<Out>> product_;
    RepeatedRun<Out> repeated_;
    std::size_t runs_ = 0;
    Result result_;
};

Result run_in_type(Context& context, const UserOperands* user) {
    const Request request = request_of(context.params(), context.pool().threads());
    switch (request.type) {
        case Dtype::fp64: return Run<double>(context, request, user).run();
        case Dtype::int8: return Run<std::int32_t>(context, request, user).run();
        default: return Run<float>(context, request, user).run();
    }
}

}  // namespace

Result run_on_user_inputs(Context& context) {
    const UserOperands user = read_operands(context);
    const Params params = user.sized(context.params());
    const Dtype type = params.given("dtype")
                           ? params.choice<Dtype>("dtype")
                           : coarser_of(working_type(user.a), working_type(user.b));
    user.require_range_of(type);
    const std::string name(name_of(type));
    context.adopt(params.with("dtype", name), params.text("impl") + " " + name);
    return run_in_type(context, &user);
}

Result run(Context& context) {
    Result result = run_in_type(context, nullptr);
    if (result.is_right() && context.device().facts().is_gpu()) {
        find_limits(context, context.params().choice<Dtype>("dtype"), result);
    }
    return result;
}

}  // namespace gpudiag::matmul
