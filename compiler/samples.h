/* The calibration data, and the parts that its feeds play. */
#ifndef QCC_COMPILER_SAMPLES_H
#define QCC_COMPILER_SAMPLES_H

#include "compiler/statistics/file.h"

/* Each of the first three holds the next. All but the first are of bounded size, and spread over
 * the data by a hash of their index. */
typedef enum {
    PART_RANGES, /* all that is not set aside */
    PART_TUNING, /* for the weights' rounding */
    PART_TRIAL,  /* for searches that run the model many times */
    PART_CHECK,  /* set aside for the final comparison with float: nothing may be fitted to it */
    PART_COUNT,
} Part;

/* Fewer than these say little, and none of them can be spared. */
enum { LEAST_SAMPLES = 12 };

typedef struct {
    Ports inputs;
    int threads;
    /* If set, ranges come from this file. Without data the feeds do too, but for PART_RANGES. */
    const StatisticsFile *stored;

    int64_t count;   /* of samples; 0 if none were given */
    int64_t feeds;   /* of runs that they make */
    bool sets_aside; /* false if data is so scarce that every feed plays every part */
    bool is_random;

    DataOptions options;
    Dataset *data;                 /* NULL if only `stored` was given */
    FeedIndices parts[PART_COUNT]; /* PART_RANGES is not listed, as it may be long */
} Samples;

/* Given the first three fields. Cuts long arrays into feeds of a size that suits calibration. */
bool samples_open(Arena *arena, Samples *samples, DataOptions options, const Graph *g, Diag *diag);
void samples_close(Samples *samples);

int64_t samples_feed_count(const Samples *samples, Part part);
/* Reads feed `k` of a part. Refuses a NaN or an infinity, naming the sample and its file. */
bool samples_read(const Samples *samples, Part part, int64_t k, Arena *arena, Feed *feed,
                  Diag *diag);
/* Here a feed goes by its index among all. */
int64_t samples_feed_index(const Samples *samples, Part part, int64_t k);
bool samples_read_feed(const Samples *samples, int64_t index, Arena *arena, Feed *feed, Diag *diag);
bool samples_plays(const Samples *samples, int64_t index, Part part);

/* The feeds of a shard that a statistics file keeps. */
FeedIndices samples_kept(Arena *arena, const Samples *samples, Shard shard);
/* Fills in what concerns the data, which must have been given. */
bool samples_describe(const Samples *samples, StatisticsOrigin *origin, Diag *diag);

/* The symbols' values in a feed, but with this batch size. Without a feed they are all 1. */
DimBindings samples_symbols(Arena *arena, const Ports *inputs, const Feed *feed, int batch);

#endif
