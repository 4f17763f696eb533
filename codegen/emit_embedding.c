/* C that puts the weights into the object file, and that makes a shared library of it. */
#include "codegen/emit.h"

/* The assembler copies the file at the disk's speed; as an array, a compiler would take minutes. */
void emit_embedded_weights(const Emitter *e, FILE *out) {
    emit_template(
        e,
        "\n#ifndef QCC_NO_EMBEDDING\n"
        "/* Unless this is given, the assembler looks in the working folder, then along -I. */\n"
        "#ifndef QCC_WEIGHTS_FOLDER\n"
        "#define QCC_WEIGHTS_FOLDER \"\"\n"
        "#endif\n"
        "__asm__(\".pushsection .rodata.@_weights, \\\"a\\\", %progbits\\n\"\n"
        "        \".globl @_weights, @_weights_end\\n\"\n"
        "        \".hidden @_weights, @_weights_end\\n\"\n"
        "        \".balign 64\\n\"\n"
        "        \"@_weights: .incbin \\\"\" QCC_WEIGHTS_FOLDER \"@.weights\\\"\\n\"\n"
        "        \"@_weights_end: .popsection\");\n"
        "extern const char @_weights[], @_weights_end[];\n\n"
        "QccStatus @_load_embedded(QccModel **model, QccError *error) {\n"
        "    size_t size = (uintptr_t)@_weights_end - (uintptr_t)@_weights;\n"
        "    return @_load_memory(@_weights, size, model, error);\n"
        "}\n"
        "#endif\n",
        out);
}

void emit_entry_points(const Emitter *e, FILE *out) {
    emit_template(
        e,
        "#define _GNU_SOURCE\n"
        "#include \"@.h\"\n"
        "#include <dlfcn.h>\n"
        "#include <qcc/library.h>\n"
        /* Notes come first in the file, where the mark is looked for, and outlast strip. */
        "__asm__(\".pushsection .note.qcc, \\\"a\\\", %note\\n.balign 4\\n\"\n"
        "        \".long 4, 2f - 1f, 0x514343\\n.asciz \\\"qcc\\\"\\n\"\n"
        "        \"1: .asciz \\\" lib@.so" EMIT_MARK "\\\"\\n\"\n"
        "        \"2: .balign 4\\n.popsection\");\n"
        /* OpenMP's idle threads would crash if dlclose took its code away. */
        "int omp_get_thread_num(void);\n"
        "__attribute__((constructor)) static void keep_openmp(void) {\n"
        "    Dl_info found;\n"
        "    if (dladdr((void *)omp_get_thread_num, &found))\n"
        "        dlopen(found.dli_fname, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);\n"
        "}\n"
        "int qcc_library_version(void) { return QCC_LIBRARY_VERSION; }\n"
        "const char *qcc_library_name(void) { return \"@\"; }\n"
        "const QccProgram *qcc_library_program(void) { return &@_program; }\n"
        "QccStatus qcc_library_load(QccModel **model, QccError *error) {\n"
        "    return @_load_embedded(model, error);\n"
        "}\n"
        "const QccFraming *qcc_library_framing(void) {\n",
        out);
    emit_template(e, e->framing ? "    return &@_framing;\n}\n" : "    return NULL;\n}\n", out);
}
