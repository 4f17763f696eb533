#include "compiler/samples.h"

#include "ir/ops/reduction.h"
#include "passes/quantize/quantize.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

enum { MOST_TUNING = 128, MOST_TRIAL = 64, MOST_CHECKED = 16 };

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
static int64_t picked_place(int64_t stretch, int64_t count, int64_t wanted) {
    int64_t first = (stretch * count + wanted - 1) / wanted;
    int64_t end = ((stretch + 1) * count + wanted - 1) / wanted;
    uint64_t random = scatter_bits((uint64_t)(stretch * MOST_TUNING + wanted));
    return first + (int64_t)(random % (uint64_t)(end - first));
}

int64_t samples_feed_index(const Samples *s, Part part, int64_t k) {
    if (part != PART_RANGES)
        return s->parts[part].items[k];
    for (int i = 0; s->sets_aside && i < s->parts[PART_CHECK].count; i++)
        k += s->parts[PART_CHECK].items[i] <= k;
    return k;
}

static void pick_from(Arena *arena, Samples *s, Part from, Part part, int64_t most) {
    int64_t count = samples_feed_count(s, from), wanted = count < most ? count : most;
    for (int64_t i = 0; i < wanted; i++)
        LIST_PUSH(arena, &s->parts[part],
                  samples_feed_index(s, from, picked_place(i, count, wanted)));
}

static void deal_parts(Arena *arena, Samples *s) {
    enum { ONE_IN = 6, LEAST_FEEDS = 3 };
    bool sets_aside = s->count >= LEAST_SAMPLES && s->feeds >= LEAST_FEEDS;
    int64_t checks = !sets_aside ? s->feeds : s->feeds < ONE_IN ? 1 : s->feeds / ONE_IN;
    /* Until this is done, PART_RANGES is all feeds. */
    pick_from(arena, s, PART_RANGES, PART_CHECK, checks < MOST_CHECKED ? checks : MOST_CHECKED);
    s->sets_aside = sets_aside;
    pick_from(arena, s, PART_RANGES, PART_TUNING, MOST_TUNING);
    pick_from(arena, s, PART_TUNING, PART_TRIAL, MOST_TRIAL);
}

FeedIndices samples_kept(Arena *arena, const Samples *s, Shard shard) {
    static const Part parts[] = {PART_TUNING, PART_CHECK};
    FeedIndices kept = {0};
    for (int p = 0; p < COUNT(parts); p++)
        for (int i = 0; i < s->parts[parts[p]].count; i++) {
            int64_t index = s->parts[parts[p]].items[i];
            if (shard_holds(shard, index) && !(p > 0 && samples_plays(s, index, parts[0])))
                LIST_PUSH(arena, &kept, index);
        }
    feed_indices_sort(&kept);
    return kept;
}

static uint64_t digest_feed(uint64_t digest, const Feed *feed, int inputs) {
    for (int i = 0; i < inputs; i++)
        digest = digest_tensor(digest, &feed->tensors[i]);
    return digest;
}

/* Every shard does this, so it reads only a few feeds. */
bool samples_describe(const Samples *s, StatisticsOrigin *origin, Diag *diag) {
    origin->preprocess = s->options.preprocess ? *s->options.preprocess : (Preprocess){0};
    origin->max_samples = s->options.max_samples;
    origin->batch = s->options.batch;
    origin->samples = s->count;
    origin->feeds = s->feeds;
    origin->is_random = s->is_random;
    origin->data_digest = 0;
    Arena *arena = arena_create();
    const char *const *files = dataset_files(arena, s->data);
    for (int64_t i = 0; i < s->count; i++)
        origin->data_digest = digest_text(origin->data_digest, path_base(files[i]));
    arena_free(arena);
    bool ok = true;
    for (int64_t k = 0; ok && k < samples_feed_count(s, PART_CHECK); k++) {
        Feed feed;
        arena = arena_create();
        ok = samples_read(s, PART_CHECK, k, arena, &feed, diag);
        origin->data_digest = ok ? digest_feed(origin->data_digest, &feed, s->inputs.count) : 0;
        arena_free(arena);
    }
    return ok;
}

static bool fits(const Tensor *t, const Type *type) {
    bool same = t->elem == type->elem && t->rank == type->rank;
    for (int i = 0; same && i < t->rank; i++)
        same = !dim_is_constant(type->dim[i]) || type->dim[i].value == t->shape[i];
    return same;
}

