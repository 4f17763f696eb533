/* Scores a model's results against labels. */
#ifndef QCC_COMPILER_METRICS_METRIC_H
#define QCC_COMPILER_METRICS_METRIC_H

#include "compiler/json.h"
#include "compiler/running/runner.h"

/* Scoring needs no large batch, and memory grows with it. */
enum { SCORING_BATCH_LIMIT = 32 };

typedef enum { BOXES_UNSET, BOXES_PHOTO, BOXES_INPUT, BOXES_FRACTION } BoxUnits;
/* From BOXES_PHOTO on, then NULL. */
extern const char *const box_unit_names[];

typedef struct {
    const char *labels;
    const char *dictionary;
    const char *output;   /* NULL: the first that suits the metric */
    int64_t label_offset; /* added to each label to give the model's class */
    BoxUnits boxes;
    bool partial; /* only the first samples are run, so labels may be left over */
} MetricOptions;

typedef struct {
    Arena *arena;
    Diag *diag;
    const MetricOptions *options;
    const Runner *runner;
    int output;
    int64_t samples;
    const char *const *files; /* for each sample */
    double *merits;           /* each sample's main score, where that is their mean */
    void *state;              /* the metric's own */
} Scoring;

typedef struct {
    const char *name;
    const char *main_score; /* the key of the one that gates compare */
    /* Optional: whether an output looks like what it scores. */
    bool (*suits)(const Type *output);
    bool (*start)(Scoring *s);
    bool (*add)(Scoring *s, const Result *result);
    bool (*finish)(Scoring *s, json_t *scores);
    /* Optional; called whenever `start` has set the state. */
    void (*close)(Scoring *s);
    /* For a metric without merits, once it has finished: the main score of a set that holds sample
     * i counts[i] times. */
    double (*rescore)(const Scoring *s, const int *counts);
} Metric;

extern const Metric metric_top1, metric_ctc, metric_map, metric_cosine;
/* Ends with NULL. */
extern const Metric *const metrics[];

/* The named output, or the first that suits the metric; -1 after an error. */
int metric_choose_output(Arena *arena, const Metric *metric, const Runner *runner, const char *name,
                         Diag *diag);
/* Runs all the data. Gives the scores by name, or NULL. `kept` gets what a comparison with another
 * model needs. */
json_t *metric_score(Arena *arena, const Metric *metric, const MetricOptions *options,
                     Runner *runner, Dataset *data, Scoring *kept, Diag *diag);

/* For metrics: result_row_starts of the scored output, or NULL after an error. */
const int64_t *scoring_row_starts(const Scoring *s, const Result *result);

#endif
