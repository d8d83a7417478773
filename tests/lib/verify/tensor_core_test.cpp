#include <cmath>

#include "lib/arrays/reader.hpp"
#include "lib/base/random.hpp"
#include "lib/platform/host.hpp"
#include "lib/verify/tensor_core/generations.hpp"
#include "lib/verify/tensor_core/product.hpp"
#include "tests/support/arrays.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/numerics.hpp"

namespace gpudiag::test {
namespace {

using namespace tensor_core;

const Generation& named(std::string_view name) {
    return *std::ranges::find(generations(), name, &Generation::name);
}

float dot_on(std::string_view generation, const Floats& a, const Floats& b, float c) {
    return dot(named(generation).model(Dtype::fp16).value(), a, b, c);
}

/// How many of a card's captured outputs the model does not give.
std::size_t misses(const Model& model, const std::string& stem) {
    FileStore files(SIZE_MAX);
    const auto read = [&](const char* part) {
        const Array array = read_array(files, stem + part, {});
        return floats_of(array.values(), [&](std::size_t i) { return array.at(i); });
    };
    const Floats a = read("_a");
    const Floats b = read("_b");
    const Floats c = read("_c");
    const Floats d = read("_d");
    REQUIRE(d.size() >= 1000);
    const std::size_t k = a.size() / d.size();
    std::size_t count = 0;
    for (std::size_t i = 0; i < d.size(); ++i) {
        const float got =
            dot(model, std::span(a).subspan(i * k, k), std::span(b).subspan(i * k, k), c[i]);
        count += bits_of(got) == bits_of(d[i]) ? 0 : 1;
    }
    return count;
}

/// Of both signs with a few zeros, over the type's exponents, or else all with the fullest
/// mantissa.
Floats hard_values(Dtype type, std::uint64_t seed, std::size_t count) {
    const NumberFormat format = format_of(type);
    const Random random(seed);
    const int lowest = std::max(format.min_exponent() - format.fraction_bits, -80);
    const int span = std::array{3, 12, std::min(-format.min_exponent(), 40) - lowest}.at(seed % 3);
    return floats_of(count, [&](std::size_t i) {
        const int exponent = (seed % 2 == 0 || span > 12 ? lowest : -6) +
                             static_cast<int>(random.stream(1).below(i, span));
        const double value =
            random.stream(2).below(i, 9) == 0 ? 0 : std::ldexp(random.signed_unit(i), exponent);
        return round_to(type, seed == 0 ? 2 - (2 * format.unit_roundoff()) : value);
    });
}

}  // namespace

TEST_CASE("a tensor core cuts its sum toward zero, where fp32 would round it up") {
    CHECK(dot_on("Hopper", {0x1.8p-12F}, {0x1p-12F}, 1) == 1);
    CHECK(dot_on("Hopper", {-0x1.8p-12F}, {0x1p-12F}, -1) == -1);
}

TEST_CASE("each generation keeps its own number of bits below the largest term") {
    // Four terms of 2^-25, or two of 2^-24, make one last place of 1.
    const Floats quarter(4, 0x1p-13F);
    const Floats half(2, 0x1p-12F);
    const Floats other(4, 0x1p-12F);
    CHECK(dot_on("Hopper", quarter, other, 1) == 1 + 0x1p-23F);
    CHECK(dot_on("Ampere", quarter, other, 1) == 1);
    CHECK(dot_on("Ampere", half, half, 1) == 1 + 0x1p-23F);
    CHECK(dot_on("Volta", half, half, 1) == 1);
}

TEST_CASE("the vectorised model gives the bits of the plain one") {
    using enum Dtype;
    const Dtype type = GENERATE(fp16, bf16, tf32, fp8, fp8_e5m2);
    const std::uint64_t seed = GENERATE(range(0, 7));
    const std::size_t k = std::array<std::size_t, 3>{300, 1, 77}.at(seed / 3);
    constexpr std::size_t cols = 29;
    const Floats a = hard_values(type, seed, k);
    const Floats b = hard_values(type, 7 * seed, k * cols);
    for (const Generation& generation : generations()) {
        for (const Model& model : generation.all_models(type)) {
            const Strip strip(model, {b.data(), matmul::Layout::dense(k, cols, true)}, k, cols);
            const Strip::Row row =
                strip.times(prepare_row(model, {a.data(), matmul::Layout::dense(1, k)}, k));
            const Floats plain = floats_of(cols, [&](std::size_t col) {
                return dot(model, a, std::span(b).subspan(col * k, k));
            });
            INFO(generation.name << ", " << name_of(type) << ", seed " << seed);
            CHECK(raw_bytes(Floats(row.begin(), row.begin() + cols)) == raw_bytes(plain));
        }
    }
}

TEST_CASE("the model gives every output that was captured from real cards") {
    const std::string folder = environment_variable("GPUDIAG_TENSOR_CORE_CAPTURES");
    if (folder.empty()) {
        skip_for_lack_of("a folder of captures in GPUDIAG_TENSOR_CORE_CAPTURES");
    }
    using enum Dtype;
    for (const auto& [card, name] : {std::pair{"v100", "Volta"},
                                     {"a100", "Ampere"},
                                     {"a2", "Ampere"},
                                     {"ada", "Ada"},
                                     {"l40s", "Ada"},
                                     {"h100", "Hopper"},
                                     {"h200", "Hopper"},
                                     {"b200", "Blackwell"}}) {
        for (const auto& [type, key] : {std::pair{fp16, "fp16"},
                                        {bf16, "bf16"},
                                        {tf32, "tf32"},
                                        {fp8, "e4m3"},
                                        {fp8_e5m2, "e5m2"}}) {
            const Generation& generation = named(name);
            if (const std::optional<Model> own = generation.model(type)) {
                const bool is_widened =
                    generation.name == "Blackwell" && format_of(type).bytes == 1;
                INFO(card << " " << key);
                CHECK(misses(is_widened ? through_fp16(generation, type) : *own,
                             fmt::format("{}/{}.npz:{}", folder, card, key)) == 0);
            }
        }
    }
}

TEST_CASE("a product from a real H100 is known by its bits") {
    const auto judged = [](const std::string& command) {
        return shell("cd " + samples_folder() + "; gpudiag -q matmul " + command).out;
    };
    CHECK_THAT(judged("--a half_a.npy --b half_b.npy --result half_c.npy"),
               has("are exactly what") && has("Hopper"));
    CHECK_THAT(judged("--a matmul_a.npy --b matmul_b.npy --result matmul_tf32.npy --dtype tf32"),
               has("Hopper and Blackwell tensor cores give for tf32"));
}

TEST_CASE("one changed last bit is no match, and no failure either") {
    constexpr std::size_t side = 40;
    constexpr std::size_t k = 200;
    const Floats a = rounded(normal_floats(1, side * k), Dtype::bf16);
    const Floats b = rounded(normal_floats(2, side * k), Dtype::bf16);
    Floats c = floats_of(side * side, [&](std::size_t i) {
        return dot(named("Ampere").model(Dtype::bf16).value(),
                   std::span(a).subspan(i / side * k, k), std::span(b).subspan(i % side * k, k));
    });
    const FileFixture files;
    files.put("a.npy", npy_of(a, {side, k}));
    files.put("b.npy", npy_of(b, {side, k}));
    const auto judged = [&] {
        files.put("c.npy", npy_of(c, {side, side}));
        return files.run("matmul --a @a.npy --b @b.npy --transpose-b --result @c.npy --dtype bf16");
    };
    CHECK(judged().summary ==
          "all 1,600 values are exactly what Ampere and Ada tensor cores give for bf16");
    c[1234] = std::nextafter(c[1234], 0.0F);
    CHECK(judged().verdict == Verdict::pass);
    CHECK_THAT(judged().summary, !has("tensor cores"));
}

}  // namespace gpudiag::test
