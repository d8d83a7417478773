#include "checks/svd/run.hpp"

#include <fmt/format.h>

#include <future>

#include "checks/svd/inputs.hpp"
#include "checks/svd/request.hpp"
#include "checks/svd/task_failure.hpp"
#include "checks/svd/thresholds.hpp"
#include "checks/svd/user_files.hpp"
#include "checks/svd/verify.hpp"
#include "lib/base/text.hpp"
#include "lib/harness/user_files.hpp"
#include "lib/verify/output_hash.hpp"

namespace gpudiag::svd {
namespace {

/// From this many tasks for a thread on, pinning its arrays saves more than it costs.
constexpr std::size_t tasks_worth_pinning = 4;

/// A matrix that has been packed for the solver, and its singular values.
template <class R>
class PreparedMatrix {
public:
    /// `is_even` says that its values are normal, so that no row differs from the others.
    PreparedMatrix(ThreadPool& pool, const Columns& a, const Request& request, bool is_even)
        : reals_(packed<R>(pool, a, request.layout)),
          reference_{.type = request.type,
                     .is_complex = request.layout.is_complex,
                     .wide = request.layout.wide},
          is_even_(is_even) {
        const Columns columns = input_for(request.layout).columns();
        auto quickly = sizeof(R) == 4 ? singular_values_by_gram(pool, columns) : std::nullopt;
        reference_.singular = quickly ? *std::move(quickly) : singular_values(pool, columns);
    }

    /// It refers to this object.
    [[nodiscard]] Input<R> input_for(const Layout& layout) const {
        const Dtype type = reference_.type;
        return {layout, &reals_, &reference_,
                threshold(layout.algo, type, layout.rows, layout.cols),
                is_even_ ? lone_threshold(type, layout.rows, layout.cols) : HUGE_VAL};
    }

private:
    HostArray<R> reals_;
    Reference reference_;
    bool is_even_;
};

template <class R>
class Run {
public:
    Run(Context& context, const Request& request, const PreparedMatrix<R>& matrix)
        : context_(&context),
          request_(request),
          input_(matrix.input_for(request.layout)),
          verifier_(context.pool(), input_) {}

