#include "kernels/matmul/slices.hpp"

#include <algorithm>

#include "lib/base/random.hpp"
#include "tests/support/catch.hpp"

namespace gpudiag::matmul {

TEST_CASE("the bands of any cut of the units cover every row once") {
    const Random random(7);
    for (std::size_t trial = 0; trial < 200; ++trial) {
        const Random draw = random.stream(trial);
        const Shape shape{.m = 1 + draw.below(0, 400), .batch = 1 + draw.below(1, 9)};
        const Work work = slice_product(shape, Dtype::fp32, {}, "").front().work;
        std::vector<int> visits(shape.batch * shape.m);
        for (Range units; units.end < work.units;) {
            units = {units.end,
                     std::min(work.units,
                              units.end + (work.grain * (1 + draw.below(2 + units.end, 12))))};
            for (const Band& band : bands_of(shape, units)) {
                for (std::size_t i = 0; i < band.batches.size() * band.rows.size(); ++i) {
                    ++visits.at(((band.batches.begin + (i / band.rows.size())) * shape.m) +
                                band.rows.begin + (i % band.rows.size()));
                }
            }
        }
        REQUIRE(std::ranges::count(visits, 1) == std::ssize(visits));
    }
}

TEST_CASE("on a laptop no shape has a row of tiles that takes long, in fp64 either") {
    const DeviceFacts laptop{.sms = 14, .clock_hz = 1.2e9, .fp64_slowdown = 64};
    const Shape shape =
        GENERATE(Shape{8192, 8192, 8192}, Shape{1, 1, 100'000'000}, Shape{128, 3'000'000, 1000});
    std::size_t terms = 0;
    for (const Slice& slice : slice_product(shape, Dtype::fp64, laptop, "")) {
        const double on_one_sm =
            128.0 * 128 *
            static_cast<double>(ceil_div(ceil_div(slice.cols.size(), 128), 14) *
                                slice.depth.size());
        REQUIRE(on_one_sm / 1.2e9 < 0.05);
        terms += slice.cols.size() * slice.depth.size();
    }
    CHECK(terms == shape.n * shape.k);
}

}  // namespace gpudiag::matmul
