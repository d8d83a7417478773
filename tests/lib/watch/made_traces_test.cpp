// What must never be tried on a real card, and what a healthy one does not show.

#include "tests/support/catch.hpp"
#include "tests/support/command_fixture.hpp"
#include "tests/support/made_trace.hpp"

namespace gpudiag::test {
namespace {

using namespace std::chrono_literals;

constexpr std::uint64_t first_buffer = MadeTrace::address_of(1);
constexpr std::uint64_t second_buffer = MadeTrace::address_of(2);
constexpr std::uint64_t third_buffer = MadeTrace::address_of(3);

Finding only_finding(const MadeTrace& made, Verdict verdict) {
    const Result result = made.result();
    INFO(describe(result));
    CHECK(result.verdict == verdict);
    REQUIRE(result.findings.size() == 1);
    return result.findings.front();
}

MadeTrace uploading() { return MadeTrace().upload(1, {0, 4000}, 10); }

}  // namespace

TEST_CASE("an illegal address is put to the first launch that did not finish") {
    const Finding finding = only_finding(MadeTrace()
                                             .launch({"before"})
                                             .launch({.kernel = "culprit", .finishes = false})
                                             .launch({.kernel = "after", .finishes = false})
                                             .fail("cudaMemcpy", 700)
                                             .fail("cudaFree", 700),
                                         Verdict::fail);
    CHECK(finding.cause == Cause::out_of_bounds);
    CHECK(finding.where.kernel == "culprit");
    CHECK(finding.where.launch == 2);
    CHECK_THAT(finding.evidence, has("cudaMemcpy was the first") && !has("kernel after"));
}

TEST_CASE("an illegal address names the argument that is a pointer of the host's") {
    const Finding finding =
        only_finding(MadeTrace()
                         .launch({.arguments = {0x7ffe00001000, second_buffer}, .finishes = false})
                         .fail("cudaMemcpy", 700),
                     Verdict::fail);
    CHECK_THAT(finding.evidence, has("Argument 1 of add is no memory that CUDA knows"));
}

TEST_CASE("a large size is not taken for host memory that a result could have come back in") {
    const Finding finding =
        only_finding(MadeTrace().launch({.arguments = {first_buffer, second_buffer, 0x7ffe00001000},
                                         .finishes = false}),
                     Verdict::error);
    CHECK_THAT(finding.evidence, has("never seen to finish"));
}

TEST_CASE("a program with nothing but managed memory is not passed") {
    constexpr std::uint64_t managed = MadeTrace::address_of(4);
    MadeTrace made;
    made.add(trace::Allocated{
        .buffer = 4, .kind = trace::MemoryKind::managed, .address = managed, .bytes = 4000});
    CHECK(
        only_finding(made.launch({.arguments = {managed, managed}}).wait(), Verdict::error).cause ==
        Cause::inconclusive);
}

TEST_CASE("a failed allocation comes before the illegal address that it leads to") {
    const Result result = MadeTrace()
                              .fail("cudaMalloc", 2, trace::CallKind::allocation)
                              .launch({.arguments = {first_buffer, 0}, .finishes = false})
                              .fail("cudaMemcpy", 700)
                              .result();
    REQUIRE(result.findings.size() == 2);
    CHECK(result.findings.front().cause == Cause::out_of_memory);
}

TEST_CASE("the program is not blamed for an allocation that guard zones could have made fail") {
    const auto suspect_of = [](std::uint64_t bytes) {
        MadeTrace made;
        made.add(trace::Failed{.call = made.call("cudaMalloc", trace::CallKind::allocation),
                               .status = 2,
                               .is_from_runtime = true,
                               .bytes = bytes,
                               .free_bytes = 1U << 30U});
        made.launch({.arguments = {first_buffer, 0}, .finishes = false}).fail("cudaMemcpy", 700);
        return made.result().findings.at(0).suspect;
    };
    CHECK(suspect_of((1U << 30U) + 1) == Suspect::unknown);
    CHECK(suspect_of(2U << 30U) == Suspect::program);
}

TEST_CASE("the watchdog is the set-up's, and an uncorrectable ECC error the hardware's") {
    const auto suspect_of = [](int status) {
        return only_finding(MadeTrace().launch({.finishes = false}).fail("cudaMemcpy", status),
                            Verdict::fail)
            .suspect;
    };
    CHECK(suspect_of(702) == Suspect::setup);
    CHECK(suspect_of(214) == Suspect::hardware);
}

TEST_CASE("an unknown error is no lost context if work succeeds after it") {
    CHECK(MadeTrace().fail("cudaGraphicsGLRegisterBuffer", 999).launch({}).result().verdict ==
          Verdict::pass);
    CHECK(MadeTrace().launch({}).fail("cudaMemcpy", 999).result().verdict == Verdict::fail);
}

TEST_CASE("a kernel must wait for the upload of its input, by any of CUDA's means") {
    CHECK(only_finding(uploading().launch({.stream = 11}), Verdict::fail).cause ==
          Cause::stream_order);
    const trace::EventRecorded record{7, 10};
    for (MadeTrace made :
         {uploading().wait(), uploading().add(record).add(trace::StreamWaited{11, 7}),
          uploading().add(record).add(trace::HostWaited{{}, trace::Awaited::event, 7}),
          uploading().add(trace::HostWaited{{}, trace::Awaited::stream, 10}),
          uploading().add(trace::Noted{.fact = trace::Fact::unseen_order})}) {
        CHECK(made.launch({.stream = 11}).result().verdict == Verdict::pass);
    }
}

TEST_CASE("an event orders only the work that came before its recording") {
    CHECK(MadeTrace()
              .add(trace::EventRecorded{7, 10})
              .upload(1, {0, 4000}, 10)
              .add(trace::StreamWaited{11, 7})
              .launch({.stream = 11})
              .result()
              .has_finding(Cause::stream_order));
}

TEST_CASE("the legacy stream takes turns with blocking streams alone") {
    CHECK(MadeTrace().upload(1, {0, 4000}, 12).launch({}).result().verdict == Verdict::pass);
    CHECK(uploading().launch({}).result().has_finding(Cause::stream_order));
}

TEST_CASE("a launch in the default stream is left out of the graph that its thread captures") {
    using enum trace::Fact;
    const auto note = [](trace::Fact fact, std::uint32_t thread = 1) {
        return trace::Noted{{.thread = thread}, fact};
    };
    const auto result = [](MadeTrace& made) { return made.wait().result(); };
    const Result escaped =
        result(MadeTrace().add(note(capture_begun)).launch({}).add(note(capture_ended)));
    CHECK(escaped.verdict == Verdict::warn);
    CHECK(escaped.has_finding(Cause::stream_order));
    for (MadeTrace made : {
             MadeTrace().add(note(capture_begun)).add(note(capture_ended)).launch({}),
             MadeTrace().add(note(capture_begun)).launch({.stream = 10}).add(note(capture_ended)),
             MadeTrace().add(note(capture_begun, 2)).launch({}).add(note(capture_ended, 2)),
             // The first capture failed.
             MadeTrace()
                 .add(note(capture_begun))
                 .launch({})
                 .add(note(capture_begun))
                 .add(note(capture_ended)),
         }) {
        CHECK(result(made).verdict == Verdict::pass);
    }
}

TEST_CASE("two reads are no race, and nor are two parts of one buffer") {
    CHECK(MadeTrace()
              .launch({.stream = 10})
              .launch({.arguments = {first_buffer, third_buffer, 1000}, .stream = 11})
              .result()
              .verdict == Verdict::pass);
    CHECK(MadeTrace()
              .upload(1, {0, 2000}, 10)
              .upload(1, {2000, 4000}, 11)
              .launch({.arguments = {first_buffer + 2000, second_buffer, 500}, .stream = 11})
              .result()
              .verdict == Verdict::pass);
}

TEST_CASE("memory may not be freed in one stream while another uses it") {
    MadeTrace made;
    made.launch({.stream = 10});
    made.add(trace::Freed{made.call("cudaFreeAsync", trace::CallKind::release), 1, 11});
    CHECK_THAT(only_finding(made, Verdict::fail).evidence, has("cudaFreeAsync frees it"));
}

TEST_CASE("calls are said to be slower after a pause only if they are") {
    const auto with_first_call = [](std::chrono::nanoseconds duration) {
        MadeTrace made;
        for (int burst = 0; burst < 5; ++burst) {
            made.pause().launch({}).wait(duration).launch({}).wait(200us);
        }
        return made;
    };
    CHECK(with_first_call(300us).result().verdict == Verdict::pass);
    const Finding finding = only_finding(with_first_call(8ms), Verdict::warn);
    CHECK(finding.cause == Cause::idle_slowdown);
    CHECK_THAT(finding.evidence, has("cudaDeviceSynchronize takes 8 ms after a pause"));
}

}  // namespace gpudiag::test
