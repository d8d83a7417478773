#pragma once

#include <string>
#include <vector>

#include "lib/arrays/array.hpp"
#include "tests/support/command_fixture.hpp"
#include "tests/support/program.hpp"

namespace gpudiag::test {

/// The bytes of a .npy file with this header, in version 1 unless told otherwise.
std::string npy_file(const std::string& header, std::string_view data, int version = 1);

template <class T>
std::string raw_bytes(const std::vector<T>& values) {
    return {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T)};
}

/// A row-major .npy file of float, double or int32; with `descr`, of any type with those bytes.
template <class T>
std::string npy_of(const std::vector<T>& values, const Dimensions& shape, std::string descr = "") {
    if (descr.empty()) {
        descr = (std::is_integral_v<T> ? "<i" : "<f") + std::to_string(sizeof(T));
    }
    std::string header = "{'descr': '" + descr + "', 'fortran_order': False, 'shape': (";
    for (const std::size_t extent : shape) {
        header += std::to_string(extent) + ", ";
    }
    return npy_file(header + "), }", raw_bytes(values));
}

/// Rows of values, each printed with an fmt format such as "{:.6f}".
std::string text_of(const std::vector<float>& values, std::size_t cols, std::string_view format,
                    std::string_view separator = " ");

/// `name` may be FILE:NAME.
Array parsed(std::string_view content, const ReadHints& hints = {},
             const std::string& name = "file");
std::vector<double> values_in(const Array& array);

/// What the reader says against the content, or "" if it takes it.
std::string refusal(std::string_view content, const ReadHints& hints = {},
                    const std::string& name = "file");

/// In [-1, 1).
std::vector<float> random_floats(std::uint64_t seed, std::size_t count);

/// Files in a folder of their own, and commands that are run on them in this process.
class FileFixture {
public:
    void put(const std::string& name, std::string_view content) const {
        folder_.write(name, content);
    }

    /// A word that starts with @ is the name of one of the files.
    [[nodiscard]] std::vector<Result> run_all(const std::string& command) const;
    [[nodiscard]] Result run(const std::string& command) const { return run_all(command).at(0); }

    /// "pass", "pass rounding", "fail transposed": the verdict and the first cause.
    [[nodiscard]] std::string outcome(const std::string& command) const;

private:
    TempFolder folder_;
};

/// The folder of sample arrays.
std::string samples_folder();

}  // namespace gpudiag::test