static bool read_stored(const Samples *s, int64_t index, Arena *arena, Feed *feed, Diag *diag) {
    if (!statistics_file_feed(s->stored, index, arena, feed, diag))
        return false;
    bool fit = s->stored->head.inputs == s->inputs.count;
    for (int i = 0; fit && i < s->inputs.count; i++)
        fit = fits(&feed->tensors[i], &s->inputs.items[i].type);
    if (fit)
        return true;
    diag_file_error(diag, s->stored->path,
                    "is of another model ('%s'): its samples do not fit this one's inputs",
                    s->stored->head.origin.model);
    diag_note(diag, "calibrate again, with the same model and --input-shape");
    return false;
}

static bool check_stored_feed(const Samples *s, int64_t index, Diag *diag) {
    Arena *arena = arena_create();
    Feed stored, given;
    bool ok = read_stored(s, index, arena, &stored, diag) &&
              samples_read_feed(s, index, arena, &given, diag);
    if (ok && digest_feed(0, &stored, s->inputs.count) != digest_feed(0, &given, s->inputs.count))
        ok = diag_file_error(diag, s->stored->path,
                             "is of other data: sample %" PRId64
                             ", from %s, has changed; calibrate again",
                             given.first_sample, given.files[0]);
    arena_free(arena);
    return ok;
}

static bool check_stored_data(const Samples *s, Diag *diag) {
    const StatisticsHead *head = &s->stored->head;
    StatisticsOrigin given;
    bool ok = samples_describe(s, &given, diag) &&
              origin_check_data(
                  (OriginPair){s->stored->path, &head->origin, s->options.path, &given, diag});
    for (int i = 0; ok && i < head->kept.count; i++)
        ok = check_stored_feed(s, head->kept.items[i], diag);
    return ok;
}

bool samples_open(Arena *arena, Samples *s, DataOptions options, const Graph *g, Diag *diag) {
    s->options = options;
    if (options.path && !(s->data = open_data(arena, options, g, &s->inputs, diag)))
        return false;
    s->count = s->data ? dataset_sample_count(s->data) : s->stored->head.origin.samples;
    s->feeds = s->data ? dataset_feed_count(s->data) : s->stored->head.origin.feeds;
    s->is_random =
        options.path ? strcmp(options.path, "random") == 0 : s->stored->head.origin.is_random;
    deal_parts(arena, s);
    return !s->data || !s->stored || check_stored_data(s, diag);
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
    if (samples->data ? !dataset_read(samples->data, index, arena, feed, diag)
                      : !read_stored(samples, index, arena, feed, diag))
        return false;
    for (int i = 0; i < samples->inputs.count; i++)
        if (!check_finite(&samples->inputs.items[i], &feed->tensors[i], feed, diag))
            return false;
    return true;
}

int64_t samples_feed_count(const Samples *samples, Part part) {
    if (part != PART_RANGES)
        return samples->parts[part].count;
    return samples->feeds - (samples->sets_aside ? samples->parts[PART_CHECK].count : 0);
}

bool samples_read(const Samples *samples, Part part, int64_t k, Arena *arena, Feed *feed,
                  Diag *diag) {
    return samples_read_feed(samples, samples_feed_index(samples, part, k), arena, feed, diag);
}

bool samples_plays(const Samples *samples, int64_t index, Part part) {
    if (part != PART_RANGES)
        return feed_indices_find(&samples->parts[part], index) >= 0;
    return !samples->sets_aside || feed_indices_find(&samples->parts[PART_CHECK], index) < 0;
}

DimBindings samples_symbols(Arena *arena, const Ports *inputs, const Feed *feed, int batch) {
    DimBindings symbols = {0};
    /* Later axes first: a symbol that is also used there is no batch size. */
    for (int axis = MAX_RANK - 1; axis >= 0; axis--)
        for (int i = 0; i < inputs->count; i++) {
            const Type *t = &inputs->items[i].type;
            const DimAtom *symbol =
                axis < t->rank ? dim_as_atom(dim_substitute(arena, t->dim[axis], &symbols)) : NULL;
            if (!symbol)
                continue;
            int64_t extent = feed ? feed->tensors[i].shape[axis] : 1;
            bool is_batch = feed && axis == 0 && extent == feed->rows;
            LIST_PUSH(arena, &symbols,
                      (DimBinding){symbol->name, dim_of(is_batch ? batch : extent)});
        }
    return symbols;
}
