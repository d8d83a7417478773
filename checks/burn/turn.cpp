#include "checks/burn/turn.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <future>
#include <thread>

#include "checks/burn/judgement.hpp"
#include "checks/diagnosis/diagnosis.hpp"
#include "kernels/burn/furnace.hpp"

namespace gpudiag::burn {

namespace {

/// How often the operands change and move, the card is read, and --pulse switches.
constexpr Seconds round_time{0.5};

/// More would fill CUDA's queue, and a hung GPU would then look like a slow driver.
constexpr std::size_t most_products_at_once = 200;

/// The readings belong to the middle of a round, and the load must not wait for NVML.
std::future<Moment> read_card_after(const OpenDevice& device, Seconds delay) {
    return std::async(std::launch::async, [&device, delay] {
        std::this_thread::sleep_for(delay);
        return Moment{.vitals = device.health->look(), .clocks = device.telemetry->power_state()};
    });
}

template <class Out>
class Firing {
public:
    Firing(Context& context, Arena& arena, Logbook& logbook, const Turn& turn)
        : context_(&context),
          logbook_(&logbook),
          turn_(&turn),
          size_(turn.stocks.front().size),
          furnace_(context.device(), arena, size_),
          reals_(new_deal(Kind::reals)) {
        for (const Kind kind : {Kind::singles, Kind::integers, Kind::reals}) {
            furnace_.load(kind, stock_of(kind).lines.view(), stock_of(kind).answers);
        }
    }

    /// The exact kinds go first, since a mistake is easiest to read against an exact answer.
    void run() && {
        burn_exact_kinds();
        if (!logbook_->must_stop()) {
            verify_standard();
        }
        for (bool first = true; !logbook_->must_stop() && (first || time_left() > Seconds{});
             first = false) {
            run_round();
        }
        if (Result result; report_breaches(result, context_->device().inspect_guards())) {
            logbook_->fail(std::move(result));
        }
    }

private:
    [[nodiscard]] const Stock& stock_of(Kind kind) const {
        return turn_->stocks.at(static_cast<std::size_t>(kind));
    }
    [[nodiscard]] Seconds time_left() const { return turn_->end - logbook_->elapsed(); }
    Deal new_deal(Kind kind) { return {.kind = kind, .key = turn_->random.bits(deals_++)}; }

    void burn_exact_kinds() {
        burn(new_deal(Kind::singles), context_->settings().repeat);
        burn(new_deal(Kind::integers), context_->settings().repeat);
    }

    /// Reals keep one arrangement for the turn: their bits may depend on a value's place in C.
    void verify_standard() {
        standard_ = furnace_.make_standard(reals_);
        context_->stage("comparing with the CPU");
        const Exhibit<Out> exhibit{
            .stock = &stock_of(Kind::reals), .deal = reals_, .actual = standard_.view()};
        const Evidence evidence = exhibit.examine(context_->pool());
        const bool wrong = evidence.mismatches > 0;
        logbook_->count(size_, {.compared = evidence.compared,
                                .wrong_values = evidence.mismatches,
                                .wrong_products = wrong ? 1U : 0U});
        if (wrong) {
            if (!logbook_->has_failed()) {
                logbook_->fail(exhibit.explain(*context_, Rerun::not_tried));
            }
            standard_ = {};
        }
    }

    void run_round() {
        const Seconds length = std::clamp(time_left(), Seconds{}, round_time);
        auto reading = read_card_after(context_->opened(), length / 2);
        const double fitting = std::floor(length / furnace_.time_for_one()) -
                               (2 * static_cast<double>(context_->settings().repeat));
        const Stopwatch stopwatch;
        products_ = 0;
        device_time_ = {};
        const auto count = static_cast<std::size_t>(std::max(fitting, 1.0));
        for (std::size_t i = 0; i < ceil_div(count, most_products_at_once); ++i) {
            burn(standard_.size() > 0 ? reals_ : new_deal(Kind::integers),
                 piece_of(count, most_products_at_once, i).size());
        }
        burn_exact_kinds();
        const Seconds loaded = stopwatch.elapsed();

        Moment round;
        context_->tracker().in_driver("asking NVML", [&] { round = reading.get(); });
        round.flops = static_cast<double>(products_) * size_.flops();
        round.loaded = loaded;
        logbook_->enter_round(size_, round, device_time_);
        if (context_->params().flag("pulse") && !logbook_->must_stop()) {
            context_->stage("waiting");
            std::this_thread::sleep_for(std::min(loaded, time_left()));
        }
    }

    void burn(const Deal& deal, std::size_t count) {
        if (logbook_->must_stop()) {
            return;
        }
        const auto [tally, time] = furnace_.run(deal, count);
        logbook_->count(size_, tally);
        if (tally.compared != count * size_.outputs()) {
            return logbook_->fail(miscounted(size_, count, tally));
        }
        products_ += count;
        device_time_ += time;
        if (tally.wrong_values > 0 && !logbook_->has_failed()) {
            explain(deal);
        }
    }

    void explain(const Deal& deal) {
        const HostArray<Out> wrong = furnace_.wrong_product();
        // For reals, the standard is a run of the same inputs that gave other bits.
        const bool same = deal.kind != Kind::reals &&
                          furnace_.run(deal, 1).tally.wrong_values > 0 &&
                          std::ranges::equal(std::as_bytes(wrong.view()),
                                             std::as_bytes(furnace_.wrong_product().view()));
        const Exhibit<Out> exhibit{.stock = &stock_of(deal.kind),
                                   .deal = deal,
                                   .actual = wrong.view(),
                                   .standard = standard_.view()};
        logbook_->fail(exhibit.explain(*context_, same ? Rerun::same : Rerun::differs));
    }

    Context* context_;
    Logbook* logbook_;
    const Turn* turn_;
    Size size_;
    Furnace<Out> furnace_;
    std::size_t deals_ = 0;
    Deal reals_;
    HostArray<Out> standard_;   ///< Empty unless it was verified.
    std::size_t products_ = 0;  ///< Of this round, as is the time.
    Seconds device_time_{};
};

}  // namespace

void take_turn(Context& context, Arena& arena, Logbook& logbook, const Turn& turn) {
    const Dtype type = turn.stocks.front().size.type;
    if (type == Dtype::fp64) {
        Firing<double>(context, arena, logbook, turn).run();
    } else if (type == Dtype::int8) {
        Firing<std::int32_t>(context, arena, logbook, turn).run();
    } else {
        Firing<float>(context, arena, logbook, turn).run();
    }
}

}  // namespace gpudiag::burn
