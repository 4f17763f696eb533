#include "compiler/running/shared_object.h"

#include "compiler/toolchain.h"
#include "ir/file.h"

#include <dlfcn.h>

static bool build(Arena *arena, const char *source, const char *object, Diag *diag) {
    /* The runner reads the weights from their file, even where the bundle would embed them. */
    const char *arguments[] = {"-DQCC_NO_EMBEDDING", "-o", object,
                               *source == '/' ? source : path_join(arena, ".", source)};
    return toolchain_build(
        arena, (Strings){arguments, COUNT(arguments)}, source,
        "if the bundle was edited, or is from another qcc, compile the model again", diag);
}

void *shared_object_load(Arena *arena, const char *source, Diag *diag) {
    const char *folder = toolchain_make_scratch(arena, diag);
    if (!folder)
        return NULL;
    const char *object = path_join(arena, folder, "bundle.so");
    void *handle = NULL;
    if (build(arena, source, object, diag) && !(handle = dlopen(object, RTLD_NOW | RTLD_LOCAL)))
        diag_file_error(diag, source, "cannot load it once built: %s", dlerror());
    path_remove_tree(folder);
    return handle;
}

static const char CUDA_MODULE[] = "lib/libqcc-cuda.so";

bool shared_object_has_cuda(Arena *arena) {
    return path_is_file(toolchain_path(arena, CUDA_MODULE));
}

bool shared_object_load_cuda(Arena *arena, const char *bundle, Diag *diag) {
    const char *module = toolchain_path(arena, CUDA_MODULE);
    if (!shared_object_has_cuda(arena)) {
        diag_file_error(diag, bundle,
                        "is a CUDA bundle, but this qcc was built without the CUDA runtime (%s)",
                        module);
        diag_note(
            diag,
            "configure qcc's build with -DQCC_CUDA=ON, or compile the model with --target cpu");
        return false;
    }
    if (dlopen(module, RTLD_NOW | RTLD_GLOBAL))
        return true;
    diag_file_error(diag, bundle, "cannot load the CUDA runtime: %s", dlerror());
    diag_note(
        diag,
        "it needs the cuBLAS of the toolkit that built it; LD_LIBRARY_PATH can name its folder");
    return false;
}
