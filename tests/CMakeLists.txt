pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)

file(GLOB support CONFIGURE_DEPENDS support/*.c)
add_library(qcc-test-support STATIC ${support})
target_link_libraries(qcc-test-support PUBLIC qcc-compiler PkgConfig::CMOCKA)

function(qcc_add_test name source runtime)
  add_executable(${name} "${source}")
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
  target_link_libraries(${name} PRIVATE qcc-test-support qcc-compiler ${runtime})
  if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
    target_compile_definitions(${name} PRIVATE QCC_X86_KERNELS)
  endif()
  add_test(NAME ${name} COMMAND ${name})
endfunction()

# The emulated GPU switches stacks in x86-64 assembly.
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  enable_language(CXX)
  add_subdirectory(cuda)
endif()

# Each FOLDER/test_NAME.c is the cmocka program FOLDER-NAME. Those in kernels/ also run on the
# runtime whose later instruction sets are emulated or, under the sanitizers, on the emulated GPU.
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64" AND NOT QCC_SANITIZE)
  qcc_add_runtime(qcc-runtime-emulated EMULATED)
endif()
file(GLOB tests CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" */test_*.c)
foreach(test IN LISTS tests)
  string(REGEX REPLACE "/test_(.*)\\.c$" "-\\1" name "${test}")
  if(NOT test MATCHES "^cuda/")
    qcc_add_test(${name} ${test} qcc-runtime)
  elseif(TARGET qcc-test-cuda)
    qcc_add_test(${name} ${test} qcc-test-cuda)
  endif()
  if(test MATCHES "^kernels/" AND NOT test MATCHES "split" AND TARGET qcc-test-cuda AND QCC_SANITIZE)
    qcc_add_test(${name}-cuda ${test} qcc-test-cuda)
  endif()
  if(test MATCHES "^kernels/" AND TARGET qcc-runtime-emulated)
    qcc_add_test(${name}-emulated ${test} qcc-runtime-emulated)
  endif()
endforeach()

# Counters in the inner loops would slow every model tenfold. The emulated runtime counts the
# same sources.
if(QCC_COVERAGE AND TARGET qcc-runtime-emulated)
  foreach(isa avx2 avx_vnni avx512_vnni)
    target_compile_options(qcc-runtime-${isa} PRIVATE -fno-profile-arcs -fno-test-coverage)
  endforeach()
endif()

# Runs many small models in one process, for the importers' Python tests.
add_executable(run-models import/run_models.c)
set_target_properties(run-models PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
target_link_libraries(run-models PRIVATE qcc-compiler qcc-runtime)
target_compile_definitions(import-operators_page PRIVATE DOCS="${PROJECT_SOURCE_DIR}/docs")

# Checks many random models in one process, which loads their bundles as qcc does.
add_executable(check-models passes/check_models.c)
set_target_properties(check-models PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}"
                                              ENABLE_EXPORTS ON)
target_link_libraries(check-models PRIVATE qcc-test-support qcc-compiler qcc-runtime)

# tools/fuzz.sh links this with libFuzzer. Any other build only compiles it.
add_library(qcc-fuzz-readers OBJECT fuzz/readers.c)
target_link_libraries(qcc-fuzz-readers PUBLIC qcc-compiler)
if(CMAKE_C_FLAGS MATCHES "fuzzer-no-link")
  add_executable(fuzz)
  target_link_libraries(fuzz PRIVATE qcc-fuzz-readers qcc-compiler qcc-runtime -fsanitize=fuzzer)
  # With these, clang takes minutes over the unrolled kernels. They keep AddressSanitizer.
  target_compile_options(qcc-runtime-portable PRIVATE -fno-sanitize=fuzzer-no-link,undefined)
endif()
