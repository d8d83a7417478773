#include "checks/burn/timeline.hpp"

#include <algorithm>
#include <array>
#include <cmath>

namespace gpudiag::burn {

namespace {

Interval merged(const Interval& earlier, Interval later) {
    later.flops += earlier.flops;
    later.loaded += earlier.loaded;
    later.sensors.temperature_celsius =
        std::max(later.sensors.temperature_celsius, earlier.sensors.temperature_celsius);
    later.sensors.power_watts = std::max(later.sensors.power_watts, earlier.sensors.power_watts);
    if (const auto clock = earlier.clocks.sm_clock_mhz) {
        later.clocks.sm_clock_mhz = std::min(*clock, later.clocks.sm_clock_mhz.value_or(*clock));
    }
    return later;
}

struct Quantity {
    const char* column;
    const char* label;
    std::optional<double> (*of)(const Interval&);
};

using Reading = std::optional<double>;

constexpr auto quantities = std::to_array<Quantity>({
    {"tflops", "TFLOP/s", [](const Interval& at) -> Reading { return at.tflops(); }},
    {"wrong_products", "wrong products so far",
     [](const Interval& at) -> Reading { return at.wrong_products; }},
    {"temperature_celsius", "temperature, °C",
     [](const Interval& at) -> Reading { return at.sensors.temperature_celsius; }},
    {"power_watts", "power, W",
     [](const Interval& at) -> Reading { return at.sensors.power_watts; }},
    {"sm_clock_mhz", "SM clock, MHz",
     [](const Interval& at) -> Reading { return at.clocks.sm_clock_mhz; }},
});

Series series_of(const Quantity& quantity, const std::vector<Interval>& intervals) {
    Series series{
        .x_label = "seconds", .y_label = quantity.label, .curves = {{.name = quantity.column}}};
    for (const Interval& interval : intervals) {
        if (const Reading value = quantity.of(interval)) {
            series.x.push_back(interval.end.count());
            series.curves.front().y.push_back(*value);
        }
    }
    return series;
}

}  // namespace

void Timeline::add(const Interval& round) {
    if (rounds_++ % rounds_per_interval_ != 0) {
        intervals_.back() = merged(intervals_.back(), round);
        return;
    }
    if (intervals_.size() == most_intervals) {
        for (std::size_t i = 0; i < most_intervals / 2; ++i) {
            intervals_[i] = merged(intervals_[2 * i], intervals_[(2 * i) + 1]);
        }
        intervals_.resize(most_intervals / 2);
        rounds_per_interval_ *= 2;
    }
    intervals_.push_back(round);
}

Series Timeline::speed(Dtype type) const {
    Series series = series_of(quantities.front(), intervals_);
    series.y_label += " in " + std::string(name_of(type));
    return series;
}

void Timeline::describe(Result& result) const {
    if (intervals_.empty()) {
        return;
    }
    result.samples.columns.emplace_back("seconds");
    for (const Quantity& quantity : quantities) {
        result.samples.columns.emplace_back(quantity.column);
        if (Series series = series_of(quantity, intervals_);
            !series.x.empty() && &quantity != &quantities.front()) {
            result.details.push_back({.content = std::move(series), .verbose = true});
        }
    }
    for (const Interval& interval : intervals_) {
        result.samples.values.push_back(interval.end.count());
        for (const Quantity& quantity : quantities) {
            result.samples.values.push_back(quantity.of(interval).value_or(NAN));
        }
    }
}

}  // namespace gpudiag::burn
