#include "checks/sqrt_chain/run.hpp"

#include <fmt/format.h>

#include <future>

#include "checks/sqrt_chain/inputs.hpp"
#include "checks/sqrt_chain/request.hpp"
#include "checks/sqrt_chain/user_files.hpp"
#include "checks/sqrt_chain/user_launch.hpp"
#include "checks/sqrt_chain/verify.hpp"
#include "lib/base/text.hpp"
#include "lib/harness/repeated_run.hpp"
#include "lib/harness/save_arrays.hpp"
#include "lib/harness/user_files.hpp"
#include "lib/verify/diagnosis.hpp"
#include "lib/verify/output_hash.hpp"

namespace gpudiag::sqrt_chain {
namespace {

/// From this many chunks on, pinning the host's arrays saves more than it costs.
constexpr std::size_t chunks_worth_pinning = 4;

template <class T>
class Run {
public:
    /// `user` is the user's input, or null.
    Run(Context& context, const Array* user)
        : context_(&context), user_(user), setup_(setup_of(context.params())) {}

    Result run() && {
        if (setup_.all_floats && setup_.root == Root::ieee) {
            context_->stage("taking the roots on the CPU");
            right_sums_ = sums_of_all_roots(context_->pool(), setup_, stats_);
        }
        Device& device = context_->device();
        take_user_launch(device.facts());
        bound_ = setup_.root == Root::approximate ? approximate_root_bound(device.facts()) : 0;
        Chain<T> chain(device, setup_);
        const std::size_t chunks = ceil_div(setup_.total, setup_.chunk_size);
        std::vector<Pin> pins;
        for (std::size_t i = 0; i < chunks; ++i) {
            const Range values = piece_of(setup_.total, setup_.chunk_size, i);
            if (!has_right_sum(chain, i) && !run_chunk(chain, values)) {
                explain(values);
                return std::move(result_);
            }
            if (i == 0 && chunks >= chunks_worth_pinning && right_sums_.empty()) {
                for (const HostArray<T>* array :
                     {&inputs_, &repeated_.observed.values, &repeated_.observed.earlier,
                      &next_inputs_, &next_.values, &next_.earlier}) {
                    pins.push_back(device.pin(std::as_bytes(array->view())));
                }
            }
        }
        describe_pass(device.facts());
        return std::move(result_);
    }

private:
    void take_user_launch(const DeviceFacts& facts) {
        const Params& params = context_->params();
        if (params.given("block-size") || params.given("grid")) {
            const UserLaunch launch{
                .values = setup_.total,
                .block_size = setup_.geometry.block_size,
                .grid = params.given("grid") ? std::optional(params.count("grid")) : std::nullopt};
            setup_.geometry = validate(launch, facts.largest_launch);
            result_.details = notes_on(launch);
        }
    }

    void make_inputs(Range values, HostArray<T>& inputs) const {
        const Data data = context_->params().template choice<Data>("data");
        const Random random = context_->random();
        inputs.resize_for_overwrite(setup_.all_floats ? 0 : values.size());
        context_->pool().for_ranges(inputs.size(), light_work_step, [&](Range range) {
            for (std::size_t i = range.begin; i < range.end; ++i) {
                const T value = user_ != nullptr ? static_cast<T>(user_->at(values.begin + i))
                                                 : input_at<T>(data, random, values.begin + i);
                // A user's NaN could be the poison, which fp64 arithmetic would hand on.
                inputs[i] = bits_of(value) == poison_bits(sizeof value)
                                ? std::numeric_limits<T>::quiet_NaN()
                                : value;
            }
        });
    }

