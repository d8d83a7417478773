#include "kernels/memory/region.hpp"

#include <algorithm>
#include <mutex>

#include "kernels/memory/kernels.hpp"

namespace gpudiag::memory {
namespace {

/// Less than any generation's memory gives each multiprocessor.
constexpr double nominal_bytes_per_second_and_sm = 4e9;
constexpr double nominal_bytes_per_second_on_cpu = 1e9;

std::size_t filler_bytes(const DeviceFacts& device) { return 2 * device.cache_bytes; }

void sweep_on_cpu(ThreadPool& pool, const SweepLaunch& part) {
    std::mutex mutex;
    pool.for_each(part.steps.size(), [&](std::size_t step) {
        const std::size_t tile = part.tile_at(part.steps.begin + step);
        const SmId sm = cpu_backend_sm_of(tile + part.turn);
        Counters& counters = *part.counters;
        for (std::size_t i = tile * tile_words; i < (tile + 1) * tile_words; ++i) {
            const Word expected = part.sweep.pattern.at(i);
            Word& word = part.words[i];
            if (part.sweep.action != Action::write && word != expected) {
                const std::scoped_lock lock(mutex);
                ++counters.wrong_words;
                if (counters.mismatches < most_mismatches) {
                    part.mismatches[counters.mismatches++] = {i, expected, word, part.writers[tile],
                                                              sm};
                }
            } else if (part.sweep.action != Action::check) {
                word = part.sweep.action == Action::write ? expected : ~expected;
            }
        }
        const std::scoped_lock lock(mutex);
        ++counters.tiles;
        counters.read_by_writer +=
            part.sweep.action != Action::write && part.writers[tile] == sm ? 1 : 0;
        part.writers[tile] = part.sweep.action != Action::check ? sm : part.writers[tile];
    });
}

}  // namespace

TestRegion::TestRegion(Device& device, std::size_t tiles)
    : device_(&device),
      words_(device.allocate<Word>("the memory under test", tiles * tile_words)),
      writers_(device.allocate<SmId>("the map of SMs", tiles)),
      counters_(device.allocate<Counters>("the counters", 1)),
      mismatches_(device.allocate<WordMismatch>("the wrong words", most_mismatches)),
      cache_filler_(
          device.allocate<std::byte>("the cache's filler", filler_bytes(device.facts()))) {}

std::size_t TestRegion::overhead(const DeviceFacts& device) {
    constexpr std::size_t for_the_driver = std::size_t{64} << 20U;
    return filler_bytes(device) + (device.total_bytes / tile_bytes * sizeof(SmId)) + for_the_driver;
}

SweepResult TestRegion::run(const Sweep& sweep) {
    SweepResult result;
    device_->poison(cache_filler_);
    device_->upload(counters_, std::span<const Counters>(&result.counters, 1));

    const DeviceFacts& facts = device_->facts();
    const double rate = facts.is_gpu()
                            ? nominal_bytes_per_second_and_sm * static_cast<double>(facts.sms)
                            : nominal_bytes_per_second_on_cpu;
    const auto part = [&](Range steps) {
        return SweepLaunch{.sweep = sweep,
                           .steps = steps,
                           .tiles = tiles(),
                           .turn = turn_,
                           .words = words_.data(),
                           .writers = writers_.data(),
                           .counters = counters_.data(),
                           .mismatches = mismatches_.data()};
    };
    result.time = device_->run(
        {.name = "the sweep",
         .units = tiles(),
         .nominal_time = Seconds(static_cast<double>(bytes().size()) / rate)},
        plan_, [&](Range steps, auto stream) { launch_sweep(stream, part(steps), facts.sms); },
        [&](Range steps) { sweep_on_cpu(device_->pool(), part(steps)); });
    ++turn_;

    if (sweep.action != Action::check) {
        device_->stages().on_device("running the sweep", {}, [&] {
            device_->injector().after_storing(device_->backend(), {words_.data(), words()});
        });
    }
    device_->download(std::span(&result.counters, 1), counters_);
    result.mismatches.resize(std::min(result.counters.mismatches, most_mismatches));
    device_->download(std::span(result.mismatches), mismatches_);
    std::ranges::sort(result.mismatches, {}, &WordMismatch::index);
    return result;
}

Word TestRegion::read(std::size_t index) {
    Word word = 0;
    device_->stages().on_device("reading a word again", {}, [&] {
        device_->backend().download(std::as_writable_bytes(std::span(&word, 1)),
                                    bytes().subspan(index * sizeof(Word)).data());
    });
    return word;
}

}  // namespace gpudiag::memory
