/* The calibration data, and the parts that its feeds play. */
#ifndef QCC_COMPILER_SAMPLES_H
#define QCC_COMPILER_SAMPLES_H

#include "compiler/data/data.h"
#include "ir/graph.h"

/* Each of the first three holds the next. All but the first are of bounded size, and spread over
 * the data by a hash of their index. */
typedef enum {
    PART_RANGES, /* all that is not set aside */
    PART_TUNING, /* for the weights' rounding */
    PART_TRIAL,  /* for searches that run the model many times */
    PART_CHECK,  /* set aside for the final comparison with float: nothing may be fitted to it */
    PART_COUNT,
} Part;

typedef struct {
    Ports inputs;
    int threads;
    int64_t count;   /* of samples; 0 if none were given */
    int64_t feeds;   /* of runs that they make */
    bool sets_aside; /* false if data is so scarce that every feed plays every part */
    bool is_random;

    Dataset *data;
    LIST(int64_t) parts[PART_COUNT]; /* the feeds of each, ascending */
} Samples;

/* Given the inputs and threads. Cuts long arrays into feeds of a size that suits calibration. */
bool samples_open(Arena *arena, Samples *samples, DataOptions options, const Graph *g, Diag *diag);
void samples_close(Samples *samples);

int64_t samples_feed_count(const Samples *samples, Part part);
/* Reads feed `k` of a part. Refuses a NaN or an infinity, naming the sample and its file. */
bool samples_read(const Samples *samples, Part part, int64_t k, Arena *arena, Feed *feed,
                  Diag *diag);
/* Here a feed goes by its index among all. */
bool samples_read_feed(const Samples *samples, int64_t index, Arena *arena, Feed *feed, Diag *diag);
bool samples_plays(const Samples *samples, int64_t index, Part part);

/* The symbols' values in a feed, but a batch size of 1. Without a feed they are all 1. */
DimBindings samples_typical(Arena *arena, const Ports *inputs, const Feed *feed);

#endif
