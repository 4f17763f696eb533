file(GLOB sources CONFIGURE_DEPENDS qcc/*.c)
add_executable(qcc ${sources})
add_executable(qcc::qcc ALIAS qcc)
# Bundles are loaded into the program and take their kernels from it. The executor's table names
# every kernel, so all of them are linked.
set_target_properties(qcc PROPERTIES ENABLE_EXPORTS ON)
target_link_libraries(qcc PRIVATE qcc-compiler qcc-runtime)

foreach(tool quantize_graph graph_to_dot)
  add_executable(${tool} graph_tools/${tool}.c graph_tools/flags.c)
  target_link_libraries(${tool} PRIVATE qcc-compiler qcc-runtime)
endforeach()
