#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

/// What NVIDIA's libraries are called on this system, and where its installers and pip put them.
namespace gpudiag {

/// libcublas.so.12 or cublas64_12.dll
std::string library_file(std::string_view name, int version);

/// The files to try for NVML, which comes with the driver.
std::vector<std::string> nvml_files();

/// Toolkits and Pythons that may have libraries below them, those that the user chose first.
std::vector<std::filesystem::path> usual_installations();

/// The folders with libraries below a toolkit, an environment, or one of Python's packages.
std::vector<std::filesystem::path> library_folders(const std::filesystem::path& root);

/// A library of a wheel's, in the folder that CUDA 12's wheels have for it.
struct Companion {
    std::string wheel;
    std::string file;
};

/// What cuSOLVER needs besides cuBLAS, and would not find by itself.
std::vector<Companion> companions_of_cusolver(int cuda_major);

}  // namespace gpudiag
