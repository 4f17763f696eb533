#include "passes/quantize/extremes.h"
#include "passes/quantize/roles.h"

#include <math.h>

Statistics *statistics_create(Arena *arena, int value_ids, bool with_histograms) {
    Statistics *stats = NEW(arena, Statistics);
    *stats = (Statistics){.arena = arena,
                          .has_histograms = with_histograms,
                          .count = value_ids,
                          .values = NEW_ARRAY(arena, Extremes, value_ids),
                          .low = NEW_ARRAY(arena, float, MAX_CHANNELS),
                          .high = NEW_ARRAY(arena, float, MAX_CHANNELS),
                          .fault = NEW_ARRAY(arena, float, MAX_CHANNELS)};
    return stats;
}

static Tail *empty_tails(Arena *arena, int count) {
    Tail *tails = NEW_ARRAY(arena, Tail, count);
    for (int i = 0; i < count * TAIL; i++)
        tails[i / TAIL].top[i % TAIL] = -INFINITY;
    return tails;
}

static Extremes *extremes_of(Statistics *stats, int id, int channels) {
    Extremes *e = &stats->values[id];
    if (!e->channels)
        *e = (Extremes){.channels = channels,
                        .above = empty_tails(stats->arena, channels + 1),
                        .below = empty_tails(stats->arena, channels + 1),
                        .elements = stats->has_histograms ? NEW(stats->arena, Histogram) : NULL,
                        .peaks = stats->has_histograms ? NEW(stats->arena, Histogram) : NULL};
    return e;
}

static void tail_add(Tail *tail, float x) {
    x += 0.0f; /* -0 becomes 0, so that the order of equal entries cannot show */
    for (int i = 0; x > tail->top[TAIL - 1] && i < TAIL; i++)
        if (x > tail->top[i]) {
            for (int j = TAIL - 1; j > i; j--)
                tail->top[j] = tail->top[j - 1];
            tail->top[i] = x;
            return;
        }
}

/* NaN loses every comparison. `fault` turns NaN on any element that is not finite. */
static void scan_row(const float *x, int count, float *low, float *high, float *fault) {
#pragma omp simd
    for (int c = 0; c < count; c++) {
        low[c] = x[c] < low[c] ? x[c] : low[c];
        high[c] = x[c] > high[c] ? x[c] : high[c];
        fault[c] += x[c] * 0.0f;
    }
}

/* A value with one channel is scanned in this many columns all the same, to vectorise. */
enum { COLUMNS = 64 };

static void add_sample(Statistics *s, Extremes *e, Observation seen, int64_t first, int64_t rows) {
    const Tensor *t = seen.tensor;
    int64_t length = t->rank ? t->shape[t->rank - 1] : 1;
    int columns = e->channels > 1 ? e->channels : COLUMNS;
    for (int c = 0; c < columns; c++) {
        s->low[c] = INFINITY;
        s->high[c] = -INFINITY;
        s->fault[c] = 0;
    }
    for (int64_t row = first; row < first + rows; row++) {
        if (seen.hidden && seen.hidden[row])
            continue;
        for (int64_t at = 0; at < length; at += columns)
            scan_row((const float *)t->data + row * length + at,
                     length - at < columns ? (int)(length - at) : columns, s->low, s->high,
                     s->fault);
        if (e->elements)
            histogram_add(s->arena, e->elements, (const float *)t->data + row * length, length);
        e->rows += length / e->channels;
    }
    float low = INFINITY, high = -INFINITY;
    for (int c = 0; c < columns; c++) {
        low = s->low[c] < low ? s->low[c] : low;
        high = s->high[c] > high ? s->high[c] : high;
        e->has_nan |= isnan(s->fault[c]);
    }
    e->has_infinity |= low == -INFINITY || high == INFINITY;
    if (e->peaks)
        histogram_add(s->arena, e->peaks, &(float){fmaxf(-low, high)}, 1);
    for (int c = 0; c <= e->channels; c++) {
        bool whole = c == e->channels || e->channels == 1;
        tail_add(&e->above[c], whole ? high : s->high[c]);
        tail_add(&e->below[c], whole ? -low : -s->low[c]);
    }
}

void statistics_add(Statistics *stats, const Value *v, Observation seen) {
    const Tensor *t = seen.tensor;
    if (t->elem != ELEM_F32 || !tensor_elements(t))
        return;
    Extremes *e = extremes_of(stats, v->id, channel_count(&v->type));
    int64_t rows = tensor_product(t, 0, t->rank - 1);
    int64_t parts = t->rank > 1 && t->shape[0] % seen.samples == 0 ? seen.samples : 1;
    for (int64_t part = 0; part < parts; part++)
        add_sample(stats, e, seen, rows / parts * part, rows / parts);
}

bool statistics_merge(Statistics *into, const Statistics *from) {
    if (into->count != from->count || into->has_histograms != from->has_histograms)
        return false;
    for (int id = 0; id < from->count; id++) {
        const Extremes *more = &from->values[id];
        if (!more->channels)
            continue;
        Extremes *e = extremes_of(into, id, more->channels);
        if (e->channels != more->channels)
            return false;
        for (int i = 0; i < (e->channels + 1) * TAIL; i++) {
            tail_add(&e->above[i / TAIL], more->above[i / TAIL].top[i % TAIL]);
            tail_add(&e->below[i / TAIL], more->below[i / TAIL].top[i % TAIL]);
        }
        e->rows += more->rows;
        e->has_nan |= more->has_nan;
        e->has_infinity |= more->has_infinity;
        if (e->elements) {
            histogram_merge(into->arena, e->elements, more->elements);
            histogram_merge(into->arena, e->peaks, more->peaks);
        }
    }
    return true;
}

const Histogram *statistics_histogram(const Statistics *stats, int value_id) {
    return value_id < stats->count ? stats->values[value_id].elements : NULL;
}

bool statistics_extremes(const Statistics *stats, int value_id, float *low, float *high) {
    if (value_id >= stats->count || !stats->values[value_id].channels)
        return false;
    const Extremes *e = &stats->values[value_id];
    *low = 0.0f - e->below[e->channels].top[0];
    *high = e->above[e->channels].top[0];
    return *low <= *high;
}
