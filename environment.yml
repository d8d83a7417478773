# Everything that the build needs, without root and without a CUDA toolkit.
# CUDA 12.9 reaches from Maxwell to Blackwell, and runs from driver 525.
name: gpudiag
channels:
  - conda-forge
  - nodefaults
dependencies:
  - cxx-compiler
  - cmake >=3.25
  - ninja
  - catch2
  - cli11
  - fmt
  - nanoflann
  - nlohmann_json
  - openblas
  - cuda-version =12.9
  - cuda-nvcc
  - cuda-cudart-static
  - cuda-nvml-dev
  - libcublas-dev
  - libcusolver-dev
  - libcusparse-dev
