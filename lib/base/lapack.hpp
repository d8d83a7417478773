#pragma once

// LAPACK's header, with the complex types of C++.

#include <complex>

// NOLINTBEGIN(readability-identifier-naming)
#define lapack_complex_float std::complex<float>
#define lapack_complex_double std::complex<double>
// NOLINTEND(readability-identifier-naming)

#include <lapack.h>
