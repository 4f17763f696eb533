file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)

add_library(qcc-passes OBJECT ${sources})
target_link_libraries(qcc-passes PUBLIC qcc-ir qcc-grammar)
