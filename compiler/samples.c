#include "compiler/samples.h"

#include "ir/ops/reduction.h"
#include "passes/quantize/quantize.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_TUNING = 128, MOST_TRIAL = 64, MOST_CHECKED = 16, LEAST_TO_SET_ASIDE = 12 };

static bool uses_batch_statistics(const Graph *g) {
    FOR_EACH_NODE (n, g)
        if (n->op == OP_BATCH_NORM && ((const BatchNormAttrs *)n->attrs)->batch_statistics)
            return true;
    return false;
}

/* Batches are bounded so that memory is. Within that, parts are dealt out by the feed, so there
 * should be many feeds, unless a sample's results depend on its batch. */
static Dataset *open_data(Arena *arena, DataOptions options, const Graph *g, const Ports *inputs,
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

/* One from each of `wanted` equal stretches of a list, by a hash of the stretch's number. */
static bool is_picked(int64_t place, int64_t count, int64_t wanted) {
    if (count <= wanted)
        return true;
    int64_t stretch = place * wanted / count;
    int64_t first = (stretch * count + wanted - 1) / wanted;
    int64_t end = ((stretch + 1) * count + wanted - 1) / wanted;
    uint64_t random = scatter_bits((uint64_t)(stretch * MOST_TUNING + wanted));
    return place == first + (int64_t)(random % (uint64_t)(end - first));
}

static void pick_from(Arena *arena, Samples *s, Part from, Part part, int64_t wanted) {
    for (int i = 0; i < s->parts[from].count; i++)
        if (is_picked(i, s->parts[from].count, wanted))
            LIST_PUSH(arena, &s->parts[part], s->parts[from].items[i]);
}

static void deal_parts(Arena *arena, Samples *s) {
    s->sets_aside = s->feeds >= LEAST_TO_SET_ASIDE;
    int64_t checks = s->sets_aside ? s->feeds / 6 : s->feeds;
    for (int64_t i = 0; i < s->feeds; i++) {
        bool checked = is_picked(i, s->feeds, checks < MOST_CHECKED ? checks : MOST_CHECKED);
        if (checked)
            LIST_PUSH(arena, &s->parts[PART_CHECK], i);
        if (!checked || !s->sets_aside)
            LIST_PUSH(arena, &s->parts[PART_RANGES], i);
    }
    pick_from(arena, s, PART_RANGES, PART_TUNING, MOST_TUNING);
    pick_from(arena, s, PART_TUNING, PART_TRIAL, MOST_TRIAL);
}

bool samples_open(Arena *arena, Samples *s, DataOptions options, const Graph *g, Diag *diag) {
    s->data = open_data(arena, options, g, &s->inputs, diag);
    if (!s->data)
        return false;
    s->count = dataset_sample_count(s->data);
    s->feeds = dataset_feed_count(s->data);
    s->is_random = strcmp(options.path, "random") == 0;
    deal_parts(arena, s);
    return true;
}

void samples_close(Samples *samples) {
    dataset_close(samples->data);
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

bool samples_read_feed(const Samples *samples, int64_t index, Arena *arena, Feed *feed,
                       Diag *diag) {
    if (!dataset_read(samples->data, index, arena, feed, diag))
        return false;
    for (int i = 0; i < samples->inputs.count; i++)
        if (!check_finite(&samples->inputs.items[i], &feed->tensors[i], feed, diag))
            return false;
    return true;
}

int64_t samples_feed_count(const Samples *samples, Part part) {
    return samples->parts[part].count;
}

bool samples_read(const Samples *samples, Part part, int64_t k, Arena *arena, Feed *feed,
                  Diag *diag) {
    return samples_read_feed(samples, samples->parts[part].items[k], arena, feed, diag);
}

static int compare_indices(const void *a, const void *b) {
    return (*(const int64_t *)a > *(const int64_t *)b) -
           (*(const int64_t *)a < *(const int64_t *)b);
}

bool samples_plays(const Samples *samples, int64_t index, Part part) {
    return bsearch(&index, samples->parts[part].items, (size_t)samples->parts[part].count,
                   sizeof index, compare_indices) != NULL;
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
