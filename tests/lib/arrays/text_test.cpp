#include <cmath>

#include "lib/base/random.hpp"
#include "tests/support/arrays.hpp"
#include "tests/support/catch.hpp"

namespace gpudiag::test {

using Numbers = std::vector<double>;

TEST_CASE("a table gives the same values however it was saved") {
    const std::string text = GENERATE(
        "1.5 -2.25\n1000.5 4.0\n0.125 6.5\n", "1.5,-2.25\r\n1000.5,4\r\n0.125,6.5",
        "1.5\t-2.25\r1000.5\t4\r0.125\t6.5\r",
        "\xef\xbb\xbf"
        "1,5;-2,25\n1000,5;4\n0,125;6,5\n",
        "1,5\t-2,25\n1.000,5\t4\n0,125\t6,5\n",
        "\"1,5\",\"-2,25\"\n\"1000,5\",\"4\"\n\"0,125\",\"6,5\"\n",
        "1.5,-2.25\n\"1,000.5\",4\n0.125,6.5\n",
        "Run 3, on Tuesday\n\nx,y\n1.5,-2.25\n,\n1000.5,4\n\n0.125,6.5\nDone.\n",
        "sep=;\nx;y;\n1,5;-2,25;\n1000,5;4;\n0,125;6,5;\n",
        "# saved by NumPy\n1.500e+00 -2.250e+00\n1.0005e+03 4.000e+00\n1.250e-01 6.500e+00\n",
        "  +1.5D+000   −2.25\n  1000.5  4.\n  .125  6.5\n",
        "[[1.5, -2.25],\n [1000.5, 4.0],\n [0.125, 6.5]]\n", "1.5 -2.25;\n1000.5 4;\n0.125 6.5;\n",
        "0x1.8p+0 -0x1.2p+1\n0x1.f44p+9 0x1p+2\n0x1p-3 0x1.ap+2\n",
        ",0,1\n0,1.5,-2.25\n1,1000.5,4.0\n2,0.125,6.5\n", "0,1\n1.5,-2.25\n1000.5,4.0\n0.125,6.5\n",
        "index;x;y\n1;1,5;-2,25\n2;1000,5;4\n3;0,125;6,5\n",
        "0 1.5 -2.25\n1 1000.5 4.0\n2 0.125 6.5\n");
    INFO(text);
    const Array array = parsed(text);
    CHECK(array.shape == Dimensions{3, 2});
    CHECK(values_in(array) == Numbers{1.5, -2.25, 1000.5, 4, 0.125, 6.5});
}

TEST_CASE("floats and doubles that are printed in full come back to the bit, in their own type") {
    std::vector<float> floats = random_floats(3, 500);
    std::string doubles;
    for (std::size_t i = 0; i < floats.size(); ++i) {
        floats[i] = std::ldexp(floats[i], static_cast<int>(i % 200) - 100);
        doubles += fmt::format("{:.17g}\n", Random(4).signed_unit(i));
    }
    for (const char* format : {"{:.9g}", "{:.18e}", "{}"}) {
        const Array array = parsed(text_of(floats, 5, format, ","));
        CHECK(array.type == Dtype::fp32);
        CHECK(array.bytes.view == raw_bytes(floats));
        CHECK(array.print_error(floats[100]) == 0);
    }
    CHECK(parsed(doubles).type == Dtype::fp64);
    CHECK(parsed(doubles).at(77) == Random(4).signed_unit(77));
}

TEST_CASE("the error of printing covers what each format loses, and little more") {
    std::vector<float> values = random_floats(5, 400);
    for (std::size_t i = 0; i < values.size(); ++i) {
        values[i] *= static_cast<float>(1 + i);
    }
    for (const char* format : {"{:.6f}", "{:.2f}", "{:g}", "{:.3e}", "{:.5g}"}) {
        INFO(format);
        const Array array = parsed(text_of(values, 1, format));
        double largest_share = 0;
        for (std::size_t i = 0; i < values.size(); ++i) {
            if (array.at(i) != values[i]) {
                largest_share = std::max(largest_share, std::fabs(array.at(i) - values[i]) /
                                                            array.print_error(array.at(i)));
            }
        }
        CHECK((largest_share > 0.5 && largest_share <= 1));
    }
}

TEST_CASE("every spelling of NaN and infinity is read, and so are complex numbers") {
    for (const char* nan : {"nan", "NaN", "-nan(ind)", "1.#QNAN0", "-1.#IND00", "1.#SNAN"}) {
        CHECK(std::isnan(parsed(nan).at(0)));
    }
    CHECK(values_in(parsed("inf -Inf 1.#INF -1.#INF00 1.#J")) ==
          Numbers{INFINITY, -INFINITY, INFINITY, -INFINITY, INFINITY});
    const Array complex = parsed("3, (1.5e-0-2e+0j)\n1+2i, -0.5i\n");
    CHECK((complex.is_complex && complex.shape == Dimensions{2, 2}));
    CHECK(values_in(complex) == Numbers{3, 0, 1.5, -2, 1, 2, 0, -0.5});
}

TEST_CASE(
    "a column that counts is kept where a header or the expected shape says that it is data") {
    CHECK(parsed("x,y\n0,1.5\n1,2.5\n2,3.5\n").shape == Dimensions{3, 2});
    CHECK(parsed("0,1.5\n1,2.5\n2,3.5\n", {.columns = 2}).shape == Dimensions{3, 2});
    CHECK(parsed("0 7\n1 8\n2 9\n").shape == Dimensions{3, 2});
    CHECK(contains(parsed("0,1.5\n1,2.5\n2,3.5\n").notes.at(0), "row numbers"));
}

TEST_CASE("one comma between digits is settled by evidence, or refused") {
    CHECK(contains(refusal("1,5\n2,25\n"), "line 1: '1,5' may be one number"));
    CHECK(values_in(parsed("1,5\n2,05\n")) == Numbers{1.5, 2.05F});
    CHECK(values_in(parsed("1,5\n2,-3\n")) == Numbers{1, 5, 2, -3});
    CHECK(values_in(parsed("value\n1,5\n")) == Numbers{1.5});
    CHECK(values_in(parsed("a,b\n1,5\n")) == Numbers{1, 5});
    CHECK(values_in(parsed("1,5\n", {.columns = 1})) == Numbers{1.5});
}

TEST_CASE("a damaged table is refused with its line, never read around") {
    CHECK(contains(refusal("1 2 3\n4 5\n"), "line 2: it has 2 numbers"));
    CHECK(contains(refusal("1,2,3\n4,,6\n7,8,9\n"), "line 2: field 2 is empty"));
    CHECK(contains(refusal("1 2.O 3\n4 5 6\n"), "line 1: '2.O'"));
    CHECK(contains(refusal("1 2 3\n4 5 x\n"), "line 2: 'x'"));
    CHECK(contains(refusal("1 2\noops\n3 4\n"), "line 2: 'oops'"));
    CHECK(contains(refusal("1.5\n#N/A\n"), "line 2"));
    CHECK(contains(refusal("n/a,1.5\n2.5,3.5\n"), "line 1: 'n/a'"));
    CHECK(contains(refusal("  1.0e+03 *\n\n  1.5  2.5  3.5\n"), "line 1: it has a common factor"));
    CHECK(contains(refusal("1 000,5;2 000,5\n"), "semicolons between some numbers"));
    CHECK(contains(refusal("1.5;2\n1,5;3\n"), "mixes decimal points"));
    CHECK(contains(refusal("[1. 2. ... 8. 9.]\n"), "no row of numbers"));
    CHECK(contains(refusal("1e39\n", {.type = Dtype::fp32}), "too large"));

    const std::string whole = text_of(random_floats(1, 100), 2, "{:.6f}");
    CHECK(refusal(whole.substr(0, whole.size() - 1)).empty());
    CHECK(contains(refusal(whole.substr(0, whole.size() - 3)),
                   "line 50: its last number has fewer digits"));
}

}  // namespace gpudiag::test