    /// While the CPU judges one chunk, the device runs the next.
    Evidence verify_and_run_ahead(Chain<T>& chain, Range values, const Steps<T>& steps) {
        auto evidence = std::async(std::launch::async, [&] {
            for (std::size_t step = 0; step < steps.depth(); ++step) {
                hash_.add(context_->pool(), steps.step(step), (step * setup_.total) + values.begin);
            }
            return verify<T>(context_->pool(), {inputs_.view(), values.begin}, steps, bound_,
                             stats_);
        });
        if (values.end < setup_.total && right_sums_.empty()) {
            const Range next =
                piece_of(setup_.total, setup_.chunk_size, values.end / setup_.chunk_size);
            make_inputs(next, next_inputs_);
            chain.run(next, next_inputs_.view(), next_);
        }
        return evidence.get();
    }

    /// All the floats are 16 GiB, so past the first chunk only their sums are compared. One that
    /// has another sum is left in `next_`, as if it had run ahead.
    bool has_right_sum(Chain<T>& chain, std::size_t chunk) {
        if (chunk == 0 || right_sums_.empty()) {
            return false;
        }
        const Range values = piece_of(setup_.total, setup_.chunk_size, chunk);
        for (std::size_t i = 0; i < context_->settings().repeat; ++i) {
            chain.run(values, {}, next_, right_sums_[chunk]);
            if (next_.values.size() > 0) {
                return false;
            }
        }
        hash_.add_sum(right_sums_[chunk]);
        result_.compared += values.size();
        kernel_time_ += next_.kernel_time;
        copy_time_ += next_.copy_time;
        return true;
    }

    /// The first chunk runs at least twice, since its first launch is timed with the kernel's
    /// loading.
    bool run_chunk(Chain<T>& chain, Range values) {
        context_->stage("comparing with the CPU");
        bool ran_ahead = values.begin > 0;
        if (ran_ahead) {
            std::swap(inputs_, next_inputs_);
        } else {
            make_inputs(values, inputs_);
        }
        const auto observe = [&](Steps<T>& into) {
            if (std::exchange(ran_ahead, false)) {
                std::swap(into, next_);
            } else {
                chain.run(values, inputs_.view(), into);
            }
        };
        repeated_.run(
            context_->pool(),
            std::max<std::size_t>(values.begin == 0 ? 2 : 1, context_->settings().repeat), observe,
            [&](const Steps<T>& steps) { return verify_and_run_ahead(chain, values, steps); });
        result_.compared += repeated_.evidence.compared;
        kernel_time_ += repeated_.fastest;
        copy_time_ += (repeated_.runs > 1 ? repeated_.other : repeated_.observed).copy_time;
        share_of_bound_ = std::max(share_of_bound_, repeated_.evidence.max_share_of_allowed);
        sms_covered_ = values.begin == 0 ? repeated_.observed.sms.covered() : sms_covered_;
        return repeated_.passed();
    }

    void explain(Range values) {
        context_->stage("looking for the cause");
        const std::size_t step = repeated_.evidence.output;
        const std::span<const T> actual = repeated_.observed.step(step);
        const Start<T> before = step == 0 ? Start<T>{inputs_.view(), values.begin}
                                          : Start<T>{repeated_.observed.step(step - 1)};
        DiagnosisInput observed = diagnosis_input_of(repeated_, {values.size()});
        observed.part = {values.begin, setup_.total};
        observed.actual_bits_at = [&](std::size_t i) { return bits_of(actual[i]); };
        observed.input_at = [&](std::size_t i) { return before.at(i); };
        observed.exact_at = [&](std::size_t i) {
            return std::sqrt(static_cast<double>(before.at(i)));
        };
        if (repeated_.evidence.mismatches > 0) {
            add_coarser_types(observed, dtype_of<T>(), [&](Narrowing narrow, std::size_t i) {
                return std::sqrt(narrow(before.at(i)));
            });
            result_.compared += step * values.size();
            result_.measure("first_wrong_step", step + 1);
        }
        const bool names_step = repeated_.evidence.mismatches > 0 && setup_.depth > 1;
        report_failure(result_, observed,
                       names_step ? fmt::format("at step {} of {}", step + 1, setup_.depth) : "");
        save_arrays(
            *context_, result_,
            {array_to_save("input", {values.size()}, [&](std::size_t i) { return before.at(i); }),
             array_to_save("expected", {values.size()},
                           [&](std::size_t i) { return std::sqrt(before.at(i)); }),
             array_to_save("actual", {values.size()}, [&](std::size_t i) { return actual[i]; })});
    }

