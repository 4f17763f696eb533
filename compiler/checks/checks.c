/* Too few samples, and samples that are all alike. */
#include "compiler/checks/checks.h"

#include <inttypes.h>
#include <math.h>

/* Frames of a still scene differ by less than this share of their contrast. */
static const double NEARLY_ALIKE = 0.05;

typedef struct {
    Arena *arena;
    LIST(uint64_t) distinct; /* digests of samples, up to LEAST_SAMPLES */
    int64_t seen;
    Tensor *first;  /* for each input, the first sample */
    bool any_apart; /* from the first by more than noise */
} Survey;

/* An input that does not go by sample counts whole for each. */
static Tensor sample_of(const Tensor *t, const Feed *feed, int sample) {
    Tensor part = *t;
    if (t->rank && t->shape[0] == feed->rows) {
        part.shape[0] = 1;
        part.data = (char *)t->data + (size_t)sample * tensor_bytes(&part);
    }
    return part;
}

/* Only for images: other inputs may mix features of any size, and the small ones count too. */
static bool is_nearly(const Tensor *t, const Tensor *first) {
    int64_t count = tensor_elements(t);
    if (count != tensor_elements(first) || !count || t->rank < 4)
        return digest_tensor(0, t) == digest_tensor(0, first);
    double sum = 0, squares = 0, distance = 0;
    for (int64_t i = 0; i < count; i++) {
        double x = tensor_get(first, i), difference = tensor_get(t, i) - x;
        sum += x;
        squares += x * x;
        distance += difference * difference;
    }
    return distance <= NEARLY_ALIKE * NEARLY_ALIKE * fmax(squares - sum * sum / (double)count, 0);
}

static void add_sample(Survey *s, const Feed *feed, int sample, int inputs) {
    uint64_t digest = 0;
    for (int i = 0; i < inputs; i++) {
        Tensor t = sample_of(&feed->tensors[i], feed, sample);
        digest = digest_tensor(digest, &t);
        if (!s->seen)
            s->first[i] = tensor_copy(s->arena, &t);
        s->any_apart = s->any_apart || !is_nearly(&t, &s->first[i]);
    }
    bool is_new = s->distinct.count < LEAST_SAMPLES;
    for (int i = 0; i < s->distinct.count; i++)
        is_new &= s->distinct.items[i] != digest;
    if (is_new)
        LIST_PUSH(s->arena, &s->distinct, digest);
    s->seen++;
}

static bool is_varied(const Survey *s) {
    return s->any_apart && (s->distinct.count == LEAST_SAMPLES || s->distinct.count > s->seen / 2);
}

static bool survey_samples(const Samples *samples, Survey *s, Diag *diag) {
    bool ok = true;
    for (int64_t k = 0; ok && k < samples_feed_count(samples, PART_TUNING); k++) {
        Arena *arena = arena_create();
        Feed feed;
        ok = samples_read(samples, PART_TUNING, k, arena, &feed, diag);
        for (int i = 0; ok && i < feed.samples; i++)
            add_sample(s, &feed, i, samples->inputs.count);
        arena_free(arena);
        if (s->any_apart && s->distinct.count == LEAST_SAMPLES)
            break;
    }
    return ok;
}

static void warn_of_variety(const Samples *samples, const Survey *s, Diag *diag) {
    if (samples->count < LEAST_SAMPLES)
        diag_warning(diag, "too few calibration samples: %" PRId64, samples->count);
    else if (is_varied(s))
        return;
    else if (s->any_apart)
        diag_warning(diag,
                     "the calibration samples are much alike: the %" PRId64
                     " that were compared are copies of only %d",
                     s->seen, s->distinct.count);
    else
        diag_warning(diag,
                     "the calibration samples are all alike: the %" PRId64
                     " that were compared are %s",
                     s->seen, s->distinct.count > 1 ? "nearly the same" : "the same");
    diag_note(diag, "other inputs may be clipped, and the SQNR cannot show it; give about 100 "
                    "samples that vary as real inputs do");
}

bool checks_run(const Samples *samples, const Graph *imported, const Graph *simplified) {
    if (samples->is_random || !samples->inputs.count)
        return true;
    Survey s = {arena_create()};
    s.first = NEW_ARRAY(s.arena, Tensor, samples->inputs.count);
    bool ok = survey_samples(samples, &s, simplified->diag);
    if (ok) {
        warn_of_variety(samples, &s, simplified->diag);
        checks_scale(samples, imported, simplified);
    }
    arena_free(s.arena);
    return ok;
}
