// The libFuzzer target for the array readers. Its first byte chooses the hints.

#include <cstdlib>

#include "lib/arrays/reader.hpp"
#include "lib/base/error.hpp"

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    using namespace gpudiag;
    if (size == 0) {
        return 0;
    }
    const unsigned choice = data[0];
    ReadHints hints{.is_complex = choice % 7 == 1,
                    .column_major = choice % 2 == 1,
                    .columns = choice % 5,
                    .has_any_index = choice % 11 == 1,
                    .most_bytes = 1U << 26U};
    if (choice >= 128) {
        hints.type = static_cast<Dtype>(choice % dtype_names.size());
    }
    if (choice % 3 == 1) {
        hints.shape = {choice % 4, 2};
    }
    try {
        const Array array = parse_array(
            {.file = "fuzz"}, {.view = {reinterpret_cast<const char*>(data + 1), size - 1}}, hints);
        if (array.size() == 0 || array.values() != array.size() * (array.is_complex ? 2 : 1)) {
            std::abort();
        }
        std::vector<double> values(array.values());
        array.read(0, values);
        if (!(array.print_error(values.back()) >= 0)) {
            std::abort();
        }
    } catch (const Error&) {
        return 0;  // A refusal is the only way out but an array.
    }
    return 0;
}
