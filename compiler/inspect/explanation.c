#include "compiler/inspect/explanation.h"

#include "codegen/schedule.h"
#include "compiler/inspect/trace.h"
#include "ir/describe.h"

#include <string.h>

typedef struct {
    Arena *arena;
    const Report *report;
    const Schedule *schedule;
    const Trace *trace;
    int *tensor_of;       /* by value id: its index in the program */
    const char **name_of; /* by value id: the model's last name for what it holds */
    Map steps_of;         /* a node of the model to the JSON list of its steps */
} Explainer;

static const char *why_float_result(Arena *arena, const Node *n) {
    if (n->float_result)
        return n->float_result;
    FOR_EACH_USE (use, n->out[0]) {
        if (use->node->op == OP_OUTPUT)
            return "it is an output of the model";
        if (use->node->op != OP_QUANTIZE)
            return arena_printf(arena, "%s reads it in float", node_label(use->node));
    }
    return "a step of its own quantizes it";
}

static const char *why_float(const Node *n) {
    if (n->float_reason)
        return n->float_reason;
    if (n->desc->quant == QUANT_FLOAT)
        return "the operator has no 8-bit form";
    if (n->desc->quant == QUANT_RESULT || n->desc->quant == QUANT_WEIGHTS)
        return "its operands would lose too much in 8 bits";
    if (n->desc->quant == QUANT_INTEGER)
        return "a pass that quantizes was disabled";
    return "values are stored in 8 bits only between INT8 layers, where no reader needs float";
}

/* Why a step of an INT8 build is not all 8 bits, or NULL. */
static const char *float_remark(const Explainer *e, const Node *n) {
    NodeKind kind = node_kind(n);
    if (e->report->options->float_only)
        return NULL;
    if (kind == KIND_FLOAT)
        return arena_printf(e->arena, "not quantized: %s", why_float(n));
    if ((kind == KIND_INT8 || kind == KIND_BYTES) && n->out[0]->type.elem == ELEM_F32)
        return arena_printf(e->arena, "its result is float: %s", why_float_result(e->arena, n));
    return NULL;
}

/* A conversion's result is known by what was converted. */
static const Value *unconverted(const Value *v) {
    while (node_kind(v->def) == KIND_CONVERTS)
        v = v->def->in[0];
    return v;
}

static json_t *value_json(const Explainer *e, int index, const Value *v) {
    int id = unconverted(v)->id;
    return json_pack("{si si ss sb so}", "index", index, "id", id, "type", value_text(e->arena, v),
                     "constant", value_constant(v) != NULL, "name",
                     json_of_text(e->arena, e->name_of[id]));
}

static json_t *values_json(const Explainer *e, Value *const *values, int count) {
    json_t *list = json_array();
    for (int i = 0; i < count; i++)
        if (values[i])
            json_array_append_new(list, value_json(e, i, values[i]));
    return list;
}

static json_t *errors_json(const LayerErrors *errors, const Node *n) {
    json_t *list = json_array();
    for (const LayerError *e = errors->items; e && e < errors->items + errors->count; e++)
        if (e->node->id == n->id)
            json_array_append_new(list,
                                  json_pack("{sb sb so so so}", "storage", e->is_storage, "lifted",
                                            e->lifted, "local_db", json_of_number(e->local_db),
                                            "accumulated_db", json_of_number(e->accumulated_db),
                                            "share", json_of_number(e->share)));
    return list;
}

static json_t *step_json(const Explainer *e, const Node *n) {
    Arena *arena = e->arena;
    return json_pack("{si ss so so so so so so}", "id", n->id, "op", node_title(arena, n),
                     "sources", json_of_texts(arena, n->sources), "attributes",
                     json_of_texts(arena, node_attr_texts(arena, n)), "operands",
                     values_json(e, n->in, n->in_count), "results",
                     values_json(e, n->out, n->out_count), "remark",
                     json_of_text(arena, float_remark(e, n)), "errors",
                     errors_json(&e->report->errors, n));
}

static bool comes_from(const Node *n, const char *source) {
    for (int i = 0; i < n->sources.count; i++)
        if (strcmp(n->sources.items[i], source) == 0)
            return true;
    return false;
}

