file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
find_package(OpenMP REQUIRED)
pkg_check_modules(FILE_FORMATS REQUIRED IMPORTED_TARGET jansson libjpeg libpng libzip yaml-0.1)

# libqcc. Whoever links it also links a build of the runtime.
add_library(qcc-compiler STATIC ${sources})
set_target_properties(qcc-compiler PROPERTIES OUTPUT_NAME qcc)
target_link_libraries(qcc-compiler PUBLIC qcc-ir qcc-grammar qcc-passes qcc-codegen
                      PkgConfig::FILE_FORMATS OpenMP::OpenMP_C ${CMAKE_DL_LIBS})
