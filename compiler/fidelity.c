#include "compiler/fidelity.h"

#include "codegen/executor.h"
#include "compiler/padding.h"
#include "compiler/progress.h"
#include "ir/build.h"

#include <math.h>

/* A value that is compared on behalf of an output. */
typedef struct {
    int output;
    double signal, noise;
} Probe;

/* Copies of both graphs, whose outputs are the probes. */
typedef struct {
    Arena *arena;
    Graph *original, *quantized;
    Value **twins; /* the quantized graph's values, by id */
    LIST(Probe) probes;
    bool *jumps; /* by id: follows a threshold, where the least error can be a whole value */
    Padding *padding;
    Executor *executors[2];
} Comparison;

static bool has_counted_shape(const Value *v) {
    for (int i = 0; i < v->type.rank; i++)
        if (dim_find_count(v->type.dim[i]))
            return true;
    return false;
}

static void mark_jumps(Comparison *c) {
    c->jumps = NEW_ARRAY(c->arena, bool, c->original->value_ids);
    FOR_EACH_NODE (n, c->original) {
        bool jumps = n->desc->flags & OP_THRESHOLDS;
        for (int i = 0; i < n->in_count; i++)
            jumps = jumps || (n->in[i] && c->jumps[n->in[i]->id]);
        for (int i = 0; i < n->out_count; i++)
            c->jumps[n->out[i]->id] = jumps;
    }
}

static bool is_comparable(const Comparison *c, const Value *v) {
    return v->type.elem == ELEM_F32 && !c->jumps[v->id] && !has_counted_shape(v);
}

static void add_probe(Comparison *c, int output, Value *v, Value *twin) {
    const char *name = arena_printf(c->arena, "probe %d", c->probes.count);
    build_output(c->original, name, v);
    build_output(c->quantized, name,
                 twin->type.quant ? BUILD(c->quantized, OP_DEQUANTIZE, NULL, twin) : twin);
    LIST_PUSH(c->arena, &c->probes, (Probe){.output = output});
}

/* Probes the nearest comparable values that `result` is computed from. */
static void probe_sources(Comparison *c, int output, const Value *result, int value_ids) {
    bool *needed = NEW_ARRAY(c->arena, bool, value_ids);
    needed[result->id] = true;
    for (const Node *n = result->def; n; n = node_previous(n))
        for (int i = 0; i < n->out_count; i++) {
            Value *v = n->out[i];
            if (needed[v->id] && is_comparable(c, v) && c->twins[v->id] && !value_constant(v))
                add_probe(c, output, v, c->twins[v->id]);
            else
                for (int j = 0; needed[v->id] && j < n->in_count; j++)
                    needed[n->in[j] ? n->in[j]->id : v->id] = true;
        }
}

static Values take_outputs(Graph *g) {
    Values results = {0};
    while (g->outputs.count) {
        LIST_PUSH(g->arena, &results, g->outputs.items[0]->in[0]);
        node_erase(g->outputs.items[0]);
    }
    return results;
}

static void place_probes(Comparison *c, OutputFidelity *outputs) {
    Values results = take_outputs(c->original), twins = take_outputs(c->quantized);
    c->twins = NEW_ARRAY(c->arena, Value *, c->quantized->value_ids);
    FOR_EACH_NODE (n, c->quantized)
        for (int i = 0; i < n->out_count; i++)
            c->twins[n->out[i]->id] = n->out[i];
    mark_jumps(c);
    for (int i = 0; i < results.count; i++) {
        outputs[i] = (OutputFidelity){SQNR_LIMIT_DB, !is_comparable(c, results.items[i])};
        if (outputs[i].indirect)
            probe_sources(c, i, results.items[i], c->original->value_ids);
        else
            add_probe(c, i, results.items[i], twins.items[i]);
    }
    graph_sweep(c->original);
    graph_sweep(c->quantized);
}

static void compare(Probe *probe, const Tensor *expected, const Tensor *actual, const bool *hidden,
                    const Feed *feed) {
    const float *x = expected->data, *y = actual->data;
    int64_t count = tensor_elements(expected);
    /* A fixed batch size is filled up with repeats. */
    if (expected->rank && expected->shape[0] == feed->rows)
        count = count / feed->rows * feed->samples;
    for (int64_t i = 0; i < count; i++) {
        if (!isfinite(x[i]) || (hidden && hidden[i / expected->shape[expected->rank - 1]]))
            continue;
        double error = isfinite(y[i]) ? (double)x[i] - y[i] : INFINITY;
        probe->signal += (double)x[i] * x[i];
        probe->noise += error * error;
    }
}

static bool compare_feed(Comparison *c, const Samples *samples, int64_t index, Fidelity *out) {
    Arena *arena = arena_create();
    Diag *diag = c->original->diag;
    Tensor *expected = NEW_ARRAY(arena, Tensor, c->probes.count);
    Tensor *actual = NEW_ARRAY(arena, Tensor, c->probes.count);
    Feed feed;
    bool ok = samples_read(samples, PART_CHECK, index, arena, &feed, diag) &&
              padding_update(c->padding, arena, feed.tensors, diag) &&
              executor_run(c->executors[0], arena, feed.tensors, expected, diag) &&
              executor_run(c->executors[1], arena, feed.tensors, actual, diag);
    for (int i = 0; ok && i < c->probes.count; i++)
        compare(&c->probes.items[i], &expected[i], &actual[i],
                padding_hidden_rows(c->padding, &c->original->outputs.items[i]->in[0]->type),
                &feed);
    out->samples += ok ? feed.samples : 0;
    arena_free(arena);
    return ok;
}

static bool compare_feeds(Comparison *c, const Samples *samples, Fidelity *out) {
    Diag *diag = c->original->diag;
    ExecutorOptions options = {.threads = samples->threads, .provider = "own"};
    c->executors[0] = executor_create(c->original, &options, diag);
    c->executors[1] = c->executors[0] ? executor_create(c->quantized, &options, diag) : NULL;
    bool ok = c->executors[1] != NULL;
    int64_t total = samples_feed_count(samples, PART_CHECK);
    for (int64_t i = 0; ok && i < total; i++) {
        progress_show(diag, "comparing with float", i, total);
        ok = compare_feed(c, samples, i, out);
    }
    progress_show(diag, "comparing with float", total, total);
    executor_free(c->executors[0]);
    executor_free(c->executors[1]);
    return ok;
}

/* In hundredths, which is also what hides the last bits of libm's logarithm from the report. */
static double decibels(const Probe *probe) {
    double db = probe->noise > 0 ? 10 * log10(probe->signal / probe->noise) : SQNR_LIMIT_DB;
    return rint(100 * fmin(fmax(db, -SQNR_LIMIT_DB), SQNR_LIMIT_DB)) / 100;
}

bool fidelity_measure(Arena *arena, const Graph *original, const Graph *quantized,
                      const Samples *samples, Fidelity *out) {
    *out = (Fidelity){.outputs = NEW_ARRAY(arena, OutputFidelity, original->outputs.count)};
    Comparison c = {.arena = arena,
                    .original = graph_copy(arena, original),
                    .quantized = graph_copy(arena, quantized),
                    .padding = padding_create(arena, original)};
    place_probes(&c, out->outputs);
    if (c.original->failed || c.quantized->failed)
        return false;
    if (c.probes.count && !compare_feeds(&c, samples, out))
        return false;
    for (int i = 0; i < c.probes.count; i++) {
        OutputFidelity *output = &out->outputs[c.probes.items[i].output];
        output->sqnr_db = fmin(output->sqnr_db, decibels(&c.probes.items[i]));
    }
    return true;
}
