/* The binary file that holds the long arrays of .qir files, each once. Several .qir files in one
 * folder may share it. */
#ifndef QCC_IR_SIDE_FILE_H
#define QCC_IR_SIDE_FILE_H

#include "ir/file.h"

typedef struct SideFile SideFile;

typedef struct {
    uint64_t offset;
    uint32_t checksum;
} SidePlace;

/* Identifies an array by its content. */
uint64_t bytes_hash(Bytes bytes);

SideFile *side_file_create(Arena *arena, const char *path);
/* Appends the bytes, unless it holds them already. */
bool side_file_put(SideFile *side, Bytes bytes, SidePlace *place, Diag *diag);
/* Without its folder. */
const char *side_file_name(const SideFile *side);
/* Puts it in place, if it holds anything. The .qir files that name it need this. */
bool side_file_finish(SideFile *side, Diag *diag);
void side_file_discard(SideFile *side);

/* Reads an array of `size` bytes from the file `name` in `folder`, and from nowhere else. */
void *side_file_read(Arena *arena, const char *folder, const char *name, SidePlace place,
                     size_t size, Diag *diag);

#endif
