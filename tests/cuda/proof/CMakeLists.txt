# What tools/gpu_proof.sh builds. It needs only the CUDA Toolkit and the compilers that nvcc needs,
# so it takes from the compiler just the IR and the executor.
cmake_minimum_required(VERSION 3.18)
project(qcc-gpu-proof LANGUAGES C CXX)
option(QCC_PROOF_EMULATED "Use the emulation in place of a GPU" OFF)

get_filename_component(root ../../.. ABSOLUTE)
set(CMAKE_BUILD_TYPE Release)
set(CMAKE_C_FLAGS_RELEASE -O2)
set(CMAKE_CXX_FLAGS_RELEASE -O2)
set(CMAKE_C_STANDARD 11)
add_compile_definitions(_GNU_SOURCE)
add_compile_options(-ffp-contract=off)
set(QCC_ONEDNN OFF CACHE BOOL "")
if(NOT QCC_PROOF_EMULATED)
  set(QCC_CUDA ON CACHE BOOL "")
endif()
add_subdirectory("${root}/runtime" runtime EXCLUDE_FROM_ALL)

if(QCC_PROOF_EMULATED)
  add_subdirectory(../emulation emulation)
  add_library(qcc-runtime-cuda STATIC ${QCC_CUDA_SOURCES})
  qcc_emulate_cuda(qcc-runtime-cuda)
  target_link_libraries(qcc-runtime-cuda PUBLIC qcc-runtime)
else()
  find_package(CUDAToolkit REQUIRED)
  include_directories(SYSTEM ${CUDAToolkit_INCLUDE_DIRS})
endif()

file(GLOB_RECURSE sources CONFIGURE_DEPENDS "${root}/ir/*.c")
list(REMOVE_ITEM sources "${root}/ir/dot.c") # which needs Graphviz
foreach(file codegen/executor codegen/exprs codegen/kernels codegen/schedule tests/support/test
        tests/support/trial tests/support/kernel_check tests/cuda/device tests/cuda/layers
        tests/cuda/products)
  list(APPEND sources "${root}/${file}.c")
endforeach()
add_library(support STATIC ${sources})
target_include_directories(support BEFORE PUBLIC include "${root}")
target_link_libraries(support PUBLIC qcc-runtime-cuda m ${CMAKE_DL_LIBS})

add_executable(gpu-proof main.c measure.c networks.c)
target_link_libraries(gpu-proof PRIVATE support)
# Bundles find the kernels in it.
set_target_properties(gpu-proof PROPERTIES ENABLE_EXPORTS ON)

enable_testing()
file(GLOB tests CONFIGURE_DEPENDS "${root}/tests/kernels/test_*.c")
list(REMOVE_ITEM tests "${root}/tests/kernels/test_split.c") # which runs no kernel
foreach(test IN LISTS tests ITEMS "${root}/tests/cuda/test_products.c")
  string(REGEX REPLACE ".*/test_(.*)\\.c$" "kernels-\\1" name "${test}")
  add_executable(${name} "${test}")
  target_link_libraries(${name} PRIVATE support)
  add_test(NAME ${name} COMMAND ${name})
endforeach()
