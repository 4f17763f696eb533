#include "ir/file.h"

#include "ir/limits.h"
#include "ir/read_log.h"

#include <errno.h>
#include <ftw.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

bool file_check_fetched(const char *path, Diag *diag) {
    static const char mark[] = "version https://git-lfs";
    char start[sizeof mark] = "";
    FILE *stream = path_is_file(path) ? fopen(path, "rb") : NULL;
    if (!stream)
        return true;
    start[fread(start, 1, sizeof start - 1, stream)] = '\0';
    fclose(stream);
    if (strcmp(start, mark) != 0)
        return true;
    diag_file_error(diag, path, "is a Git LFS pointer, not the file itself");
    diag_note(diag, "fetch the real file with 'git lfs pull'");
    return false;
}

bool file_check_regular(const char *path, Diag *diag) {
    struct stat status;
    if (stat(path, &status) != 0)
        return diag_file_error(diag, path, "cannot open: %s", strerror(errno));
    if (!S_ISREG(status.st_mode))
        return diag_file_error(diag, path, "is %s, where a file was expected",
                               S_ISDIR(status.st_mode) ? "a folder" : "a device or a pipe");
    return file_check_fetched(path, diag);
}

FILE *file_open(const char *path, Diag *diag) {
    if (!file_check_regular(path, diag))
        return NULL;
    FILE *stream = fopen(path, "rb");
    if (!stream)
        diag_file_error(diag, path, "cannot open: %s", strerror(errno));
    return stream;
}

int64_t file_size(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 ? status.st_size : 0;
}

Bytes bytes_skip_bom(Bytes text) {
    bool marked = text.size >= 3 && memcmp(text.data, "\xef\xbb\xbf", 3) == 0;
    return marked ? (Bytes){text.data + 3, text.size - 3} : text;
}

static bool read_whole(Arena *arena, const char *path, int64_t most_bytes, Bytes *out, Diag *diag) {
    int64_t size = file_size(path);
    if (size > most_bytes && path_is_file(path))
        return diag_file_error(
            diag, path, "has %" PRId64 " bytes, beyond the limit of %" PRId64 " for its kind", size,
            most_bytes);
    FILE *stream = file_open(path, diag);
    if (!stream)
        return false;
    uint8_t *data = arena_alloc(arena, (size_t)size + 1, 1);
    *out = (Bytes){data, fread(data, 1, (size_t)size, stream)};
    int error = ferror(stream) ? errno : 0;
    fclose(stream);
    return !error || diag_file_error(diag, path, "cannot read: %s", strerror(error));
}

bool file_read_up_to(Arena *arena, const char *path, int64_t most_bytes, Bytes *out, Diag *diag) {
    read_log_add(path);
    return read_whole(arena, path, most_bytes, out, diag);
}

bool file_read_own(Arena *arena, const char *path, Bytes *out, Diag *diag) {
    return read_whole(arena, path, INT64_MAX, out, diag);
}

bool file_read(Arena *arena, const char *path, Bytes *out, Diag *diag) {
    return file_read_up_to(arena, path, MAX_FILE_BYTES, out, diag);
}

bool new_file_open(Arena *arena, const char *path, NewFile *file, Diag *diag) {
    /* Renaming onto /dev/stdout or a pipe would replace it. */
    struct stat status;
    bool direct = stat(path, &status) == 0 && !S_ISREG(status.st_mode);
    /* A link is written through, not replaced. */
    char real[PATH_MAX];
    if (!direct && lstat(path, &status) == 0 && S_ISLNK(status.st_mode) && realpath(path, real))
        path = arena_strdup(arena, real);
    *file = (NewFile){.path = path};
    if (!direct)
        file->temporary = arena_printf(arena, "%s.%ld.tmp", path, (long)getpid());
    file->stream = fopen(direct ? path : file->temporary, "wb");
    return file->stream || diag_file_error(diag, path, "cannot write: %s", strerror(errno));
}

bool new_file_commit(NewFile *file, Diag *diag) {
    bool written = !ferror(file->stream);
    written = fclose(file->stream) == 0 && written;
    file->stream = NULL;
    if (written && (!file->temporary || rename(file->temporary, file->path) == 0))
        return true;
    diag_file_error(diag, file->path, "cannot write: %s", strerror(errno));
    new_file_discard(file);
    return false;
}

void new_file_discard(NewFile *file) {
    if (file->stream)
        fclose(file->stream);
    if (file->temporary)
        unlink(file->temporary);
    file->stream = NULL;
}

bool path_is_folder(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

bool path_is_file(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode);
}

bool path_make_folders(Arena *arena, const char *path, Diag *diag) {
    char *prefix = arena_printf(arena, "%s/", path);
    for (char *slash = strchr(prefix + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        int error = mkdir(prefix, 0777) == 0 ? 0 : errno;
        if (error && !path_is_folder(prefix))
            return diag_file_error(diag, prefix, "cannot make the folder: %s", strerror(error));
        *slash = '/';
    }
    return true;
}

bool path_can_write(Arena *arena, const char *path, const char *what, Diag *diag) {
    if (path_is_folder(path))
        return diag_file_error(diag, path, "is a folder, but %s is a file", what);
    const char *folder = path_folder(arena, path);
    while (access(folder, F_OK) != 0 && strcmp(folder, path_folder(arena, folder)) != 0)
        folder = path_folder(arena, folder);
    if (!path_is_folder(folder))
        return diag_file_error(diag, path, "cannot write: %s is not a folder", folder);
    return access(folder, W_OK) == 0 ||
           diag_file_error(diag, path, "cannot write: %s", strerror(errno));
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk) {
    (void)status, (void)kind, (void)walk;
    remove(path);
    return 0;
}

void path_remove_tree(const char *path) {
    nftw(path, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

const char *path_join(Arena *arena, const char *folder, const char *name) {
    size_t length = strlen(folder);
    return arena_printf(arena, "%s%s%s", folder, !length || folder[length - 1] == '/' ? "" : "/",
                        name);
}

const char *path_folder(Arena *arena, const char *path) {
    const char *slash = strrchr(path, '/');
    if (!slash)
        return ".";
    return slash == path ? "/" : arena_strndup(arena, path, (size_t)(slash - path));
}

const char *path_base(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

bool path_has_extension(const char *path, const char *extension) {
    size_t length = strlen(path), tail = strlen(extension);
    return length >= tail && strcasecmp(path + length - tail, extension) == 0;
}

const char *path_safe_name(Arena *arena, const char *name) {
    static const char kept[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_.-";
    char *safe = arena_alloc(arena, strlen(name) + 1, 1), *end = safe;
    for (const char *c = name; *c; c++) {
        bool continues_character = (*c & 0xc0) == 0x80 && c > name && (c[-1] & 0x80);
        if (!continues_character)
            *end++ = (char)(strchr(kept, *c) ? *c : '_');
    }
    return safe;
}
