# Writes the C++ file TO, whose function gpudiag::fat_binary::NAME returns the bytes of the file FROM.
file(READ ${FROM} digits HEX)
# A compiler reads one long string many times as fast as a list of numbers.
string(REGEX REPLACE ".." "\\\\x\\0" bytes ${digits})
file(WRITE ${TO} "#pragma GCC diagnostic ignored \"-Woverlength-strings\"
namespace gpudiag::fat_binary {
const void* ${NAME}() {
    alignas(16) static const char image[] = \"${bytes}\";
    return image;
}
}
")
