/* Cosine similarity of each sample's output to reference arrays. */
#include "compiler/metrics/metric.h"

#include "compiler/data/array.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

typedef struct {
    Dataset *reference; /* a row at a time */
    int64_t next_row;
    double sum, least, signal, noise;
} Cosine;

typedef struct {
    double product, actual, expected;
} Sums;

static bool suits(const Type *output) {
    return output->elem == ELEM_F32;
}

static bool start(Scoring *s) {
    Cosine *state = s->state = NEW(s->arena, Cosine);
    Port port = s->runner->outputs.items[s->output];
    port.type.elem = ELEM_F32;
    port.type.rank += !port.type.rank;
    port.type.dim[0] = dim_symbol(s->arena, "reference_rows");
    DataOptions options = {s->options->labels, .batch = 1};
    state->reference = dataset_open(s->arena, &options, &(Ports){&port, 1}, s->diag);
    state->least = 1;
    return state->reference != NULL;
}

static bool add_row(Scoring *s, const Result *result, int64_t row, Sums *sums) {
    Cosine *state = s->state;
    const Tensor *t = &result->outputs[s->output];
    Feed feed;
    if (state->next_row == dataset_feed_count(state->reference))
        return diag_file_error(s->diag, s->options->labels,
                               "has %" PRId64 " rows, fewer than the model gives for the data",
                               state->next_row);
    if (!dataset_read(state->reference, state->next_row++, result->arena, &feed, s->diag))
        return false;
    const Tensor *reference = feed.tensors;
    if (memcmp(reference->shape + 1, t->shape + 1,
               (size_t)(reference->rank - 1) * sizeof(int64_t)) != 0)
        return diag_file_error(s->diag, feed.files[0],
                               "has rows of shape %s, but the model's are %s",
                               shape_text(s->arena, t->rank - 1, reference->shape + 1),
                               shape_text(s->arena, t->rank - 1, t->shape + 1));
    for (int64_t i = 0, count = tensor_elements(reference); i < count; i++) {
        double actual = tensor_get(t, row * count + i), expected = tensor_get(reference, i);
        if (!isfinite(actual) || !isfinite(expected))
            return diag_file_error(s->diag, feed.files[0],
                                   "row %" PRId64 " has %g where the model "
                                   "gives %g, so no cosine",
                                   feed.first_sample, expected, actual);
        sums->product += actual * expected;
        sums->actual += actual * actual;
        sums->expected += expected * expected;
        state->noise += (actual - expected) * (actual - expected);
    }
    return true;
}

static bool add(Scoring *s, const Result *result) {
    Cosine *state = s->state;
    const int64_t *starts = scoring_row_starts(s, result);
    for (int i = 0; starts && i < result->feed->samples; i++) {
        Sums sums = {0};
        for (int64_t row = starts[i]; row < starts[i + 1]; row++)
            if (!add_row(s, result, row, &sums))
                return false;
        double lengths = sqrt(sums.actual * sums.expected);
        double cosine = lengths > 0 ? sums.product / lengths : sums.actual == sums.expected;
        state->sum += cosine;
        s->merits[result->feed->first_sample + i] = cosine;
        state->least = fmin(state->least, cosine);
        state->signal += sums.expected;
    }
    return starts != NULL;
}

static bool finish(Scoring *s, json_t *scores) {
    const Cosine *state = s->state;
    int64_t rows = dataset_feed_count(state->reference);
    if (state->next_row < rows && !s->options->partial)
        return diag_file_error(s->diag, s->options->labels,
                               "has %" PRId64 " rows, but the model gives %" PRId64 " for the data",
                               rows, state->next_row);
    double sqnr = 10 * log10(state->signal / state->noise);
    json_object_set_new(scores, "cosine", json_real(state->sum / (double)s->samples));
    json_object_set_new(scores, "min_cosine", json_real(state->least));
    json_object_set_new(scores, "sqnr_db", json_of_number(sqnr));
    return true;
}

static void close_reference(Scoring *s) {
    dataset_close(((Cosine *)s->state)->reference);
}

const Metric metric_cosine = {"cosine", "cosine", suits, start, add, finish, close_reference};
