#include <cmath>
#include <set>

#include "lib/verify/matmul/checksums.hpp"
#include "lib/verify/matmul/dot_model.hpp"
#include "lib/verify/matmul/operands.hpp"
#include "lib/verify/matmul/reference.hpp"
#include "lib/verify/matmul/scalar.hpp"
#include "tests/support/catch.hpp"

namespace gpudiag::matmul {
namespace {

Observation<float> scalar_product(const Operands<float>& operands) {
    Observation<float> observed{.values = HostArray<float>(operands.shape.outputs())};
    for (std::size_t i = 0; i < observed.values.size(); ++i) {
        observed.values[i] = scalar_answer(operands, i).replayed;
    }
    return observed;
}

}  // namespace

TEST_CASE("the blocked references agree with a scalar loop at every element") {
    ThreadPool pool(2);
    const Shape shape =
        GENERATE(Shape{1, 1, 1}, Shape{253, 17, 257}, Shape{7, 259, 30, 3, true, false},
                 Shape{5, 3, 600, 2, true, true});
    const auto operands = make_dense<float>(pool, {.shape = shape}, Data::wide);
    const auto reference = make_panel_reference(pool, operands, all_panels(shape).front(),
                                                {.magnitudes = true, .replay = true});
    std::size_t wrong = 0;
    for (std::size_t i = 0; i < shape.outputs(); ++i) {
        const auto answer = scalar_answer(operands, i);
        const bool right =
            bits_of(reference.replayed[i]) == bits_of(answer.replayed) &&
            std::fabs(reference.exact[i] - answer.exact) <= 1e-13 * answer.magnitude &&
            reference.magnitude[i] >= answer.magnitude &&
            reference.magnitude[i] <= 1.001 * answer.magnitude;
        wrong += right ? 0 : 1;
    }
    CHECK(wrong == 0);
}

TEST_CASE("the replay fuses its steps, and the plain loop does not") {
    // -1 · 1 + (1 + 2^-12)² is 2^-11 + 2^-24, and a separate multiplication loses the last term.
    ThreadPool pool(1);
    Operands<float> operands{
        .shape = {1, 1, 2}, .a_values = HostArray<float>(2), .b_values = HostArray<float>(2)};
    operands.a_values[0] = -1;
    operands.b_values[0] = 1;
    operands.a_values[1] = operands.b_values[1] = 1 + 0x1p-12F;
    const auto reference = make_panel_reference(pool, operands, {{0, 1}, {0, 1}},
                                                {.replay = true, .plain_loop = true});
    CHECK(reference.replayed[0] == 0x1p-11F + 0x1p-24F);
    CHECK(reference.plain_loop_error == 0x1p-24);
}

TEST_CASE("a seed gives the same inputs everywhere, whatever the threads and the layout") {
    const auto hash = [](std::size_t threads, bool transposed, Data data) {
        ThreadPool pool(threads);
        const auto operands = make_dense<double>(
            pool, {.shape = {300, 2, 300, 1, transposed}, .type = Dtype::fp64}, data);
        std::uint64_t sum = 0;
        for (std::size_t i = 0; i < 90'000; ++i) {
            sum = (sum * 31) + bits_of(*operands.a().at(0, i / 300, i % 300));
        }
        return sum;
    };
    CHECK(hash(1, false, Data::uniform) == hash(3, true, Data::uniform));
    // Worked out by a separate implementation of the generator, in Python's integers and floats.
    CHECK(hash(2, false, Data::uniform) == 0xc4c569ead01f348c);
    CHECK(hash(2, false, Data::normal) == 0x50764d2758b603e9);
}

TEST_CASE("ramp is the student's data") {
    ThreadPool pool(1);
    const auto operands = make_dense<float>(pool, {.shape = {10, 10, 10}}, Data::ramp);
    CHECK(operands.a_values[0] == 0.5F);
    CHECK(operands.a_values[68] == static_cast<float>((1.0 / 67) + 0.5));
}

TEST_CASE("integer operands are numbers of their type, and their sums stay exact for any k") {
    ThreadPool pool(2);
    const Dtype type =
        GENERATE(Dtype::fp32, Dtype::tf32, Dtype::fp16, Dtype::bf16, Dtype::fp8, Dtype::int8);
    const std::size_t k = GENERATE(1, 2000, 8191, 8192, 40'000);
    const auto operands = make_integers<float>(pool, {.shape = {2, 3, k}, .type = type});
    CHECK(std::ranges::all_of(operands.a_values.view(),
                              [&](float a) { return a != 0 && round_to(type, a) == a; }));
    for (std::size_t i = 0; i < 6; ++i) {
        const double magnitude = scalar_answer(operands, i).magnitude;
        CHECK((magnitude > 0 && magnitude < static_cast<double>(exact_sum_limit(type))));
    }
}

TEST_CASE("the quick reference for integers is exact, also where the sums pass 2^24") {
    ThreadPool pool(2);
    const Shape shape{3, 2, 60'000};
    auto operands = make_integers<float>(pool, {.shape = shape, .type = Dtype::int8});
    for (HostArray<float>* values : {&operands.a_values, &operands.b_values}) {
        std::ranges::transform(values->span(), values->data(),
                               [](float x) { return std::fabs(x); });
    }
    const auto reference =
        make_panel_reference(pool, operands, all_panels(shape).front(), {.small_integers = true});
    for (std::size_t i = 0; i < shape.outputs(); ++i) {
        CHECK(reference.exact[i] > 0x1p24);
        CHECK(reference.exact[i] == scalar_answer(operands, i).exact);
    }
}

TEST_CASE("one-hot products are what a full product of their operands gives") {
    ThreadPool pool(2);
    using Sparse = OneHotOperands<float>::Sparse;
    const OneHotOperands<float> inputs(pool, {.shape = {9, 11, 13, 2, true}},
                                       GENERATE(Sparse::a, Sparse::b));
    const auto product = scalar_product(inputs.operands());
    for (std::size_t i = 0; i < product.values.size(); ++i) {
        REQUIRE((product.values[i] == inputs.expected_at(i) && product.values[i] != 0));
    }
}

TEST_CASE("checksums catch any one flipped bit, and say where it is") {
    ThreadPool pool(2);
    const auto operands = make_integers<float>(pool, {.shape = {19, 23, 40, 2, false, true}});
    auto observed = scalar_product(operands);
    CHECK(against_checksums(pool, operands, observed, Random(1)).mismatches == 0);
    for (unsigned bit = 0; bit < 32; ++bit) {
        const std::size_t index = Random(2).below(bit, observed.values.size());
        const float right =
            std::exchange(observed.values[index],
                          std::bit_cast<float>(bits_of(observed.values[index]) ^ (1U << bit)));
        const Evidence evidence = against_checksums(pool, operands, observed, Random(1));
        REQUIRE(evidence.mismatches == 1);
        CHECK(evidence.first.front().index == index);
        observed.values[index] = right;
    }
}

TEST_CASE("the bound holds a plain sum of equal terms, and not an error just past it") {
    ThreadPool pool(2);
    const auto operands = make_dense<float>(pool, {.shape = {4, 4, 2048}}, Data::ramp);
    Reference<float> reference(pool, operands, all_panels(operands.shape), {.magnitudes = true});
    const Bound bound = rounding_bound(Dtype::fp32, 2048);
    auto observed = scalar_product(operands);
    const auto first_run = scalar_product(operands);
    CHECK(reference.against_bound(observed, bound).mismatches == 0);
    CHECK(against_other_run(pool, operands, observed, first_run, bound).mismatches == 0);

    // The terms are positive, so the bound is 2048 · 2^-24 = 1.22e-4 of the value.
    observed.values[5] *= 1.00014F;
    CHECK(reference.against_bound(observed, bound).mismatches == 1);
    observed.values[5] *= 1.0002F;
    CHECK(against_other_run(pool, operands, observed, first_run, bound).mismatches == 1);
}

TEST_CASE("two runs are held close together, however far apart the factors' exponents lie") {
    ThreadPool pool(2);
    const auto operands = make_dense<float>(pool, {.shape = {20, 30, 400}}, Data::exponents);
    auto observed = scalar_product(operands);
    observed.values[77] *= -1;
    CHECK(against_other_run(pool, operands, observed, scalar_product(operands),
                            rounding_bound(Dtype::fp32, 400))
              .mismatches == 1);
}

TEST_CASE("a wrong CPU reference is an error, and no accusation of the device") {
    ThreadPool pool(1);
    auto operands = make_dense<float>(pool, {.shape = {4, 4, 4}}, Data::uniform);
    Reference<float> reference(pool, operands, all_panels(operands.shape),
                               {.magnitudes = true, .replay = true});
    reference.prepare();
    operands.a_values[0] += 1;
    CHECK_THROWS_AS(reference.against_replay(scalar_product(operands)), Error);
    CHECK_THROWS_AS(
        reference.against_bound(scalar_product(operands), rounding_bound(Dtype::fp32, 4)), Error);
}

TEST_CASE("panels cover a product past 2^31 elements in order") {
    const Shape shape = GENERATE(Shape{50'000, 50'000, 9}, Shape{2, 3'000'000'000, 1});
    std::size_t covered = 0;
    for (const Panel& panel : all_panels(shape)) {
        REQUIRE((panel.rows.begin * shape.n) + panel.cols.begin == covered);
        REQUIRE(panel.size() <= panel_values);
        covered += panel.size();
    }
    CHECK(covered == shape.outputs());
}

TEST_CASE("the sample has a row through every tile, and its reference is of those rows") {
    ThreadPool pool(2);
    const Shape shape = GENERATE(Shape{1, 5, 3}, Shape{3, 130, 4, 9}, Shape{129, 3, 4, 3, true},
                                 Shape{700, 260, 5});
    const auto operands = make_dense<float>(pool, {.shape = shape}, Data::uniform);
    const Tiling tiling = Extent{.batches = shape.batch, .rows = shape.m, .cols = shape.n}.tiling();
    std::set<std::size_t> touched;
    for (const Panel& panel : sample_panels(shape)) {
        const auto reference = make_panel_reference(pool, operands, panel, {.replay = true});
        for (std::size_t i = 0; i < panel.size(); ++i) {
            const std::size_t index = (panel.row(i / shape.n) * shape.n) + (i % shape.n);
            REQUIRE(reference.replayed[i] == scalar_answer(operands, index).replayed);
            touched.insert(tiling.tile_of(index));
        }
    }
    CHECK(touched.size() == tiling.tiles());
}

TEST_CASE("on every kind of data the blocked model is the plain one, and inside the bound") {
    using enum Dtype;
    ThreadPool pool(2);
    const Dtype type = GENERATE(fp16, bf16, tf32, fp8);
    const Shape shape = GENERATE(Shape{3, 35, 600}, Shape{30, 30, 2});
    for (const std::string_view name : data_names) {
        const auto operands =
            make_dense<float>(pool, {.shape = shape, .type = type}, from_name<Data>(name).value());
        for (const Route route : {Route::mma_sync, Route::cublas}) {
            const auto model = dot_model_for({.compute_capability = 90}, type, route).tensor_cores;
            const auto reference =
                make_panel_reference(pool, operands, all_panels(shape).front(),
                                     {.magnitudes = true, .replay = true, .tensor_cores = model});
            std::size_t wrong = 0;
            for (std::size_t i = 0; i < shape.outputs(); ++i) {
                const float sum = reference.replayed[i];
                const bool right =
                    bits_of(sum) == bits_of(scalar_answer(operands, i, model).replayed) &&
                    std::fabs(sum - reference.exact[i]) <=
                        rounding_bound(type, shape.k).at(reference.magnitude[i]);
                wrong += right ? 0 : 1;
            }
            INFO(name_of(type) << " " << name);
            CHECK(wrong == 0);
        }
    }
}

TEST_CASE("on the probe for the order, a sum that is split in two changes many values") {
    using enum Dtype;
    ThreadPool pool(2);
    const Dtype type = GENERATE(fp16, bf16, tf32, fp8);
    const std::size_t k = GENERATE(512, 1025, 6000);
    const auto probe =
        make_order_probe<float>(pool, {.shape = {16, 16, k, 1, false, true}, .type = type});
    const auto model =
        dot_model_for({.compute_capability = 90}, type, Route::cublas).tensor_cores.value();
    const std::size_t half = k / 256 * 128;
    std::size_t changed = 0;
    for (std::size_t i = 0; i < 256; ++i) {
        const auto a = probe.a_values.view().subspan(i / 16 * k, k);
        const auto b = probe.b_values.view().subspan(i % 16 * k, k);
        const float split =
            dot(model, a.first(half), b.first(half)) + dot(model, a.subspan(half), b.subspan(half));
        changed += split != dot(model, a, b) ? 1 : 0;
    }
    INFO(name_of(type) << ", k = " << k);
    CHECK(changed > 64);
}

TEST_CASE("each kind of data has what its name says") {
    ThreadPool pool(2);
    const Dtype type = GENERATE(Dtype::fp32, Dtype::fp16, Dtype::bf16, Dtype::fp8);
    const NumberFormat format = format_of(type);
    const InputSpec spec{.shape = {100, 100, 200}, .type = type};
    const auto share = [&](Data data, auto has) {
        const auto operands = make_dense<float>(pool, spec, data);
        const auto count = std::ranges::count_if(operands.a_values.view(),
                                                 [&](float a) { return has(std::fabs(a)); });
        return static_cast<double>(count) / 20'000;
    };
    const double least = format.smallest_normal();
    CHECK(share(Data::subnormal, [&](double a) { return a > 0 && a < least; }) > 0.15);
    CHECK(share(Data::sparse, [](double a) { return a == 0; }) > 0.8);
    CHECK(share(Data::heavy_tailed, [](double a) { return a > 12; }) > 0.003);
    CHECK(share(Data::exponents, [&](double a) { return a < 8 * least; }) > 0);
    CHECK(share(Data::exponents, [&](double a) { return a > format.largest / 8; }) > 0);
    CHECK(share(Data::full_mantissas, [&](double a) {
              return a + format.spacing_at(a) == std::exp2(std::ilogb(a) + 1);
          }) == 1);
    const auto answer = scalar_answer(make_dense<float>(pool, spec, Data::cancelling), 7);
    CHECK(std::fabs(answer.exact) < answer.magnitude * format.unit_roundoff());
}

}  // namespace gpudiag::matmul
