/* Whether a bundle is slower than its baseline, and where. */
#ifndef QCC_COMPILER_GATES_SPEED_H
#define QCC_COMPILER_GATES_SPEED_H

#include "compiler/running/bench.h"

typedef struct {
    const char *steps; /* as in "quantize + conv (int8 direct)"; NULL if there are none */
    int64_t macs;
    Numbers times; /* one for each round */
    double ms;
} StepTimes;

/* The steps of each side that compute the same nodes of the model. */
typedef struct {
    const char *name;
    StepTimes sides[SIDES];
} LayerTimes;

static inline double layer_added_ms(const LayerTimes *layer) {
    return layer->sides[CANDIDATE].ms - layer->sides[BASELINE].ms;
}

typedef struct {
    Change slowdown; /* 0.15 is 15% more time */
    Verdict verdict;
    int rounds;
    LIST(LayerTimes) layers; /* from the one that adds the most time */
} SpeedComparison;

/* Gives the ratio of the candidate's time to the baseline's in one round; false after an error. */
typedef bool RoundTimer(void *context, int round, double *ratio);

/* Times rounds, and more of them while the interval leaves open which side of the tolerance the
 * slowdown is on. Leaves the layers alone. */
bool speed_judge(Arena *arena, RoundTimer *timer, void *context, double tolerance,
                 SpeedComparison *out);
/* Times two benches in turns, and leaves each one's runs in its `times`. */
bool speed_compare(Bench *benches[SIDES], double seconds, double tolerance, SpeedComparison *out);
/* Prepares the baseline with the candidate's shapes, where it leaves them free. */
bool speed_prepare_baseline(Bench *baseline, const Bench *candidate, BenchOptions options);

typedef enum { CAUSE_SAME_STEPS, CAUSE_FLOAT, CAUSE_MORE_WORK, CAUSE_OTHER_STEPS, CAUSES } Cause;
/* The kind of difference that adds the most time. */
Cause speed_main_cause(const SpeedComparison *comparison);

#endif