    Result run() && {
        Device& device = context_->device();
        const bool shared = request_.shared_handles > 0;
        handles_.emplace(device, request_.layout,
                         shared ? request_.shared_handles : request_.threads, shared);
        require_fit({.device_bytes = device_bytes(request_, handles_->work_reals())},
                    context_->budget());
        const Pin pin = request_.tasks >= tasks_worth_pinning
                            ? device.pin(std::as_bytes(input_.reals->view()))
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
        TaskRunner<R> runner(device, request_.layout, input_.reals->view(), *handles_, 0, false);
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
            TaskRunner<R> runner(device, request_.layout, input_.reals->view(), *handles_, thread,
                                 request_.keeps_buffers);
            Factors<R> factors;
            Pin pin;
            std::function<bool(std::uint64_t)> is_needed;
            if (is_large<R>(request_.layout)) {
                is_needed = [&](std::uint64_t sum) {
                    return verifier_.needs_long_factor(sum, factors);
                };
            } else if (request_.tasks >= tasks_worth_pinning * request_.threads) {
                factors.values.resize_for_overwrite(request_.layout.long_reals());
                pin = device.pin(std::as_bytes(factors.values.view()));
            }
            for (std::size_t task = next_task_++; task < request_.tasks && !stopping_;
                 task = next_task_++) {
                runner.run(task, factors, is_needed);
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

    Factors<R> run_again() {
        Device& device = context_->device();
        TaskRunner<R> runner(device, request_.layout, input_.reals->view(), *handles_, 0, false);
        Factors<R> again;
        runner.run(0, again);
        device.stages().set_task("");
        return again;
    }

    [[nodiscard]] Fingerprint fingerprint_of(const Factors<R>& factors) const {
        OutputHash hash;
        std::size_t first = 0;
        for (const std::span<const R> part : factors.parts()) {
            hash.add(context_->pool(), part, first);
            first += part.size();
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
        add_metrics(result, errors, request_.type, input_.allowed);
        result.measure("tasks_verified", verifier_.verified());
        result.measure("tasks_verified_in_full", verifier_.in_full());
        if (std::isfinite(input_.allowed_alone)) {
            result.measure("lone_error_eps", errors.lone.error / epsilon_of(request_.type));
        }
        if (failure) {
            const Factors<R> again = run_again();
            verifier_.settle(again);
            explain(*context_, input_, *failure, again, result);
        } else {
            result.summary =
                fmt::format("{} right, using {} of the threshold", count_of(request_.tasks, "task"),
                            percent(errors.largest() / input_.allowed));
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
    Input<R> input_;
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
Result run_solver(Context& context, const Request& request, const PreparedMatrix<R>& matrix) {
    context.device().use_finite_poison();
    Request small = request;
    small.layout.rows = 96;
    small.layout.cols = 40;
    small.tasks = small.threads = 1;
    const InputSpec spec{.rows = small.layout.rows,
                         .cols = small.layout.cols,
                         .is_complex = small.layout.is_complex,
                         .type = small.type};
    const PreparedMatrix<R> first(context.pool(),
                                  make_input(context.pool(), spec, context.random()), small, false);
    Result loaded = Run<R>(context, small, first).run_to_load();
    if (!loaded.is_right()) {
        loaded.summary = "on a small matrix, " + loaded.summary;
        return loaded;
    }
    return Run<R>(context, request, matrix).run();
}

/// gesvda's limit excuses any error, and so could hide a fault. gesvd has none, and takes the
/// matrix as gesvda does.
template <class R>
void confirm_by_gesvd(Context& context, Request request, const PreparedMatrix<R>& matrix,
                      Result& at_limit) {
    request.layout.algo = Algo::gesvd;
    request.tasks = request.threads = 1;
    Result second = run_solver(context, request, matrix);
    second.compared += at_limit.compared;
    if (second.is_right()) {
        at_limit.compared = second.compared;
        at_limit.details.push_back(note("gesvd is right on the same matrix and card"));
    } else {
        second.summary = "gesvda met its limit, and gesvd is wrong: " + second.summary;
        at_limit = std::move(second);
    }
}

template <class R>
Result run_in(Context& context, const Request& request, const PreparedMatrix<R>& matrix) {
    Result result = run_solver(context, request, matrix);
    if (request.layout.algo == Algo::gesvda && result.verdict == Verdict::warn) {
        confirm_by_gesvd(context, request, matrix, result);
    }
    return result;
}

Result run_on_matrix(Context& context, bool is_even,
                     const std::function<Columns(const Request&)>& make) {
    const Request request = request_of(context.params(), context.settings().repeat);
    context.stage("computing the singular values on the CPU");
    const auto in_type = [&]<class R>(R /*tag*/) {
        const PreparedMatrix<R> matrix(context.pool(), make(request), request, is_even);
        return run_in(context, request, matrix);
    };
    return request.type == Dtype::fp64 ? in_type(0.0) : in_type(0.0F);
}

}  // namespace

Result run_on_user_inputs(Context& context) {
    const Array file = adopt_user_matrix(context);
    Matrix a;
    return run_on_matrix(context, false, [&](const Request& request) {
        a = tall_matrix(context.pool(), file, request);
        return columns_of(a);
    });
}

Result run(Context& context) {
    const Params& params = context.params();
    const Data data = params.choice<Data>("data");
    return run_on_matrix(context, data == Data::normal, [&](const Request& request) {
        const Layout& layout = request.layout;
        return make_input(context.pool(),
                          {.rows = layout.rows,
                           .cols = layout.cols,
                           .is_complex = layout.is_complex,
                           .type = request.type,
                           .data = data,
                           .condition = params.real("condition")},
                          context.random());
    });
}

}  // namespace gpudiag::svd
