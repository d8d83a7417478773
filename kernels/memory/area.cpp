#include "kernels/memory/area.hpp"

#include <algorithm>
#include <mutex>

#include "kernels/memory/kernels.hpp"

namespace gpudiag::memory {
namespace {

/// Less than any generation's memory gives each multiprocessor.
constexpr double nominal_bytes_per_second_and_sm = 4e9;
constexpr double nominal_bytes_per_second_on_cpu = 1e9;

std::size_t filler_bytes(const DeviceFacts& device) { return 2 * device.cache_bytes; }

void sweep_on_cpu(ThreadPool& pool, const Stretch& stretch) {
    std::mutex mutex;
    pool.for_each(stretch.steps.size(), [&](std::size_t step) {
        const std::size_t tile = stretch.tile_at(stretch.steps.begin + step);
        const SmId sm = control_sm_of(tile + stretch.turn);
        Tally& tally = *stretch.tally;
        for (std::size_t i = tile * tile_words; i < (tile + 1) * tile_words; ++i) {
            const Word expected = stretch.sweep.pattern.at(i);
            Word& word = stretch.words[i];
            if (stretch.sweep.action != Action::write && word != expected) {
                const std::scoped_lock lock(mutex);
                ++tally.wrong_words;
                if (tally.misses < most_misses) {
                    stretch.misses[tally.misses++] = {i, expected, word, stretch.writers[tile], sm};
                }
            } else if (stretch.sweep.action != Action::check) {
                word = stretch.sweep.action == Action::write ? expected : ~expected;
            }
        }
        const std::scoped_lock lock(mutex);
        ++tally.tiles;
        tally.read_by_writer +=
            stretch.sweep.action != Action::write && stretch.writers[tile] == sm ? 1 : 0;
        stretch.writers[tile] = stretch.sweep.action != Action::check ? sm : stretch.writers[tile];
    });
}

}  // namespace

Area::Area(Device& device, std::size_t tiles)
    : device_(&device),
      words_(device.allocate<Word>("the memory under test", tiles * tile_words)),
      writers_(device.allocate<SmId>("the map of SMs", tiles)),
      tally_(device.allocate<Tally>("the tally", 1)),
      misses_(device.allocate<Miss>("the wrong words", most_misses)),
      cache_filler_(
          device.allocate<std::byte>("the cache's filler", filler_bytes(device.facts()))) {}

std::size_t Area::overhead(const DeviceFacts& device) {
    constexpr std::size_t for_the_driver = std::size_t{64} << 20U;
    return filler_bytes(device) + (device.total_bytes / tile_bytes * sizeof(SmId)) + for_the_driver;
}

Swept Area::run(const Sweep& sweep) {
    Swept swept;
    device_->poison(cache_filler_);
    device_->upload(tally_, std::span<const Tally>(&swept.tally, 1));

    const DeviceFacts& facts = device_->facts();
    const double rate = facts.is_gpu()
                            ? nominal_bytes_per_second_and_sm * static_cast<double>(facts.sms)
                            : nominal_bytes_per_second_on_cpu;
    const auto stretch = [&](Range steps) {
        return Stretch{.sweep = sweep,
                       .steps = steps,
                       .tiles = tiles(),
                       .turn = turn_,
                       .words = words_.data(),
                       .writers = writers_.data(),
                       .tally = tally_.data(),
                       .misses = misses_.data()};
    };
    swept.time = device_->run(
        {.name = "the sweep",
         .units = tiles(),
         .nominal_time = Seconds(static_cast<double>(bytes().size()) / rate)},
        plan_, [&](Range steps, auto stream) { launch_sweep(stream, stretch(steps), facts.sms); },
        [&](Range steps) { sweep_on_cpu(device_->pool(), stretch(steps)); });
    ++turn_;

    if (sweep.action != Action::check) {
        device_->tracker().on_device("running the sweep", {}, [&] {
            device_->saboteur().after_storing(device_->backend(), {words_.data(), words()});
        });
    }
    device_->download(std::span(&swept.tally, 1), tally_);
    swept.misses.resize(std::min(swept.tally.misses, most_misses));
    device_->download(std::span(swept.misses), misses_);
    std::ranges::sort(swept.misses, {}, &Miss::index);
    return swept;
}

Word Area::read(std::size_t index) {
    Word word = 0;
    device_->tracker().on_device("reading a word again", {}, [&] {
        device_->backend().download(std::as_writable_bytes(std::span(&word, 1)),
                                    bytes().subspan(index * sizeof(Word)).data());
    });
    return word;
}

}  // namespace gpudiag::memory
