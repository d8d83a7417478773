#include "lib/monitor/health_monitor.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "lib/base/text.hpp"

namespace gpudiag {
namespace {

using Count = std::optional<std::uint64_t>;

Count growth(Count before, Count after) {
    return before && after ? Count(*after - std::min(*after, *before)) : std::nullopt;
}

Finding ecc_finding(std::uint64_t corrected, std::uint64_t uncorrected) {
    return {.cause = Cause::ecc_errors,
            .evidence = fmt::format(
                "While this ran, the card corrected {}, and met {} that it could not correct.",
                count_of(corrected, "memory error"), with_commas(uncorrected)),
            .advice = uncorrected > 0
                          ? "reboot, and run gpudiag memory; if it recurs, have the card replaced"
                          : "run gpudiag memory --duration 10m; a count that keeps rising means "
                            "failing memory"};
}

Finding xid_finding(const std::set<std::uint64_t>& xids) {
    // An illegal instruction or address, and the clearing up after it: the work of some program.
    const auto from_a_program = [](std::uint64_t xid) {
        return xid == 13 || xid == 31 || xid == 43 || xid == 45;
    };

    const bool harmless = std::ranges::all_of(xids, from_a_program);
    return {
        .cause = Cause::xid,
        .suspect = harmless ? Suspect::unknown : Suspect::hardware,
        .evidence = fmt::format(
            "While this ran, the driver reported Xid {} for this GPU.{}", list_of(words_for(xids)),
            harmless ? " That usually comes from a bug in a program, which may be another one."
                     : "")};
}

Finding replay_finding(std::uint64_t replays) {
    return {.cause = Cause::pcie_replays,
            .evidence = fmt::format("While this ran, the PCIe link had to send {} again.",
                                    count_of(replays, "damaged packet"))};
}

Finding slowdown_finding(const std::set<ThrottleReason>& slowdowns) {
    return {.cause = Cause::throttled,
            .evidence = fmt::format("The card's clocks were held down by {}.",
                                    list_of(words_for(slowdowns)))};
}

bool is_laptops(const std::string& gpu) {
    return std::ranges::any_of(
        std::array{"Laptop", "Max-Q Design", "GeForce MX"},
        [&](const char* word) { return gpu.find(word) != std::string::npos; });
}

}  // namespace

HealthMonitor::HealthMonitor(Telemetry& telemetry, bool has_battery)
    : telemetry_(&telemetry),
      is_laptop_(has_battery || is_laptops(telemetry.name().value_or(""))),
      counts_(telemetry.error_counts()) {
    telemetry.take_xids();
}

SensorReadings HealthMonitor::sample() {
    const std::scoped_lock lock(mutex_);
    SensorReadings sensors = telemetry_->sensors();
    const std::set<ThrottleReason> throttle_reasons =
        sensors.throttle_reasons.value_or(std::set<ThrottleReason>());
    // A healthy card reports a hardware slowdown for a moment as it changes its clocks.
    const bool slowed_before =
        std::exchange(hardware_slowed_, throttle_reasons.contains(ThrottleReason::hardware));
    for (const ThrottleReason reason : throttle_reasons) {
        if (reason == ThrottleReason::heat || reason == ThrottleReason::power_supply ||
            (reason == ThrottleReason::temperature_target && !is_laptop_) ||
            (reason == ThrottleReason::hardware && slowed_before)) {
            slowdowns_.insert(reason);
        }
    }
    return sensors;
}

void HealthMonitor::amend(Result& result) {
    const SensorReadings sensors = sample();
    const std::scoped_lock lock(mutex_);
    const ErrorCounts before = std::exchange(counts_, telemetry_->error_counts());
    const Count corrected = growth(before.corrected_ecc, counts_.corrected_ecc);
    const Count uncorrected = growth(before.uncorrected_ecc, counts_.uncorrected_ecc);
    const Count replays = growth(before.pcie_replays, counts_.pcie_replays);
    result.measure_if("temperature_celsius", sensors.temperature_celsius);
    result.measure_if("new_corrected_ecc_errors", corrected);
    result.measure_if("new_uncorrected_ecc_errors", uncorrected);
    result.measure_if("new_pcie_replays", replays);

    std::vector<Finding> findings;
    if (corrected > 0U || uncorrected > 0U) {
        findings.push_back(ecc_finding(corrected.value_or(0), uncorrected.value_or(0)));
    }
    if (const auto xids = telemetry_->take_xids(); !xids.empty()) {
        findings.push_back(xid_finding({xids.begin(), xids.end()}));
    }
    if (replays > 0U) {
        findings.push_back(replay_finding(*replays));
    }
    if (!slowdowns_.empty()) {
        findings.push_back(slowdown_finding(std::exchange(slowdowns_, {})));
    }
    const bool was_pass = result.verdict == Verdict::pass;
    result.findings.insert(was_pass ? result.findings.begin() : result.findings.end(),
                           findings.begin(), findings.end());
    if (was_pass && !findings.empty()) {
        result.verdict = Verdict::warn;
    }
}

}  // namespace gpudiag
