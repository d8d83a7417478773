# Writes the bytes of the file FROM into the C++ file TO.
file(READ ${FROM} digits HEX)
string(REGEX REPLACE ".." "0x\\0," bytes ${digits})
file(WRITE ${TO} "#include \"apps/agent/kernel_image.hpp\"
alignas(16) static const unsigned char image[] = {${bytes}};
const void* gpudiag::agent::kernel_image() { return image; }
")
