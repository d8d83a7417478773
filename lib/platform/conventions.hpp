#pragma once

/// What this system calls things, and what its users can be told to do. Both have the same names.
#ifdef _WIN32
#include "lib/platform/windows/conventions.hpp"
#else
#include "lib/platform/linux/conventions.hpp"
#endif
