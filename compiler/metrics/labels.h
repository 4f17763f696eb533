/* Pairs labels with samples. One without the other is an error. */
#ifndef QCC_COMPILER_METRICS_LABELS_H
#define QCC_COMPILER_METRICS_LABELS_H

#include "compiler/data/text.h"
#include "compiler/metrics/metric.h"
#include "ir/map.h"

/* Knows each sample by any tail of its file's path, with or without the extension. */
typedef struct {
    const Scoring *scoring;
    Map names;
    bool *labelled;
} SampleNames;

SampleNames sample_names(const Scoring *s);
/* Marks the sample called `name` as labelled, and sets *sample to it; to -1 if it lies beyond a
 * partial run. `where` starts an error's message, as in "line 3". */
bool sample_names_claim(SampleNames *names, const char *name, const char *where, int64_t *sample);
bool sample_names_check_all_claimed(const SampleNames *names);

/* One label for each sample, from rows of `file label`, or of labels alone in the samples' order.
 * With `numeric`, a header above the latter can be told from them. NULL on failure. */
const Line *labels_read_text(const Scoring *s, bool numeric);
/* The same for classes, which may also be in an .npy file. Adds the label offset. */
const int64_t *labels_read_classes(const Scoring *s);

#endif