    void describe_approximation() {
        result_.summary = fmt::format(
            "{} within the bound of the fast root; {} differ from IEEE's, by up to {} ULP",
            count_of(result_.compared, "root"),
            percent(static_cast<double>(stats_.inexact) / static_cast<double>(result_.compared)),
            stats_.max_ulp);
        result_.measure("share_of_bound", share_of_bound_);
        result_.measure("inexact_values", stats_.inexact);
        result_.measure("flushed_values", stats_.flushed);
        if (stats_.flushed > 0) {
            result_.findings.push_back(
                {.cause = Cause::flush_to_zero,
                 .evidence = fmt::format("The fast root takes numbers below 1.2e-38 (subnormals) "
                                         "for zero, as it is meant to. That happened to {}.",
                                         count_of(stats_.flushed, "value"))});
        }
        if (stats_.inexact > 0) {
            result_.findings.push_back(
                {.cause = Cause::rounding,
                 .evidence = fmt::format(
                     "The fast root is not correctly rounded: {} differ from the CPU's.",
                     count_of(stats_.inexact, "root")),
                 .advice = "compile without --use_fast_math to get the CPU's bits"});
        }
    }

    void describe_pass(const DeviceFacts& facts) {
        result_.verdict = Verdict::pass;
        result_.fingerprint = hash_.fingerprint(setup_.root != Root::approximate);
        if (setup_.root == Root::approximate) {
            describe_approximation();
        } else {
            result_.summary = fmt::format("{} identical to the CPU's{}, bit for bit",
                                          count_of(setup_.total, "value"),
                                          setup_.depth > 1 ? " at every step" : "");
        }
        result_.details.push_back(
            {.title = "Time taken",
             .content = Table{.columns = {facts.is_gpu() ? "GPU kernel" : "CPU back end",
                                          "copies in and out", "one CPU core"},
                              .rows = {{duration_text(kernel_time_), duration_text(copy_time_),
                                        duration_text(stats_.cpu_time)}}}});
        result_.measure("kernel_seconds", kernel_time_.count());
        result_.measure("copy_seconds", copy_time_.count());
        result_.measure("cpu_seconds", stats_.cpu_time.count());
        result_.measure("max_ulp", stats_.max_ulp);
        result_.measure("sms_covered", sms_covered_);
    }

    Context* context_;
    const Array* user_;
    Setup setup_;
    double bound_ = 0;
    HostArray<T> inputs_;
    RepeatedRun<T, Steps<T>> repeated_;
    HostArray<T> next_inputs_;
    Steps<T> next_;
    std::vector<std::uint64_t> right_sums_;

    RootStats stats_;
    OutputHash hash_;
    Seconds kernel_time_{};
    Seconds copy_time_{};
    double share_of_bound_ = 0;
    std::size_t sms_covered_ = 0;
    Result result_;
};

Result run_in_type(Context& context, const Array* user) {
    return context.params().text("dtype") == "fp64" ? Run<double>(context, user).run()
                                                    : Run<float>(context, user).run();
}

}  // namespace

Result run_on_user_inputs(Context& context) {
    const Array input = read_list(context, "input");
    const Params params = with_size(context.params(), "n", input.size(), input);
    const bool is_settled = params.given("dtype") || params.flag("fast-math");
    context.adopt(is_settled ? params
                             : params.with("dtype", std::string(name_of(working_type(input)))));
    return run_in_type(context, &input);
}

Result run(Context& context) { return run_in_type(context, nullptr); }

}  // namespace gpudiag::sqrt_chain