/* The result of the last step that a node went into, if the model has a name for it. */
static const char *fused_result(const Explainer *e, const History *h) {
    const json_t *steps = map_get(&e->steps_of, h->name);
    for (size_t i = json_array_size(steps); i > 0; i--) {
        const Node *n = e->schedule->nodes.items[json_integer_value(json_array_get(steps, i - 1))];
        if (n->sources.count > 1 && e->name_of[n->out[0]->id])
            return e->name_of[n->out[0]->id];
    }
    return NULL;
}

static json_t *place_json(const Explainer *e, const Value *v) {
    const Value *holder = trace_holder(e->trace, v);
    if (!holder)
        return json_null();
    return json_pack("{si si ss sb so}", "tensor", e->tensor_of[holder->id], "id", holder->id,
                     "type", value_text(e->arena, holder), "counted",
                     v->type.rank > 0 && dim_find_count(v->type.dim[0]), "moves",
                     trace_moves_json(e->trace, v));
}

static json_t *tensors_json(const Explainer *e, const History *h) {
    json_t *list = json_array();
    for (int i = 0; i < h->tensors.count; i++) {
        const ModelTensor *t = &h->tensors.items[i];
        bool fused = t->value && !trace_holder(e->trace, t->value);
        json_array_append_new(list,
                              json_pack("{so so so}", "name", json_of_text(e->arena, t->name),
                                        "place", place_json(e, t->value), "fused_into",
                                        json_of_text(e->arena, fused ? fused_result(e, h) : NULL)));
    }
    return list;
}

static json_t *node_json(const Explainer *e, const History *h) {
    json_t *history = json_array(), *steps = map_get(&e->steps_of, h->name);
    for (int i = 0; i < h->chapters.count; i++) {
        const Chapter *c = &h->chapters.items[i];
        json_array_append_new(history, json_pack("{ss ss so}", "stage", c->stage, "form", c->form,
                                                 "remarks", json_of_texts(e->arena, c->remarks)));
    }
    return json_pack("{so so so so so}", "name", json_of_text(e->arena, h->name), "op",
                     json_of_text(e->arena, h->op), "history", history, "steps",
                     steps ? steps : json_array(), "tensors", tensors_json(e, h));
}

static void index_program(Explainer *e, const Journal *journal) {
    for (int i = 0; i < e->schedule->values.count; i++)
        e->tensor_of[e->schedule->values.items[i]->id] = i;
    for (int step = 0; step < e->schedule->nodes.count; step++) {
        const Strings *sources = &e->schedule->nodes.items[step]->sources;
        for (int i = 0; i < sources->count; i++) {
            if (!map_get(&e->steps_of, sources->items[i]))
                map_put(e->arena, &e->steps_of, sources->items[i], json_array());
            json_array_append_new(map_get(&e->steps_of, sources->items[i]), json_integer(step));
        }
    }
    /* A name from the holder's own sources beats that of an Identity or a Reshape after it. */
    for (int i = 0; i < journal->histories.count; i++) {
        const History *h = journal->histories.items[i];
        for (int k = 0; k < h->tensors.count; k++) {
            const Value *holder = trace_holder(e->trace, h->tensors.items[k].value);
            if (holder && (!e->name_of[holder->id] || comes_from(holder->def, h->name)))
                e->name_of[holder->id] = h->tensors.items[k].name;
        }
    }
}

const char *explanation_json(Arena *arena, const Report *report, Diag *diag) {
    const Graph *g = report->graph;
    Explainer e = {arena_create(), report};
    e.schedule = schedule_graph(e.arena, g, NULL, diag);
    json_t *root = NULL;
    if (e.schedule) {
        e.trace = trace_create(e.arena, g);
        e.tensor_of = NEW_ARRAY(e.arena, int, g->value_ids);
        e.name_of = NEW_ARRAY(e.arena, const char *, g->value_ids);
        index_program(&e, g->journal);
        json_t *steps = json_array(), *nodes = json_array();
        for (int i = 0; i < e.schedule->nodes.count; i++)
            json_array_append_new(steps, step_json(&e, e.schedule->nodes.items[i]));
        for (int i = 0; i < g->journal->histories.count; i++)
            json_array_append_new(nodes, node_json(&e, g->journal->histories.items[i]));
        root =
            json_pack("{si ss si so so}", "format_version", EXPLANATION_VERSION, "qcc", QCC_VERSION,
                      "tensor_count", e.schedule->values.count, "steps", steps, "nodes", nodes);
    }
    arena_free(e.arena);
    return root ? json_to_text(arena, root, JSON_FOR_EXPLAINING) : NULL;
}
