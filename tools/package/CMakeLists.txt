# What cmake --install and CPack deliver. The folders are not GNUInstallDirs': qcc and a bundle's
# glue expect bin/, include/ and lib/ side by side, wherever they are moved.
include(CMakePackageConfigHelpers)
set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME main)
set(made "${CMAKE_CURRENT_BINARY_DIR}")

install(TARGETS qcc quantize_graph graph_to_dot RUNTIME DESTINATION bin)
install(TARGETS qcc-runtime ARCHIVE DESTINATION lib)
install(DIRECTORY "${QCC_RUNTIME_DIR}/include/qcc" DESTINATION include)
# find_package builds these sources when cross-compiling.
install(DIRECTORY "${QCC_RUNTIME_DIR}" DESTINATION share/qcc)
# The manual lies as in the repository, so that its links hold.
install(DIRECTORY "${PROJECT_SOURCE_DIR}/docs" DESTINATION share/doc/qcc PATTERN __pycache__ EXCLUDE)
install(FILES "${PROJECT_SOURCE_DIR}/README.md" "${PROJECT_SOURCE_DIR}/LICENSE"
        DESTINATION share/doc/qcc)
install(FILES "${PROJECT_SOURCE_DIR}/LICENSE" DESTINATION share/doc/qcc RENAME copyright)
install(DIRECTORY "${PROJECT_SOURCE_DIR}/tools/demo" DESTINATION share/qcc
        FILES_MATCHING REGEX "\\.(onnx|npy|npz|png)$" PATTERN __pycache__ EXCLUDE)

configure_file(qcc-config.cmake.in qcc-config.cmake @ONLY)
write_basic_package_version_file(qcc-config-version.cmake COMPATIBILITY SameMinorVersion
                                 ARCH_INDEPENDENT)
install(FILES "${made}/qcc-config.cmake" "${made}/qcc-config-version.cmake" qcc_add_model.cmake
        DESTINATION lib/cmake/qcc)
configure_file(qcc.pc.in qcc.pc @ONLY)
install(FILES "${made}/qcc.pc" DESTINATION lib/pkgconfig)

# The programs print these themselves, so they have to run here.
if(NOT CMAKE_CROSSCOMPILING OR CMAKE_CROSSCOMPILING_EMULATOR)
  add_custom_command(OUTPUT qcc.1 qcc.bash _qcc DEPENDS qcc VERBATIM
    COMMAND qcc --man > qcc.1
    COMMAND qcc --completion bash > qcc.bash
    COMMAND qcc --completion zsh > _qcc)
  set(to_man "${CMAKE_CURRENT_SOURCE_DIR}/help_to_man.sed")
  foreach(tool quantize_graph graph_to_dot)
    add_custom_command(OUTPUT ${tool}.1 DEPENDS ${tool} "${to_man}" VERBATIM
      COMMAND ${tool} --help > ${tool}.help
      COMMAND sed -E -f "${to_man}" ${tool}.help > ${tool}.1)
  endforeach()
  set(man_pages "${made}/qcc.1" "${made}/quantize_graph.1" "${made}/graph_to_dot.1")
  add_custom_target(qcc-man-and-completion ALL DEPENDS ${man_pages} qcc.bash _qcc)
  install(FILES ${man_pages} DESTINATION share/man/man1)
  install(FILES "${made}/qcc.bash" DESTINATION share/bash-completion/completions RENAME qcc)
  # Debian's zsh looks in the first under /usr, and in the second under /usr/local.
  install(FILES "${made}/_qcc" DESTINATION share/zsh/vendor-completions)
  install(FILES "${made}/_qcc" DESTINATION share/zsh/site-functions)
endif()

set(CPACK_COMPONENTS_ALL main)
if(TARGET qcc-runtime-cuda)
  list(APPEND CPACK_COMPONENTS_ALL cuda)
  configure_file(qcc-cuda.pc.in qcc-cuda.pc @ONLY)
  install(TARGETS qcc-runtime-cuda qcc-cuda DESTINATION lib COMPONENT cuda)
  install(FILES "${made}/qcc-cuda.pc" DESTINATION lib/pkgconfig COMPONENT cuda)
endif()

set(CPACK_GENERATOR DEB TGZ)
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_PACKAGE_CONTACT "the qcc authors")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "ahead-of-time INT8 quantization compiler")
set(CPACK_PACKAGE_FILE_NAME "qcc-${PROJECT_VERSION}-${CMAKE_SYSTEM_PROCESSOR}")
set(CPACK_STRIP_FILES ON)
set(CPACK_SOURCE_IGNORE_FILES "^${PROJECT_SOURCE_DIR}/(build|\\.git/|\\..*_cache/)" __pycache__)

# The CUDA runtime is a package of its own, so that qcc needs no toolkit.
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_MAIN_PACKAGE_NAME qcc)
set(CPACK_DEBIAN_MAIN_DESCRIPTION
    "Compiles ONNX, PaddlePaddle and TensorFlow models into C that runs on a small runtime.")
# qcc run, eval and bench compile C, and gcc brings the OpenMP that a bundle links.
set(CPACK_DEBIAN_MAIN_PACKAGE_DEPENDS "gcc, libc6-dev")
set(CPACK_DEBIAN_MAIN_PACKAGE_SUGGESTS "cmake (>= 3.20), pkg-config")
if(QCC_ONEDNN_USED)
  string(APPEND CPACK_DEBIAN_MAIN_PACKAGE_SUGGESTS ", libdnnl${QCC_ONEDNN_MAJOR}")
endif()
set(CPACK_DEBIAN_CUDA_DESCRIPTION
    "The runtime for NVIDIA GPUs. It needs the CUDA Toolkit that built it, with cuBLAS.")
set(CPACK_DEBIAN_CUDA_PACKAGE_DEPENDS "qcc (= ${PROJECT_VERSION}), g++")
include(CPack)
