#include "checks/memory/patterns.hpp"

namespace gpudiag::memory {

std::vector<PatternTest> tests_of_pass(std::size_t pass, Random random) {
    using enum Action;
    std::vector<PatternTest> tests;
    const auto add = [&](std::string_view name, Pattern pattern) {
        tests.push_back({name, {{pattern, write}, {pattern, check}}});
    };

    const Pattern address{PatternKind::address};
    add("own address", address);
    add("own address", address.inverse());

    for (Word bit = 0; bit < 8; ++bit) {
        add("walking ones", {PatternKind::walking, bit});
        add("walking zeros", Pattern{PatternKind::walking, bit}.inverse());
    }

    // Between them, these give any two bits of a byte all four pairs of values.
    for (const Word byte : {0x00, 0x55, 0x33, 0x0f}) {
        const Pattern pattern{PatternKind::constant, byte * 0x0101'0101'0101'0101};
        tests.push_back(
            {"moving inversions",
             {{pattern, write},
              {pattern, check_and_invert},
              {.pattern = pattern.inverse(), .action = check_and_invert, .downward = true},
              {pattern, check}}});
    }

    for (std::size_t i = 0; i < 2; ++i) {
        const Pattern pattern{PatternKind::random, random.stream(pass + 1).bits(i)};
        add("random", pattern);
        add("random", pattern.inverse());
    }

    // A cell leaks towards one value only, so passes take turns to hold the inverse.
    const Pattern held{PatternKind::random, random.stream(0).bits(pass / 2),
                       pass % 2 == 0 ? 0 : ~Word{0}};
    add("random", held.inverse());
    add("hold", held);
    tests.back().holds = true;
    return tests;
}

}  // namespace gpudiag::memory
