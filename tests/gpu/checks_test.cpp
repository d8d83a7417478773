#include "checks/knn/inputs.hpp"
#include "checks/svd/inputs.hpp"
#include "tests/support/arrays.hpp"
#include "tests/support/catch.hpp"

namespace gpudiag::test {

TEST_CASE("on a GPU sqrt-chain passes for every kind of data, around warps and blocks", "[gpu]") {
    require_gpu();
    CommandFixture commands("0");
    for (const char* data : {"index", "random", "special"}) {
        for (const std::size_t n : {1, 31, 32, 33, 255, 256, 257, 1023, 1025, 65537, 300000}) {
            for (const char* arithmetic : {"--dtype fp32", "--dtype fp64", "--fast-math"}) {
                commands.expect_pass(
                    fmt::format("sqrt-chain --n {} --data {} {}", n, data, arithmetic));
            }
        }
    }
    for (const char* launch : {"--block-size 4", "--block-size 1024 --dtype fp64",
                               "--block-size 33 --n 4e6", "--grid 2147483647"}) {
        commands.expect_pass(fmt::format("sqrt-chain {}", launch));
    }
}

TEST_CASE("on a GPU the root of every float is right, and so is a size past 2^32", "[gpu]") {
    require_gpu();
    CommandFixture commands("0");
    for (const char* options :
         {"--exhaustive", "--exhaustive --fast-math", "--n 4294967297 --depth 1"}) {
        const Result result = commands.run_one(fmt::format("sqrt-chain {}", options));
        INFO(describe(result));
        CHECK((result.verdict == Verdict::pass && result.compared >= std::size_t{1} << 32U));
    }
    commands.expect_caught("sqrt-chain --exhaustive", "bit-flip:1000000000:0", Cause::bit_flip);
}

TEST_CASE("on a GPU knn passes for every kind of data, around warps and blocks", "[gpu]") {
    require_gpu();
    CommandFixture commands("0");
    for (const std::string_view data : knn::data_names) {
        for (const char* size :
             {"--n 2 --k 1", "--n 31 --k 30", "--n 32 --k 5 --dim 1", "--n 33 --k 32",
              "--n 127 --k 33 --dim 3", "--n 128 --k 127", "--n 129 --k 128 --dim 9",
              "--n 1025 --k 256", "--n 2001 --k 64 --dim 128"}) {
            for (const std::string_view impl : knn::impl_names) {
                commands.expect_pass(fmt::format("knn {} --data {} --impl {}", size, data, impl));
            }
        }
        for (const char* size : {"--n 2049 --k 2048", "--n 9001 --k 2048", "--n 9001 --k 513",
                                 "--n 20011 --k 170", "--n 20011 --k 1", "--n 9001 --k 20 --dim 3",
                                 "--n 9001 --k 20 --dim 5", "--n 50021 --k 2048"}) {
            commands.expect_pass(fmt::format("knn {} --data {}", size, data));
        }
    }
    CHECK(commands.run_one("knn --n 1000 --k 100 -v").metric("watchdog_n") > 1000);
}

TEST_CASE("on a GPU svd is right for every algorithm, type, shape and kind of data", "[gpu]") {
    require_gpu();
    CommandFixture commands("0");
    for (const std::string_view data : svd::data_names) {
        for (const char* type : {"fp32", "fp64", "complex64", "complex128"}) {
            for (const char* shape :
                 {"--m 1 --n 1", "--m 700 --n 33", "--m 31 --n 300", "--m 65 --n 65"}) {
                for (const Result& result : commands.run(
                         fmt::format("svd --algo all --tasks 2 --threads 2 --data {} --dtype {} {}",
                                     data, type, shape))) {
                    INFO(describe(result));
                    const bool at_its_limit = result.case_name == "gesvda" &&
                                              result.verdict == Verdict::warn &&
                                              result.has_finding(Cause::no_convergence);
                    CHECK((result.verdict == Verdict::pass || at_its_limit));
                }
            }
        }
    }
    commands.expect_pass(
        "svd --m 500 --n 60 --algo all --threads 9 --tasks 60 --handles 2 --alloc once");
    CHECK(commands.run_one("svd --m 500 --n 60 --algo gesvda --data rank-one").verdict ==
          Verdict::warn);
}

TEST_CASE("on a GPU gesvda's limit hides no fault", "[gpu]") {
    require_gpu();
    CommandFixture commands("0");
    for (const std::string fault : {"bit-flip", "nan", "intermittent:100:3"}) {
        const Result result = commands.run_one(
            "svd --m 500 --n 60 --algo gesvda --data rank-one --threads 1 --inject " + fault);
        INFO(describe(result));
        CHECK(result.verdict == Verdict::fail);
    }
}

TEST_CASE("on a GPU a long factor that is too large to fetch for each task is still verified",
          "[gpu]") {
    require_gpu();
    require_free_gpu_memory(4);
    CommandFixture commands("0");
    const std::string command = "svd --m 600000 --n 60 --threads 1 --tasks 3";
    CHECK(commands.run_one(command).metric("tasks_verified") == 3);
    commands.expect_caught(command, "intermittent:100:0", Cause::intermittent);
}

TEST_CASE("on a GPU twenty threads get right factors, task after task", "[gpu]") {
    require_gpu();
    require_free_gpu_memory(12);
    const Result result = CommandFixture("0").run_one("svd --threads 20 --tasks 300");
    INFO(describe(result));
    CHECK(result.verdict == Verdict::pass);
}

TEST_CASE("on a GPU every check names each planted fault", "[gpu]") {
    require_gpu();
    CommandFixture commands("0");
    for (const char* command : {"sqrt-chain", "sqrt-chain --dtype fp64 --data random",
                                "knn --n 5001 --k 50", "svd --m 2000 --n 100 --algo all",
                                "idle-latency --cycles 60 --interval 1ms --idle 20ms"}) {
        commands.expect_all_caught(command);
    }
}

TEST_CASE("on a GPU idle-latency checks every sum, in each of its modes", "[gpu]") {
    require_gpu();
    const Record record =
        shell("gpudiag idle-latency --remedies --cycles 50 --idle 100ms --n 1000 --json").record();
    CHECK(record.results.size() == 4);
    for (const Result& result : record.results) {
        CHECK((result.is_right() && result.compared > 200'000));
    }
}

TEST_CASE("on a GPU a user's own inputs are run and verified", "[gpu]") {
    require_gpu();
    const TempFolder folder;
    folder.write("x.npy", npy_of(random_floats(1, 4900), {70, 70}));
    for (const char* command :
         {"matmul --a x.npy --b x.npy --dtype all", "sqrt-chain --input x.npy",
          "knn --points x.npy --k 9", "svd --a x.npy"}) {
        const ShellResult ran = shell(fmt::format("gpudiag {}", command), folder);
        INFO(ran.out << ran.err);
        CHECK(ran.status == 0);
    }
}

}  // namespace gpudiag::test
