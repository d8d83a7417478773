#include "lib/watch/fingerprints.hpp"

namespace gpudiag::watch {

DataFingerprint fingerprint_of(const trace::Statistics& statistics, std::uint64_t bytes,
                               const Buffer* buffer) {
    return {.hash = statistics.hash,
            .unordered_hash = statistics.unordered_hash,
            .even = statistics.even,
            .odd = statistics.odd,
            .bytes = bytes,
            .left_out_words = statistics.huge + statistics.nans.of_32 + statistics.near_poison +
                              statistics.poison - statistics.finite_poison,
            .poison = statistics.poison,
            .type = buffer != nullptr && !buffer->is_cached ? buffer->element.scalar : std::nullopt,
            .buffer = buffer != nullptr ? buffer->allocation.buffer : 0};
}

std::uint64_t StepFingerprint::data_hash() const {
    std::uint64_t hash = 0;
    for (const DataFingerprint& part : data) {
        hash = trace::mix(hash + part.hash);
    }
    return hash;
}

void Totals::add(const StepFingerprint& step) {
    switch (step.kind) {
        case StepFingerprint::Kind::upload: uploads += step.data_hash(); break;
        case StepFingerprint::Kind::launch: launches += step.data_hash(); break;
        case StepFingerprint::Kind::download: downloads += step.data_hash(); ++download_count;
    }
}

Totals& Totals::operator+=(const Totals& other) {
    uploads += other.uploads;
    launches += other.launches;
    downloads += other.downloads;
    download_count += other.download_count;
    return *this;
}

}  // namespace gpudiag::watch
