/* Whole files and paths. */
#ifndef QCC_IR_FILE_H
#define QCC_IR_FILE_H

#include "ir/arena.h"
#include "ir/diag.h"

#include <stdint.h>

typedef struct {
    const uint8_t *data;
    size_t size;
} Bytes;

/* Reads a regular file. A NUL, not counted in the size, follows the data. */
bool file_read_up_to(Arena *arena, const char *path, int64_t most_bytes, Bytes *out, Diag *diag);
/* The same with the limit of graphs and texts. */
bool file_read(Arena *arena, const char *path, Bytes *out, Diag *diag);
/* The same for a file that qcc has just made: without a limit, and not for the read log. */
bool file_read_own(Arena *arena, const char *path, Bytes *out, Diag *diag);
/* False, after saying how to fetch it, if the file is a Git LFS pointer. */
bool file_check_fetched(const char *path, Diag *diag);
/* The same, and false too if it is missing or no regular file: opening a pipe would wait. */
bool file_check_regular(const char *path, Diag *diag);
/* For reading, after that check. NULL on failure. */
FILE *file_open(const char *path, Diag *diag);
/* 0 if there is no such file. */
int64_t file_size(const char *path);
/* Without the mark that some editors start UTF-8 with. */
Bytes bytes_skip_bom(Bytes text);

/* A file that appears at `path` whole, on commit, or not at all. */
typedef struct {
    FILE *stream;
    const char *path, *temporary;
} NewFile;

bool new_file_open(Arena *arena, const char *path, NewFile *file, Diag *diag);
/* Closes the stream. Reports any earlier write error too, and then leaves `path` as it was. */
bool new_file_commit(NewFile *file, Diag *diag);
void new_file_discard(NewFile *file);

bool path_is_folder(const char *path);
bool path_is_file(const char *path);
/* Like mkdir -p. */
bool path_make_folders(Arena *arena, const char *path, Diag *diag);
/* Whether `what`, as in "the report", could be written once its folders are made. Makes nothing. */
bool path_can_write(Arena *arena, const char *path, const char *what, Diag *diag);
/* Removes a folder and all in it, without following links. */
void path_remove_tree(const char *path);
const char *path_join(Arena *arena, const char *folder, const char *name);
/* "." for a bare name. */
const char *path_folder(Arena *arena, const char *path);
const char *path_base(const char *path);
/* Ignores case; `extension` includes the dot. */
bool path_has_extension(const char *path, const char *extension);
/* A tensor's name as a file name: each character outside A-Za-z0-9_.- becomes '_'. */
const char *path_safe_name(Arena *arena, const char *name);

#endif
