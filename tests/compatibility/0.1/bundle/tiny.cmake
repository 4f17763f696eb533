# tiny.cmake: written by qcc, and replaced by the next compile.
#   include(path/to/tiny.cmake)
#   target_link_libraries(app PRIVATE qcc::tiny)
# QCC_ROOT is the folder with qcc's include/ and lib/. It is not needed after
# add_subdirectory(path/to/qcc/runtime). tiny_WEIGHTS is the file to load.
enable_language(C)
set(tiny_WEIGHTS "${CMAKE_CURRENT_LIST_DIR}/tiny.weights")
add_library(qcc-bundle-tiny STATIC "${CMAKE_CURRENT_LIST_DIR}/tiny.c")
add_library(qcc::tiny ALIAS qcc-bundle-tiny)
set_target_properties(qcc-bundle-tiny PROPERTIES C_STANDARD 11
                      POSITION_INDEPENDENT_CODE ON)
target_include_directories(qcc-bundle-tiny PUBLIC "${CMAKE_CURRENT_LIST_DIR}")

if(TARGET qcc-runtime)
  target_link_libraries(qcc-bundle-tiny PUBLIC qcc-runtime)
  return()
endif()
find_path(QCC_INCLUDE_DIR qcc/program.h HINTS "${QCC_ROOT}/include")
find_library(QCC_RUNTIME_LIBRARY qcc-runtime HINTS "${QCC_ROOT}/lib")
if(NOT QCC_INCLUDE_DIR OR NOT QCC_RUNTIME_LIBRARY)
  message(FATAL_ERROR "qcc's runtime was not found: set QCC_ROOT to its build folder")
endif()
find_package(OpenMP REQUIRED COMPONENTS C)
target_include_directories(qcc-bundle-tiny PUBLIC "${QCC_INCLUDE_DIR}")
target_link_libraries(qcc-bundle-tiny PRIVATE "${QCC_RUNTIME_LIBRARY}" OpenMP::OpenMP_C m
                      ${CMAKE_DL_LIBS})
