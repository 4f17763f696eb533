file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
find_package(OpenMP REQUIRED COMPONENTS C)

# Each rules/NAME.rules becomes a row of builtin_rules.
file(GLOB rule_files CONFIGURE_DEPENDS rules/*.rules)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${rule_files})
set(rows "")
foreach(path IN LISTS rule_files)
  get_filename_component(name "${path}" NAME_WE)
  file(READ "${path}" bytes HEX)
  string(REGEX REPLACE "(..)" "0x\\1," bytes "${bytes}")
  string(APPEND rows "    {\"${name}\", (const unsigned char[]){${bytes}0}},\n")
endforeach()
set(embedded "${CMAKE_CURRENT_BINARY_DIR}/builtin_rules.c")
file(CONFIGURE OUTPUT "${embedded}" @ONLY CONTENT
  "#include \"passes/rules/set.h\"\n\nconst BuiltinRules builtin_rules[] = {\n@rows@    {0},\n};\n")

add_library(qcc-passes OBJECT ${sources} "${embedded}")
target_link_libraries(qcc-passes PUBLIC qcc-ir qcc-grammar OpenMP::OpenMP_C)
