#include "lib/watch/fingerprints.hpp"

#include <cmath>

namespace gpudiag::watch {
namespace {

DataFingerprint data_of(const trace::Statistics& statistics, std::uint64_t bytes,
                        const Buffer* buffer) {
    return {.hash = statistics.hash,
            .hash_without_addresses = statistics.hash - statistics.hash_of_addresses,
            .unordered_hash = statistics.unordered_hash,
            .even = statistics.even,
            .odd = statistics.odd,
            .bytes = bytes,
            .left_out_words = statistics.huge + statistics.nans.of_32 + statistics.near_poison +
                              statistics.poison - statistics.finite_poison,
            .poison = statistics.poison,
            .type = buffer != nullptr ? buffer->element.scalar : std::nullopt,
            .buffer = buffer != nullptr ? buffer->id() : 0};
}

/// The most that another order of summation is taken to change. One long sum can cancel, while the
/// errors of a large array average out. Words of two 16-bit values, read as fp32, magnify theirs.
double max_rounding(const DataFingerprint& data) {
    constexpr std::uint64_t large_array_bytes = 4096;
    constexpr double in_large_fp32 = 1e-4;
    constexpr double in_small_fp32 = 2e-3;
    // Only its high word is compared, which has 20 bits of fraction.
    constexpr double in_fp64 = 1e-5;
    constexpr double in_other_types = 3e-2;
    if (data.type == Dtype::fp32) {
        return data.bytes >= large_array_bytes ? in_large_fp32 : in_small_fp32;
    }
    return data.type == Dtype::fp64 ? in_fp64 : in_other_types;
}

/// Of an fp64 number only the odd word can be read as fp32.
double combined(const DataFingerprint& data, double even, double odd) {
    const bool may_be_fp64 = data.type ? data.type == Dtype::fp64 : data.bytes % 8 == 0;
    return may_be_fp64 ? odd : even + odd;
}

double squares_of(const DataFingerprint& data) {
    return combined(data, data.even.squares, data.odd.squares);
}

Distance distance_of_data(const DataFingerprint& a, const DataFingerprint& b,
                          double input_squares) {
    constexpr double subnormal_squares =
        1e-60;  // Integers up to 2^23, read as fp32, are subnormal.
    if (a.unordered_hash == b.unordered_hash) {
        return {DifferenceSize::order_only};
    }
    const double squares = std::max({squares_of(a), squares_of(b), input_squares});
    const bool is_integer = a.type ? format_of(*a.type).is_integer()
                                   : a.even.squares + a.odd.squares < subnormal_squares;
    if (is_integer || squares == 0) {
        return {a.bytes > 2 || is_integer ? DifferenceSize::large : DifferenceSize::rounding};
    }
    const double share = std::sqrt(combined(a, std::pow(a.even.signed_sum - b.even.signed_sum, 2),
                                            std::pow(a.odd.signed_sum - b.odd.signed_sum, 2)) /
                                   squares);
    const bool has_other_specials = a.type == Dtype::fp32 && a.left_out_words != b.left_out_words;
    return {share > max_rounding(a) || has_other_specials ? DifferenceSize::large
                                                          : DifferenceSize::rounding,
            share};
}

}  // namespace

StepFingerprint fingerprint_of(const LaunchStep& step, const State& state) {
    const Launch& launch = *step.launch;
    StepFingerprint print{.call = launch.event.call,
                          .kernel = launch.kernel,
                          .work = trace::mix(launch.kernel->name_hash) + launch.threads(),
                          .scalar_hash = launch.scalar_hash,
                          .struct_hash = launch.struct_hash,
                          .has_unseen_input = launch.has_unseen_memory ||
                                              state.has_unscanned_launch ||
                                              state.facts.contains(trace::Fact::unseen_access)};
    for (const trace::ScannedBuffer& scan : step.scans) {
        const BufferPtr buffer = state.buffers.find(scan.buffer);
        DataFingerprint& data =
            print.data.emplace_back(data_of(scan.statistics, scan.bytes.size(), buffer.get()));
        const auto use = std::ranges::find(step.uses, buffer, &Use::buffer);
        if (buffer && buffer->is_suballocated) {
            data.was_unset = buffer->allocation.is_poisoned;  // Any of its arrays may be new.
        } else if (use != step.uses.end() && use->before) {
            data.was_unset = use->before->poison > 0;
            data.is_unset_input =
                use->was_wholly_unset() && use->is_unchanged() && launch.covers(buffer->elements());
        }
    }
    return print;
}

StepFingerprint fingerprint_of(const CopyStep& step) {
    const trace::Copied& copy = *step.copy;
    StepFingerprint print{
        .kind = copy.is_upload() ? StepFingerprint::Kind::upload : StepFingerprint::Kind::download,
        .call = copy.call,
        .work = copy.bytes()};
    if (step.statistics != nullptr && step.statistics->hash != 0) {
        print.data.push_back(data_of(*step.statistics, copy.bytes(),
                                     (copy.is_upload() ? step.to : step.from).get()));
    }
    print.has_unseen_input = copy.is_upload() && copy.bytes() > 0 && print.data.empty();
    return print;
}

std::uint64_t StepFingerprint::data_hash(std::uint64_t DataFingerprint::* which) const {
    std::uint64_t hash = 0;
    for (const DataFingerprint& part : data) {
        hash = trace::mix(hash + part.*which);
    }
    return hash;
}

void Totals::add(const StepFingerprint& step) {
    const std::uint64_t hash = step.data_hash(&DataFingerprint::hash_without_addresses);
    switch (step.kind) {
        case StepFingerprint::Kind::upload: uploads += hash; break;
        case StepFingerprint::Kind::launch: launches += hash; break;
        case StepFingerprint::Kind::download:
            downloads += hash;
            downloads_with_addresses += step.data_hash();
            ++download_count;
    }
}

Totals& Totals::operator+=(const Totals& other) {
    uploads += other.uploads;
    launches += other.launches;
    downloads += other.downloads;
    downloads_with_addresses += other.downloads_with_addresses;
    download_count += other.download_count;
    return *this;
}

Distance distance_between(const StepFingerprint& a, const StepFingerprint& b, bool by_inputs) {
    std::optional<Distance> largest;
    for (std::size_t part = 0; part < std::min(a.data.size(), b.data.size()); ++part) {
        double input_squares = 0;
        for (const DataFingerprint& input : a.data) {
            if (by_inputs && input.type == a.data[part].type) {
                input_squares = std::max(input_squares, squares_of(input));
            }
        }
        Distance distance = distance_of_data(a.data[part], b.data[part], input_squares);
        distance.part = part;
        if (a.data[part].hash_without_addresses != b.data[part].hash_without_addresses &&
            (!largest ||
             std::tie(distance.size, distance.share) > std::tie(largest->size, largest->share))) {
            largest = distance;
        }
    }
    return largest.value_or(Distance{});
}

}  // namespace gpudiag::watch
