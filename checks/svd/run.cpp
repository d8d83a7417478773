#include "checks/svd/run.hpp"

#include <fmt/format.h>

#include <future>

#include "checks/svd/inputs.hpp"
#include "checks/svd/request.hpp"
#include "checks/svd/saving.hpp"
#include "checks/svd/task_verifier.hpp"
#include "checks/svd/thresholds.hpp"
#include "checks/svd/user_files.hpp"
#include "checks/svd/verify.hpp"
#include "lib/base/text.hpp"
#include "lib/harness/save_arrays.hpp"
#include "lib/harness/user_files.hpp"
#include "lib/verify/output_hash.hpp"

namespace gpudiag::svd {
namespace {

/// From this many tasks for a thread on, pinning its arrays saves more than it costs.
constexpr std::size_t tasks_worth_pinning = 4;

Reference reference_of(ThreadPool& pool, Matrix a, const Request& request) {
    std::vector<double> singular = singular_values(pool, a);
    return {.a = std::move(a),
            .singular = std::move(singular),
            .type = request.type,
            .is_complex = request.layout.is_complex,
            .wide = request.layout.wide};
}

double allowed_error(const Request& request) {
    return threshold(request.layout.algo, request.type, request.layout.rows, request.layout.cols);
}

template <class R>
class Run {
public:
    Run(Context& context, const Request& request, const Reference& reference)
        : context_(&context),
          request_(request),
          reference_(&reference),
          input_(packed<R>(context.pool(), reference.a, request.layout)),
          verifier_(context.pool(), reference, request.layout, allowed_error(request)) {}

    Result run() && {
        Device& device = context_->device();
        const bool shared = request_.shared_handles > 0;
        handles_.emplace(device, request_.layout,
                         shared ? request_.shared_handles : request_.threads, shared);
        require_fit({.device_bytes = device_bytes(request_, handles_->work_reals())},
                    context_->budget());
        const Pin pin = request_.tasks >= tasks_worth_pinning
                            ? device.pin(std::as_bytes(input_.view()))
                            : Pin();

        context_->stage("waiting for the threads");
        const Stopwatch stopwatch;
        std::vector<std::future<void>> threads;
        threads.reserve(request_.threads);
        for (std::size_t thread = 0; thread < request_.threads; ++thread) {
            threads.push_back(
                std::async(std::launch::async, [&, thread] { work(device, thread); }));
        }
        std::ranges::for_each(threads, &std::future<void>::wait);
        if (first_error_) {
            std::rethrow_exception(first_error_);
        }
        return conclude(stopwatch.elapsed());
    }

    /// One task, with no fault planted and under the deadline for loading.
    Result run_to_load() && {
        FaultInjector no_fault(std::nullopt);
        Device device = context_->device().fork(no_fault);
        handles_.emplace(device, request_.layout, 1, false);
        TaskRunner<R> runner(device, request_.layout, input_.view(), *handles_, 0, false);
        runner.set_loading();
        Factors<R> factors;
        runner.run(0, factors);
        device.stages().set_task("");
        verifier_.verify(0, factors);
        return conclude({});
    }

private:
    void work(const Device& parent, std::size_t thread) {
        const Seconds one_task = nominal_time(request_.layout, sizeof(R) == 8, parent.facts());
        StageReporter stages = parent.stages().for_thread(
            static_cast<int>(thread) + 1, one_task * static_cast<double>(request_.threads - 1));
        try {
            Device device = parent.fork(stages);
            TaskRunner<R> runner(device, request_.layout, input_.view(), *handles_, thread,
                                 request_.keeps_buffers);
            Factors<R> factors;
            factors.values.resize_for_overwrite(request_.layout.long_reals());
            const Pin pin = request_.tasks >= tasks_worth_pinning * request_.threads
                                ? device.pin(std::as_bytes(factors.values.view()))
                                : Pin();
            for (std::size_t task = next_task_++; task < request_.tasks && !stopping_;
                 task = next_task_++) {
                runner.run(task, factors);
                stages.on_host("verifying on the CPU");
                if (!verifier_.verify(task, factors)) {
                    stopping_ = true;
                }
                const std::scoped_lock lock(mutex_);
                fastest_ = std::min(fastest_, factors.kernel_time);
            }
        } catch (...) {
            stopping_ = true;
            const std::scoped_lock lock(mutex_);
            first_error_ = first_error_ ? first_error_ : std::current_exception();
        }
        stages.set_task("");
        stages.on_host("done");
    }

