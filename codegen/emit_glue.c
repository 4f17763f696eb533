/* What an application includes: NAME.h, NAME.cmake and NAME.mk. */
#include "codegen/c_text.h"
#include "codegen/emit.h"
#include "ir/map.h"

#include <string.h>

void emit_template(const Emitter *e, const char *text, FILE *out) {
    for (const char *c = text; *c; c++)
        if (*c == '@')
            fputs(e->name, out);
        else
            fputc(*c, out);
}

static void emit_for_cuda(const Emitter *e, const char *text, FILE *out) {
    if (e->target == TARGET_CUDA)
        emit_template(e, text, out);
}

static const char *upper_name(const Emitter *e) {
    char *upper = arena_strdup(e->arena, e->name);
    for (char *c = upper; *c; c++)
        *c = (char)(*c >= 'a' && *c <= 'z' ? *c & ~0x20 : *c);
    return upper;
}

static const char *unique_word(Arena *arena, Map *taken, const char *name, int index) {
    const char *word = c_upper_words(arena, name);
    while (!*word || map_get(taken, word))
        word = arena_printf(arena, "%s%s%d", word, *word ? "_" : "", index);
    map_put(arena, taken, word, taken);
    return word;
}

static void emit_ports(const Emitter *e, const char *role, const QccPortDesc *ports, int count,
                       FILE *out) {
    const char *prefix =
        arena_printf(e->arena, "%s_%s", upper_name(e), c_upper_words(e->arena, role));
    Map taken = {0};
    unique_word(e->arena, &taken, "COUNT", 0);
    fprintf(out, "/* The %ss, in order. Each is dense and row-major. */\nenum {\n", role);
    for (int i = 0; i < count; i++) {
        const Type *type = &e->schedule->values.items[ports[i].tensor]->type;
        fprintf(out, "    %s_%s, /* %s: %s */\n", prefix,
                unique_word(e->arena, &taken, ports[i].name, i), c_comment(e->arena, ports[i].name),
                c_comment(e->arena, type_text(e->arena, type)));
    }
    fprintf(out, "    %s_COUNT\n};\n\n", prefix);
}

void emit_header(const Emitter *e, FILE *out) {
    const QccProgram *p = &e->schedule->program;
    emit_template(e,
                  "/* @.h" EMIT_MARK " */\n"
                  "#ifndef QCC_BUNDLE_@_H\n"
                  "#define QCC_BUNDLE_@_H\n\n",
                  out);
    emit_for_cuda(e, "#include <qcc/cuda.h>\n", out);
    emit_template(e,
                  "#include <qcc/frame.h>\n"
                  "#include <qcc/runtime.h>\n\n"
                  "#ifdef __cplusplus\n"
                  "extern \"C\" {\n"
                  "#endif\n\n",
                  out);
    emit_ports(e, "input", p->inputs, p->input_count, out);
    emit_ports(e, "output", p->outputs, p->output_count, out);
    if (e->framing)
        emit_template(
            e,
            "/* For qcc_frame_fit: the image options that the model was compiled with. */\n"
            "extern const QccFraming @_framing;\n",
            out);
    emit_template(
        e,
        "extern const QccProgram @_program;\n\n"
        "/* Loads @.weights from `path`. Go on with qcc_instance_create and qcc_run. */\n"
        "static inline QccStatus @_load(const char *path, QccModel **model, QccError *error) {\n"
        "    return qcc_model_load(&@_program, path, model, error);\n"
        "}\n\n"
        "/* The same from the bytes of that file, which are not used afterwards. */\n"
        "static inline QccStatus @_load_memory(const void *weights, size_t size, QccModel "
        "**model,\n"
        "    QccError *error) {\n"
        "    return qcc_model_load_memory(&@_program, weights, size, model, error);\n"
        "}\n\n",
        out);
    if (e->embeds_weights)
        emit_template(e,
                      "/* The same from the copy that @.c embeds. */\n"
                      "QccStatus @_load_embedded(QccModel **model, QccError *error);\n\n",
                      out);
    emit_template(e,
                  "#ifdef __cplusplus\n"
                  "}\n"
                  "#endif\n\n"
                  "#endif\n",
                  out);
}

