# A GPU emulated on the host, for tests. It needs no CUDA toolkit.

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(qcc-cuda-emulation STATIC ${sources})
get_filename_component(root ../../.. ABSOLUTE)
target_include_directories(qcc-cuda-emulation BEFORE PUBLIC include "${root}")
target_compile_features(qcc-cuda-emulation PUBLIC cxx_std_17)
# The kernels are what sanitizers should watch. This library changes stacks, and checks the
# addresses that it is given by itself.
target_compile_options(qcc-cuda-emulation PRIVATE -O2 -ftree-vectorize -mavx2 -fno-sanitize=all
                       -fcf-protection=none)
set_target_properties(qcc-cuda-emulation PROPERTIES UNITY_BUILD ON)

# Compiles the .cu sources of `target` as C++, and links the emulation.
function(qcc_emulate_cuda target)
  get_target_property(sources ${target} SOURCES)
  list(FILTER sources INCLUDE REGEX "\\.cu$")
  get_target_property(folder ${target} SOURCE_DIR)
  list(TRANSFORM sources PREPEND "${folder}/" REGEX "^[^/]")
  set_source_files_properties(${sources} TARGET_DIRECTORY ${target} PROPERTIES LANGUAGE CXX
    COMPILE_OPTIONS "-xc++;-includecuda_runtime.h;-fno-strict-aliasing;-Wno-unknown-pragmas")
  target_compile_options(${target} PRIVATE -ffp-contract=off -mfma)
  target_link_libraries(${target} PUBLIC qcc-cuda-emulation)
endfunction()
