#include "checks/burn/phase.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <future>
#include <thread>

#include "checks/burn/verify.hpp"
#include "kernels/burn/gemm_stress.hpp"
#include "lib/verify/diagnosis.hpp"

namespace gpudiag::burn {

namespace {

/// How often the operands change and move, the card is read, and --pulse switches.
constexpr Seconds round_time{0.5};

/// More would fill CUDA's queue, and a hung GPU would then look like a slow driver.
constexpr std::size_t most_products_at_once = 200;

/// The readings belong to the middle of a round, and the load must not wait for NVML.
std::future<Interval> read_card_after(const OpenDevice& device, Seconds delay) {
    return std::async(std::launch::async, [&device, delay] {
        std::this_thread::sleep_for(delay);
        return Interval{.sensors = device.health->sample(),
                        .clocks = device.telemetry->power_state()};
    });
}

template <class Out>
class StressRun {
public:
    StressRun(Context& context, Arena& arena, BurnProgress& progress, const DtypePhase& phase)
        : context_(&context),
          progress_(&progress),
          phase_(&phase),
          size_(phase.operand_pools.front().size),
          stress_(context.device(), arena, size_),
          dense_(new_layout(OperandKind::dense)) {
        for (const OperandKind kind :
             {OperandKind::one_hot, OperandKind::integers, OperandKind::dense}) {
            stress_.load(kind, pool_of(kind).lines.view(), pool_of(kind).answers);
        }
    }

    /// The exact kinds go first, since a mistake is easiest to read against an exact answer.
    void run() && {
        burn_exact_kinds();
        if (!progress_->must_stop()) {
            verify_baseline();
        }
        for (bool first = true; !progress_->must_stop() && (first || time_left() > Seconds{});
             first = false) {
            run_round();
        }
        if (Result result; report_violations(result, context_->device().inspect_guards())) {
            progress_->fail(std::move(result));
        }
    }

private:
    [[nodiscard]] const OperandPool& pool_of(OperandKind kind) const {
        return phase_->operand_pools.at(static_cast<std::size_t>(kind));
    }
    [[nodiscard]] Seconds time_left() const { return phase_->end - progress_->elapsed(); }
    OperandLayout new_layout(OperandKind kind) {
        return {.kind = kind, .key = phase_->random.bits(layouts_++)};
    }

    void burn_exact_kinds() {
        burn(new_layout(OperandKind::one_hot), context_->settings().repeat);
        burn(new_layout(OperandKind::integers), context_->settings().repeat);
    }

    /// Dense data keeps one layout for the phase: its bits may depend on a value's place in C.
    void verify_baseline() {
        baseline_ = stress_.make_baseline(dense_);
        context_->stage("comparing with the CPU");
        const HostProduct<Out> product{.operand_pool = &pool_of(OperandKind::dense),
                                       .layout = dense_,
                                       .actual = baseline_.view()};
        const Evidence evidence = product.compare(context_->pool());
        const bool wrong = evidence.mismatches > 0;
        progress_->count(size_, {.compared = evidence.compared,
                                 .wrong_values = evidence.mismatches,
                                 .wrong_products = wrong ? 1U : 0U});
        if (wrong) {
            if (!progress_->has_failed()) {
                progress_->fail(product.explain(*context_, Rerun::not_tried));
            }
            baseline_ = {};
        }
    }

    void run_round() {
        const Seconds length = std::clamp(time_left(), Seconds{}, round_time);
        auto reading = read_card_after(context_->opened(), length / 2);
        const double fitting = std::floor(length / stress_.time_for_one()) -
                               (2 * static_cast<double>(context_->settings().repeat));
        const Stopwatch stopwatch;
        products_ = 0;
        device_time_ = {};
        const auto count = static_cast<std::size_t>(std::max(fitting, 1.0));
        for (std::size_t i = 0; i < ceil_div(count, most_products_at_once); ++i) {
            burn(baseline_.size() > 0 ? dense_ : new_layout(OperandKind::integers),
                 piece_of(count, most_products_at_once, i).size());
        }
        burn_exact_kinds();
        const Seconds loaded = stopwatch.elapsed();

        Interval round;
        context_->stages().in_driver("asking NVML", [&] { round = reading.get(); });
        round.flops = static_cast<double>(products_) * size_.flops();
        round.loaded = loaded;
        progress_->enter_round(size_, round, device_time_);
        if (context_->params().flag("pulse") && !progress_->must_stop()) {
            context_->stage("waiting");
            std::this_thread::sleep_for(std::min(loaded, time_left()));
        }
    }

    void burn(const OperandLayout& layout, std::size_t count) {
        if (progress_->must_stop()) {
            return;
        }
        const auto [counters, time] = stress_.run(layout, count);
        progress_->count(size_, counters);
        if (counters.compared != count * size_.outputs()) {
            return progress_->fail(miscounted(size_, count, counters));
        }
        products_ += count;
        device_time_ += time;
        if (counters.wrong_values > 0 && !progress_->has_failed()) {
            explain(layout);
        }
    }

    void explain(const OperandLayout& layout) {
        const HostArray<Out> wrong = stress_.wrong_product();
        // Dense data is held to a run of the same inputs that gave other bits.
        const bool same = layout.kind != OperandKind::dense &&
                          stress_.run(layout, 1).counters.wrong_values > 0 &&
                          std::ranges::equal(std::as_bytes(wrong.view()),
                                             std::as_bytes(stress_.wrong_product().view()));
        const HostProduct<Out> product{.operand_pool = &pool_of(layout.kind),
                                       .layout = layout,
                                       .actual = wrong.view(),
                                       .baseline = baseline_.view()};
        progress_->fail(product.explain(*context_, same ? Rerun::same : Rerun::differs));
    }

    Context* context_;
    BurnProgress* progress_;
    const DtypePhase* phase_;
    ProductSize size_;
    GemmStress<Out> stress_;
    std::size_t layouts_ = 0;
    OperandLayout dense_;
    HostArray<Out> baseline_;   ///< Empty unless it was verified.
    std::size_t products_ = 0;  ///< Of this round, as is the time.
    Seconds device_time_{};
};

}  // namespace

void run_phase(Context& context, Arena& arena, BurnProgress& progress, const DtypePhase& phase) {
    const Dtype type = phase.operand_pools.front().size.type;
    if (type == Dtype::fp64) {
        StressRun<double>(context, arena, progress, phase).run();
    } else if (type == Dtype::int8) {
        StressRun<std::int32_t>(context, arena, progress, phase).run();
    } else {
        StressRun<float>(context, arena, progress, phase).run();
    }
}

}  // namespace gpudiag::burn
