#include "checks/sqrt_chain/user_launch.hpp"

#include <fmt/format.h>

#include "lib/base/text.hpp"

namespace gpudiag::sqrt_chain {
namespace {

/// Of a grid in x before compute capability 3.0, and in y and z on every card.
constexpr std::size_t old_grid_limit = 65535;

/// Idle blocks cost time too, and a launch must stay short.
constexpr std::size_t most_spare_blocks = std::size_t{1} << 20U;

std::string one_that_works(const UserLaunch& launch, const LaunchShape& largest) {
    const auto fits = [&](std::size_t threads) {
        return threads > 0 && threads <= largest.threads &&
               ceil_div(launch.values, threads) <= largest.blocks;
    };
    for (const std::size_t threads : {launch.block_size, std::size_t{256}, largest.threads}) {
        if (fits(threads)) {
            return fmt::format("--block-size {0} --grid {1}, which is (n + {2}) / {0} blocks",
                               threads, ceil_div(launch.values, threads), threads - 1);
        }
    }
    return "several launches, or a loop in each thread: no one grid has a thread for every value";
}

std::optional<std::string> objection_to(const UserLaunch& launch, const LaunchShape& largest) {
    if (launch.block_size == 0 || launch.block_size > largest.threads) {
        return fmt::format("A block of {} was asked for, and this device allows from 1 to {}.",
                           count_of(launch.block_size, "thread"), with_commas(largest.threads));
    }
    if (launch.blocks() == 0 || launch.blocks() > largest.blocks) {
        return fmt::format("A grid of {} was asked for, and this device allows from 1 to {}.",
                           count_of(launch.blocks(), "block"), with_commas(largest.blocks));
    }
    return std::nullopt;
}

std::size_t spare_blocks(const UserLaunch& launch) {
    return launch.blocks() - ceil_div(launch.values, launch.block_size);
}

}  // namespace

Geometry validate(const UserLaunch& launch, const LaunchShape& largest) {
    if (const auto objection = objection_to(launch, largest)) {
        throw Error(
            {.cause = Cause::launch_rejected,
             .summary = "this launch would be rejected",
             .evidence =
                 *objection + " The kernel would not run, and only cudaGetLastError() would tell.",
             .advice = one_that_works(launch, largest)});
    }
    if (const std::size_t threads = launch.blocks() * launch.block_size; threads < launch.values) {
        throw Error({.cause = Cause::tail_unwritten,
                     .summary = "this launch would leave values out",
                     .evidence = fmt::format(
                         "{} of {} cover {} of the {}. The last {} would never be computed.",
                         count_of(launch.blocks(), "block"), count_of(launch.block_size, "thread"),
                         with_commas(threads), count_of(launch.values, "value"),
                         with_commas(launch.values - threads)),
                     .advice = one_that_works(launch, largest)});
    }
    return {.block_size = launch.block_size,
            .spare_blocks = std::min(spare_blocks(launch), most_spare_blocks)};
}

std::vector<Detail> notes_on(const UserLaunch& launch) {
    std::vector<Detail> notes;
    if (launch.blocks() > old_grid_limit) {
        notes.push_back(
            note(fmt::format("{} are allowed here, but a card before compute capability 3.0 "
                             "rejects over 65,535, and so does every card in y or z",
                             count_of(launch.blocks(), "block"))));
    }
    if (spare_blocks(launch) > most_spare_blocks) {
        notes.push_back(note(fmt::format("{} would have nothing to do; {} of them were launched",
                                         count_of(spare_blocks(launch), "block"),
                                         with_commas(most_spare_blocks))));
    }
    return notes;
}

}  // namespace gpudiag::sqrt_chain
