#include "checks/burn/logbook.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "kernels/base/text.hpp"

namespace gpudiag::burn {

namespace {

std::string rate_text(double tflops) {
    return tflops < 10 ? brief(tflops) : fmt::format("{:.0f}", tflops);
}

std::string readings(const Vitals& vitals, std::optional<unsigned> clock_mhz) {
    return (vitals.temperature_celsius ? fmt::format(", {} °C", *vitals.temperature_celsius) : "") +
           (vitals.power_watts ? fmt::format(", {:.0f} W", *vitals.power_watts) : "") +
           (clock_mhz ? fmt::format(", {} MHz", *clock_mhz) : "");
}

}  // namespace

bool Logbook::must_stop() const { return has_failed() && context_->params().flag("stop-on-error"); }

std::size_t Logbook::total(std::size_t Account::* field) const {
    std::size_t sum = 0;
    for (const auto& [type, account] : accounts_) {
        sum += account.*field;
    }
    return sum;
}

void Logbook::count(const Size& size, const Tally& tally) {
    Account& account = accounts_[size.type];
    account.size = size;
    account.products += tally.compared / size.outputs();
    account.wrong_products += tally.wrong_products;
    wrong_values_ += tally.wrong_values;
}

void Logbook::fail(Result failure) {
    if (!failure_) {
        failure.measure("seconds_to_first_error", elapsed().count());
        failure_ = std::move(failure);
        publish("");
    }
}

void Logbook::enter_round(const Size& size, Moment round, Seconds device_time) {
    round.end = elapsed();
    round.wrong_products = total(&Account::wrong_products);
    timeline_.add(round);
    Moment& load = accounts_.at(size.type).load;
    load.flops += round.flops;
    load.loaded += round.loaded;
    device_time_ += device_time;
    peak_.temperature_celsius =
        std::max(peak_.temperature_celsius, round.vitals.temperature_celsius);
    peak_.power_watts = std::max(peak_.power_watts, round.vitals.power_watts);
    publish(fmt::format(", {} {} TFLOP/s{}", name_of(size.type), rate_text(round.tflops()),
                        readings(round.vitals, round.clocks.sm_clock_mhz)));
}

void Logbook::publish(const std::string& rates) {
    const std::size_t wrong = total(&Account::wrong_products);
    context_->publish(
        {.result = result(),
         .line = fmt::format("{} right, {} wrong{}", with_commas(total(&Account::products) - wrong),
                             with_commas(wrong), rates)});
}

Detail Logbook::table() const {
    Table table{.columns = {"type", "m×n×k", "products", "wrong", "TFLOP/s"}};
    for (const auto& [type, account] : accounts_) {
        table.rows.push_back({std::string(name_of(type)),
                              fmt::format("{0}×{0}×{1}", account.size.side, account.size.depth()),
                              with_commas(account.products), with_commas(account.wrong_products),
                              account.load.flops > 0 ? rate_text(account.load.tflops()) : ""});
    }
    return {.content = std::move(table)};
}

void Logbook::add_figures(Result& result) const {
    Seconds loaded{};
    for (const auto& [type, account] : accounts_) {
        result.compared += account.products * account.size.outputs();
        loaded += account.load.loaded;
        if (account.load.flops > 0) {
            result.measure(fmt::format("tflops_{}", name_of(type)), account.load.tflops());
            // A mean over types would say more about their shares than about the card.
            result.measure_if("tflops", accounts_.size() == 1 ? std::optional(account.load.tflops())
                                                              : std::nullopt);
        }
    }
    result.mismatches = wrong_values_;
    result.measure("products", total(&Account::products));
    result.measure("wrong_products", total(&Account::wrong_products));
    result.measure("kernel_seconds", device_time_.count());
    result.measure("share_under_load", loaded / elapsed());
    result.measure("bytes_covered", arena_->bytes_covered());
    result.measure_if("peak_celsius", peak_.temperature_celsius);
    result.measure_if("peak_watts", peak_.power_watts);
}

Result Logbook::result() const {
    Result result = failure_.value_or(Result{.verdict = Verdict::pass});
    const std::string products = count_of(total(&Account::products), "product");
    if (!failure_) {
        const std::string peaks = readings(peak_, std::nullopt);
        result.summary = fmt::format("{} right in {}{}", products, duration_text(elapsed()),
                                     peaks.empty() ? "" : "; at most" + peaks.substr(1));
    } else if (const std::size_t wrong = total(&Account::wrong_products); wrong > 0) {
        result.details.insert(result.details.begin(), note("the first was in " + result.summary));
        result.summary = fmt::format(
            "{} of {} wrong, the first after {}", with_commas(wrong), products,
            duration_text(Seconds(result.metric("seconds_to_first_error").value_or(0))));
    }
    add_figures(result);
    result.details.push_back(table());
    result.details.insert(result.details.end(), remarks_.begin(), remarks_.end());
    timeline_.describe(result);
    return result;
}

}  // namespace gpudiag::burn
