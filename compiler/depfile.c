#include "compiler/depfile.h"

#include "ir/read_log.h"

#include <ctype.h>
#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct {
    Arena *arena;
    Diag *diag;
    const char *working_folder;
    const char *links; /* the folder for them */
    int link_count;
} Depfile;

/* Whether Make, Ninja and CMake, which rewrites depfiles, all read this name alike. */
static bool is_plain(const char *path) {
    for (const unsigned char *c = (const unsigned char *)path; *c; c++)
        if (*c < 128 && !isalnum(*c) && !strchr(" +,-./@_", *c))
            return false;
    return path[strlen(path) - 1] != ' ';
}

static const char *absolute(const Depfile *d, const char *path) {
    return *path == '/' ? path : path_join(d->arena, d->working_folder, path);
}

/* Ninja and CMake cancel "name/.." as text, which is wrong where the name is a link. */
static const char *without_parents(const Depfile *d, const char *path) {
    char real[PATH_MAX];
    if (!strstr(path, "/../") || !realpath(path_folder(d->arena, path), real))
        return path;
    return path_join(d->arena, real, path_base(path));
}

static const char *link_path(const Depfile *d, int number) {
    return arena_printf(d->arena, "%s/%d", d->links, number);
}

static void remove_links(const Depfile *d) {
    char byte;
    for (int i = 0; readlink(link_path(d, i), &byte, 1) > 0; i++)
        unlink(link_path(d, i));
    rmdir(d->links);
}

/* Names with such characters as ' ; = or $ have no spelling that all the tools share, but they all
 * see through a symbolic link. */
static const char *add_link(Depfile *d, const char *path) {
    const char *link = link_path(d, d->link_count++);
    if (!path_make_folders(d->arena, d->links, d->diag))
        return NULL;
    if (symlink(absolute(d, path), link) == 0)
        return link;
    diag_file_error(d->diag, link, "cannot link it to %s: %s", path, strerror(errno));
    return NULL;
}

static void print_path(const char *path, FILE *out) {
    for (const char *c = path; *c; c++) {
        if (strchr(" #:$", *c))
            fputc(*c == '$' ? '$' : '\\', out);
        fputc(*c, out);
    }
}

static void print_rules(const char *target, const Strings *paths, FILE *out) {
    print_path(target, out);
    fputc(':', out);
    for (int i = 0; i < paths->count; i++) {
        fputs(" \\\n  ", out);
        print_path(paths->items[i], out);
    }
    fputc('\n', out);
    /* With a rule of its own, a file that is gone makes Make rebuild, not stop. */
    for (int i = 0; i < paths->count; i++) {
        print_path(paths->items[i], out);
        fputs(":\n", out);
    }
}

static bool is_same_file(const char *a, const char *b) {
    struct stat first, second;
    return stat(a, &first) == 0 && stat(b, &second) == 0 && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}

bool depfile_write(Arena *arena, const char *path, const char *target, Diag *diag) {
    char working_folder[PATH_MAX];
    if (!getcwd(working_folder, sizeof working_folder))
        return diag_file_error(diag, path, "cannot tell the working folder: %s", strerror(errno));
    Depfile d = {arena, diag, working_folder, arena_printf(arena, "%s.links", path)};
    Strings paths = read_log_paths(arena);
    for (int i = 0; i < paths.count; i++)
        if (is_same_file(path, paths.items[i]))
            return diag_file_error(diag, path, "is an input; give --depfile another name");
    remove_links(&d);
    for (const char **read = paths.items; read < paths.items + paths.count; read++) {
        /* Whoever names the target absolutely may read the rule from another folder. */
        *read = without_parents(&d, *target == '/' ? absolute(&d, *read) : *read);
        *read = is_plain(*read) ? *read : add_link(&d, *read);
        if (!*read)
            return false;
    }
    NewFile file;
    if (!path_make_folders(arena, path_folder(arena, path), diag) ||
        !new_file_open(arena, path, &file, diag))
        return false;
    print_rules(target, &paths, file.stream);
    return new_file_commit(&file, diag);
}
