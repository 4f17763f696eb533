#include "compiler/statistics/values.h"

#include "passes/quantize/extremes.h"
#include "passes/quantize/roles.h"

static Values values_in_order(Arena *arena, const Graph *g) {
    Values values = {0};
    FOR_EACH_NODE (n, g)
        for (int i = 0; i < n->out_count; i++)
            LIST_PUSH(arena, &values, n->out[i]);
    return values;
}

Statistics *statistics_by_place(const Statistics *by_id, const Graph *g) {
    Values values = values_in_order(by_id->arena, g);
    Statistics *by_place = statistics_create(by_id->arena, values.count, true);
    for (int i = 0; i < values.count; i++)
        by_place->values[i] = by_id->values[values.items[i]->id];
    return by_place;
}

Statistics *statistics_by_id(const Statistics *by_place, const Graph *g) {
    Values values = values_in_order(by_place->arena, g);
    if (values.count != by_place->count)
        return NULL;
    Statistics *by_id = statistics_create(by_place->arena, g->value_ids, true);
    for (int i = 0; i < values.count; i++) {
        const Type *t = &values.items[i]->type;
        int channels = by_place->values[i].channels;
        if (channels && (t->elem != ELEM_F32 || channels != channel_count(t)))
            return NULL;
        by_id->values[values.items[i]->id] = by_place->values[i];
    }
    return by_id;
}

static bool is_filled(const int64_t *bins) {
    for (int bin = 0; bins && bin < OCTAVE_BINS; bin++)
        if (bins[bin])
            return true;
    return false;
}

static void put_histogram(WireWriter *w, const Histogram *h) {
    wire_put_number(w, h->zeros);
    for (int octave = 0; octave < OCTAVES; octave++) {
        if (!is_filled(h->octaves[octave]))
            continue;
        wire_put_number(w, octave);
        for (int bin = 0; bin < OCTAVE_BINS; bin++)
            wire_put_number(w, h->octaves[octave][bin]);
    }
    wire_put_number(w, OCTAVES);
}

static Histogram *get_histogram(WireReader *r, int64_t most) {
    Histogram *h = NEW(r->arena, Histogram);
    h->total = h->zeros = wire_get_number(r, most);
    for (int octave; (octave = (int)wire_get_number(r, OCTAVES)) < OCTAVES;) {
        bool is_finite = (octave + 1) % (OCTAVES / 2) != 0;
        if (!wire_require(r, is_finite && !h->octaves[octave]))
            break;
        int64_t *bins = histogram_octave(r->arena, h, octave);
        for (int bin = 0; bin < OCTAVE_BINS; bin++) {
            bins[bin] = wire_get_number(r, most - h->total);
            h->total += bins[bin];
        }
    }
    return h;
}

static size_t tails_size(int channels) {
    return (size_t)(channels + 1) * sizeof(Tail);
}

static Tail *get_tails(WireReader *r, int channels) {
    Tail *tails = NEW_ARRAY(r->arena, Tail, channels + 1);
    wire_get_bytes(r, tails, tails_size(channels));
    for (int c = 0; c <= channels; c++)
        for (int i = 1; i < TAIL; i++)
            wire_require(r, tails[c].top[i - 1] >= tails[c].top[i]);
    return tails;
}

void statistics_put(WireWriter *w, const Statistics *stats) {
    wire_put_number(w, stats->count);
    for (const Extremes *e = stats->values; e < stats->values + stats->count; e++) {
        wire_put_number(w, e->channels);
        if (!e->channels)
            continue;
        wire_put_number(w, e->rows);
        wire_put_number(w, e->has_nan);
        wire_put_number(w, e->has_infinity);
        wire_put_bytes(w, e->above, tails_size(e->channels));
        wire_put_bytes(w, e->below, tails_size(e->channels));
        put_histogram(w, e->elements);
        put_histogram(w, e->peaks);
    }
}

Statistics *statistics_get(WireReader *r, int shards) {
    int64_t most = INT64_MAX / 2 / shards;
    Statistics *stats = statistics_create(r->arena, wire_get_count(r, 1), true);
    for (Extremes *e = stats->values; e < stats->values + stats->count; e++) {
        e->channels = (int)wire_get_number(r, MAX_CHANNELS);
        if (!e->channels)
            continue;
        e->rows = wire_get_number(r, most / e->channels);
        e->has_nan = wire_get_number(r, 1);
        e->has_infinity = wire_get_number(r, 1);
        e->above = get_tails(r, e->channels);
        e->below = get_tails(r, e->channels);
        e->elements = get_histogram(r, most);
        e->peaks = get_histogram(r, most);
    }
    return stats;
}
