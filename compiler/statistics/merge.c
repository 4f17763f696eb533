#include "compiler/statistics/file.h"
#include "ir/spelling.h"

#include <string.h>

typedef struct {
    int count;
    const StatisticsFile **files; /* by shard index */
} Shards;

static bool check_same_origin(const StatisticsFile *file, const StatisticsFile *first, Diag *diag) {
    OriginPair pair = {file->path, &file->head.origin, first->path, &first->head.origin, diag};
    if (!origin_check_model(pair) || !origin_check_preprocess(pair) || !origin_check_data(pair))
        return false;
    Shard a = file->head.shard, b = first->head.shard;
    if (a.count != b.count)
        return diag_file_error(diag, file->path,
                               "is shard %d/%d, but %s is shard %d/%d; is one from an earlier run?",
                               a.index, a.count, first->path, b.index, b.count);
    return file->head.inputs == first->head.inputs || statistics_file_damaged(file, diag);
}

static bool check_complete(Arena *arena, const Shards *shards, Diag *diag) {
    enum { MOST_NAMED = 8 };
    Strings named = {0};
    int missing = 0;
    for (int i = 0; i < shards->count; i++)
        if (!shards->files[i] && missing++ < MOST_NAMED)
            LIST_PUSH(arena, &named, arena_printf(arena, "%d/%d", i, shards->count));
    if (!missing)
        return true;
    diag_error(diag, missing > 1 ? "shards %s%s are missing" : "shard %s%s is missing",
               joined_text(arena, named, ", "),
               missing > MOST_NAMED ? arena_printf(arena, " and %d more", missing - MOST_NAMED)
                                    : "");
    diag_note(diag, "name all %d files; `qcc calibrate --shard %s` makes that one again",
              shards->count, named.items[0]);
    return false;
}

static bool open_shards(Arena *arena, const Strings *paths, Shards *shards, Diag *diag) {
    const StatisticsFile *first = statistics_file_open(arena, paths->items[0], diag);
    if (!first)
        return false;
    shards->count = first->head.shard.count;
    shards->files = NEW_ARRAY(arena, const StatisticsFile *, shards->count);
    shards->files[first->head.shard.index] = first;
    for (int i = 1; i < paths->count; i++) {
        const StatisticsFile *file = statistics_file_open(arena, paths->items[i], diag);
        if (!file || !check_same_origin(file, first, diag))
            return false;
        int index = file->head.shard.index;
        if (shards->files[index])
            return diag_file_error(diag, file->path, "repeats shard %d/%d, which %s holds", index,
                                   shards->count, shards->files[index]->path);
        shards->files[index] = file;
    }
    return check_complete(arena, shards, diag);
}

static bool check_same_names(Strings own, Strings first, const StatisticsFile *file, Diag *diag) {
    bool same = own.count == first.count;
    for (int i = 0; same && i < own.count; i++)
        same = strcmp(own.items[i], first.items[i]) == 0;
    return same || diag_file_error(diag, file->path,
                                   "holds other values than shard 0; all shards need the same qcc, "
                                   "--input-shape and --outputs");
}

static bool add_shard(const NamedStatistics *sum, const StatisticsFile *file, Diag *diag) {
    Arena *arena = arena_create();
    NamedStatistics more;
    bool ok =
        statistics_file_values(file, arena, &more, diag) &&
        check_same_names(more.names, sum->names, file, diag) &&
        (statistics_merge(sum->statistics, more.statistics) || statistics_file_damaged(file, diag));
    arena_free(arena);
    return ok;
}

static bool read_feed(const void *context, int64_t index, Arena *arena, Feed *feed, Diag *diag) {
    const Shards *shards = context;
    return statistics_file_feed(shards->files[index % shards->count], index, arena, feed, diag);
}

bool statistics_files_merge(Arena *arena, const Strings *paths, const char *destination,
                            StatisticsHead *head, Diag *diag) {
    Shards shards;
    if (!open_shards(arena, paths, &shards, diag))
        return false;
    *head =
        (StatisticsHead){shards.files[0]->head.origin, WHOLE_SHARD, shards.files[0]->head.inputs};
    NamedStatistics sum;
    if (!statistics_file_values(shards.files[0], arena, &sum, diag))
        return false;
    for (int i = 0; i < shards.count; i++) {
        const StatisticsFile *file = shards.files[i];
        if (i > 0 && !add_shard(&sum, file, diag))
            return false;
        for (int k = 0; k < file->head.kept.count; k++)
            LIST_PUSH(arena, &head->kept, file->head.kept.items[k]);
    }
    feed_indices_sort(&head->kept);
    return statistics_file_write(destination, head, &sum, read_feed, &shards, diag);
}