    /// cuSOLVER need not repeat its bits, so only a right second run shows a fault to come and go.
    Rerun rerun(const Factors<R>& wrong) {
        Device& device = context_->device();
        TaskRunner<R> runner(device, request_.layout, input_.view(), *handles_, 0, false);
        Factors<R> again;
        runner.run(0, again);
        device.stages().set_task("");
        if (same_bits(again, wrong)) {
            return Rerun::same;
        }
        const Errors errors = measure(context_->pool(), *reference_, again, request_.layout);
        return errors.largest() <= allowed_error(request_) ? Rerun::differs : Rerun::not_tried;
    }

    /// Whether gesvda went wrong only as its method must on such a matrix.
    [[nodiscard]] bool met_its_limit(const Factors<R>& factors, const Errors& errors) const {
        const Layout& layout = request_.layout;
        const double own_error = gesvda_own_error(
            reference_->singular.front(), reference_->singular.back(), layout.rows, layout.cols);
        const bool ran = factors.violations.empty() && factors.has_valid_info();
        return layout.algo == Algo::gesvda && context_->device().facts().is_gpu() && ran &&
               (own_error >= 1 || errors.largest() <= own_error);
    }

    void warn_of_limit(Result& result, std::int32_t info) const {
        const double smallest = reference_->singular.back();
        result.verdict = Verdict::warn;
        result.summary = "gesvda cannot decompose this matrix accurately, on any card";
        result.findings = {
            {.cause = Cause::no_convergence,
             .suspect = Suspect::numerics,
             .evidence = fmt::format(
                 "gesvda works on AᴴA, which squares the condition number, and this matrix {}. Its "
                 "info was {}.",
                 smallest > 0 ? "has one of " + brief(reference_->singular.front() / smallest)
                              : "is singular",
                 info),
             .advice = "--algo gesvdj or --algo gesvd, which have no such limit"}};
    }

    void explain(Result& result, const TaskVerifier<R>::Failure& failure) {
        const auto& [task, factors, errors] = failure;
        const Rerun second = rerun(factors);
        context_->stage("looking for the cause");
        const Decomposition actual = unpacked(context_->pool(), factors, request_.layout);
        report_wrong_factors(context_->pool(), result, *reference_, actual, errors,
                             allowed_error(request_),
                             {.violations = factors.violations, .rerun = second});
        if (errors.largest() <= allowed_error(request_) && factors.violations.empty()) {
            result.summary = fmt::format("the factors are right, but info is {}",
                                         is_poison(bits_of(factors.info), sizeof factors.info)
                                             ? "unwritten"
                                             : std::to_string(factors.info));
            result.findings = {{.suspect = Suspect::library,
                                .evidence = "The solver must set info to 0 when it succeeds.",
                                .advice = "try another version of cuSOLVER"}};
        } else if (factors.info > 0 && factors.has_valid_info()) {
            result.findings.insert(result.findings.begin(), not_converged(factors.info));
        }
        result.summary = fmt::format("task {}, {}", task + 1, result.summary);
        save_arrays(*context_, result, arrays_to_save(*reference_, actual));
    }

    static Finding not_converged(std::int32_t info) {
        return {.cause = Cause::no_convergence,
                .evidence = fmt::format(
                    "The solver says that it did not converge: its info was {}.", info)};
    }

    [[nodiscard]] Fingerprint fingerprint_of(const Factors<R>& factors) const {
        OutputHash hash;
        std::size_t first = 0;
        for (const HostArray<R>* part :
             {&factors.values, &factors.singular, &factors.short_factor}) {
            hash.add(context_->pool(), part->view(), first);
            first += part->size();
        }
        return hash.fingerprint(false);
    }

