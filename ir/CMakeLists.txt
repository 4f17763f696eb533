file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
pkg_check_modules(GRAPHVIZ REQUIRED IMPORTED_TARGET libcgraph libgvc)

add_library(qcc-ir OBJECT ${sources})
target_include_directories(qcc-ir PUBLIC .. ../runtime/include)
target_link_libraries(qcc-ir PUBLIC PkgConfig::GRAPHVIZ m)
