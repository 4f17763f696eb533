#include "compiler/statistics/origin.h"

#include "ir/side_file.h"
#include "ir/spelling.h"
#include "passes/quantize/quantize.h"

#include <inttypes.h>
#include <string.h>

enum { MOST_SETTINGS = 1024 };

void origin_put(WireWriter *w, const StatisticsOrigin *origin) {
    wire_put_text(w, origin->qcc);
    wire_put_text(w, origin->model);
    wire_put_bytes(w, &origin->model_digest, sizeof origin->model_digest);
    wire_put_bytes(w, &origin->data_digest, sizeof origin->data_digest);
    Spelled settings = preprocess_spell(w->arena, &origin->preprocess);
    wire_put_number(w, settings.count);
    for (int i = 0; i < settings.count; i++) {
        wire_put_text(w, settings.items[i].key);
        wire_put_text(w, settings.items[i].value);
    }
    const int64_t numbers[] = {origin->max_samples, origin->batch, origin->samples, origin->feeds,
                               origin->is_random};
    for (int i = 0; i < COUNT(numbers); i++)
        wire_put_number(w, numbers[i]);
}

StatisticsOrigin origin_get(WireReader *r) {
    StatisticsOrigin origin = {0};
    origin.qcc = wire_get_text(r);
    origin.model = wire_get_text(r);
    wire_get_bytes(r, &origin.model_digest, sizeof origin.model_digest);
    wire_get_bytes(r, &origin.data_digest, sizeof origin.data_digest);
    for (int64_t left = wire_get_number(r, MOST_SETTINGS); left > 0; left--) {
        const char *key = wire_get_text(r), *value = wire_get_text(r);
        wire_require(r, !preprocess_set(r->arena, &origin.preprocess, key, value));
    }
    origin.max_samples = wire_get_number(r, INT32_MAX);
    origin.batch = wire_get_number(r, INT32_MAX);
    origin.samples = wire_get_number(r, INT64_MAX);
    origin.feeds = wire_get_number(r, INT32_MAX);
    origin.is_random = wire_get_number(r, 1);
    wire_require(r, origin.feeds > 0 && origin.samples >= origin.feeds);
    return origin;
}

uint64_t digest_bytes(uint64_t digest, const void *data, size_t size) {
    return scatter_bits(digest + bytes_hash((Bytes){data, size}));
}

uint64_t digest_text(uint64_t digest, const char *text) {
    return digest_bytes(digest, text, strlen(text));
}

uint64_t digest_tensor(uint64_t digest, const Tensor *t) {
    digest = digest_bytes(digest + t->elem, t->shape, (size_t)t->rank * sizeof *t->shape);
    return digest_bytes(digest, t->data, tensor_bytes(t));
}

bool origin_check_model(OriginPair p) {
    if (p.stored->model_digest == p.other->model_digest)
        return true;
    diag_file_error(p.diag, p.path, "is of another model ('%s') than %s ('%s')", p.stored->model,
                    p.other_name, p.other->model);
    diag_note(p.diag, "calibrate again; the model's files, --inputs, --rules and "
                      "--use-global-stats must be the same");
    return false;
}

/* Those of `some` that `others` lacks, as in "resize 256 and color bgr". */
static const char *settings_beyond(Arena *arena, Spelled some, Spelled others) {
    Strings found = {0};
    for (int i = 0; i < some.count; i++) {
        bool shared = false;
        for (int k = 0; k < others.count; k++)
            shared |= strcmp(some.items[i].key, others.items[k].key) == 0 &&
                      strcmp(some.items[i].value, others.items[k].value) == 0;
        if (!shared)
            LIST_PUSH(arena, &found,
                      arena_printf(arena, "%s %s", some.items[i].key, some.items[i].value));
    }
    return joined_text(arena, found, " and ");
}

bool origin_check_preprocess(OriginPair p) {
    Arena *arena = arena_create();
    Spelled stored = preprocess_spell(arena, &p.stored->preprocess);
    Spelled other = preprocess_spell(arena, &p.other->preprocess);
    const char *had = settings_beyond(arena, stored, other);
    const char *has = settings_beyond(arena, other, stored);
    bool same = !*had && !*has;
    if (!same) {
        diag_file_error(p.diag, p.path,
                        "was gathered with other preprocessing: %s, where %s has %s",
                        *had ? had : "the default", p.other_name, *has ? has : "the default");
        diag_note(p.diag, "calibrate again, or give the same image options throughout");
    }
    arena_free(arena);
    return same;
}

bool origin_check_data(OriginPair p) {
    const StatisticsOrigin *a = p.stored, *b = p.other;
    if (a->samples != b->samples || a->feeds != b->feeds)
        diag_file_error(p.diag, p.path,
                        "is of other data: %" PRId64 " samples in %" PRId64
                        " runs, where %s has %" PRId64 " in %" PRId64,
                        a->samples, a->feeds, p.other_name, b->samples, b->feeds);
    else if (a->data_digest != b->data_digest)
        diag_file_error(p.diag, p.path, "is of other data than %s: names or contents differ",
                        p.other_name);
    else
        return true;
    diag_note(p.diag,
              "calibrate again, with the same --calib, --max-samples and --batch throughout");
    return false;
}
