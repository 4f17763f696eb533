#include "compiler/gates/agreement.h"

#include "compiler/data/array.h"
#include "compiler/fidelity.h"
#include "compiler/metrics/boxes.h"

#include <math.h>
#include <string.h>

enum { CLASS, SCORE, CORNERS, ROW = CORNERS + 4 };

typedef struct {
    int outputs[SIDES];
    bool detections;
    const char *left_out;
    double signal, noise;
} Pair;

typedef struct {
    Diag *diag;
    Runner *baseline;
    Dataset *data; /* the baseline's */
    int64_t next_feed;
    LIST(Pair) pairs;
    int batch;
} Comparison;

/* An integer is a class or an index, so it is right or wrong. */
static void add_element(Pair *pair, double expected, double actual, bool is_float) {
    if (!is_float) {
        pair->signal++;
        pair->noise += expected != actual;
    } else if (isfinite(expected)) {
        pair->signal += expected * expected;
        pair->noise += isfinite(actual) ? (expected - actual) * (expected - actual) : INFINITY;
    }
}

static bool add_tensor(Comparison *c, Pair *pair, const Result *results) {
    const Result *own = &results[CANDIDATE];
    const Tensor *actual = &own->outputs[pair->outputs[CANDIDATE]];
    const Tensor *expected = &results[BASELINE].outputs[pair->outputs[BASELINE]];
    const char *shape = shape_text(own->arena, actual->rank, actual->shape);
    const char *wanted = shape_text(own->arena, expected->rank, expected->shape);
    if (strcmp(shape, wanted) != 0)
        return diag_file_error(
            c->diag, own->runner->path, "output '%s' has shape %s, but the baseline's has %s",
            own->runner->outputs.items[pair->outputs[CANDIDATE]].name, shape, wanted);
    int64_t count = tensor_elements(expected);
    /* A fixed batch size is filled up with repeats. */
    if (expected->rank && expected->shape[0] == own->feed->rows)
        count = count / own->feed->rows * own->feed->samples;
    for (int64_t i = 0; i < count; i++)
        add_element(pair, tensor_get(expected, i), tensor_get(actual, i),
                    expected->elem == ELEM_F32);
    return true;
}

typedef struct {
    const float *rows;
    int64_t count;
} Rows;

static Box box_at(Rows rows, int64_t i) {
    const float *v = rows.rows + i * ROW, *c = v + CORNERS;
    return (Box){.corners = {c[0], c[1], c[2], c[3]}, .score = v[CLASS] < 0 ? 0 : v[SCORE]};
}

/* With no overlap it is what the two cost unpaired, so nothing jumps as a box drifts away. */
static double pairing_noise(const Box *a, const Box *b) {
    bool same = true; /* which the overlap does not tell of boxes without area */
    for (int i = 0; i < COUNT(a->corners); i++)
        same = same && a->corners[i] == b->corners[i];
    double miss = same ? 0 : 1 - box_overlap(a, b);
    return (a->score - b->score) * (a->score - b->score) + 2 * a->score * b->score * miss * miss;
}

/* The signal is the scores, so a detection that comes or goes at the threshold costs little. */
static void add_photo(Arena *arena, Pair *pair, Rows expected, Rows actual) {
    bool *taken = NEW_ARRAY(arena, bool, actual.count);
    for (int64_t i = 0; i < expected.count; i++) {
        Box wanted = box_at(expected, i);
        double least = wanted.score * wanted.score;
        pair->signal += least;
        int64_t best = -1;
        for (int64_t k = 0; k < actual.count; k++) {
            if (taken[k] || actual.rows[k * ROW + CLASS] != expected.rows[i * ROW + CLASS])
                continue;
            Box found = box_at(actual, k);
            double noise = pairing_noise(&wanted, &found);
            if (noise < least) {
                least = noise;
                best = k;
            }
        }
        pair->noise += least;
        if (best >= 0)
            taken[best] = true;
    }
    for (int64_t k = 0; k < actual.count; k++)
        pair->noise += taken[k] ? 0 : pow(box_at(actual, k).score, 2);
}

static void add_detections(Pair *pair, const Result *results) {
    const int64_t *starts[SIDES];
    for (int side = 0; side < SIDES; side++)
        starts[side] = result_row_starts(&results[side], pair->outputs[side]);
    bool by_photo = starts[CANDIDATE] && starts[BASELINE];
    for (int i = 0; i < (by_photo ? results->feed->samples : 1); i++) {
        Rows rows[SIDES];
        for (int side = 0; side < SIDES; side++) {
            const Tensor *t = &results[side].outputs[pair->outputs[side]];
            int64_t first = by_photo ? starts[side][i] : 0;
            int64_t end = by_photo ? starts[side][i + 1] : t->shape[0];
            rows[side] = (Rows){(const float *)t->data + first * ROW, end - first};
        }
        add_photo(results->arena, pair, rows[BASELINE], rows[CANDIDATE]);
    }
}

