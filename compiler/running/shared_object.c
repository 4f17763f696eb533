#include "compiler/running/shared_object.h"

#include "compiler/data/folder.h"

#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

/* PREFIX/`name`, for the executable PREFIX/bin/qcc. */
static const char *in_prefix(Arena *arena, const char *name) {
    char self[PATH_MAX] = {0};
    if (readlink("/proc/self/exe", self, sizeof self - 1) < 0)
        self[0] = '\0';
    return path_join(arena, path_folder(arena, path_folder(arena, self)), name);
}

static const char *include_folder(Arena *arena, Diag *diag) {
    const char *folder = in_prefix(arena, "include");
    if (path_is_file(path_join(arena, folder, "qcc/runtime.h")))
        return folder;
    diag_file_error(diag, folder, "has no qcc/runtime.h; keep bin/ and include/ side by side");
    return NULL;
}

static bool run_compiler(char *const *argv, const char *source, Diag *diag) {
    /* Standard output is for qcc's results alone. */
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO);
    pid_t child;
    int status = 0, error = posix_spawnp(&child, argv[0], &actions, NULL, argv, environ);
    posix_spawn_file_actions_destroy(&actions);
    if (error) {
        diag_file_error(diag, source, "cannot start the C compiler '%s': %s", argv[0],
                        strerror(error));
        diag_note(diag, "install one, or name it in the variable CC");
        return false;
    }
    if (waitpid(child, &status, 0) == child && WIFEXITED(status) && WEXITSTATUS(status) == 0)
        return true;
    diag_file_error(diag, source, "'%s' could not compile it", argv[0]);
    diag_note(diag, "if the bundle was edited, or is from another qcc, compile the model again");
    return false;
}

static bool build(Arena *arena, const char *source, const char *object, Diag *diag) {
    const char *include = include_folder(arena, diag), *compiler = getenv("CC");
    if (!include)
        return false;
    Strings argv = {0};
    char *words = arena_strdup(arena, compiler ? compiler : ""), *rest = NULL;
    for (char *word = strtok_r(words, " \t", &rest); word; word = strtok_r(NULL, " \t", &rest))
        LIST_PUSH(arena, &argv, word);
    if (!argv.count)
        LIST_PUSH(arena, &argv, "cc");
    /* A bundle is tables, so optimising it gains nothing. */
    const char *file = *source == '/' ? source : path_join(arena, ".", source);
    const char *flags[] = {"-std=c11", "-O0", "-fPIC", "-shared", "-I",
                           include,    "-o",  object,  file,      NULL};
    for (int i = 0; i < COUNT(flags); i++)
        LIST_PUSH(arena, &argv, flags[i]);
    return run_compiler((char *const *)argv.items, source, diag);
}

void *shared_object_load(Arena *arena, const char *source, Diag *diag) {
    const char *base = getenv("TMPDIR");
    base = base && *base ? base : "/tmp";
    char *folder = arena_printf(arena, "%s/qcc-XXXXXX", base);
    if (!mkdtemp(folder)) {
        diag_file_error(diag, base, "cannot make a temporary folder: %s", strerror(errno));
        return NULL;
    }
    const char *object = path_join(arena, folder, "bundle.so");
    void *handle = NULL;
    if (build(arena, source, object, diag) && !(handle = dlopen(object, RTLD_NOW | RTLD_LOCAL)))
        diag_file_error(diag, source, "cannot load it once built: %s", dlerror());
    folder_remove(folder);
    return handle;
}

static const char CUDA_MODULE[] = "lib/libqcc-cuda.so";

bool shared_object_has_cuda(Arena *arena) {
    return path_is_file(in_prefix(arena, CUDA_MODULE));
}

bool shared_object_load_cuda(Arena *arena, const char *bundle, Diag *diag) {
    const char *module = in_prefix(arena, CUDA_MODULE);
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
