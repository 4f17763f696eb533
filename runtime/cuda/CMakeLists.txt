# The CUDA backend: qcc-runtime-cuda for bundles to link, and the module that `qcc run` loads.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c *.cu)
# The kernels of ops/ are small beside CUDA's headers, which each source reads once for each
# architecture, so they are compiled as one.
file(GLOB small CONFIGURE_DEPENDS ops/*.cu)
list(REMOVE_ITEM sources ${small})
list(TRANSFORM small REPLACE ".*/(.*)" "#include \"runtime/cuda/ops/\\1\"\n")
string(CONCAT includes ${small})
file(CONFIGURE OUTPUT ops.cu CONTENT "${includes}")
list(APPEND sources "${CMAKE_CURRENT_BINARY_DIR}/ops.cu")
set(QCC_CUDA_SOURCES "${sources}" CACHE INTERNAL "")

# Off unless asked for, because nvcc takes longer than all the rest of the build.
set(QCC_CUDA OFF CACHE STRING "Build the runtime that CUDA bundles link: ON, OFF, or AUTO if possible")
if(NOT QCC_CUDA)
  return()
endif()
find_package(CUDAToolkit 12 QUIET)
if(NOT (CUDAToolkit_FOUND AND TARGET CUDA::cublas))
  if(QCC_CUDA STREQUAL "AUTO")
    message(NOTICE "The CUDA runtime is left out: there is no CUDA Toolkit 12 or later with cuBLAS")
    return()
  endif()
  message(FATAL_ERROR "QCC_CUDA needs the CUDA Toolkit, 12 or later, with cuBLAS; put its nvcc on "
                      "PATH, or name its folder with -DCUDAToolkit_ROOT=")
endif()
if(NOT CMAKE_CUDA_COMPILER AND NOT DEFINED ENV{CUDACXX})
  set(CMAKE_CUDA_COMPILER "${CUDAToolkit_NVCC_EXECUTABLE}")
endif()
# Later GPUs compile the PTX of sm_90.
if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
  set(CMAKE_CUDA_ARCHITECTURES 75-real 80-real 86-real 89-real 90 CACHE STRING "GPUs to build for")
endif()
enable_language(CUDA)
set(CMAKE_CUDA_FLAGS_RELEASE "")
# Those of the folders above are for a C compiler.
get_directory_property(c_options COMPILE_OPTIONS)
set_directory_properties(PROPERTIES COMPILE_OPTIONS "")

add_library(qcc-runtime-cuda STATIC ${sources})
add_library(qcc::runtime-cuda ALIAS qcc-runtime-cuda)
set_target_properties(qcc-runtime-cuda PROPERTIES C_STANDARD 11 CUDA_STANDARD 17
                      POSITION_INDEPENDENT_CODE ON CUDA_RUNTIME_LIBRARY None
                      ARCHIVE_OUTPUT_DIRECTORY "${output_dir}/lib")
target_include_directories(qcc-runtime-cuda PRIVATE "${QCC_RUNTIME_DIR}/..")
target_compile_definitions(qcc-runtime-cuda PRIVATE _GNU_SOURCE)
# No contraction keeps the bits those of the CPU.
set(cuda_options -fmad=false -Xcompiler=-ffp-contract=off,-fno-exceptions)
if(QCC_WERROR)
  list(APPEND cuda_options -Werror=all-warnings)
endif()
target_compile_options(qcc-runtime-cuda PRIVATE -O2 "$<$<COMPILE_LANGUAGE:CUDA>:${cuda_options}>"
                       "$<$<COMPILE_LANGUAGE:C>:${c_options};-ffp-contract=off>")
target_link_libraries(qcc-runtime-cuda PUBLIC qcc-runtime
                      PRIVATE CUDA::cublas CUDA::cudart_static stdc++)

add_library(qcc-cuda MODULE $<TARGET_OBJECTS:qcc-runtime-cuda>)
target_link_libraries(qcc-cuda PRIVATE qcc-runtime CUDA::cublas CUDA::cudart_static stdc++)
set_target_properties(qcc-cuda PROPERTIES LINKER_LANGUAGE C INSTALL_RPATH_USE_LINK_PATH ON
                      LIBRARY_OUTPUT_DIRECTORY "${output_dir}/lib")
