#include "compiler/precision/twins.h"

#include "codegen/executor.h"
#include "compiler/precision/probes.h"
#include "ir/build.h"
#include "ir/ops/movement.h"
#include "passes/quantize/roles.h"
#include "passes/quantize/storage.h"

#include <assert.h>
#include <string.h>

enum { PLAIN = -1, MOST_RESULTS = 4 };

typedef enum { TWIN_NONE, TWIN_ROUNDED, TWIN_EXACT } Role;

typedef struct {
    Role role;
    int site;
    bool on_path; /* leads to an output, as nothing that rounds does */
    bool changed; /* in this run */
} NodeState;

typedef struct {
    bool wanted; /* by some group */
    const void *data;
} Kept;

struct Twins {
    Arena *arena;
    Graph *g;
    Executor *executor;
    int group_size;
    NodeState *nodes; /* by id, as is `skipped` */
    bool *skipped;
    Kept *kept;     /* by value id */
    Tally **locals; /* by site */
    struct {
        void *data;
        size_t capacity;
    } rounded[MOST_RESULTS]; /* the results of the twin that ran last */

    int group;
    Arena *feed_arena;
    const Feed *feed;
    const Padding *padding;
};

bool use_computes_with_stored(const Use *use, const bool *stored) {
    return !use_is_multiplied(use) && !(use_only_moves(use) && stored[use->node->out[0]->id]);
}

typedef struct {
    Node *rounded, *exact;
} Pair;

/* The readers that the site is about get a copy of the value. */
static Pair pair_storage(Graph *g, Value *v, const bool *stored) {
    LIST(Use) readers = {0};
    FOR_EACH_USE (use, v)
        if (use->node->out_count && use_computes_with_stored(use, stored))
            LIST_PUSH(g->arena, &readers, *use);
    graph_build_after(g, v->def);
    Value *one = build_scalar(g, ELEM_F32, 1);
    Value *rounded = BUILD(g, OP_DEQUANTIZE, NULL, build_quantize(g, v, v->chosen));
    Value *exact = BUILD(g, OP_MUL, NULL, v, one);
    for (int i = 0; exact && i < readers.count; i++)
        node_set_input(readers.items[i].node, readers.items[i].operand, exact);
    return exact ? (Pair){rounded->def, exact->def} : (Pair){0};
}

/* The node itself is left for insert-qdq, which knows its moments by its id. */
static Pair pair_layer(Graph *g, Node *n) {
    assert(n->out_count <= MOST_RESULTS);
    graph_build_after(g, n);
    Node *exact = graph_add(g, n->op, n->attrs, n->in_count, n->in);
    if (!exact)
        return (Pair){0};
    exact->float_reason = "it is the reference";
    for (int i = 0; i < n->out_count; i++) {
        Value *v = n->out[i];
        value_replace_uses(v, exact->out[i]);
        exact->out[i]->chosen = v->chosen;
        /* Of several results, a kernel need only compute those that are read. */
        if (n->out_count > 1)
            BUILD(g, OP_RESHAPE, &(ShapeAttrs){type_shape(&v->type)}, v);
    }
    return (Pair){n, exact};
}

static Node **nodes_by_id(Arena *arena, const Graph *g) {
    Node **nodes = NEW_ARRAY(arena, Node *, g->node_ids);
    FOR_EACH_NODE (n, g)
        nodes[n->id] = n;
    return nodes;
}

/* A site that no probe depends on gets no pair. */
static const Pair *build_pairs(Twins *t, const Effects *effects, const Values *probes) {
    const bool *stored = storage_plan(t->arena, t->g);
    Node **nodes = nodes_by_id(t->arena, t->g);
    Values outputs = {0};
    for (int i = 0; i < probes->count; i++)
        LIST_PUSH(t->arena, &outputs,
                  nodes[probes->items[i]->def->id]->out[probes->items[i]->index]);
    graph_replace_outputs(t->g, &outputs);
    Pair *pairs = NEW_ARRAY(t->arena, Pair, effects->sites.count);
    /* Storage comes first, so that both twins of a layer read the same residual. */
    for (int storage = 1; storage >= 0; storage--)
        for (int i = 0; i < effects->sites.count && !t->g->failed; i++) {
            const Site *site = &effects->sites.items[i];
            Node *n = nodes[site->node->id];
            if (!n->erased && site->is_storage == storage)
                pairs[i] = storage ? pair_storage(t->g, n->out[0], stored) : pair_layer(t->g, n);
        }
    /* Nothing else may round. */
    FOR_EACH_NODE (n, t->g)
        n->float_result = "it is the reference";
    return pairs;
}

static void assign_roles(Twins *t, const Pair *pairs, int sites) {
    t->nodes = NEW_ARRAY(t->arena, NodeState, t->g->node_ids);
    t->locals = NEW_ARRAY(t->arena, Tally *, sites);
    for (int i = 0; i < sites; i++) {
        t->locals[i] = tally_create(t->arena, NULL);
        if (pairs[i].exact) {
            t->nodes[pairs[i].rounded->id] = (NodeState){TWIN_ROUNDED, i};
            t->nodes[pairs[i].exact->id] = (NodeState){TWIN_EXACT, i};
        }
    }
    FOR_EACH_NODE_REVERSED (n, t->g) {
        t->nodes[n->id].on_path |= n->op == OP_OUTPUT;
        for (int i = 0; t->nodes[n->id].on_path && i < n->in_count; i++)
            if (n->in[i])
                t->nodes[n->in[i]->def->id].on_path = true;
    }
}

