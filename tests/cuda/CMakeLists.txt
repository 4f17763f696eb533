# The emulation switches stacks in x86-64 assembly.
if(NOT CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  return()
endif()
enable_language(CXX)
set(CMAKE_CXX_FLAGS_RELEASE "${CMAKE_C_FLAGS_RELEASE}")
add_subdirectory(emulation)

add_executable(cuda-emulation test_emulation.cu)
qcc_emulate_cuda(cuda-emulation)
target_link_libraries(cuda-emulation PRIVATE PkgConfig::CMOCKA)
set_target_properties(cuda-emulation PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests")
add_test(NAME cuda-emulation COMMAND cuda-emulation)

if(QCC_CUDA_SOURCES)
  add_library(qcc-runtime-cuda-emulated STATIC ${QCC_CUDA_SOURCES})
  qcc_emulate_cuda(qcc-runtime-cuda-emulated)
  target_link_libraries(qcc-runtime-cuda-emulated PUBLIC qcc-runtime)
endif()
