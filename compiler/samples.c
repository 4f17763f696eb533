#include "compiler/samples.h"

#include "ir/ops/reduction.h"
#include "passes/quantize/quantize.h"

#include <inttypes.h>
#include <math.h>

enum { MOST_TUNING = 128, MOST_FIDELITY = 16, LEAST_TO_SET_ASIDE = 12 };

static bool uses_batch_statistics(const Graph *g) {
    FOR_EACH_NODE (n, g)
        if (n->op == OP_BATCH_NORM && ((const BatchNormAttrs *)n->attrs)->batch_statistics)
            return true;
    return false;
}

/* Batches are bounded so that memory is. Within that, parts are dealt out by the feed, so there
 * should be many feeds, unless a sample's results depend on its batch. */
Dataset *samples_open(Arena *arena, DataOptions options, const Graph *g, const Ports *inputs,
                      Diag *diag) {
    enum { MOST_IMAGES = 1, MOST_ROWS = 32 };
    options.batch_limit = MOST_ROWS;
    Dataset *data = dataset_open(arena, &options, inputs, diag);
    if (!data || uses_batch_statistics(g) || dataset_feed_count(data) == dataset_sample_count(data))
        return data;
    int64_t limit = dataset_sample_count(data) / MOST_TUNING;
    for (int i = 0; i < inputs->count; i++)
        limit = inputs->items[i].type.rank >= 4 ? MOST_IMAGES : limit;
    dataset_close(data);
    options.batch_limit = limit < 1 ? 1 : limit > MOST_ROWS ? MOST_ROWS : (int)limit;
    return dataset_open(arena, &options, inputs, diag);
}

static bool check_finite(const Port *port, const Tensor *t, const Feed *feed, Diag *diag) {
    const float *x = t->data;
    int64_t count = t->elem == ELEM_F32 ? tensor_elements(t) : 0, i = 0;
    while (i < count && isfinite(x[i]))
        i++;
    if (i == count)
        return true;
    int64_t row = t->rank && t->shape[0] == feed->rows ? i / (count / feed->rows) : 0;
    row = row < feed->samples ? row : feed->samples - 1;
    diag_file_error(diag, feed->files[row],
                    "calibration sample %" PRId64 " (counted from 0) holds %s in input '%s'",
                    feed->first_sample + row, isnan(x[i]) ? "NaN" : "an infinity", port->name);
    diag_note(diag, "repair or remove that sample; in a mask, use a large number such as -1e9");
    return false;
}

bool samples_read(const Samples *samples, int64_t index, Arena *arena, Feed *feed, Diag *diag) {
    if (!dataset_read(samples->data, index, arena, feed, diag))
        return false;
    for (int i = 0; i < samples->inputs.count; i++)
        if (!check_finite(&samples->inputs.items[i], &feed->tensors[i], feed, diag))
            return false;
    return true;
}

/* One from each of `wanted` equal stretches of the feeds, by a hash of the stretch's number. */
static bool is_picked(int64_t index, int64_t count, int64_t wanted) {
    int64_t stretch = index * wanted / count;
    int64_t first = (stretch * count + wanted - 1) / wanted;
    int64_t end = ((stretch + 1) * count + wanted - 1) / wanted;
    uint64_t random = scatter_bits((uint64_t)(stretch * MOST_TUNING + wanted));
    return index == first + (int64_t)(random % (uint64_t)(end - first));
}

int64_t samples_tuning_count(const Samples *samples) {
    int64_t count = dataset_feed_count(samples->data);
    return count < MOST_TUNING ? count : MOST_TUNING;
}

int64_t samples_fidelity_count(const Samples *samples) {
    int64_t count = dataset_feed_count(samples->data);
    count = count < LEAST_TO_SET_ASIDE ? count : count / 6;
    return count < MOST_FIDELITY ? count : MOST_FIDELITY;
}

bool samples_measures_fidelity(const Samples *samples, int64_t index) {
    return is_picked(index, dataset_feed_count(samples->data), samples_fidelity_count(samples));
}

bool samples_tunes_rounding(const Samples *samples, int64_t index) {
    int64_t count = dataset_feed_count(samples->data);
    return is_picked(index, count, samples_tuning_count(samples)) &&
           (count < LEAST_TO_SET_ASIDE || !samples_measures_fidelity(samples, index));
}

DimBindings samples_typical(Arena *arena, const Ports *inputs, const Feed *feed) {
    DimBindings typical = {0};
    /* Later axes first: a symbol that is also used there is no batch size. */
    for (int axis = MAX_RANK - 1; axis >= 0; axis--)
        for (int i = 0; i < inputs->count; i++) {
            const Type *t = &inputs->items[i].type;
            const DimAtom *symbol =
                axis < t->rank ? dim_as_atom(dim_substitute(arena, t->dim[axis], &typical)) : NULL;
            if (!symbol)
                continue;
            int64_t extent = feed ? feed->tensors[i].shape[axis] : 1;
            bool is_batch = feed && axis == 0 && extent == feed->rows;
            LIST_PUSH(arena, &typical, (DimBinding){symbol->name, dim_of(is_batch ? 1 : extent)});
        }
    return typical;
}
