file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
find_package(OpenMP REQUIRED COMPONENTS C)
pkg_check_modules(FILE_FORMATS REQUIRED IMPORTED_TARGET jansson libjpeg libpng libzip yaml-0.1)

# The files of the HTML report become page_html, page_css and page_js.
set(arrays "")
foreach(kind html css js)
  file(GLOB page_files CONFIGURE_DEPENDS inspect/page/*.${kind})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${page_files})
  string(APPEND arrays "const unsigned char page_${kind}[] = {")
  foreach(path IN LISTS page_files)
    file(READ "${path}" bytes HEX)
    string(REGEX REPLACE "(..)" "0x\\1," bytes "${bytes}")
    string(APPEND arrays "${bytes}")
  endforeach()
  string(APPEND arrays "0};\n")
endforeach()
file(CONFIGURE OUTPUT page_files.c @ONLY CONTENT "@arrays@")
list(APPEND sources "${CMAKE_CURRENT_BINARY_DIR}/page_files.c")

# libqcc. Whoever links it also links a build of the runtime.
add_library(qcc-compiler STATIC ${sources})
set_target_properties(qcc-compiler PROPERTIES OUTPUT_NAME qcc)
target_link_libraries(qcc-compiler PUBLIC qcc-ir qcc-grammar qcc-passes qcc-codegen
                      PkgConfig::FILE_FORMATS OpenMP::OpenMP_C ${CMAKE_DL_LIBS})
