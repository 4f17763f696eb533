set(CMAKE_CXX_FLAGS_RELEASE "${CMAKE_C_FLAGS_RELEASE}")
add_subdirectory(emulation)

add_executable(cuda-emulation test_emulation.cu)
qcc_emulate_cuda(cuda-emulation)
target_link_libraries(cuda-emulation PRIVATE PkgConfig::CMOCKA)
set_target_properties(cuda-emulation PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests")
add_test(NAME cuda-emulation COMMAND cuda-emulation)

add_library(qcc-runtime-cuda-emulated STATIC ${QCC_CUDA_SOURCES})
qcc_emulate_cuda(qcc-runtime-cuda-emulated)
target_link_libraries(qcc-runtime-cuda-emulated PUBLIC qcc-runtime)

# Under this name, beside a copy of qcc, it lets the Python tests run CUDA bundles.
add_library(qcc-cuda-emulated MODULE $<TARGET_OBJECTS:qcc-runtime-cuda-emulated>)
target_link_libraries(qcc-cuda-emulated PRIVATE qcc-cuda-emulation qcc-runtime)
set_target_properties(qcc-cuda-emulated PROPERTIES OUTPUT_NAME qcc-cuda
                      LIBRARY_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")

# A test program that links this runs its kernels on the emulated GPU.
add_library(qcc-test-cuda INTERFACE)
add_library(qcc-test-cuda-device OBJECT device.c)
target_link_libraries(qcc-test-cuda-device PRIVATE qcc-test-support qcc-runtime-cuda-emulated)
target_sources(qcc-test-cuda INTERFACE $<TARGET_OBJECTS:qcc-test-cuda-device>)
target_link_libraries(qcc-test-cuda INTERFACE qcc-runtime-cuda-emulated)

add_library(qcc-test-cuda-products STATIC layers.c products.c)
target_link_libraries(qcc-test-cuda-products PRIVATE qcc-test-support qcc-runtime-cuda-emulated)
target_link_libraries(qcc-test-cuda INTERFACE qcc-test-cuda-products)

# The models' part of tools/gpu_proof.sh, made from the libraries that this build has anyway.
function(qcc_add_proof target)
  add_executable(${target} proof/main.c proof/measure.c proof/networks.c ${ARGN})
  target_link_libraries(${target} PRIVATE qcc-test-support)
  set_target_properties(${target} PROPERTIES ENABLE_EXPORTS ON
                        RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests")
endfunction()
qcc_add_proof(gpu-proof-emulated)
target_link_libraries(gpu-proof-emulated PRIVATE qcc-test-cuda)
if(TARGET qcc-runtime-cuda)
  find_package(CUDAToolkit REQUIRED)
  qcc_add_proof(gpu-proof device.c layers.c)
  target_link_libraries(gpu-proof PRIVATE qcc-runtime-cuda CUDA::cudart_static)
  set_target_properties(gpu-proof PROPERTIES LINKER_LANGUAGE C)
endif()
