#include <numeric>

#include "checks/knn/inputs.hpp"
#include "checks/knn/verify.hpp"
#include "tests/support/arrays.hpp"
#include "tests/support/catch.hpp"

namespace gpudiag::test {
namespace {

using namespace knn;

/// By sorting all the others, with ties to the higher index: unlike any code under test.
Neighbours by_sorting(const Points& points, std::size_t k) {
    Neighbours found{{.values = HostArray<float>(points.count * k)},
                     HostArray<std::int32_t>(points.count * k)};
    for (std::size_t own = 0; own < points.count; ++own) {
        std::vector<std::pair<float, std::int32_t>> others;
        for (std::size_t other = 0; other < points.count; ++other) {
            if (other != own) {
                others.emplace_back(replayed_distance(points, own, other),
                                    -static_cast<std::int32_t>(other));
            }
        }
        std::ranges::sort(others);
        for (std::size_t j = 0; j < k; ++j) {
            found.values[(own * k) + j] = others[j].first;
            found.indexes[(own * k) + j] = -others[j].second;
        }
    }
    return found;
}

/// 200 points in the plane with their 6 nearest, in files.
struct UserSearch {
    UserSearch() {
        files.put("p.npy", npy_of(std::vector<float>(points.coordinates.view().begin(),
                                                     points.coordinates.view().end()),
                                  {200, 2}));
    }

    /// `add(row, place)` writes what the file has for a neighbour.
    [[nodiscard]] std::string verify(
        const std::function<std::string(std::size_t)>& start,
        const std::function<std::string(float, std::int32_t)>& entry) const {
        std::string text;
        for (std::size_t i = 0; i < right.indexes.size(); ++i) {
            text += (i % 6 == 0 ? start(i / 6) : "") + entry(right.values[i], right.indexes[i]) +
                    (i % 6 == 5 ? "\n" : " ");
        }
        files.put("r.txt", text);
        return files.outcome("knn --points @p.npy --result @r.txt");
    }

    ThreadPool pool{1};
    Points points = make_points(pool, Data::uniform, 200, 2, Random(1));
    Neighbours right = by_sorting(points, 6);
    FileFixture files;
};

/// A user's fp64 points in the plane, and results that are written from their exact order.
struct ExactSearch {
    /// `coordinate(point, axis)`
    ExactSearch(std::size_t count,
                const std::function<double(std::size_t, std::size_t)>& coordinate)
        : points{.count = count, .dim = 2, .coordinates = HostArray<double>(2 * count)},
          order(count) {
        for (std::size_t i = 0; i < 2 * count; ++i) {
            points.coordinates[i] = coordinate(i / 2, i % 2);
        }
        const auto values = points.coordinates.view();
        files.put("p.npy", npy_of(std::vector(values.begin(), values.end()), {count, 2}));
        for (std::uint32_t own = 0; own < count; ++own) {
            for (std::uint32_t other = 0; other < count; ++other) {
                order[own].push_back({squared_distance(points, own, other), other});
            }
            std::ranges::sort(order[own]);
        }
    }

    /// `entry(own, place)` is the text for one of the places of a row.
    [[nodiscard]] std::string outcome(
        std::size_t k, const std::function<std::string(std::size_t, std::size_t)>& entry) const {
        std::string text;
        for (std::size_t i = 0; i < points.count * k; ++i) {
            text += entry(i / k, i % k) + (i % k == k - 1 ? "\n" : " ");
        }
        files.put("r.txt", text);
        return files.outcome("knn --points @p.npy --result @r.txt");
    }

    /// Rows of 4 indexes from `first_index` on, which pass over the `skipped(own)` nearest points.
    [[nodiscard]] std::string outcome_skipping(
        const std::function<std::size_t(std::size_t)>& skipped, std::size_t first_index = 0) const {
        return outcome(4, [&](std::size_t own, std::size_t j) {
            return std::to_string(order[own][skipped(own) + j].point + first_index);
        });
    }

