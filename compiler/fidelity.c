#include "compiler/fidelity.h"

#include "codegen/executor.h"
#include "compiler/precision/probes.h"
#include "compiler/terminal.h"

#include <math.h>

/* Copies of both graphs, whose outputs are the probes. */
typedef struct {
    Arena *arena;
    Graph *original, *quantized;
    const Samples *samples;
    Part part;
    Padding *padding;
    Probes probes;
    Tally **tallies;
    Executor *executors[2];
} Comparison;

static bool place_probes(Comparison *c, OutputFidelity *outputs) {
    int ids = c->original->value_ids;
    Value **twins = NEW_ARRAY(c->arena, Value *, ids);
    bool *has_twin = NEW_ARRAY(c->arena, bool, ids);
    FOR_EACH_NODE (n, c->quantized)
        for (int i = 0; i < n->out_count && n->out[i]->id < ids; i++) {
            twins[n->out[i]->id] = n->out[i];
            has_twin[n->out[i]->id] = true;
        }
    c->probes = probes_find(c->arena, c->original, has_twin);
    c->tallies = NEW_ARRAY(c->arena, Tally *, c->probes.count);
    for (int i = 0; i < c->original->outputs.count; i++)
        outputs[i] = (OutputFidelity){.sqnr_db = SQNR_LIMIT_DB, .indirect = true};
    Values expected = {0}, actual = {0};
    for (int i = 0; i < c->probes.count; i++) {
        Probe probe = c->probes.items[i];
        bool direct = probe.value == c->original->outputs.items[probe.output]->in[0];
        outputs[probe.output].indirect = !direct;
        c->tallies[i] = tally_create(c->arena, direct ? &probe.value->type : NULL);
        LIST_PUSH(c->arena, &expected, probe.value);
        LIST_PUSH(c->arena, &actual,
                  direct ? c->quantized->outputs.items[probe.output]->in[0]
                         : twins[probe.value->id]);
    }
    return graph_replace_outputs(c->original, &expected) &&
           graph_replace_outputs(c->quantized, &actual);
}

static bool compare_feed(Comparison *c, int64_t index, Fidelity *out) {
    Arena *arena = arena_create();
    Diag *diag = c->original->diag;
    Tensor *expected = NEW_ARRAY(arena, Tensor, c->probes.count);
    Tensor *actual = NEW_ARRAY(arena, Tensor, c->probes.count);
    Feed feed;
    bool ok = samples_read(c->samples, c->part, index, arena, &feed, diag) &&
              padding_update(c->padding, arena, feed.tensors, diag) &&
              executor_run(c->executors[0], arena, feed.tensors, expected, diag) &&
              executor_run(c->executors[1], arena, feed.tensors, actual, diag);
    for (int i = 0; ok && i < c->probes.count; i++)
        tally_add(c->tallies[i], &expected[i], actual[i].data,
                  padding_hidden_rows(c->padding, &c->probes.items[i].value->type), &feed);
    out->samples += ok ? feed.samples : 0;
    arena_free(arena);
    return ok;
}

static bool compare_feeds(Comparison *c, Fidelity *out) {
    Diag *diag = c->original->diag;
    ExecutorOptions options = {
        .threads = c->samples->threads, .provider = "own", .context = out->accumulated};
    options.watch = out->accumulated ? accumulated_watch_float : NULL;
    c->executors[0] = executor_create(c->original, &options, diag);
    options.watch = out->accumulated ? accumulated_watch_quantized : NULL;
    c->executors[1] = c->executors[0] ? executor_create(c->quantized, &options, diag) : NULL;
    bool ok = c->executors[1] != NULL;
    int64_t total = samples_feed_count(c->samples, c->part);
    for (int64_t i = 0; ok && i < total; i++) {
        progress_show(diag, "comparing with float", i, total);
        ok = compare_feed(c, i, out);
    }
    progress_show(diag, "comparing with float", total, total);
    executor_free(c->executors[0]);
    executor_free(c->executors[1]);
    return ok;
}

bool fidelity_measure(Arena *arena, const Graph *original, const Graph *quantized,
                      const Samples *samples, Part part, Fidelity *out) {
    Comparison c = {.arena = arena,
                    .original = graph_copy(arena, original),
                    .quantized = graph_copy(arena, quantized),
                    .samples = samples,
                    .part = part,
                    .padding = padding_create(arena, original)};
    *out = (Fidelity){.outputs = NEW_ARRAY(arena, OutputFidelity, original->outputs.count)};
    out->accumulated = part == PART_CHECK ? accumulated_create(arena, original, c.padding) : NULL;
    if (!place_probes(&c, out->outputs) || (c.probes.count && !compare_feeds(&c, out)))
        return false;
    for (int i = 0; i < c.probes.count; i++) {
        OutputFidelity *output = &out->outputs[c.probes.items[i].output];
        output->sqnr_db = fmin(output->sqnr_db, noise_to_db(tally_noise(c.tallies[i])));
        output->channels = tally_channels(c.tallies[i]);
    }
    return true;
}

double fidelity_worst_db(const OutputFidelity *output) {
    return fmin(output->sqnr_db, noise_to_db(output->channels.worst));
}
