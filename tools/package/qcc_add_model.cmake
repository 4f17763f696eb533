# qcc_add_model(NAME MODEL file [CALIB data...] [STATS file] [OPTIONS_FILE file...]
#               [PRECISION int8|f32] [TARGET cpu|cuda] [EMBED_WEIGHTS]
#               [OPTIONS word...] [DEPENDS file-or-target...])
# Adds the static library NAME, which the build compiles from a model. See building.md in the manual.
cmake_policy(PUSH)
cmake_policy(VERSION 3.18...3.25)

# Sets `out` to the qcc that runs on the machine that builds.
function(_qcc_find_compiler out)
  if(NOT QCC_EXECUTABLE AND TARGET qcc::qcc)
    set(${out} qcc::qcc PARENT_SCOPE)
    return()
  endif()
  find_program(QCC_EXECUTABLE qcc NO_CMAKE_FIND_ROOT_PATH DOC "The qcc that compiles models")
  if(NOT EXISTS "${QCC_EXECUTABLE}" OR NOT IS_ABSOLUTE "${QCC_EXECUTABLE}")
    message(FATAL_ERROR "qcc_add_model needs a qcc that runs on this machine: install one, or set "
                        "QCC_EXECUTABLE to its full path (it is '${QCC_EXECUTABLE}')")
  endif()
  set(${out} "${QCC_EXECUTABLE}" PARENT_SCOPE)
endfunction()

# qcc takes several files as one that lists them. It is rewritten only if the list changes.
function(_qcc_write_list path)
  set(rows "")
  foreach(file IN LISTS ARGN)
    get_filename_component(file "${file}" ABSOLUTE)
    string(APPEND rows "${file}\n")
  endforeach()
  file(GENERATE OUTPUT "${path}" CONTENT "${rows}")
endfunction()

function(qcc_add_model name)
  # The name may follow the keyword NAME, as in add_test.
  if(name STREQUAL "NAME" AND NOT ARGV1 STREQUAL "MODEL")
    set(name "${ARGV1}")
    set(first 2)
  else()
    set(first 1)
  endif()
  cmake_parse_arguments(PARSE_ARGV ${first} arg "EMBED_WEIGHTS" "MODEL;STATS;PRECISION;TARGET"
                        "CALIB;OPTIONS_FILE;OPTIONS;DEPENDS")
  set(runtime qcc::runtime)
  if(arg_TARGET STREQUAL "cuda")
    set(runtime qcc::runtime-cuda)
  endif()
  set(call "qcc_add_model(${name})")
  list(REMOVE_ITEM arg_KEYWORDS_MISSING_VALUES OPTIONS DEPENDS)
  if(CMAKE_VERSION VERSION_LESS 3.20)
    message(FATAL_ERROR "${call} needs CMake 3.20 or later, for depfiles")
  elseif(DEFINED arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "${call} does not take '${arg_UNPARSED_ARGUMENTS}'; qcc's own options "
                        "follow OPTIONS")
  elseif(arg_KEYWORDS_MISSING_VALUES)
    message(FATAL_ERROR "${call} has no value after ${arg_KEYWORDS_MISSING_VALUES}")
  elseif(NOT DEFINED arg_MODEL)
    message(FATAL_ERROR "${call} needs MODEL and the model's file")
  elseif(NOT CMAKE_C_COMPILER_LOADED)
    message(FATAL_ERROR "${call} writes C: add C to the languages of project()")
  elseif(NOT TARGET ${runtime})
    message(FATAL_ERROR "${call} needs the CUDA Toolkit and qcc's CUDA runtime: put nvcc on PATH, "
                        "and configure with -DQCC_CUDA=ON")
  endif()

  string(MAKE_C_IDENTIFIER "${name}" symbol)
  set(bundle "${CMAKE_CURRENT_BINARY_DIR}/qcc-models/${name}")
  set(stem "${bundle}/${symbol}")
  get_filename_component(model "${arg_MODEL}" ABSOLUTE)
  set(words "${model}" --name ${symbol} -o "${bundle}" --depfile "${bundle}.d"
            --depfile-target "${stem}.c")
  # The depfile names these too, but too late for those that the build itself makes.
  set(inputs "${model}")
  list(LENGTH arg_CALIB calib_count)
  if(calib_count GREATER 1)
    _qcc_write_list("${bundle}.calib" ${arg_CALIB})
    list(APPEND inputs ${arg_CALIB})
    set(arg_CALIB "${bundle}.calib")
  elseif(arg_CALIB STREQUAL "random")
    list(APPEND words --calib random)
    unset(arg_CALIB)
  endif()
  foreach(keyword CALIB STATS OPTIONS_FILE)
    string(REPLACE _FILE "" option ${keyword})
    string(TOLOWER --${option} option)
    foreach(path IN LISTS arg_${keyword})
      get_filename_component(path "${path}" ABSOLUTE)
      list(APPEND words ${option} "${path}")
      list(APPEND inputs "${path}")
    endforeach()
  endforeach()
  foreach(keyword PRECISION TARGET)
    if(DEFINED arg_${keyword})
      string(TOLOWER --${keyword} option)
      list(APPEND words ${option} "${arg_${keyword}}")
    endif()
  endforeach()
  if(arg_EMBED_WEIGHTS)
    list(APPEND words --embed-weights)
  endif()
  set(forget "")
  if(CMAKE_GENERATOR MATCHES "Make")
    # CMake adds each depfile to what it has read before, so a file that is gone would be missed,
    # and the model rebuilt, for ever.
    set(forget COMMAND "${CMAKE_COMMAND}" -E rm -f
               "${CMAKE_CURRENT_BINARY_DIR}/CMakeFiles/${name}.dir/compiler_depend.internal")
  endif()

  _qcc_find_compiler(qcc)
  add_custom_command(OUTPUT "${stem}.c" "${stem}.h" "${stem}.weights"
    BYPRODUCTS "${stem}.cmake" "${stem}.mk" "${bundle}/report.json" "${bundle}/explain.json"
    COMMAND "${qcc}" compile ${words} ${arg_OPTIONS}
    ${forget}
    DEPENDS "${qcc}" ${inputs} ${arg_DEPENDS}
    DEPFILE "${bundle}.d"
    WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}"
    COMMENT "Compiling the model ${name}" VERBATIM)
  add_library(${name} STATIC "${stem}.c" "${stem}.h")
  set_target_properties(${name} PROPERTIES C_STANDARD 11 POSITION_INDEPENDENT_CODE ON)
  # At link time the assembler would not find embedded weights, and tables gain nothing from it.
  target_compile_options(${name} PRIVATE -fno-lto)
  target_include_directories(${name} PUBLIC "$<BUILD_INTERFACE:${bundle}>")
  target_link_libraries(${name} PUBLIC ${runtime})
  set(${name}_BUNDLE "${bundle}" PARENT_SCOPE)
  set(${name}_WEIGHTS "${stem}.weights" PARENT_SCOPE)
endfunction()

cmake_policy(POP)