    Points points;
    std::vector<std::vector<Candidate>> order;  ///< All points for each, itself included.
    FileFixture files;
};

double scattered(std::size_t point, std::size_t axis) { return Random(5).unit((2 * point) + axis); }

}  // namespace

TEST_CASE("on a line, the neighbours are the next points on either side") {
    for (const std::size_t dim : {1, 12}) {
        Points points{.count = 50, .dim = dim, .coordinates = HostArray<double>(50 * dim)};
        for (std::size_t i = 0; i < 50 * dim; ++i) {
            points.coordinates[i] =
                i % dim == 0 ? static_cast<double>(i) / static_cast<double>(dim) : 7;
        }
        std::vector<double> distances;
        Reference(points, 4, false)
            .for_each({0, 3}, [&](std::size_t, std::span<const Candidate> nearest) {
                std::ranges::transform(nearest, std::back_inserter(distances),
                                       &Candidate::distance);
            });
        CHECK(distances == std::vector<double>{1, 4, 9, 16, 1, 1, 4, 9, 1, 1, 4, 4});
    }
}

TEST_CASE("the tree and the brute force both accept a full sort, however ties are broken") {
    ThreadPool pool(2);
    for (const std::string_view data : data_names) {
        for (const std::size_t dim : {1, 3, 9}) {
            INFO(data << ", " << dim);
            const Points points = make_points(pool, *from_name<Data>(data), 150, dim, Random(2));
            const Evidence evidence =
                verify(pool, Reference(points, 17, false), 0, by_sorting(points, 17));
            CHECK((evidence.compared == std::size_t{150} * 17 && evidence.mismatches == 0));
        }
    }
}

TEST_CASE("one wrong place among the neighbours fails, whatever is wrong with it") {
    ThreadPool pool(2);
    const Points points = make_points(pool, Data::uniform, 100, 2, Random(3));
    const Points twins = make_points(pool, Data::duplicates, 100, 2, Random(3));
    const auto wrong_after = [&](const Points& of, const std::function<void(Neighbours&)>& spoil) {
        Neighbours found = by_sorting(of, 5);
        spoil(found);
        return verify(pool, Reference(of, 5, false), 0, found).mismatches;
    };
    const auto put = [&](std::size_t place, std::int32_t index) {
        return [=, &points](Neighbours& found) {
            found.indexes[place] = index;
            found.values[place] =
                replayed_distance(points, place / 5, static_cast<std::uint32_t>(index) % 100);
        };
    };
    CHECK(wrong_after(points, put(54, by_sorting(points, 6).indexes[65])) ==
          1);                                      // The sixth nearest.
    CHECK(wrong_after(points, put(50, 10)) == 1);  // The point itself.
    CHECK(wrong_after(points, put(54, 100)) == 1);
    CHECK(wrong_after(points, put(54, -1)) == 1);
    CHECK(wrong_after(points, [](Neighbours& found) {
              found.values[7] = std::nextafter(found.values[7], 1.0F);
          }) == 1);
    CHECK(wrong_after(points, [](Neighbours& found) {
              std::swap(found.indexes[1], found.indexes[2]);
              std::swap(found.values[1], found.values[2]);
          }) == 2);
    REQUIRE(by_sorting(twins, 5).values[1] == 0);
    CHECK(wrong_after(twins, [](Neighbours& found) { found.indexes[1] = found.indexes[0]; }) == 1);
}

TEST_CASE("knn passes on the CPU back end for both kernels and every kind of data") {
    CommandFixture commands;
    for (const std::string_view data : data_names) {
        for (const char* size : {"--n 2 --k 1", "--n 129 --k 128 --impl insertion",
                                 "--n 500 --k 33 --dim 17 --repeat 2"}) {
            commands.expect_pass(fmt::format("knn --data {} {}", data, size));
        }
    }
    commands.expect_caught("knn --n 300 --k 9 --impl insertion", "tail-unwritten",
                           Cause::tail_unwritten);
}

TEST_CASE("knn refuses sizes that it cannot serve in full") {
    for (const char* size : {"--n 300", "--k 0", "--k 2049", "--dim 4097", "--n 3e9"}) {
        CHECK_THROWS_AS(CommandFixture().run(fmt::format("knn {}", size)), UsageError);
    }
}

TEST_CASE("a user's neighbours are judged in each of the usual layouts") {
    const UserSearch user;
    const auto nothing = [](std::size_t) { return ""; };
    const auto index = [](float, std::int32_t i) { return std::to_string(i); };
    CHECK(user.verify(nothing, index) == "pass");
    CHECK(user.verify([](std::size_t row) { return row == 0 ? "0,1,2,3,4,5\n" : ""; },
                      [](float, std::int32_t i) { return std::to_string(i) + ","; }) == "pass");
    CHECK(user.verify([](std::size_t row) { return fmt::format("{} ", row); }, index) == "pass");
    CHECK(user.verify(nothing, [](float, std::int32_t i) { return std::to_string(i + 1); }) ==
          "pass");
    CHECK(user.verify(nothing, [](float d, std::int32_t i) {
        return fmt::format("{:.6f} {}", std::sqrt(d), i);
    }) == "pass");
    CHECK(user.verify([](std::size_t row) { return fmt::format("{} 0.0 ", row); },
                      [](float d, std::int32_t i) { return fmt::format("{} {:.9g}", i, d); }) ==
          "pass");
    CHECK(user.verify(nothing,
                      [](float d, std::int32_t i) {
                          return fmt::format("{:.6f} {}", 1.01 * std::sqrt(d), i);
                      })
              .starts_with("fail"));
    CHECK(user.verify(nothing, [](float, std::int32_t) { return "0"; }) == "fail not-run");
    CHECK(user.verify(nothing, [](float, std::int32_t i) {
        return std::to_string(i == 5 ? 150 : i);
    }) == "fail unknown");
}

TEST_CASE("rows that name only the point itself are no pass") {
    const ExactSearch user(50, scattered);
    const auto own = [](std::size_t point, std::size_t) { return std::to_string(point); };
    CHECK(user.outcome(1, own) == "error inconclusive");
    CHECK(user.outcome(1, [](std::size_t point, std::size_t) {
        return fmt::format("0 {}", point + 1);
    }) == "error inconclusive");
    CHECK(user.outcome(4, own).starts_with("fail"));
}

TEST_CASE("a far point widens no other's tolerance, and need not be anyone's neighbour") {
    const ExactSearch user(100, [](std::size_t point, std::size_t axis) {
        return scattered(point, axis) + (point == 99 ? 1e8 : 0);
    });
    CHECK(user.outcome_skipping([](std::size_t) { return 1; }) == "pass");
    CHECK(user.outcome_skipping([](std::size_t) { return 1; }, 1) == "pass");
    CHECK(user.outcome_skipping([](std::size_t own) { return own % 9 == 3 ? 2 : 1; }) ==
          "fail unknown");
}

TEST_CASE("cancellation is named only if it explains every wrong row") {
    const ExactSearch user(100, [](std::size_t point, std::size_t axis) {
        return round_to(Dtype::fp32, scattered(point, axis) + (point < 40 ? 3000 : 0));
    });
    CHECK(user.outcome_skipping([](std::size_t own) { return own < 40 ? 3 : 1; }) ==
          "fail cancellation");
    CHECK(user.outcome_skipping([](std::size_t own) { return own < 40 || own == 77 ? 3 : 1; }) ==
          "fail unknown");
}

TEST_CASE("far neighbours that only the rounding of the points excuses are inconclusive") {
    const ExactSearch user(
        100, [](std::size_t point, std::size_t axis) { return scattered(point, axis) + 1e8; });
    CHECK(user.outcome_skipping([](std::size_t) { return 1; }) == "pass");
    CHECK(user.outcome_skipping([](std::size_t) { return 50; }) == "error inconclusive");
}

TEST_CASE("duplicates may crowd a point out of nearly all rows, but none may be named twice") {
    const ExactSearch user(
        120, [](std::size_t point, std::size_t axis) { return scattered(point / 40, axis); });
    CHECK(user.outcome_skipping([](std::size_t) { return 0; }) == "pass");
    CHECK(user.outcome_skipping([](std::size_t) { return 0; }, 1) == "pass");
    CHECK(
        user.outcome(4, [&](std::size_t own,
                            std::size_t j) { return std::to_string(user.order[own][j / 2].point); })
            .starts_with("fail"));
}

TEST_CASE("distances that are whole numbers are told from indexes, and must be exact") {
    const ExactSearch user(144, [](std::size_t point, std::size_t axis) {
        return static_cast<double>(axis == 0 ? point / 12 : point % 12);
    });
    const auto outcome = [&](std::string_view format, std::size_t skipped, double error) {
        return user.outcome(3, [&](std::size_t own, std::size_t j) {
            const Candidate found = user.order[own][skipped + j];
            const double squared = found.distance + (own == 77 && j == 2 ? error : 0);
            return fmt::format(fmt::runtime(format), found.point, squared, std::sqrt(squared));
        });
    };
    for (const std::size_t skipped : {0, 1}) {
        for (const char* format : {"{0} {1}", "{1} {0}", "{0} {2}"}) {
            INFO(format << ", skipping " << skipped);
            CHECK(outcome(format, skipped, 0) == "pass");
            CHECK(outcome(format, skipped, 1).starts_with("fail"));
        }
    }
}

TEST_CASE("raw neighbours may be int32 or int64, and floats are not misread as either") {
    const UserSearch user;
    const auto right = user.right.indexes.view();
    std::vector<std::int64_t> wide(right.begin(), right.end());
    user.files.put("narrow.bin", raw_bytes(std::vector(right.begin(), right.end())));
    user.files.put("wide.bin", raw_bytes(wide));
    user.files.put("floats.bin", raw_bytes(std::vector<float>(right.begin(), right.end())));
    std::fill(wide.begin() + 150, wide.end(), 0);
    user.files.put("short.npy", npy_of(wide, {200, 6}));
    CHECK(user.files.outcome("knn --points @p.npy --result @narrow.bin") == "pass");
    CHECK(user.files.outcome("knn --points @p.npy --result @wide.bin") == "pass");
    CHECK(user.files.outcome("knn --points @p.npy --result @floats.bin") == "error bad-input");
    CHECK(user.files.outcome("knn --points @p.npy --result @short.npy") == "fail short-copy");
}

TEST_CASE("a user's points run on a device, unless they hold NaN or are too few") {
    const UserSearch user;
    CHECK(user.files.run("knn --points @p.npy --k 7").compared == 1400);
    CHECK(user.files.outcome("knn --points @p.npy") == "error bad-input");
    user.files.put("nan.csv", "0.5,1.5\n2.5,nan\n3.5,1.5\n");
    CHECK(contains(user.files.run("knn --points @nan.csv --k 1").findings.at(0).evidence,
                   "nan in row 1, column 1"));
}

TEST_CASE("a search of fp64 points is recorded in fp32, which is what ran") {
    const FileFixture files;
    files.put("points.bin", raw_bytes(std::vector{0.0, 0.1, 1.0, 0.3, 2.5, 0.7, 4.0, 0.2}));
    const Result result = files.run("knn --points @points.bin --dtype fp64 --k 2");
    CHECK(result.verdict == Verdict::pass);
    CHECK(result.compared == 8);
    CHECK(result.text_param("dtype") == "fp32");
    CHECK(contains(result.reproduce, "--dtype fp64"));
}

TEST_CASE("a point may stand in its own row in the place of its twin") {
    const FileFixture files;
    files.put("points.npy", npy_of(std::vector<float>{0, 0, 1, 5}, {4, 1}));
    files.put("kept.npy", npy_of(std::vector<std::int32_t>{1, 2, 1, 2, 0, 1, 2, 0}, {4, 2}));
    CHECK(files.run("knn --points @points.npy --result @kept.npy").verdict == Verdict::pass);
}

}  // namespace gpudiag::test
