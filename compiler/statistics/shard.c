#include "compiler/statistics/shard.h"

#include "compiler/data/folder.h"
#include "compiler/data/text.h"

#include <stdlib.h>
#include <string.h>

static bool parse_pair(Arena *arena, const char *text, const char *separator, Shard *shard) {
    const char *middle = strstr(text, separator);
    int64_t index, count;
    if (!middle || !text_to_integer(arena_strndup(arena, text, (size_t)(middle - text)), &index) ||
        !text_to_integer(middle + strlen(separator), &count) || index < 0 || index >= count ||
        count > MOST_SHARDS)
        return false;
    *shard = (Shard){(int)index, (int)count};
    return true;
}

bool shard_parse(Arena *arena, const char *text, Shard *shard) {
    return parse_pair(arena, text, "/", shard);
}

/* A batch script is told its job's number of tasks, though it runs only once. */
static bool is_slurm_script(void) {
    return getenv("SLURM_JOB_ID") && !getenv("SLURM_STEP_ID");
}

bool shard_from_launcher(Arena *arena, Shard *shard, Diag *diag) {
    /* Slurm's come last, since an mpirun within a Slurm job inherits them. */
    const struct {
        const char *rank, *size;
        bool ignored;
    } launchers[] = {
        {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"},
        {"PMI_RANK", "PMI_SIZE"},
        {"SLURM_PROCID", "SLURM_STEP_NUM_TASKS"},
        {"SLURM_PROCID", "SLURM_NTASKS", is_slurm_script()},
    };
    *shard = WHOLE_SHARD;
    for (int i = 0; i < COUNT(launchers); i++) {
        const char *rank = getenv(launchers[i].rank), *size = getenv(launchers[i].size);
        if (rank && size && !launchers[i].ignored)
            return shard_parse(arena, arena_printf(arena, "%s/%s", rank, size), shard) ||
                   diag_error(diag, "%s=%s and %s=%s name no shard; give --shard I/N",
                              launchers[i].rank, rank, launchers[i].size, size);
    }
    return true;
}

const char *shard_path(Arena *arena, const char *path, Shard shard) {
    return shard.count > 1 ? arena_printf(arena, "%s.%d-of-%d", path, shard.index, shard.count)
                           : path;
}

void shard_find_paths(Arena *arena, const char *path, Strings *paths) {
    Strings neighbours = {0};
    folder_list(arena, path_folder(arena, path), &neighbours, &(Diag){0});
    const char *stem = arena_printf(arena, "%s.", path_base(path));
    int before = paths->count;
    for (int i = 0; i < neighbours.count; i++) {
        const char *name = path_base(neighbours.items[i]);
        Shard shard;
        if (strncmp(name, stem, strlen(stem)) == 0 &&
            parse_pair(arena, name + strlen(stem), "-of-", &shard))
            LIST_PUSH(arena, paths, shard_path(arena, path, shard));
    }
    if (paths->count == before)
        LIST_PUSH(arena, paths, path);
}
