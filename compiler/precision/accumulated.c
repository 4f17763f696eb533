#include "compiler/precision/accumulated.h"

#include "compiler/precision/probes.h"
#include "compiler/precision/tally.h"
#include "passes/quantize/quantize.h"

#include <math.h>

enum { PICKS = 4096 };

typedef struct {
    float *picked;
    int64_t elements;
    bool compared;
    double signal, error;
} Drift;

struct Accumulated {
    Arena *arena;
    const Padding *padding;
    int value_ids;
    Drift *values;
};

Accumulated *accumulated_create(Arena *arena, const Graph *original, const Padding *padding) {
    Accumulated *a = NEW(arena, Accumulated);
    *a = (Accumulated){arena, padding, original->value_ids,
                       NEW_ARRAY(arena, Drift, original->value_ids)};
    return a;
}

/* One element from each of PICKS equal stretches. */
static int64_t place_of(int64_t pick, int64_t elements) {
    if (elements <= PICKS)
        return pick;
    return pick * elements / PICKS +
           (int64_t)(scatter_bits((uint64_t)pick) >> 1) % (elements / PICKS);
}

static float real_at(const Tensor *t, int64_t i) {
    if (!t->quant)
        return ((const float *)t->data)[i];
    int64_t c = i % t->quant->count;
    return (float)(((const uint8_t *)t->data)[i] - t->quant->zero_point[c]) * t->quant->scale[c];
}

static Drift *drift_of(const Accumulated *a, const Value *v) {
    bool is_real = v->type.elem == ELEM_F32 || (v->type.elem == ELEM_U8 && v->type.quant);
    return v->id < a->value_ids && is_real && !has_counted_shape(v) ? &a->values[v->id] : NULL;
}

void accumulated_watch_float(void *context, const Value *v, const Tensor *t) {
    const Accumulated *a = context;
    Drift *d = drift_of(a, v);
    if (!d)
        return;
    d->picked = d->picked ? d->picked : NEW_ARRAY(a->arena, float, PICKS);
    d->elements = tensor_elements(t);
    for (int64_t i = 0; i < PICKS && i < d->elements; i++)
        d->picked[i] = real_at(t, place_of(i, d->elements));
}

void accumulated_watch_quantized(void *context, const Value *v, const Tensor *t) {
    const Accumulated *a = context;
    Drift *d = drift_of(a, v);
    if (!d || !d->picked || d->elements != tensor_elements(t))
        return;
    const bool *hidden = padding_hidden_rows(a->padding, &v->type);
    d->compared = true;
    for (int64_t i = 0; i < PICKS && i < d->elements; i++) {
        int64_t place = place_of(i, d->elements);
        double x = d->picked[i], y = real_at(t, place);
        if (!isfinite(x) || (hidden && hidden[place / t->shape[t->rank - 1]]))
            continue;
        d->signal += x * x;
        d->error += isfinite(y) ? (x - y) * (x - y) : INFINITY;
    }
}

double accumulated_db(const Accumulated *accumulated, const Value *v) {
    const Drift *d = drift_of(accumulated, v);
    return d && d->compared ? noise_to_db(noise_of(d->error, d->signal)) : NAN;
}
