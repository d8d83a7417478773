// Made-up libraries, right and wrong, under the test of dense data.

#include <functional>

#include "checks/matmul/dense.hpp"
#include "lib/verify/matmul/dot_model.hpp"
#include "lib/verify/matmul/scalar.hpp"
#include "tests/support/catch.hpp"

namespace gpudiag::matmul {
namespace {

struct MadeLibrary final : Product<float> {
    /// The order of each value, by its index, and whether its run is the shifted one.
    std::function<std::optional<tensor_core::Model>(std::size_t, bool)> model_at;
    std::optional<std::size_t> flipped;  ///< In the runs that are not shifted.
    bool flips_on_all_sms = false;
    unsigned bit = 0;
    Operands<float> operands;

    void load(const Operands<float>& values) override {
        operands = {values.shape, HostArray<float>(values.a_values.size()),
                    HostArray<float>(values.b_values.size())};
        std::ranges::copy(values.a_values.view(), operands.a_values.data());
        std::ranges::copy(values.b_values.view(), operands.b_values.data());
    }
    void run(Observation<float>& into) override { make(into, false); }
    void run_shifted(Observation<float>& into) override { make(into, true); }

    void make(Observation<float>& into, bool shifted) const {
        into.values.resize_for_overwrite(operands.shape.outputs());
        for (std::size_t i = 0; i < into.values.size(); ++i) {
            const bool flips = i == flipped && (!shifted || flips_on_all_sms);
            const float sum = scalar_answer(operands, i, model_at(i, shifted)).replayed;
            into.values[i] = std::bit_cast<float>(bits_of(sum) ^ (flips ? 1U << bit : 0));
        }
    }
};

std::optional<tensor_core::Model> bf16_of(int compute_capability) {
    return dot_model_for({.compute_capability = compute_capability}, Dtype::bf16, Route::cublas)
        .tensor_cores;
}

/// A product in bf16 of two tiles, which is expected to be Hopper's.
struct DenseFixture {
    Shape shape{150, 24, 40};
    Data data = Data::uniform;
    DenseOptions options;
    MadeLibrary library;
    RepeatedRun<float> runs;

    DenseFixture() {
        library.model_at = [](std::size_t, bool) { return bf16_of(90); };
    }

    DenseOutcome judge() {
        ThreadPool pool(2);
        const InputSpec spec{.shape = shape, .type = Dtype::bf16};
        DenseCase<float> dense(pool, spec, data, make_dense<float>(pool, spec, data),
                               options.sampled ? sample_panels(shape) : all_panels(shape),
                               {.exact = false, .replay = true, .tensor_cores = bf16_of(90)});
        return test_dense(pool, library, dense, options, runs);
    }
};

}  // namespace

TEST_CASE_METHOD(DenseFixture,
                 "one value that differs while its tile matches the model is a fault") {
    data = GENERATE(Data::uniform, Data::ones, Data::sparse);
    CHECK(judge().matches_model());
    CHECK(runs.passed());

    library.flipped = 1234;
    library.flips_on_all_sms = true;
    library.bit = GENERATE(0, 20);
    judge();
    CHECK(runs.evidence.mismatches == 1);
    CHECK(runs.evidence.by_flipped_bit.at(library.bit) == 1);
}

TEST_CASE_METHOD(DenseFixture, "another order is no fault, however few values it changes") {
    const int other = GENERATE(80, 60);  // Ampere's adder, and fused multiply-adds.
    library.model_at = [=](std::size_t, bool) { return bf16_of(other); };
    bool changed_a_few = false;
    for (const std::size_t k : {2, 3, 9, 40}) {
        for (const Data kind : {Data::uniform, Data::sparse, Data::wide}) {
            shape.k = k;
            data = kind;
            const DenseOutcome outcome = judge();
            CHECK((runs.passed() && !outcome.doubts_model));
            changed_a_few = changed_a_few || (outcome.off_model > 0 && outcome.off_model < 10);
        }
    }
    CHECK(changed_a_few);
}

TEST_CASE_METHOD(DenseFixture, "a tile in another order does not hide a fault in the next") {
    library.model_at = [](std::size_t i, bool) { return bf16_of(i / 24 < 128 ? 60 : 90); };
    CHECK(judge().off_model > 100);
    CHECK(runs.passed());
    library.flipped = 140 * 24;
    judge();
    CHECK(runs.evidence.mismatches == 1);
}

TEST_CASE_METHOD(DenseFixture, "SMs that disagree are a fault, in any order and on any card") {
    const int order = GENERATE(60, 90);
    library.model_at = [=](std::size_t, bool) { return bf16_of(order); };
    library.flipped = 1234;
    options = {.knows_order = GENERATE(false, true),
               .trusts_model = false,
               .sampled = GENERATE(false, true)};
    CHECK(judge().agreement == Agreement::bits);
    CHECK(runs.evidence.mismatches == 1);
}

TEST_CASE_METHOD(DenseFixture, "a library may take another order when its work is cut otherwise") {
    library.model_at = [](std::size_t, bool shifted) { return bf16_of(shifted ? 60 : 90); };
    options.sampled = true;
    shape.k = GENERATE(3, 40);
    CHECK(judge().agreement == Agreement::bound);
    CHECK(runs.passed());
}

TEST_CASE_METHOD(DenseFixture,
                 "an unconfirmed model is doubted where all SMs differ from it alike") {
    library.flipped = 1234;
    library.flips_on_all_sms = true;
    options.trusts_model = false;
    CHECK(judge().doubts_model);
    CHECK(runs.passed());

    library.bit = 22;
    judge();
    CHECK_FALSE(runs.passed());
}

}  // namespace gpudiag::matmul
