/* Sample inputs: arrays and images, read one feed at a time so that memory does not grow with
 * their number. */
#ifndef QCC_COMPILER_DATA_DATA_H
#define QCC_COMPILER_DATA_DATA_H

#include "ir/diag.h"
#include "ir/type.h"
#include "qcc/frame.h"

#include <jansson.h>

/* An input or an output of a model. Extents that share a symbol are equal. */
typedef struct {
    const char *name;
    Type type;
} Port;
typedef LIST(Port) Ports;

/* How images become tensors, and what the other inputs are fed; see preprocess.h. */
typedef struct Preprocess Preprocess;

/* For report.json, from which `run` and `eval` take their defaults. */
json_t *preprocess_to_json(const Preprocess *preprocess);

typedef struct {
    const char *path;             /* DATA of the command line, or "random" */
    const Preprocess *preprocess; /* NULL for the defaults */
    int64_t max_samples;          /* 0: all */
    /* Samples in a feed where the model leaves that open. 0: as the arrays have them, and images
     * one at a time. */
    int batch;
    int batch_limit; /* with `batch` 0, longer arrays go in feeds of this many; 0: no limit */
} DataOptions;

/* The inputs of one run. */
typedef struct {
    const Tensor *tensors;    /* one for each input, of a shape that the model takes */
    int64_t first_sample;     /* counted from 0 over all the data */
    int samples;              /* real ones: a fixed batch size is filled up by repeating the last */
    int rows;                 /* the batch size fed */
    const char *const *files; /* for each sample, where it came from */
    const QccPlacement *placements; /* for each sample; NULL unless they are images */
} Feed;

typedef struct Dataset Dataset;

/* Lists the data, and checks what it can without reading it all. An empty set is an error. */
Dataset *dataset_open(Arena *arena, const DataOptions *options, const Ports *inputs, Diag *diag);
int64_t dataset_feed_count(const Dataset *data);
int64_t dataset_sample_count(const Dataset *data);
/* Where each sample comes from; they last as long as the arena of dataset_open. */
const char *const *dataset_files(Arena *arena, const Dataset *data);
/* Feeds may be read in any order and more than once, from one thread; they are made in `arena`. */
bool dataset_read(Dataset *data, int64_t feed, Arena *arena, Feed *out, Diag *diag);
/* Accepts NULL. */
void dataset_close(Dataset *data);

#endif
