// The rules for what the agent in Python tells of operators and of a launch's arguments.

#include <fmt/ranges.h>

#include "tests/support/catch.hpp"
#include "tests/support/made_trace.hpp"

namespace gpudiag::test {
namespace {

using enum trace::TensorUse;

constexpr trace::BufferId pinned = 4;

trace::Call call_at(MadeTrace& made, int line) {
    trace::Call call = made.call("", trace::CallKind::other);
    call.place = made.name(fmt::format(R"({{"file": "fit.py", "line": {}, "function": "f", )"
                                       R"("module": "up", "operator": "aten.mul", "node": "", )"
                                       R"("step": 0, "rank": ""}})",
                                       line));
    call.step = 3;
    return call;
}

/// An operator that launches one kernel, or with no stream one on the host.
void operate(MadeTrace& made, int line, trace::StreamId stream, trace::TensorAccess access) {
    if (stream != 0) {
        made.launch({.arguments = {}, .stream = stream});
    }
    made.add(trace::OperatorRan{call_at(made, line), stream, {access}});
}

Result two_operators(trace::TensorAccess first, trace::TensorAccess second, bool waits = false) {
    MadeTrace made;
    operate(made, 1, 10, first);
    if (waits) {
        made.add(trace::EventRecorded{5, 10}).add(trace::StreamWaited{11, 5});
    }
    operate(made, 2, 11, second);
    return made.wait().result();
}

Result host_beside_copy(bool is_download, trace::TensorUse use, bool waits = false) {
    MadeTrace made;
    made.add(trace::Allocated{.buffer = pinned,
                              .kind = trace::MemoryKind::pinned,
                              .address = MadeTrace::address_of(pinned),
                              .bytes = 64});
    const trace::Location host{trace::Space::pinned, pinned};
    const trace::Location gpu{trace::Space::device, 1};
    made.add(trace::Copied{.call = call_at(made, 1),
                           .id = 99,
                           .stream = 10,
                           .from = is_download ? gpu : host,
                           .to = is_download ? host : gpu,
                           .row_bytes = 64,
                           .is_asynchronous = true});
    if (waits) {
        made.wait();
    }
    operate(made, 2, 0, {pinned, {8, 16}, use});
    return made.result();
}

/// It reads buffer 1 and writes buffer 2. Only a captured launch has arguments from Python.
void launch_own(MadeTrace& made, bool is_captured = true) {
    made.launch({.python_arguments = is_captured ? "[]" : ""});
}

Result kernel_after_operator(trace::TensorAccess access, bool waits = false) {
    MadeTrace made;
    operate(made, 1, 10, access);
    if (waits) {
        made.add(trace::EventRecorded{5, 10}).add(trace::StreamWaited{trace::legacy_stream, 5});
    }
    launch_own(made);
    return made.wait().result();
}

Result launch_with(const std::vector<std::string>& arguments) {
    return MadeTrace()
        .launch({.python_arguments = fmt::format("[{}]", fmt::join(arguments, ", "))})
        .wait()
        .result();
}

std::string tensor(std::string_view shape, std::string_view strides) {
    return fmt::format(R"({{"name": "x", "type": "fp32", "shape": [{}], "strides": [{}]}})", shape,
                       strides);
}

std::string integer(int value) {
    return fmt::format(R"({{"name": "n", "type": "int64", "integer": {}}})", value);
}

}  // namespace

TEST_CASE("a tensor that one stream writes and another reads needs a wait between them") {
    const Result result = two_operators({1, {0, 400}, writes}, {1, {396, 800}, reads});
    CHECK(result.verdict == Verdict::fail);
    REQUIRE(result.findings.size() == 1);
    CHECK_THAT(result.findings.front().advice, has("wait_stream"));
    CHECK(result.findings.front().where == Where{.file = "fit.py",
                                                 .line = 2,
                                                 .function = "f",
                                                 .module_name = "up",
                                                 .operator_name = "aten.mul",
                                                 .step = 3});
    CHECK(two_operators({1, {0, 400}, writes}, {1, {0, 400}, reads}, true).findings.empty());
}

TEST_CASE("streams may share a buffer's other tensors, and may both read one") {
    CHECK(two_operators({1, {0, 400}, writes}, {1, {400, 800}, writes}).findings.empty());
    CHECK(two_operators({1, {0, 400}, reads}, {1, {0, 400}, reads}).findings.empty());
    CHECK(two_operators({1, {0, 400}, writes}, {1, {0, 400}, writes}).verdict == Verdict::warn);
}

TEST_CASE("a new tensor in memory that another stream still reads lacks record_stream") {
    const Result result = two_operators({1, {0, 400}, reads}, {1, {0, 400}, makes});
    REQUIRE(result.verdict == Verdict::fail);
    CHECK_THAT(result.findings.front().advice, has("record_stream"));
    CHECK(result.findings.front().where.line == 1);
}

TEST_CASE("a missing wait is only a warning in the warm-up before a graph is captured") {
    const auto verdict = [](bool looks_at_values, bool goes_on) {
        MadeTrace made;
        operate(made, 1, 10, {1, {0, 400}, makes});
        operate(made, 2, 11, {1, {0, 400}, reads});
        if (looks_at_values) {
            made.add(trace::Copied{.call = made.call("cudaMemcpy", trace::CallKind::copy),
                                   .stream = 11,
                                   .from = {trace::Space::device, 2},
                                   .to = {trace::Space::pageable},
                                   .row_bytes = 4});
        }
        made.add(trace::Noted{.fact = trace::Fact::capture_begun});
        if (goes_on) {
            operate(made, 3, 11, {1, {0, 400}, reads});
        }
        return made.wait().result().verdict;
    };
    CHECK(verdict(false, false) == Verdict::warn);
    CHECK(verdict(true, false) == Verdict::fail);
    CHECK(verdict(false, true) == Verdict::fail);
}

TEST_CASE("a kernel in the default stream must wait for the operator that makes its input") {
    const Result result = kernel_after_operator({1, {0, 400}, makes});
    CHECK(result.verdict == Verdict::warn);
    REQUIRE(result.findings.size() == 1);
    CHECK(result.findings.front().where.kernel == "add");
    CHECK_THAT(result.findings.front().evidence, has("fit.py:1") && !has("--thorough"));
    CHECK_THAT(result.findings.front().advice, has("getCurrentCUDAStream"));
    CHECK(kernel_after_operator({1, {0, 400}, makes}, true).findings.empty());
    CHECK(kernel_after_operator({1, {400, 800}, makes}).findings.empty());
    CHECK(kernel_after_operator({1, {0, 400}, reads}).findings.empty());
    CHECK(kernel_after_operator({2, {0, 400}, reads}).findings.empty());  // It takes a replay.
}

TEST_CASE("a kernel in the wrong stream is one finding, in whichever launch it goes wrong") {
    const auto result = [](bool is_own) {
        MadeTrace made;
        launch_own(made, is_own);
        made.wait();
        operate(made, 1, 10, {1, {0, 400}, makes});
        operate(made, 2, 10, {2, {0, 400}, makes});
        launch_own(made, false);
        return made.wait().result();
    };
    CHECK(result(true).findings.size() == 1);
    CHECK(result(false).findings.empty());
}

TEST_CASE("a tensor that gets the memory which a kernel still reads lacks record_stream") {
    MadeTrace made;
    made.launch({.stream = 11, .python_arguments = "[]"});
    operate(made, 1, 10, {1, {0, 400}, makes});
    const Result result = made.wait().result();
    REQUIRE(result.findings.size() == 1);
    CHECK_THAT(result.findings.front().advice, has("record_stream") && !has("default"));
}

TEST_CASE("the host may not read a download, or write to an upload, that is under way") {
    CHECK_THAT(host_beside_copy(true, reads).summary, has("reads a tensor that is still"));
    CHECK(host_beside_copy(false, writes).verdict == Verdict::fail);
    CHECK(host_beside_copy(false, reads).verdict == Verdict::pass);
    CHECK(host_beside_copy(true, reads, true).verdict == Verdict::pass);
}

TEST_CASE("an argument's type must be the one that the kernel declares, where bytes differ") {
    struct Row {
        const char* type;
        const char* declared;
        Verdict verdict;
    };
    for (const auto& [type, declared, verdict] : std::to_array<Row>({
             {"fp64", "float", Verdict::fail},
             {"fp32", "const double", Verdict::fail},
             {"int64", "float", Verdict::fail},
             {"fp64", "int", Verdict::fail},
             {"int32", "long long", Verdict::fail},
             {"int64", "unsigned int", Verdict::pass},
             {"fp64", "T", Verdict::pass},
             {"fp64", "const float * __restrict__", Verdict::warn},
             {"int64", "int*", Verdict::warn},
             {"fp32", "float4*", Verdict::pass},
             {"fp32", "unsigned char*", Verdict::pass},
             {"complex64", "float*", Verdict::pass},
         })) {
        INFO(type << " as " << declared);
        const bool is_array = std::string_view(declared).find('*') != std::string_view::npos;
        CHECK(launch_with(
                  {fmt::format(R"({{"name": "x", "type": "{}", "declared": "{}"{}}})", type,
                               declared, is_array ? R"(, "shape": [4], "strides": [1])" : "")})
                  .verdict == verdict);
    }
}

TEST_CASE("a tensor that is not contiguous is a finding only if nothing tells its strides") {
    const std::string transposed = tensor("6, 35", "1, 6");
    const std::string plain = tensor("6, 35", "35, 1");
    CHECK(launch_with({transposed, plain, integer(210)}).has_finding(Cause::wrong_stride));
    CHECK(launch_with({transposed, tensor("6", "1")}).has_finding(Cause::wrong_stride));
    CHECK(launch_with({tensor("6, 35", "70, 1"), integer(35)}).has_finding(Cause::wrong_stride));
    for (const std::vector<std::string>& right : std::vector<std::vector<std::string>>{
             {transposed, plain, integer(6)},
             {transposed, transposed, integer(210)},
             {transposed, tensor("1", "1"), integer(210)},
             {tensor("6, 35", "70, 1"), integer(2), integer(35)},
             {tensor("6, 35", "0, 1"), plain},
             {tensor("6, 1, 35", "35, 999, 1"), plain},
         }) {
        INFO(right.front());
        CHECK(launch_with(right).verdict == Verdict::pass);
    }
}

TEST_CASE("an operator whose launch is not known is not taken for one on the host") {
    MadeTrace made;
    operate(made, 1, 10, {1, {0, 64}, writes});
    trace::Call other_thread = call_at(made, 2);
    other_thread.thread = 2;
    made.add(trace::OperatorRan{other_thread, 10, {{1, {0, 64}, reads}}});
    CHECK(!made.wait().result().has_finding(Cause::stream_order));
}

}  // namespace gpudiag::test
