# A .cu file holds device code alone. nvcc makes a fat binary of it, which is the same on every
# system, and the program hands that to the driver. So the host's compiler need not be nvcc's.

# Nothing fuses operations by itself, because the CPU repeats the GPU's arithmetic to the bit.
set(nvcc_options -std=c++20 --expt-relaxed-constexpr --fmad=false -Wno-deprecated-gpu-targets)
set(nvcc_architectures)
foreach(architecture ${CMAKE_CUDA_ARCHITECTURES})
  if(NOT architecture MATCHES "^([0-9]+[a-z]?)(-real|-virtual)?$")
    list(APPEND nvcc_architectures -arch=${architecture})
    continue()
  endif()
  set(number ${CMAKE_MATCH_1})
  set(form "${CMAKE_MATCH_2}")
  if(NOT form STREQUAL -virtual)
    list(APPEND nvcc_architectures -gencode=arch=compute_${number},code=sm_${number})
  endif()
  if(NOT form STREQUAL -real)
    list(APPEND nvcc_architectures -gencode=arch=compute_${number},code=compute_${number})
  endif()
endforeach()
if(CMAKE_CUDA_HOST_COMPILER)
  list(APPEND nvcc_options -ccbin=${CMAKE_CUDA_HOST_COMPILER})
endif()
if(GPUDIAG_WERROR)
  list(APPEND nvcc_options --Werror=all-warnings)
endif()

# embed_kernels(TARGET FILE...) gives the target gpudiag::fat_binary::FOLDER_STEM() for each file.
function(embed_kernels target)
  file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/fat_binaries)
  foreach(source ${ARGN})
    string(REGEX REPLACE ".*/([^/]+)/([^/]+)\\.cu$" "\\1_\\2" name ${source})
    set(binary ${PROJECT_BINARY_DIR}/fat_binaries/${name}.fatbin)
    set(embedded ${PROJECT_BINARY_DIR}/fat_binaries/${name}.cpp)
    # Instructions that Hopper alone has need a target of their own.
    set(architectures ${nvcc_architectures})
    if(name MATCHES "_sm90a$")
      set(architectures -gencode=arch=compute_90a,code=sm_90a)
    endif()
    if(GPUDIAG_FAT_BINARIES)
      set(binary ${GPUDIAG_FAT_BINARIES}/${name}.fatbin)
    else()
      add_custom_command(OUTPUT ${binary} DEPFILE ${binary}.d DEPENDS ${source}
        COMMAND ${CMAKE_CUDA_COMPILER} -fatbin ${nvcc_options} ${architectures} -I${PROJECT_SOURCE_DIR}
          -DGPUDIAG_WITH_CUDA=1 -MD -MF ${binary}.d -MT ${binary} ${source} -o ${binary}
        COMMENT "Building the fat binary ${name}" VERBATIM)
    endif()
    # As a source of its own, which a compiler cache can see the changes of.
    add_custom_command(OUTPUT ${embedded} DEPENDS ${binary} ${PROJECT_SOURCE_DIR}/cmake/embed.cmake
      COMMAND ${CMAKE_COMMAND} -DNAME=${name} -DFROM=${binary} -DTO=${embedded}
        -P ${PROJECT_SOURCE_DIR}/cmake/embed.cmake
      COMMENT "Embedding the fat binary ${name}" VERBATIM)
    target_sources(${target} PRIVATE ${embedded})
    set_source_files_properties(${embedded} PROPERTIES SKIP_PRECOMPILE_HEADERS ON SKIP_UNITY_BUILD_INCLUSION ON)
  endforeach()
endfunction()
