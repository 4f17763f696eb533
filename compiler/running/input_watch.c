#include "compiler/running/input_watch.h"

#include <inttypes.h>
#include <math.h>

/* Far is beyond the range by this share of its width, or so small that it fills 3 of the 8 bits. */
static const double MARGIN = 0.5, LEAST_SHARE = 1.0 / 32;

typedef struct {
    InputRange seen;
    int64_t outside; /* samples */
    int64_t first;
    const char *first_file;
} Sighting;

struct InputWatch {
    Arena *arena;
    const Ports *inputs;
    const InputRange *ranges;
    Sighting *sightings;
    int64_t samples;
};

InputWatch *input_watch_create(Arena *arena, const Ports *inputs, const InputRange *ranges) {
    InputWatch *watch = NEW(arena, InputWatch);
    *watch = (InputWatch){arena, inputs, ranges, NEW_ARRAY(arena, Sighting, inputs->count)};
    for (int i = 0; i < inputs->count; i++)
        watch->sightings[i].seen = (InputRange){INFINITY, -INFINITY};
    return watch;
}

static InputRange range_of(const float *x, int64_t count) {
    float low = INFINITY, high = -INFINITY;
    for (int64_t i = 0; i < count; i++) {
        low = x[i] < low ? x[i] : low;
        high = x[i] > high ? x[i] : high;
    }
    return (InputRange){low, high};
}

static void add_input(InputWatch *watch, const Feed *feed, int input) {
    const Tensor *t = &feed->tensors[input];
    InputRange range = watch->ranges[input];
    Sighting *s = &watch->sightings[input];
    bool by_sample = t->rank && t->shape[0] == feed->rows;
    int64_t each = tensor_product(t, by_sample, t->rank);
    double margin = MARGIN * (range.high - range.low);
    for (int i = 0; i < (by_sample ? feed->samples : 1); i++) {
        InputRange seen = range_of((const float *)t->data + i * each, each);
        s->seen = (InputRange){fmin(s->seen.low, seen.low), fmax(s->seen.high, seen.high)};
        if (seen.low >= range.low - margin && seen.high <= range.high + margin)
            continue;
        if (!s->outside) {
            s->first = feed->first_sample + i;
            s->first_file = arena_strdup(watch->arena, feed->files[i]);
        }
        s->outside += by_sample ? 1 : feed->samples;
    }
}

void input_watch_add(InputWatch *watch, const Feed *feed) {
    for (int i = 0; watch->ranges && i < watch->inputs->count; i++)
        if (feed->tensors[i].elem == ELEM_F32 && watch->ranges[i].low < watch->ranges[i].high)
            add_input(watch, feed, i);
    watch->samples += feed->samples;
}

static double magnitude(InputRange range) {
    return fmax(-range.low, range.high);
}

void input_watch_warn(const InputWatch *watch, const char *bundle, Diag *diag) {
    for (int i = 0; watch->ranges && i < watch->inputs->count; i++) {
        const Sighting *s = &watch->sightings[i];
        InputRange range = watch->ranges[i];
        double share = magnitude(s->seen) / magnitude(range);
        if (!s->outside && !(share > 0 && share < LEAST_SHARE))
            continue;
        diag_warning(diag,
                     "input '%s' is far %s the calibrated range: it goes from %.3g to %.3g, and %s "
                     "was calibrated for %.3g to %.3g",
                     watch->inputs->items[i].name, s->outside ? "outside" : "smaller than",
                     s->seen.low, s->seen.high, bundle, range.low, range.high);
        if (s->outside)
            diag_note(diag,
                      "%" PRId64 " of %" PRId64 " samples are clipped so, first sample %" PRId64
                      " from %s",
                      s->outside, watch->samples, s->first, s->first_file);
        diag_note(diag, "prepare it as the calibration data was (0..1 or 0..255, --mean, --std), "
                        "or calibrate on data like it");
    }
}
