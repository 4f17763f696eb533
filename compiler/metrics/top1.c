/* Top-1 and top-5 accuracy of a classifier. */
#include "compiler/metrics/labels.h"

#include <inttypes.h>

typedef struct {
    const int64_t *classes;
    int64_t first, among_five;
    bool has_scores;
} Top1;

static bool suits(const Type *output) {
    return output->elem == ELEM_F32 && output->rank >= 2;
}

static bool start(Scoring *s) {
    Top1 *state = s->state = NEW(s->arena, Top1);
    state->classes = labels_read_classes(s);
    return state->classes != NULL;
}

/* How many classes come before `label`. Of equal scores the lowest class wins, as in argmax. */
static int64_t place_of(const Tensor *t, int64_t first, int64_t count, int64_t label) {
    double own = tensor_get(t, first + label);
    int64_t ahead = 0;
    for (int64_t c = 0; c < count; c++) {
        double score = tensor_get(t, first + c);
        ahead += score > own || (score == own && c < label);
    }
    return ahead;
}

static bool is_one_vector(const Tensor *t, int64_t count) {
    for (int i = 0; i < t->rank; i++)
        if (t->shape[i] == count)
            return count > 1;
    return false;
}

static bool add(Scoring *s, const Result *result) {
    Top1 *state = s->state;
    const Tensor *t = &result->outputs[s->output];
    const int64_t *starts = scoring_row_starts(s, result), row = tensor_product(t, 1, t->rank);
    for (int i = 0; starts && i < result->feed->samples; i++) {
        int64_t sample = result->feed->first_sample + i, label = state->classes[sample];
        int64_t first = starts[i] * row, count = (starts[i + 1] - starts[i]) * row;
        if (count == 1 && t->elem != ELEM_F32) {
            bool right = tensor_get_int(t, first) == label;
            state->first += right;
            s->merits[sample] = right;
            continue;
        }
        const Port *port = &s->runner->outputs.items[s->output];
        if (!is_one_vector(t, count))
            return diag_file_error(s->diag, s->runner->path,
                                   "output '%s' is %s: neither a class nor a score for each class",
                                   port->name, type_text(s->arena, &port->type));
        if (label < 0 || label >= count)
            return diag_file_error(s->diag, s->options->labels,
                                   "sample %" PRId64 " (%s) has class %" PRId64 ", but the model's "
                                   "are 0 to %" PRId64 "; --label-offset shifts the labels",
                                   sample, s->files[sample], label, count - 1);
        int64_t place = place_of(t, first, count, label);
        state->first += place == 0;
        s->merits[sample] = place == 0;
        state->among_five += place < 5;
        state->has_scores = true;
    }
    return starts != NULL;
}

static bool finish(Scoring *s, json_t *scores) {
    const Top1 *state = s->state;
    json_object_set_new(scores, "correct", json_integer(state->first));
    json_object_set_new(scores, "top1", json_real((double)state->first / (double)s->samples));
    if (state->has_scores)
        json_object_set_new(scores, "top5",
                            json_real((double)state->among_five / (double)s->samples));
    return true;
}

const Metric metric_top1 = {"top1", "top1", suits, start, add, finish};
