find_package(BISON 3.4 REQUIRED)
find_package(FLEX 2.6 REQUIRED)
find_program(PROTOC_C protoc-c REQUIRED)
pkg_check_modules(PROTOBUF_C REQUIRED IMPORTED_TARGET libprotobuf-c)

file(GLOB sources CONFIGURE_DEPENDS *.c)
file(GLOB parsers CONFIGURE_DEPENDS *.y)
file(GLOB schemas CONFIGURE_DEPENDS *.proto)
set(out "${CMAKE_CURRENT_BINARY_DIR}")

# NAME.y and NAME.l give NAME.tab.h and NAME.lex.h; NAME.proto gives NAME.pb-c.h.
foreach(parser IN LISTS parsers)
  get_filename_component(name "${parser}" NAME_WE)
  bison_target(${name}_parser ${name}.y "${out}/${name}.tab.c" DEFINES_FILE "${out}/${name}.tab.h")
  flex_target(${name}_scanner ${name}.l "${out}/${name}.lex.c" DEFINES_FILE "${out}/${name}.lex.h")
  add_flex_bison_dependency(${name}_scanner ${name}_parser)
  list(APPEND sources ${BISON_${name}_parser_OUTPUTS} ${FLEX_${name}_scanner_OUTPUTS})
endforeach()
foreach(schema IN LISTS schemas)
  get_filename_component(name "${schema}" NAME_WE)
  add_custom_command(OUTPUT "${out}/${name}.pb-c.c" "${out}/${name}.pb-c.h" DEPENDS "${schema}"
    COMMAND "${PROTOC_C}" "--c_out=${out}" "-I${CMAKE_CURRENT_SOURCE_DIR}" "${schema}" VERBATIM)
  list(APPEND sources "${out}/${name}.pb-c.c" "${out}/${name}.pb-c.h")
endforeach()

add_library(qcc-grammar OBJECT ${sources})
target_include_directories(qcc-grammar SYSTEM PUBLIC "${out}")
target_link_libraries(qcc-grammar PUBLIC qcc-ir PkgConfig::PROTOBUF_C)
