#include "checks/burn/timeline.hpp"

#include <algorithm>
#include <array>
#include <cmath>

namespace gpudiag::burn {

namespace {

Moment merged(const Moment& earlier, Moment later) {
    later.flops += earlier.flops;
    later.loaded += earlier.loaded;
    return later;
}

struct Quantity {
    const char* column;
    const char* label;
    std::optional<double> (*of)(const Moment&);
};

using Reading = std::optional<double>;

constexpr auto quantities = std::to_array<Quantity>({
    {"tflops", "TFLOP/s", [](const Moment& at) -> Reading { return at.tflops(); }},
    {"wrong_products", "wrong products so far",
     [](const Moment& at) -> Reading { return at.wrong_products; }},
    {"temperature_celsius", "temperature, °C",
     [](const Moment& at) -> Reading { return at.vitals.temperature_celsius; }},
    {"power_watts", "power, W", [](const Moment& at) -> Reading { return at.vitals.power_watts; }},
    {"sm_clock_mhz", "SM clock, MHz",
     [](const Moment& at) -> Reading { return at.clocks.sm_clock_mhz; }},
});

}  // namespace

void Timeline::add(const Moment& round) {
    if (rounds_++ % rounds_per_moment_ != 0) {
        moments_.back() = merged(moments_.back(), round);
        return;
    }
    if (moments_.size() == most_moments) {
        for (std::size_t i = 0; i < most_moments / 2; ++i) {
            moments_[i] = merged(moments_[2 * i], moments_[(2 * i) + 1]);
        }
        moments_.resize(most_moments / 2);
        rounds_per_moment_ *= 2;
    }
    moments_.push_back(round);
}

void Timeline::describe(Result& result) const {
    if (moments_.empty()) {
        return;
    }
    result.samples.columns.emplace_back("seconds");
    for (const Quantity& quantity : quantities) {
        Series series{
            .x_label = "seconds", .y_label = quantity.label, .curves = {{.name = quantity.column}}};
        for (const Moment& moment : moments_) {
            if (const Reading value = quantity.of(moment)) {
                series.x.push_back(moment.end.count());
                series.curves.front().y.push_back(*value);
            }
        }
        result.samples.columns.emplace_back(quantity.column);
        if (!series.x.empty()) {
            result.details.push_back({.content = std::move(series), .verbose = true});
        }
    }
    for (const Moment& moment : moments_) {
        result.samples.values.push_back(moment.end.count());
        for (const Quantity& quantity : quantities) {
            result.samples.values.push_back(quantity.of(moment).value_or(NAN));
        }
    }
}

}  // namespace gpudiag::burn
