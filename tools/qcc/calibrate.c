/* qcc calibrate and qcc merge, and the --stats that takes their result. */
#include "tools/qcc/command.h"

#include <inttypes.h>

/* Hours of calibration must not end in a file that cannot be written. */
static bool can_write(Arguments *a, const char *path) {
    NewFile file;
    if (!path_make_folders(a->arena, path_folder(a->arena, path), a->diag) ||
        !new_file_open(a->arena, path, &file, a->diag))
        return false;
    new_file_discard(&file);
    return true;
}

static Outcome calibrate(Arguments *a) {
    if (!a->data.path || !a->destination)
        return usage_error(a, "calibrate needs --calib DATA and -o FILE");
    const char *path = a->destination;
    if (!a->shard.count) {
        if (!shard_from_launcher(a->arena, &a->shard, a->diag))
            return OUTCOME_USAGE;
        path = shard_path(a->arena, path, a->shard);
    }
    a->compile.calibration = a->data;
    if (!preprocess_inherit_paddle(a->arena, &a->preprocess, a->path, a->diag) ||
        !can_write(a, path) || !compile_statistics(&a->compile, a->shard, path, a->diag))
        return OUTCOME_FAILED;
    if (a->shard.count > 1)
        printf("shard %d/%d of the ", a->shard.index, a->shard.count);
    printf("statistics in %s\n", printable(a->arena, path));
    return OUTCOME_DONE;
}

const Command command_calibrate = {
    "calibrate",
    CALIBRATE,
    "MODEL",
    "--calib DATA -o FILE [--shard I/N] [options]",
    "gather statistics, or a shard of them, for compile --stats",
    "  qcc calibrate net.onnx --calib photos/ --resize 224 -o net.stats\n"
    "  qcc calibrate net.onnx --calib photos/ --resize 224 --shard 0/4 -o 0.stats\n"
    "  mpirun -n 4 qcc calibrate net.onnx --calib photos/ --resize 224 -o shard\n",
    calibrate,
};

static Outcome merge(Arguments *a) {
    if (!a->destination)
        return usage_error(a, "merge needs -o FILE");
    Strings paths = {0};
    /* A sole FILE yields to the ranks' files, since it may be what the last merge made of them. */
    for (int i = 0; i < a->operands.count; i++)
        if (a->operands.count > 1 && path_is_file(a->operands.items[i]))
            LIST_PUSH(a->arena, &paths, a->operands.items[i]);
        else
            shard_find_paths(a->arena, a->operands.items[i], &paths);
    StatisticsHead head;
    if (!can_write(a, a->destination) ||
        !statistics_files_merge(a->arena, &paths, a->destination, &head, a->diag))
        return OUTCOME_FAILED;
    printf("statistics of %" PRId64 " samples in %s\n", head.origin.samples,
           printable(a->arena, a->destination));
    return OUTCOME_DONE;
}

const Command command_merge = {
    "merge",
    MERGE,
    "FILE...",
    "-o FILE",
    "join the shards that calibrate wrote",
    "  qcc merge 0.stats 1.stats 2.stats 3.stats -o net.stats\n"
    "  qcc merge shard.*-of-4 -o net.stats\n",
    merge,
};

static bool check_whole(const Arguments *a, const StatisticsFile *file) {
    Shard shard = file->head.shard;
    if (shard.count == 1)
        return true;
    diag_file_error(a->diag, file->path, "is only shard %d/%d; the others are missing", shard.index,
                    shard.count);
    diag_note(a->diag, "join all %d with `qcc merge FILE... -o FILE`", shard.count);
    return false;
}

static bool check_choice(const Arguments *a, const char *option, int64_t given, int64_t stored) {
    return !given || given == stored || a->data.path ||
           diag_file_error(a->diag, a->stats,
                           "was not gathered with %s %" PRId64 "; calibrate again, or leave it out",
                           option, given);
}

bool adopt_statistics(Arguments *a) {
    const StatisticsFile *file = statistics_file_open(a->arena, a->stats, a->diag);
    if (!file || !check_whole(a, file))
        return false;
    const StatisticsOrigin *stored = &file->head.origin;
    if (!check_choice(a, "--max-samples", a->data.max_samples, stored->max_samples) ||
        !check_choice(a, "--batch", a->data.batch, stored->batch))
        return false;
    a->compile.statistics = file;
    a->data.max_samples = a->data.max_samples ? a->data.max_samples : stored->max_samples;
    a->data.batch = a->data.batch ? a->data.batch : (int)stored->batch;
    /* All image options or none: filling in some would bring back one that was dropped on purpose.
     */
    if (!preprocess_spell(a->arena, &a->preprocess).count) {
        a->preprocess = stored->preprocess;
        return true;
    }
    return preprocess_inherit_paddle(a->arena, &a->preprocess, a->path, a->diag) &&
           origin_check_preprocess((OriginPair){a->stats, stored, "this compile",
                                                &(StatisticsOrigin){.preprocess = a->preprocess},
                                                a->diag});
}
