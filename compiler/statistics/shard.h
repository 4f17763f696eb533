/* One process's part of the calibration data. */
#ifndef QCC_COMPILER_STATISTICS_SHARD_H
#define QCC_COMPILER_STATISTICS_SHARD_H

#include "ir/arena.h"
#include "ir/diag.h"

#include <stdint.h>

enum { MOST_SHARDS = 1 << 20 };

typedef struct {
    int index, count;
} Shard;

#define WHOLE_SHARD ((Shard){0, 1})

static inline bool shard_holds(Shard shard, int64_t feed) {
    return feed % shard.count == shard.index;
}

/* From "I/N". */
bool shard_parse(Arena *arena, const char *text, Shard *shard);
/* The rank that mpirun or srun gave this process, or else the whole. */
bool shard_from_launcher(Arena *arena, Shard *shard, Diag *diag);

/* Launched processes share one command line, so each writes PATH.I-of-N. */
const char *shard_path(Arena *arena, const char *path, Shard shard);
/* Adds the files that are named so after `path`, or `path` itself if there are none. */
void shard_find_paths(Arena *arena, const char *path, Strings *paths);

#endif
