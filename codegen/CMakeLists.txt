file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)

add_library(qcc-codegen OBJECT ${sources})
target_link_libraries(qcc-codegen PUBLIC qcc-ir)
