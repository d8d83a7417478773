#include "apps/gpudiag/commands/registry.hpp"
#include "checks/matmul/conclusion.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/command_fixture.hpp"
#include "tests/support/program.hpp"

namespace gpudiag::test {

TEST_CASE("matmul passes on the CPU back end for every type and kind of data") {
    CommandFixture commands;
    for (const std::string_view data : matmul::data_names) {
        commands.expect_pass("matmul --m 33 --n 17 --k 70 --dtype all --data " + std::string(data));
    }
}

TEST_CASE("matmul passes on the CPU back end for awkward shapes, judged in full or sampled") {
    const std::string shape = GENERATE(
        "--n 1", "--m 129 --n 3 --k 1300 --transpose-a", "--m 2 --n 4200 --k 650 --transpose-b",
        "--m 20001 --n 2 --k 2", "--n 3 --batch 700 --transpose-a --transpose-b",
        "--m 130 --n 5 --k 9000 --batch 2");
    CommandFixture commands;
    commands.expect_pass("matmul " + shape);
    commands.expect_pass("matmul --reference sampled " + shape);
    commands.expect_pass("matmul --dtype fp8 " + shape);
}

TEST_CASE("matmul names each fault that is planted in the CPU back end") {
    CommandFixture commands;
    const std::string command = "matmul --m 150 --n 70 --k 90 --dtype " +
                                std::string(GENERATE("fp32", "fp64", "bf16", "int8")) +
                                GENERATE("", " --reference sampled");
    commands.expect_caught(command, "bit-flip", Cause::bit_flip);
    commands.expect_caught(command, "bit-flip:77:0", Cause::bit_flip);
    commands.expect_caught(command, "not-run", Cause::not_run);
    commands.expect_caught(command, "tail-unwritten", Cause::tail_unwritten);
    commands.expect_caught(command, "short-copy", Cause::short_copy);
    commands.expect_caught(command, "out-of-bounds", Cause::out_of_bounds);
    commands.expect_caught(command, "launch-rejected", Cause::launch_rejected);
    commands.expect_caught(command, "intermittent", Cause::intermittent);
    if (!contains(command, "int8")) {
        commands.expect_caught(command, "nan", Cause::non_finite);
    }
    if (contains(command, "fp")) {
        commands.expect_caught(command, "reduced-precision", Cause::reduced_precision);
    }
}

TEST_CASE("matmul and burn catch a bit that is wrong only on dense data, in every type") {
    CommandFixture commands;
    const std::string fault = GENERATE("dense-flip", "dense-flip:77:20");
    for (const char* type : {"fp32", "fp64", "tf32", "fp16", "bf16", "fp8", "int8"}) {
        for (const char* command :
             {"matmul --m 150 --n 70 --k 90", "burn --duration 0 --size 1MiB"}) {
            commands.expect_caught(fmt::format("{} --dtype {}", command, type), fault,
                                   Cause::bit_flip);
        }
    }
}

TEST_CASE("with long sums, a wrong last bit shows in a single row and in small matrices too") {
    CommandFixture commands;
    for (const std::string shape : {"--m 1 --n 300 --k 500", "--batch 50 --n 8 --k 256"}) {
        commands.expect_caught("matmul --impl cublas --dtype bf16 " + shape, "dense-flip:5:0",
                               Cause::bit_flip);
    }
}

TEST_CASE("a large, thin product is not padded to several times its memory") {
    const matmul::Shape thin{.m = 200'000'000, .n = 2, .k = 2};
    CHECK(device_bytes(thin, Dtype::fp16, matmul::Impl::cublas) < 2.5e9);
}

TEST_CASE("a faulty SM is named from where the wrong values were made") {
    const auto results = CommandFixture().run("matmul --n 1024 --k 4 --inject faulty-sm:5");
    CHECK(results[0].findings.front().cause == Cause::faulty_sm);
    CHECK(contains(results[0].findings.front().evidence, "SM 5,"));
    // cuBLAS does not say which SM made what, so nothing could be planted there.
    CHECK(results[1].verdict == Verdict::skip);
}

TEST_CASE("the answer gives the device's error beside a plain loop's, and calls it rounding") {
    auto results = CommandFixture().run("matmul --n 200 --data ramp");
    CHECK(results[0].compared == 40'000);
    for (const Result& result : results) {
        CHECK(result.has_finding(Cause::rounding));
        CHECK((result.metric("max_error") > 1e-6 && result.metric("max_error") < 1e-3));
        CHECK((result.metric("cpu_loop_max_error") > 1e-6 &&
               result.metric("cpu_loop_max_error") < 1e-3));
    }
    CHECK(contains(matmul::conclude(results).at(0), "is rounding"));
}

TEST_CASE("a sampled run says what was compared how, and auto samples only what is too slow") {
    const Result result =
        CommandFixture().run_one("matmul --n 700 --k 8 --impl kernel --reference sampled");
    CHECK(contains(std::get<Text>(result.details.at(0).content).text, "by checksums"));

    const Job job =
        plan_jobs(find_check("matmul"), Params(find_check("matmul").parameters, {}), {}).front();
    CHECK_FALSE(matmul::request_of(job.what.params, 1).sampled);
    CHECK(matmul::request_of(job.what.params.with("n", "30000"), 16).sampled);
    CHECK_FALSE(matmul::request_of(job.what.params.with("n", "30000").with("reference", "full"), 16)
                    .sampled);
}

TEST_CASE("cuBLAS is suspected only if it is repeatably wrong where our kernel is right") {
    CommandFixture commands;
    const auto suspect = [&](const std::string& type, const std::string& fault) {
        std::vector results{
            commands.run_one("matmul --n 20 --impl kernel --dtype " + type),
            commands.run_one("matmul --n 20 --impl cublas --dtype " + type + " --inject " + fault)};
        matmul::conclude(results);
        return results[1].findings.front().suspect;
    };
    CHECK(suspect("fp32", "bit-flip") == Suspect::library);
    CHECK(suspect("fp32", "intermittent") == Suspect::hardware);
    CHECK(suspect("fp64", "bit-flip") == Suspect::hardware);
}

TEST_CASE("saving keeps the arrays of a failure, and nothing of a pass") {
    const TempFolder folder;
    CommandFixture commands;
    const std::string command =
        "matmul --m 3 --n 2 --k 5 --data ones --impl kernel --save " + folder.path().string();
    commands.expect_pass(command);
    CHECK(std::filesystem::is_empty(folder.path()));

    commands.run(command + " --inject bit-flip:5:31");
    const std::string run =
        std::filesystem::directory_iterator(folder.path())->path().filename().string() +
        "/kernel-fp32/";
    const std::string five("\x00\x00\xa0\x40", 4);
    const std::string minus_five("\x00\x00\xa0\xc0", 4);
    CHECK(contains(folder.read(run + "a.npy"), "'shape': (3, 5,)"));
    CHECK(folder.read(run + "b.npy").size() == 128 + (5 * 2 * 4));
    CHECK(folder.read(run + "expected.npy").ends_with(five + five));
    CHECK(folder.read(run + "actual.npy").ends_with(five + minus_five));
}

}  // namespace gpudiag::test
