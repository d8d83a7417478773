#include <sstream>

#include "lib/arrays/npy_writer.hpp"
#include "lib/arrays/reader.hpp"
#include "lib/base/random.hpp"
#include "tests/support/arrays.hpp"
#include "tests/support/catch.hpp"

namespace gpudiag::test {

using namespace std::string_literals;
using Numbers = std::vector<double>;

namespace {

std::string npy(const std::string& descr, const std::string& shape, const std::string& data,
                const std::string& fortran = "False") {
    return npy_file(
        "{'descr': '" + descr + "', 'fortran_order': " + fortran + ", 'shape': " + shape + ", }",
        data);
}

}  // namespace

TEST_CASE("an array that gpudiag saves comes back with every bit") {
    for (std::uint64_t seed = 0; seed < 20; ++seed) {
        const Random random(seed);
        const Dimensions shape{1 + random.below(0, 5), 1 + random.below(1, 70),
                               1 + random.below(2, 9)};
        std::ostringstream out;
        write_npy(out, array_to_save("x", shape, [&](std::size_t i) {
                      return std::bit_cast<double>(random.bits(i));
                  }));
        const Array array = parsed(out.str());
        REQUIRE(array.shape == shape);
        std::size_t changed = 0;
        for (std::size_t i = 0; i < array.size(); ++i) {
            changed += array.bits_at(i) != random.bits(i) ? 1 : 0;
        }
        CHECK(changed == 0);
    }
}

TEST_CASE("npy files are read in every version, byte order and numeric type") {
    for (const int version : {1, 2, 3}) {
        CHECK(
            values_in(parsed(npy_file("{\"shape\":(1L,),\"fortran_order\":False,\"descr\":\"<f4\"}",
                                      "\0\0\xc0\x3f"s, version))) == Numbers{1.5});
    }
    CHECK(values_in(parsed(npy(">f4", "(1,)", "\x3f\xc0\0\0"s))) == Numbers{1.5});
    CHECK(values_in(parsed(npy("<f2", "(2,)", "\0\x3e\x01\0"s))) == Numbers{1.5, 0x1p-24});
    CHECK(values_in(parsed(npy(">f8", "()", "\xc0\x04\0\0\0\0\0\0"s))) == Numbers{-2.5});
    CHECK(values_in(parsed(npy(">c8", "(1,)", "\x3f\x80\0\0\xc0\0\0\0"s))) == Numbers{1, -2});
    CHECK(values_in(parsed(npy("|i1", "(1,)", "\xfe"))) == Numbers{-2});
    CHECK(values_in(parsed(npy("|u1", "(1,)", "\xfe"))) == Numbers{254});
    CHECK(values_in(parsed(npy(">i2", "(1,)", "\xff\xfd"))) == Numbers{-3});
    CHECK(values_in(parsed(npy("<u4", "(1,)", "\xff\xff\xff\xff"))) == Numbers{4294967295});
    CHECK(values_in(parsed(npy(">i8", "(1,)", "\xff\xff\xff\xff\xff\xff\xff\xfb"))) == Numbers{-5});
}

TEST_CASE("arrays stored by columns come out by rows") {
    const std::string twelve = raw_bytes(std::vector<float>{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11});
    CHECK(values_in(parsed(npy("<f4", "(2, 3, 2)", twelve, "True"))) ==
          Numbers{0, 6, 2, 8, 4, 10, 1, 7, 3, 9, 5, 11});
    CHECK(values_in(parsed(npy("<c8", "(2, 3)", twelve, "True"))) ==
          Numbers{0, 1, 4, 5, 8, 9, 2, 3, 6, 7, 10, 11});
    CHECK(values_in(parsed(twelve, {.type = Dtype::fp32, .column_major = true, .shape = {0, 4}})) ==
          Numbers{0, 3, 6, 9, 1, 4, 7, 10, 2, 5, 8, 11});
}

TEST_CASE("a damaged or foreign binary file is refused with its reason") {
    const std::string one = "\0\0\x80\x3f"s;
    CHECK(contains(refusal(npy("<f4", "(2,)", one)), "promises 2 values"));
    CHECK(contains(refusal(npy("<f4", "(1,)", one + one)), "8 bytes follow"));
    CHECK(contains(refusal(npy("<f4", "(4294967296, 4294967296, 1)", "")), "promises"));
    CHECK(contains(refusal(npy("<f4", "(0, 3)", "")), "empty"));
    CHECK(contains(refusal(npy("<f4", "(-1,)", one)), "damaged"));
    CHECK(contains(refusal(npy("|O", "(1,)", "\x80\x04")), "pickled"));
    CHECK(contains(refusal(npy("<U3", "(1,)", one)), "'U3'"));
    CHECK(contains(refusal(npy("<f4", "(1,)", one).substr(0, 30)), "ends inside"));
    CHECK(contains(refusal("\x80\x04\x95"), "pickle"));
    CHECK(contains(refusal("PK\x03\x04"), "zip"));
    CHECK(contains(refusal(""), "empty"));
    CHECK(contains(refusal(one), "raw binary"));
    CHECK(contains(refusal(one + "x", {.type = Dtype::fp32}), "5 bytes"));
    CHECK(
        contains(refusal(one + one + one, {.type = Dtype::fp32, .shape = {2, 2}}), "2×2 takes 4"));
}

TEST_CASE("standard input and pipes serve every case of a run") {
    const ShellResult ran =
        shell(R"(printf '1 2\n3 4\n' | gpudiag matmul --a - --b <(printf '5 6\n7 8\n') -d cpu -j)");
    REQUIRE(ran.status == 0);
    CHECK(ran.record().results.size() == 2);
    CHECK(shell("gpudiag compare - -").status == 2);
    CHECK(contains(shell("gpudiag compare missing.npy missing.npy").out,
                   "missing.npy: it cannot be read"));
}

TEST_CASE("an input is never written over by an output") {
    const TempFolder folder;
    folder.write("a.csv", "1.5\n");
    CHECK(shell("gpudiag compare a.csv a.csv -o ./a.csv", folder).status == 2);
    CHECK(folder.read("a.csv") == "1.5\n");
}

}  // namespace gpudiag::test
