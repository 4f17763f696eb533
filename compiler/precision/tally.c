#include "compiler/precision/tally.h"

#include <math.h>

enum { MOST_CHANNELS = 1024, LEAST_ELEMENTS = 32, MIXED_POWER_RATIO = 20 * 20 };

typedef struct {
    double signal, error;
    int64_t elements, zeros;
    bool leaves_unit; /* has an element outside 0..1 */
} Sums;

typedef struct {
    int axis, extent;
    Sums *channels;
} Cut;

struct Tally {
    Sums whole;
    int cut_count;
    Cut cuts[2];
};

double noise_of(double error_energy, double signal_energy) {
    return error_energy > 0 ? fmin(error_energy / signal_energy, 1e20) : 0;
}

double noise_to_db(double noise) {
    return noise > 0 ? rint(100 * fmin(-10 * log10(noise), SQNR_LIMIT_DB)) / 100 : SQNR_LIMIT_DB;
}

double noise_from_db(double db) {
    return (float)pow(10, -fmin(fmax(db, -SQNR_LIMIT_DB), SQNR_LIMIT_DB) / 10);
}

static void add_cut(Arena *arena, Tally *tally, const Type *type, int axis) {
    Dim d = type->dim[axis];
    if (dim_is_constant(d) && d.value > 1 && d.value <= MOST_CHANNELS)
        tally->cuts[tally->cut_count++] =
            (Cut){axis, (int)d.value, NEW_ARRAY(arena, Sums, d.value)};
}

Tally *tally_create(Arena *arena, const Type *type) {
    Tally *tally = NEW(arena, Tally);
    if (type && type->rank > 1)
        add_cut(arena, tally, type, 1);
    if (type && type->rank > 2)
        add_cut(arena, tally, type, type->rank - 1);
    return tally;
}

static void add_sums(Sums *to, const Sums *from) {
    to->signal += from->signal;
    to->error += from->error;
    to->elements += from->elements;
    to->zeros += from->zeros;
    to->leaves_unit |= from->leaves_unit;
}

static inline void add_element(Sums *sums, float x, float y) {
    if (!isfinite(x))
        return;
    double error = isfinite(y) ? (double)x - y : INFINITY;
    sums->signal += (double)x * x;
    sums->error += error * error;
    sums->elements++;
    sums->zeros += x == 0;
    sums->leaves_unit |= (x < 0) | (x > 1);
}

void tally_add(Tally *tally, const Tensor *expected, const float *actual, const bool *hidden,
               const Feed *feed) {
    int rank = expected->rank;
    int64_t width = rank ? expected->shape[rank - 1] : 1, count = tensor_elements(expected);
    if (rank && expected->shape[0] == feed->rows)
        count = count / feed->rows * feed->samples;
    for (int64_t first = 0; first < count; first += width) {
        if (hidden && hidden[first / width])
            continue;
        const float *x = (const float *)expected->data + first, *y = actual + first;
        Sums row = {0};
        for (int64_t i = 0; i < width && first + i < count; i++)
            add_element(&row, x[i], y[i]);
        add_sums(&tally->whole, &row);
        for (const Cut *cut = tally->cuts; cut < tally->cuts + tally->cut_count; cut++) {
            int64_t slice = first / tensor_product(expected, cut->axis + 1, rank);
            if (cut->axis < rank - 1)
                add_sums(&cut->channels[slice % cut->extent], &row);
            for (int64_t i = 0; cut->axis == rank - 1 && i < width; i++)
                add_element(&cut->channels[i], x[i], y[i]);
        }
    }
}

double tally_noise(const Tally *tally) {
    return noise_of(tally->whole.error, tally->whole.signal);
}

typedef struct {
    ChannelNoise noise;
    int count;
    double weakest; /* the least mean square */
} Survey;

/* A channel that was seldom seen, or seldom fires, has no size to speak of. */
static void judge_channel(Survey *v, const Sums *sums, int channel) {
    if (sums->elements < LEAST_ELEMENTS || 2 * sums->zeros > sums->elements)
        return;
    double noise = noise_of(sums->error, sums->signal);
    if (!v->count++ || noise > v->noise.worst) {
        v->noise.worst = noise;
        v->noise.worst_channel = channel;
    }
    v->noise.mean += (noise - v->noise.mean) / v->count;
    v->weakest = fmin(v->weakest, sums->signal / (double)sums->elements);
}

static Survey judge_cut(const Cut *cut) {
    Survey v = {.noise = {.mixed = true, .axis = cut->axis}, .weakest = INFINITY};
    Sums unit = {0};
    for (int c = 0; c < cut->extent; c++)
        if (cut->channels[c].leaves_unit)
            judge_channel(&v, &cut->channels[c], c);
        else
            add_sums(&unit, &cut->channels[c]);
    judge_channel(&v, &unit, UNIT_CHANNELS);
    return v;
}

ChannelNoise tally_channels(const Tally *tally) {
    ChannelNoise found = {0};
    double weakest =
        tally->whole.signal / fmax((double)tally->whole.elements, 1) / MIXED_POWER_RATIO;
    for (int i = 0; i < tally->cut_count; i++) {
        Survey v = judge_cut(&tally->cuts[i]);
        if (v.weakest < weakest) {
            weakest = v.weakest;
            found = v.noise;
        }
    }
    return found;
}