static bool is_on(const Twins *t, const Node *n, Role role) {
    return t->nodes[n->id].role == role && t->nodes[n->id].site / t->group_size == t->group;
}

static bool is_read(const Twins *t, const Value *v) {
    FOR_EACH_USE (use, v)
        if (!t->skipped[use->node->id] && use->node->op != OP_OUTPUT)
            return true;
    return false;
}

/* A node that counts its results always runs, since later shapes depend on it. */
static void choose_steps(Twins *t, int group) {
    t->group = group;
    FOR_EACH_NODE (n, t->g) {
        bool reads_change = false, counts = false;
        for (int i = 0; i < n->in_count; i++)
            reads_change |= n->in[i] && t->nodes[n->in[i]->def->id].changed;
        for (int i = 0; i < n->out_count; i++)
            counts |= has_counted_shape(n->out[i]);
        bool on = is_on(t, n, TWIN_EXACT);
        t->nodes[n->id].changed = t->nodes[n->id].on_path && (reads_change || on);
        t->skipped[n->id] = group != PLAIN && !counts && (on || !t->nodes[n->id].changed);
    }
    FOR_EACH_NODE_REVERSED (n, t->g)
        if (!t->nodes[n->id].on_path && (is_on(t, n, TWIN_ROUNDED) || is_read(t, n->out[0])))
            t->skipped[n->id] = false;
}

static bool needs_filling(const Twins *t, const Value *v) {
    return t->skipped[v->def->id] && !t->nodes[v->def->id].changed && v->def->op != OP_INPUT &&
           is_read(t, v);
}

static void find_wanted(Twins *t, int sites) {
    t->skipped = NEW_ARRAY(t->arena, bool, t->g->node_ids);
    t->kept = NEW_ARRAY(t->arena, Kept, t->g->value_ids);
    for (int group = 0; group * t->group_size < sites; group++) {
        choose_steps(t, group);
        FOR_EACH_NODE (n, t->g)
            for (int i = 0; i < n->out_count; i++)
                t->kept[n->out[i]->id].wanted |= needs_filling(t, n->out[i]);
    }
}

static void hold_rounded(Twins *t, int result, const Tensor *tensor) {
    size_t bytes = tensor_bytes(tensor);
    if (!t->rounded[result].data || bytes > t->rounded[result].capacity) {
        t->rounded[result].capacity = bytes + bytes / 2;
        t->rounded[result].data = arena_alloc(t->arena, t->rounded[result].capacity, 1);
    }
    memcpy(t->rounded[result].data, tensor->data, bytes);
}

static void watch(void *context, const Value *v, const Tensor *tensor) {
    Twins *t = context;
    const NodeState *state = &t->nodes[v->def->id];
    Kept *kept = &t->kept[v->id];
    if (state->role == TWIN_ROUNDED && !t->skipped[v->def->id])
        hold_rounded(t, v->index, tensor);
    else if (is_on(t, v->def, TWIN_EXACT))
        memcpy(tensor->data, t->rounded[v->index].data, tensor_bytes(tensor));
    else if (needs_filling(t, v))
        memcpy(tensor->data, kept->data, tensor_bytes(tensor));
    if (t->group != PLAIN)
        return;
    if (kept->wanted)
        kept->data = arena_copy(t->feed_arena, tensor->data, tensor_bytes(tensor));
    if (state->role == TWIN_EXACT && v->index == 0)
        tally_add(t->locals[state->site], tensor, t->rounded[0].data,
                  padding_hidden_rows(t->padding, &v->type), t->feed);
}

Twins *twins_create(Arena *arena, const Graph *planned, const Effects *effects, int group_size,
                    const Values *probes, const QuantizeOptions *options) {
    Twins *t = NEW(arena, Twins);
    *t = (Twins){.arena = arena, .g = graph_copy(arena, planned), .group_size = group_size};
    const Pair *pairs = build_pairs(t, effects, probes);
    if (t->g->failed || !pass_insert_qdq(t->g, &(PassOptions){.quantize = options}))
        return NULL;
    assign_roles(t, pairs, effects->sites.count);
    find_wanted(t, effects->sites.count);
    ExecutorOptions running = {
        .threads = options->threads, .provider = "own", .watch = watch, .context = t};
    t->executor = executor_create(t->g, &running, t->g->diag);
    return t->executor ? t : NULL;
}

void twins_free(Twins *twins) {
    if (twins)
        executor_free(twins->executor);
}

static bool run(Twins *t, Arena *arena, int group, Tensor *out) {
    choose_steps(t, group);
    executor_skip(t->executor, t->skipped);
    return executor_run(t->executor, arena, t->feed->tensors, out, t->g->diag);
}

bool twins_run_plain(Twins *twins, Arena *arena, const Feed *feed, const Padding *padding,
                     Tensor *out) {
    twins->feed_arena = arena;
    twins->feed = feed;
    twins->padding = padding;
    return run(twins, arena, PLAIN, out);
}

bool twins_run_group(Twins *twins, Arena *arena, int group, Tensor *out) {
    if (!run(twins, arena, group, out))
        return false;
    for (int i = 0; i < twins->g->outputs.count; i++)
        if (!twins->nodes[twins->g->outputs.items[i]->id].changed)
            out[i].data = NULL;
    return true;
}

double twins_local_noise(const Twins *twins, int site) {
    return tally_noise(twins->locals[site]);
}
