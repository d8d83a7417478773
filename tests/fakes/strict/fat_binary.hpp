#pragma once

#include <cstdint>
#include <cstring>
#include <map>
#include <string>
#include <string_view>

namespace strict {

template <class T>
T read(const char* at) {
    T value;
    std::memcpy(&value, at, sizeof value);
    return value;
}

/// A kernel's attributes are records of a format, a kind and 16 bits, which in format 4 count the
/// bytes that follow.
inline std::size_t argument_bytes(std::string_view attributes) {
    constexpr char size_of_parameters = 0x19;
    while (!attributes.empty()) {
        const auto value = read<std::uint16_t>(&attributes[2]);
        if (attributes[1] == size_of_parameters) {
            return value;
        }
        attributes.remove_prefix(attributes[0] == 4 ? 4 + value : 4);
    }
    return 0;
}

/// The kernels in the first machine code of a fat binary, and the bytes that each takes. That code
/// is an ELF file, with a section of attributes for each kernel.
inline std::map<std::string, std::size_t> kernels_in(const void* fat_binary) {
    const auto* const start = static_cast<const char*>(fat_binary);
    const std::string_view entries(start + 16, read<std::uint64_t>(start + 8));
    const char* const elf = &entries.at(entries.find("\177ELF"));
    const auto section = [&](std::size_t index) {
        return elf + read<std::uint64_t>(elf + 40) + (64 * index);
    };
    const auto content = [&](const char* header) {
        return std::string_view(elf + read<std::uint64_t>(header + 24),
                                read<std::uint64_t>(header + 32));
    };
    const std::string_view names = content(section(read<std::uint16_t>(elf + 62)));

    constexpr std::string_view prefix = ".nv.info.";
    std::map<std::string, std::size_t> kernels;
    for (std::size_t index = 0; index < read<std::uint16_t>(elf + 60); ++index) {
        const std::string name = &names[read<std::uint32_t>(section(index))];
        if (name.starts_with(prefix)) {
            kernels[name.substr(prefix.size())] = argument_bytes(content(section(index)));
        }
    }
    return kernels;
}

}  // namespace strict
