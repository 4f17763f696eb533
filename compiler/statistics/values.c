#include "compiler/statistics/values.h"

#include "compiler/statistics/names.h"
#include "ir/map.h"
#include "passes/quantize/extremes.h"
#include "passes/quantize/roles.h"

static Values measured_values(Arena *arena, const Graph *g) {
    Values values = {0};
    FOR_EACH_NODE (n, g)
        for (int i = 0; n->op != OP_CONST && i < n->out_count; i++)
            if (n->out[i]->type.elem == ELEM_F32)
                LIST_PUSH(arena, &values, n->out[i]);
    return values;
}

NamedStatistics statistics_by_name(const Statistics *by_id, const Graph *g) {
    Arena *arena = by_id->arena;
    const char *const *names = statistics_names(arena, g);
    Values values = measured_values(arena, g);
    NamedStatistics named = {.statistics = statistics_create(arena, values.count, true)};
    for (int i = 0; i < values.count; i++) {
        LIST_PUSH(arena, &named.names, names[values.items[i]->id]);
        named.statistics->values[i] = by_id->values[values.items[i]->id];
    }
    return named;
}

Statistics *statistics_by_id(const NamedStatistics *named, const Graph *g, Values *missing) {
    Arena *arena = named->statistics->arena;
    Map stored = {0};
    for (int i = 0; i < named->names.count; i++)
        map_put(arena, &stored, named->names.items[i], &named->statistics->values[i]);
    const char *const *names = statistics_names(arena, g);
    Values values = measured_values(arena, g);
    Statistics *by_id = statistics_create(arena, g->value_ids, true);
    for (int i = 0; i < values.count; i++) {
        Value *v = values.items[i];
        const Extremes *e = map_get(&stored, names[v->id]);
        if (e && (!e->channels || e->channels == channel_count(&v->type)))
            by_id->values[v->id] = *e;
        else
            LIST_PUSH(arena, missing, v);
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

void statistics_put(WireWriter *w, const NamedStatistics *named) {
    wire_put_number(w, named->names.count);
    for (int i = 0; i < named->names.count; i++) {
        const Extremes *e = &named->statistics->values[i];
        wire_put_text(w, named->names.items[i]);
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

NamedStatistics statistics_get(WireReader *r, int shards) {
    int64_t most = INT64_MAX / 2 / shards;
    Statistics *stats = statistics_create(r->arena, wire_get_count(r, 2), true);
    Strings names = {0};
    for (Extremes *e = stats->values; e < stats->values + stats->count; e++) {
        LIST_PUSH(r->arena, &names, wire_get_text(r));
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
    return (NamedStatistics){names, stats};
}
