#include "compiler/toolchain.h"

#include <errno.h>
#include <limits.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

const char *toolchain_self(Arena *arena) {
    char self[PATH_MAX] = {0};
    return readlink("/proc/self/exe", self, sizeof self - 1) < 0 ? "" : arena_strdup(arena, self);
}

const char *toolchain_path(Arena *arena, const char *name) {
    return path_join(arena, path_folder(arena, path_folder(arena, toolchain_self(arena))), name);
}

const char *toolchain_make_scratch(Arena *arena, Diag *diag) {
    const char *base = getenv("TMPDIR");
    base = base && *base ? base : "/tmp";
    char *folder = arena_printf(arena, "%s/qcc-XXXXXX", base);
    if (mkdtemp(folder))
        return folder;
    diag_file_error(diag, base, "cannot make a temporary folder: %s", strerror(errno));
    return NULL;
}

static bool run_compiler(char *const *argv, const char *subject, const char *advice, Diag *diag) {
    /* Standard output is for qcc's results alone. */
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO);
    pid_t child;
    int status = 0, error = posix_spawnp(&child, argv[0], &actions, NULL, argv, environ);
    posix_spawn_file_actions_destroy(&actions);
    if (error) {
        diag_file_error(diag, subject, "cannot start the C compiler '%s': %s", argv[0],
                        strerror(error));
        diag_note(diag, "install one, or name it in the variable CC");
        return false;
    }
    if (waitpid(child, &status, 0) == child && WIFEXITED(status) && WEXITSTATUS(status) == 0)
        return true;
    diag_file_error(diag, subject, "'%s' could not compile it", argv[0]);
    diag_note(diag, "%s", advice);
    return false;
}

bool toolchain_build(Arena *arena, Strings arguments, const char *subject, const char *advice,
                     Diag *diag) {
    const char *include = toolchain_path(arena, "include"), *compiler = getenv("CC");
    if (!path_is_file(path_join(arena, include, "qcc/runtime.h")))
        return diag_file_error(diag, include,
                               "has no qcc/runtime.h; keep bin/ and include/ side by side");
    Strings argv = {0};
    char *words = arena_strdup(arena, compiler ? compiler : ""), *rest = NULL;
    for (char *word = strtok_r(words, " \t", &rest); word; word = strtok_r(NULL, " \t", &rest))
        LIST_PUSH(arena, &argv, word);
    if (!argv.count)
        LIST_PUSH(arena, &argv, "cc");
    /* A bundle is tables, so optimising it gains nothing. */
    const char *flags[] = {"-std=c11", "-O0", "-fPIC", "-shared", "-I", include};
    for (int i = 0; i < COUNT(flags) + arguments.count; i++)
        LIST_PUSH(arena, &argv, i < COUNT(flags) ? flags[i] : arguments.items[i - COUNT(flags)]);
    LIST_PUSH(arena, &argv, NULL);
    return run_compiler((char *const *)argv.items, subject, advice, diag);
}