void emit_cmake(const Emitter *e, FILE *out) {
    emit_template(
        e,
        "# @.cmake" EMIT_MARK "\n"
        "#   include(path/to/@.cmake)\n"
        "#   target_link_libraries(app PRIVATE qcc::@)\n"
        "# QCC_ROOT is the folder with qcc's include/ and lib/. It is not needed after\n"
        "# add_subdirectory(path/to/qcc/runtime). @_WEIGHTS is the file to load.\n"
        "enable_language(C)\n"
        "set(@_WEIGHTS \"${CMAKE_CURRENT_LIST_DIR}/@.weights\")\n"
        "add_library(qcc-bundle-@ STATIC \"${CMAKE_CURRENT_LIST_DIR}/@.c\")\n"
        "add_library(qcc::@ ALIAS qcc-bundle-@)\n"
        "set_target_properties(qcc-bundle-@ PROPERTIES C_STANDARD 11\n"
        "                      POSITION_INDEPENDENT_CODE ON)\n"
        "target_include_directories(qcc-bundle-@ PUBLIC \"${CMAKE_CURRENT_LIST_DIR}\")\n\n",
        out);
    if (e->embeds_weights)
        emit_template(e,
                      "# At link time the assembler would not find the weights.\n"
                      "target_compile_options(qcc-bundle-@ PRIVATE -fno-lto)\n\n",
                      out);
    emit_for_cuda(
        e,
        "if(TARGET qcc-runtime-cuda)\n"
        "  target_link_libraries(qcc-bundle-@ PUBLIC qcc-runtime-cuda)\n"
        "else()\n"
        "  find_library(QCC_CUDA_LIBRARY qcc-runtime-cuda HINTS \"${QCC_ROOT}/lib\")\n"
        "  if(NOT QCC_CUDA_LIBRARY)\n"
        "    message(FATAL_ERROR \"qcc's CUDA runtime was not found: build qcc with \"\n"
        "                        \"-DQCC_CUDA=ON, and set QCC_ROOT to its build folder\")\n"
        "  endif()\n"
        "  find_package(CUDAToolkit REQUIRED)\n"
        "  target_link_libraries(qcc-bundle-@ PRIVATE \"${QCC_CUDA_LIBRARY}\" CUDA::cublas\n"
        "                        CUDA::cudart_static stdc++)\n"
        "endif()\n\n",
        out);
    emit_template(
        e,
        "if(TARGET qcc-runtime)\n"
        "  target_link_libraries(qcc-bundle-@ PUBLIC qcc-runtime)\n"
        "  return()\n"
        "endif()\n"
        "find_path(QCC_INCLUDE_DIR qcc/program.h HINTS \"${QCC_ROOT}/include\")\n"
        "find_library(QCC_RUNTIME_LIBRARY qcc-runtime HINTS \"${QCC_ROOT}/lib\")\n"
        "if(NOT QCC_INCLUDE_DIR OR NOT QCC_RUNTIME_LIBRARY)\n"
        "  message(FATAL_ERROR \"qcc's runtime was not found: set QCC_ROOT to its build "
        "folder\")\n"
        "endif()\n"
        "find_package(OpenMP REQUIRED COMPONENTS C)\n"
        "target_include_directories(qcc-bundle-@ PUBLIC \"${QCC_INCLUDE_DIR}\")\n"
        "target_link_libraries(qcc-bundle-@ PRIVATE \"${QCC_RUNTIME_LIBRARY}\" OpenMP::OpenMP_C "
        "m\n"
        "                      ${CMAKE_DL_LIBS})\n",
        out);
}

void emit_make(const Emitter *e, FILE *out) {
    emit_template(e,
                  "# @.mk" EMIT_MARK "\n"
                  "#   include path/to/@.mk\n"
                  "#   app: main.c $(@_SOURCES)\n"
                  "#   \t$(CC) $(@_CFLAGS) $^ $(@_LIBS) -o app\n"
                  "# QCC_ROOT is the folder with qcc's include/ and lib/.\n"
                  "QCC_ROOT ?= /usr/local\n"
                  "@_DIR := $(dir $(lastword $(MAKEFILE_LIST)))\n"
                  "@_SOURCES := $(@_DIR)@.c\n"
                  "@_WEIGHTS := $(@_DIR)@.weights\n"
                  "@_CFLAGS = -I$(@_DIR) -I$(QCC_ROOT)/include\n",
                  out);
    if (e->target == TARGET_CPU)
        emit_template(e, "@_LIBS = -L$(QCC_ROOT)/lib -lqcc-runtime -fopenmp -lm -ldl\n", out);
    emit_for_cuda(
        e,
        "# That qcc must be built with -DQCC_CUDA=ON. CUDA_PATH is the toolkit's folder.\n"
        "CUDA_PATH ?= /usr/local/cuda\n"
        "@_LIBS = -L$(QCC_ROOT)/lib -lqcc-runtime-cuda -lqcc-runtime -fopenmp -lm \\\n"
        "    -L$(CUDA_PATH)/lib64 -Wl,-rpath,$(CUDA_PATH)/lib64 \\\n"
        "    -lcublas -lcudart_static -lstdc++ -ldl -lrt\n",
        out);
}
