# Builds on its own too: cmake -S runtime -B build
cmake_minimum_required(VERSION 3.18)
project(qcc-runtime LANGUAGES C)

set(QCC_RUNTIME_DIR "${CMAKE_CURRENT_SOURCE_DIR}" CACHE INTERNAL "")
# Libraries and headers lie side by side in qcc's build folder, as bundles and qcc expect them.
if(qcc_BINARY_DIR)
  set(output_dir "${qcc_BINARY_DIR}")
else()
  set(output_dir "${PROJECT_BINARY_DIR}")
endif()
# The flags of a project around this one must not change the arithmetic, nor its warnings stop it.
if(NOT CMAKE_PROJECT_NAME MATCHES "^qcc(-runtime)?$")
  add_compile_options(-fno-fast-math -w)
endif()

# Only oneDNN's headers are needed to build: the library is opened when a model wants it.
option(QCC_ONEDNN "Offer oneDNN as a provider, if its headers are found" ON)
find_path(QCC_ONEDNN_INCLUDE_DIR oneapi/dnnl/dnnl.h)
set(QCC_ONEDNN_USED OFF CACHE INTERNAL "")
if(QCC_ONEDNN AND QCC_ONEDNN_INCLUDE_DIR AND CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  file(STRINGS "${QCC_ONEDNN_INCLUDE_DIR}/oneapi/dnnl/dnnl_version.h" version
       REGEX "#define DNNL_VERSION_M(AJ|IN)OR")
  string(REGEX MATCHALL "[0-9]+" version "${version}")
  list(JOIN version . version)
  if(version VERSION_GREATER_EQUAL 2.6 AND version VERSION_LESS 4)
    set(QCC_ONEDNN_USED ON CACHE INTERNAL "")
    string(REGEX MATCH "^[0-9]+" major "${version}")
    set(QCC_ONEDNN_MAJOR ${major} CACHE INTERNAL "")
  endif()
endif()

function(qcc_runtime_settings target)
  set_target_properties(${target} PROPERTIES C_STANDARD 11 POSITION_INDEPENDENT_CODE ON)
  target_include_directories(${target} PUBLIC "${QCC_RUNTIME_DIR}/include"
                             PRIVATE "${QCC_RUNTIME_DIR}/..")
  target_compile_definitions(${target} PRIVATE _GNU_SOURCE ${ARGN})
  # No contraction keeps the bits the same everywhere; the next two let loops vectorise.
  target_compile_options(${target} PRIVATE -ffp-contract=off -fno-math-errno -fno-trapping-math
                         -ffunction-sections -fdata-sections -Wno-psabi)
  if(NOT QCC_SANITIZE)
    target_compile_options(${target} PRIVATE -O3)
  endif()
endfunction()

# Adds the runtime as `target`. With EMULATED, the instruction sets after AVX2 run through SIMDe,
# and the library claims them all, so that tests reach every kernel on any x86 CPU.
function(qcc_add_runtime target)
  find_package(OpenMP REQUIRED COMPONENTS C)
  find_package(Threads REQUIRED)
  file(GLOB sources CONFIGURE_DEPENDS "${QCC_RUNTIME_DIR}/*.c" "${QCC_RUNTIME_DIR}/cpu/*.c"
       "${QCC_RUNTIME_DIR}/cpu/layer/*.c" "${QCC_RUNTIME_DIR}/frame/*.c"
       "${QCC_RUNTIME_DIR}/ops/*.c")
  file(GLOB simd_sources CONFIGURE_DEPENDS "${QCC_RUNTIME_DIR}/cpu/simd/*.c")
  set(isas portable)
  set(definitions "")
  if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
    list(APPEND isas avx2 avx_vnni avx512_vnni)
    list(APPEND definitions QCC_X86_KERNELS)
  elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64" AND CMAKE_SYSTEM_NAME MATCHES "Linux|Android")
    set(isas neon neon_dot)
    list(APPEND definitions QCC_ARM_KERNELS)
  endif()
  set(neon_dot_flags -march=armv8.2-a+dotprod)
  set(avx2_flags -mavx2 -mfma)
  if("EMULATED" IN_LIST ARGN)
    list(APPEND definitions QCC_EMULATED QCC_FEW_COPIES)
    set(avx_vnni_flags ${avx2_flags} -O1)
    set(avx512_vnni_flags ${avx2_flags} -O1)
  else()
    set(avx_vnni_flags ${avx2_flags} -mavxvnni)
    set(avx512_vnni_flags ${avx2_flags} -mavx512f -mavx512bw -mavx512dq -mavx512vl -mavx512vnni
                          -mprefer-vector-width=512)
  endif()

  add_library(${target} STATIC ${sources})
  qcc_runtime_settings(${target} ${definitions})
  target_link_libraries(${target} PRIVATE ${OpenMP_C_LIBRARIES} ${CMAKE_THREAD_LIBS_INIT} m
                        ${CMAKE_DL_LIBS})
  target_compile_options(${target} PRIVATE ${OpenMP_C_FLAGS})
  if(QCC_ONEDNN_USED)
    target_compile_definitions(${target} PUBLIC QCC_ONEDNN)
    target_include_directories(${target} SYSTEM PRIVATE "${QCC_ONEDNN_INCLUDE_DIR}")
  endif()
  if(CMAKE_C_COMPILER_ID STREQUAL "GNU")
    # These have long chains of dependent steps, which only interleaving keeps the CPU fed with.
    set(simd "${QCC_RUNTIME_DIR}/cpu/simd")
    set_source_files_properties("${simd}/layer_attention.c" "${simd}/layer_epilogue.c" PROPERTIES
                                COMPILE_OPTIONS "-fschedule-insns;-fsched-pressure")
  endif()
  foreach(isa IN LISTS isas)
    string(TOUPPER "${isa}" upper)
    add_library(${target}-${isa} OBJECT ${simd_sources})
    qcc_runtime_settings(${target}-${isa} ${definitions} QCC_SIMD_ISA=${isa} QCC_SIMD_${upper})
    target_compile_options(${target}-${isa} PRIVATE ${${isa}_flags})
    # With QCC_FEW_COPIES, gcc warns of paths that each copy's constants rule out.
    if(CMAKE_C_COMPILER_ID STREQUAL "GNU" AND (QCC_SANITIZE OR "EMULATED" IN_LIST ARGN))
      target_compile_options(${target}-${isa} PRIVATE -Wno-maybe-uninitialized -Wno-array-bounds)
    endif()
    target_sources(${target} PRIVATE $<TARGET_OBJECTS:${target}-${isa}>)
  endforeach()
endfunction()

qcc_add_runtime(qcc-runtime)
add_library(qcc::runtime ALIAS qcc-runtime)
add_subdirectory(cuda)

set_target_properties(qcc-runtime PROPERTIES ARCHIVE_OUTPUT_DIRECTORY "${output_dir}/lib")
file(GLOB headers CONFIGURE_DEPENDS "${QCC_RUNTIME_DIR}/include/qcc/*")
foreach(header IN LISTS headers)
  get_filename_component(name "${header}" NAME)
  configure_file("${header}" "${output_dir}/include/qcc/${name}" COPYONLY)
endforeach()