static bool add_result(void *context, const Result *result) {
    Comparison *c = context;
    Feed feed = {0};
    if (c->next_feed < dataset_feed_count(c->data) &&
        !dataset_read(c->data, c->next_feed++, result->arena, &feed, c->diag))
        return false;
    if (feed.samples != result->feed->samples || feed.rows != result->feed->rows)
        return diag_file_error(c->diag, c->baseline->path,
                               "runs %d samples at once where %s runs %d; give both the same batch",
                               feed.rows, result->runner->path, result->feed->rows);
    Tensor *outputs = NEW_ARRAY(result->arena, Tensor, c->baseline->outputs.count);
    if (!runner_run(c->baseline, result->arena, &feed, outputs, c->diag))
        return false;
    const Result results[SIDES] = {*result, {result->arena, c->baseline, &feed, outputs}};
    c->batch = feed.rows > c->batch ? feed.rows : c->batch;
    for (int i = 0; i < c->pairs.count; i++) {
        Pair *pair = &c->pairs.items[i];
        if (pair->detections)
            add_detections(pair, results);
        else if (!pair->left_out && !add_tensor(c, pair, results))
            return false;
    }
    return true;
}

static bool holds_detections(const Runner *r, int output) {
    const Type *t = &r->outputs.items[output].type;
    return r->counted[output] && t->elem == ELEM_F32 && t->rank == 2 && dim_is(t->dim[1], ROW);
}

static bool pair_outputs(Arena *arena, Comparison *c, const Runner *own, const char *only) {
    bool has_counted = false;
    for (int i = 0; i < own->outputs.count; i++)
        has_counted |= own->counted[i];
    for (int i = 0; i < own->outputs.count; i++) {
        const Port *port = &own->outputs.items[i];
        if (only && strcmp(port->name, only) != 0)
            continue;
        int twin = runner_find_output(arena, c->baseline, port->name, c->diag);
        if (twin < 0)
            return false;
        Pair pair = {{i, twin}, holds_detections(own, i) && holds_detections(c->baseline, twin)};
        if (own->counted[i] && !pair.detections)
            pair.left_out = "the data decides its rows, so they do not pair up";
        else if (has_counted && port->type.elem != ELEM_F32)
            pair.left_out = "it may count or index rows that the data decides";
        LIST_PUSH(arena, &c->pairs, pair);
    }
    return true;
}

static OutputAgreement figure_of(const Pair *pair, const Runner *own) {
    OutputAgreement output = {own->outputs.items[pair->outputs[CANDIDATE]].name, 0, pair->left_out};
    if (!pair->left_out && pair->signal == 0 && pair->noise == 0)
        output.left_out = "it is empty or zero on both sides";
    /* fmax drops the NaN that a detection with no finite score gives. */
    double db = 10 * log10(pair->signal / pair->noise);
    output.sqnr_db = fmin(fmax(db, -SQNR_LIMIT_DB), SQNR_LIMIT_DB);
    return output;
}

bool agreement_measure(Arena *arena, Runner runners[SIDES], Dataset *data[SIDES], const char *only,
                       Agreement *out, Diag *diag) {
    Runner *own = &runners[CANDIDATE];
    Comparison c = {diag, &runners[BASELINE], data[BASELINE]};
    if ((only && runner_find_output(arena, own, only, diag) < 0) ||
        !pair_outputs(arena, &c, own, only) ||
        !runner_run_all(own, data[CANDIDATE], add_result, &c, diag))
        return false;
    *out = (Agreement){.batch = c.batch};
    for (int i = 0; i < c.pairs.count; i++)
        LIST_PUSH(arena, &out->outputs, figure_of(&c.pairs.items[i], own));
    for (int i = 0; i < out->outputs.count; i++) {
        const OutputAgreement *output = &out->outputs.items[i];
        if (!output->left_out && (!out->worst || output->sqnr_db < out->worst->sqnr_db))
            out->worst = output;
    }
    if (out->worst)
        return true;
    diag_file_error(diag, own->path, "has no output that can be compared with the baseline's");
    for (int i = 0; i < out->outputs.count; i++)
        diag_note(diag, "'%s': %s", out->outputs.items[i].name, out->outputs.items[i].left_out);
    diag_note(diag, "use data that gives results, or cut the model earlier with --outputs");
    return false;
}