    Result conclude(Seconds elapsed) {
        const Layout& layout = request_.layout;
        Result result{
            .verdict = Verdict::pass,
            .compared = verifier_.verified() * layout.cols * (layout.rows + layout.cols + 1)};
        const auto& failure = verifier_.failure();
        const Errors& errors = failure ? failure->errors : verifier_.worst();
        add_metrics(result, errors, request_.type, allowed_error(request_));
        result.measure("tasks_verified", verifier_.verified());
        result.measure("tasks_verified_in_full", verifier_.in_full());
        if (failure && met_its_limit(failure->factors, errors)) {
            warn_of_limit(result, failure->factors.info);
        } else if (failure) {
            explain(result, *failure);
        } else {
            result.summary =
                fmt::format("{} right, using {} of the threshold", count_of(request_.tasks, "task"),
                            percent(errors.largest() / allowed_error(request_)));
            result.fingerprint = fingerprint_of(verifier_.first_right());
            result.measure("kernel_seconds", fastest_.count());
            result.measure("tasks_per_second",
                           static_cast<double>(request_.tasks) / elapsed.count());
            result.details.push_back(
                note(fmt::format("{} verified in full, {} by having the same bits; {} a second",
                                 with_commas(verifier_.in_full()),
                                 with_commas(verifier_.verified() - verifier_.in_full()),
                                 brief(static_cast<double>(request_.tasks) / elapsed.count()))));
            if (verifier_.largest_info() > 0) {
                result.verdict = Verdict::warn;
                result.findings.push_back(not_converged(verifier_.largest_info()));
            }
        }
        return result;
    }

    Context* context_;
    Request request_;
    const Reference* reference_;
    HostArray<R> input_;
    TaskVerifier<R> verifier_;
    std::optional<HandlePool<R>> handles_;

    std::atomic<std::size_t> next_task_ = 0;
    std::atomic<bool> stopping_ = false;
    std::mutex mutex_;
    std::exception_ptr first_error_;
    Seconds fastest_ = Seconds::max();
};

/// A small matrix goes first, so that loading and compiling kernels is never taken for a hang.
template <class R>
Result run_in(Context& context, const Request& request, const Reference& reference) {
    context.device().use_finite_poison();
    Request small = request;
    small.layout.rows = 96;
    small.layout.cols = 40;
    small.tasks = small.threads = 1;
    const InputSpec spec{.rows = small.layout.rows,
                         .cols = small.layout.cols,
                         .is_complex = small.layout.is_complex,
                         .type = small.type};
    const Reference first =
        reference_of(context.pool(), make_input(context.pool(), spec, context.random()), small);
    Result loaded = Run<R>(context, small, first).run_to_load();
    if (!loaded.is_right()) {
        loaded.summary = "on a small matrix, " + loaded.summary;
        return loaded;
    }
    return Run<R>(context, request, reference).run();
}

Result run_on_matrix(Context& context, const std::function<Matrix(const Request&)>& make) {
    const Request request = request_of(context.params(), context.settings().repeat);
    context.stage("computing the singular values on the CPU");
    const Reference reference = reference_of(context.pool(), make(request), request);
    return request.type == Dtype::fp64 ? run_in<double>(context, request, reference)
                                       : run_in<float>(context, request, reference);
}

}  // namespace

Result run_on_user_inputs(Context& context) {
    const Array file = adopt_user_matrix(context);
    return run_on_matrix(context, [&](const Request& request) {
        return tall_matrix(context.pool(), file, request);
    });
}

Result run(Context& context) {
    const Params& params = context.params();
    return run_on_matrix(context, [&](const Request& request) {
        const Layout& layout = request.layout;
        return make_input(context.pool(),
                          {.rows = layout.rows,
                           .cols = layout.cols,
                           .is_complex = layout.is_complex,
                           .type = request.type,
                           .data = params.choice<Data>("data"),
                           .condition = params.real("condition")},
                          context.random());
    });
}

}  // namespace gpudiag::svd
