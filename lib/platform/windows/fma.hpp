#pragma once

namespace gpudiag {

/// a × b + c with one rounding, on a CPU that has no instruction for it.
float software_fma(float a, float b, float c);
double software_fma(double a, double b, double c);

}  // namespace gpudiag
