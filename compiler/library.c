#include "compiler/library.h"

#include "codegen/c_text.h"
#include "codegen/emit.h"
#include "compiler/toolchain.h"

#include <stdlib.h>
#include <string.h>

/* Each is exported with the prefix qcc_. */
static const char EXPORTS[] =
    "library_version library_name library_program library_framing library_load input_count "
    "output_count input output type_size model_load model_load_memory model_isa model_free "
    "instance_create instance_threads instance_free prepare run profile_enable profile_count "
    "profile_step frame_prepare frame_fit";
static const char CUDA_EXPORTS[] = " cuda_model_device cuda_set_stream";

typedef struct {
    Arena *arena;
    Diag *diag;
    const BundleOptions *bundle;
    const char *scratch;
    Strings arguments; /* for the C compiler */
} Link;

static const char *runtime_archive(Arena *arena, Target target) {
    return toolchain_path(arena, target == TARGET_CUDA ? "lib/libqcc-runtime-cuda.a"
                                                       : "lib/libqcc-runtime.a");
}

bool library_can_build(Arena *arena, Target target, Diag *diag) {
    const char *archive = runtime_archive(arena, target);
    return path_is_file(archive) ||
           diag_file_error(diag, archive, "is missing, and --shared links it; %s",
                           target == TARGET_CUDA ? "configure qcc's build with -DQCC_CUDA=ON"
                                                 : "keep bin/ and lib/ side by side");
}

static void add(Link *l, const char *argument) {
    LIST_PUSH(l->arena, &l->arguments, argument);
}

static void add_words(Link *l, const char *words) {
    for (char *rest = arena_strdup(l->arena, words); rest;)
        add(l, strsep(&rest, " "));
}

/* Unlike -Wl, this lets a path hold commas. */
static void add_for_linker(Link *l, const char *option, const char *value) {
    add(l, "-Xlinker");
    add(l, arena_printf(l->arena, "%s=%s", option, value));
}

static bool add_entry_points(Link *l) {
    NewFile file;
    if (!new_file_open(l->arena, path_join(l->arena, l->scratch, "entry-points.c"), &file, l->diag))
        return false;
    emit_entry_points(&(Emitter){l->arena, .name = l->bundle->name, .framing = l->bundle->framing},
                      file.stream);
    add(l, file.path);
    return new_file_commit(&file, l->diag);
}

static bool add_exports(Link *l) {
    NewFile file;
    if (!new_file_open(l->arena, path_join(l->arena, l->scratch, "exports.map"), &file, l->diag))
        return false;
    fputs("{ global:\n", file.stream);
    char *rest = arena_printf(l->arena, "%s%s", EXPORTS,
                              l->bundle->target == TARGET_CUDA ? CUDA_EXPORTS : "");
    while (rest) {
        const char *symbol = arena_printf(l->arena, "qcc_%s", strsep(&rest, " "));
        fprintf(file.stream, "%s;\n", symbol);
        add_for_linker(l, "--undefined", symbol);
    }
    fputs("local: *; };\n", file.stream);
    add_for_linker(l, "--version-script", file.path);
    return new_file_commit(&file, l->diag);
}

static void add_runtime(Link *l) {
    if (l->bundle->target == TARGET_CUDA) {
        const char *toolkit = getenv("CUDA_PATH");
        const char *libraries = path_join(l->arena, toolkit ? toolkit : "/usr/local/cuda", "lib64");
        add(l, runtime_archive(l->arena, TARGET_CUDA));
        add(l, arena_printf(l->arena, "-L%s", libraries));
        add_for_linker(l, "-rpath", libraries);
        add_words(l, "-lcublas -lcudart_static -lstdc++ -lrt");
    }
    add(l, runtime_archive(l->arena, TARGET_CPU));
    add_words(l, "-fopenmp -lm -ldl");
}

static bool link_library(Link *l, Bytes *library) {
    const char *file = bundle_library_name(l->arena, l->bundle->name);
    const char *path = path_join(l->arena, l->scratch, file);
    add(l, arena_printf(l->arena, "%s/%s.c", l->scratch, l->bundle->name));
    /* The assembler would look in the working folder first, where older weights may lie. */
    add(l, arena_printf(l->arena, "-DQCC_WEIGHTS_FOLDER=%s",
                        c_string(l->arena, arena_printf(l->arena, "%s/", l->scratch))));
    if (!add_entry_points(l) || !add_exports(l))
        return false;
    add_runtime(l);
    /* With -Bsymbolic, calls inside one library never reach another's copy of the runtime. */
    add_words(l, "-fno-lto -Wl,-Bsymbolic,--gc-sections,--no-undefined");
    add_for_linker(l, "-soname", file);
    add(l, "-o");
    add(l, path);
    return toolchain_build(l->arena, l->arguments, file,
                           "--shared needs a C compiler with OpenMP, and for --target cuda the "
                           "toolkit in CUDA_PATH",
                           l->diag) &&
           file_read_own(l->arena, path, library, l->diag);
}

/* The library is built from a draft of the bundle, so that the real one appears whole. */
bool library_write_bundle(Arena *arena, const Graph *g, const BundleOptions *options, Diag *diag) {
    Link l = {arena, diag, options, toolchain_make_scratch(arena, diag)};
    if (!l.scratch)
        return false;
    BundleOptions draft = *options, whole = *options;
    draft.folder = l.scratch;
    draft.has_library = false;
    draft.embeds_weights = whole.embeds_weights = true;
    bool linked = bundle_write(g, &draft, diag) && link_library(&l, &whole.library);
    path_remove_tree(l.scratch);
    return linked && bundle_write(g, &whole, diag);
}
