/* The file that `qcc calibrate` and `qcc merge` write; docs/calibration.md gives its format. Beside
 * the statistics it keeps the feeds that tuning and checking need, so a compile needs no data. */
#ifndef QCC_COMPILER_STATISTICS_FILE_H
#define QCC_COMPILER_STATISTICS_FILE_H

#include "compiler/statistics/origin.h"
#include "compiler/statistics/shard.h"
#include "compiler/statistics/values.h"

/* Ascending. */
typedef LIST(int64_t) FeedIndices;

typedef struct {
    StatisticsOrigin origin;
    Shard shard;
    int inputs;       /* tensors in a feed */
    FeedIndices kept; /* the feeds that the file holds */
} StatisticsHead;

typedef bool FeedReader(const void *context, int64_t index, Arena *arena, Feed *feed, Diag *diag);

/* Whole or not at all. */
bool statistics_file_write(const char *path, const StatisticsHead *head,
                           const NamedStatistics *stats, FeedReader *read_feed, const void *context,
                           Diag *diag);

/* Holds nothing open. Each read checks that the file is still the same. */
typedef struct {
    const char *path;
    StatisticsHead head;
    uint64_t seed;    /* of the checksums */
    int64_t *offsets; /* of the statistics, and then of each feed */
} StatisticsFile;

/* Verifies all checksums. NULL on failure. */
const StatisticsFile *statistics_file_open(Arena *arena, const char *path, Diag *diag);
bool statistics_file_values(const StatisticsFile *file, Arena *arena, NamedStatistics *out,
                            Diag *diag);
/* The feed's files are without their folders. */
bool statistics_file_feed(const StatisticsFile *file, int64_t index, Arena *arena, Feed *feed,
                          Diag *diag);
/* Reports contents that no qcc writes, and returns false. */
bool statistics_file_damaged(const StatisticsFile *file, Diag *diag);

/* merge.c: joins all shards of one calibration, given in any order. Sets `head` to the result's. */
bool statistics_files_merge(Arena *arena, const Strings *paths, const char *destination,
                            StatisticsHead *head, Diag *diag);

/* Its place among them, or -1. */
int feed_indices_find(const FeedIndices *indices, int64_t index);
void feed_indices_sort(FeedIndices *indices);

#endif
