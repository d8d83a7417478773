#include "lib/arrays/npy_writer.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <numeric>
#include <ostream>

#include "lib/base/range.hpp"

namespace gpudiag {

void write_npy_header(std::ostream& out, const std::string& descr,
                      const std::vector<std::size_t>& shape) {
    using namespace std::string_view_literals;
    constexpr std::string_view magic = "\x93NUMPY\x01\x00"sv;
    constexpr std::size_t before_header = magic.size() + 2;
    std::string header = fmt::format("{{'descr': '{}', 'fortran_order': False, 'shape': ({},), }}",
                                     descr, fmt::join(shape, ", "));
    header.resize(round_up(before_header + header.size() + 1, 64) - before_header - 1, ' ');
    header += '\n';
    out << magic << static_cast<char>(header.size() % 256) << static_cast<char>(header.size() / 256)
        << header;
}

void write_npy(std::ostream& out, const ArrayToSave& array) {
    write_npy_header(out, array.descr, array.shape);

    constexpr std::size_t step = 1U << 16U;
    const std::size_t size =
        std::reduce(array.shape.begin(), array.shape.end(), std::size_t{1}, std::multiplies());
    std::vector<char> chunk(step * array.value_bytes);
    for (std::size_t piece = 0; piece < ceil_div(size, step) && out; ++piece) {
        const Range range = piece_of(size, step, piece);
        for (std::size_t i = 0; i < range.size(); ++i) {
            array.write_value(range.begin + i, &chunk[i * array.value_bytes]);
        }
        out.write(chunk.data(), static_cast<std::streamsize>(range.size() * array.value_bytes));
    }
}

}  // namespace gpudiag
