/* A GraphDef declares no outputs. They are taken to be the nodes that follow from an input and that
 * nothing reads, once losses, gradients, savers and the like are set aside. */
#include "compiler/import/tensorflow/graph.h"

#include <string.h>

typedef struct {
    bool from_input, training, read;
} Role;

typedef struct {
    const TfGraph *g;
    Map readers;
    Role *roles; /* by node */
} Survey;

static Role *role_of(const Survey *s, const SourceNode *node) {
    return &s->roles[node - s->g->source->nodes.items];
}

static bool is_loss(const SourceNode *node) {
    return tf_is(node,
                 "SoftmaxCrossEntropyWithLogits SparseSoftmaxCrossEntropyWithLogits CTCLoss*");
}

static bool is_training_node(const SourceNode *node) {
    return is_loss(node) || tf_is_effect(node) || strncmp(node->name, "gradients/", 10) == 0 ||
           strstr(node->name, "/gradients/");
}

static void push_results(Arena *arena, const SourceNode *node, Strings *tensors) {
    for (int i = 0; i < node->outputs.count; i++)
        LIST_PUSH(arena, tensors, node->outputs.items[i].name);
}

/* Marks all that follows from the tensors. */
static void spread(Survey *s, Strings pending, bool training) {
    while (pending.count) {
        const SourceNodes *readers = map_get(&s->readers, pending.items[--pending.count]);
        for (int i = 0; readers && i < readers->count; i++) {
            Role *role = role_of(s, readers->items[i]);
            bool *mark = training ? &role->training : &role->from_input;
            if (!*mark)
                push_results(s->g->arena, readers->items[i], &pending);
            *mark = true;
        }
    }
}

static void mark_read(Survey *s, const char *tensor) {
    const SourceNode *producer = map_get(&s->g->producers, tensor);
    if (producer)
        role_of(s, producer)->read = true;
}

/* A tensor that is missing counts as an input, so that what reads it is reported, not dropped. */
static Strings outside_tensors(const TfGraph *g) {
    const Source *source = g->source;
    Strings names = {0};
    Map known = {0};
    for (int i = 0; i < source->inputs.count; i++)
        LIST_PUSH(g->arena, &names, source->inputs.items[i]);
    for (int i = 0; i < source->tensors.count; i++)
        map_put(g->arena, &known, source->tensors.items[i].name, &source->tensors.items[i]);
    for (int i = 0; i < source->nodes.count; i++)
        for (int k = 0; k < source->nodes.items[i].inputs.count; k++) {
            const char *name = tf_input(&source->nodes.items[i], k);
            if (!map_get(&known, name) && !map_get(&g->producers, name))
                LIST_PUSH(g->arena, &names, name);
        }
    return names;
}

static void survey(Survey *s) {
    const Source *source = s->g->source;
    Strings training = {0};
    for (int i = 0; i < source->nodes.count; i++) {
        const SourceNode *node = &source->nodes.items[i];
        /* Print passes its operand on. */
        s->roles[i].training = is_training_node(node) && !tf_is(node, "Print");
        if (s->roles[i].training)
            push_results(s->g->arena, node, &training);
        for (int k = 0; k < node->inputs.count; k++)
            mark_read(s, tf_input(node, k));
        for (int k = 0; k < node->controls.count; k++)
            mark_read(s, node->controls.items[k]);
    }
    spread(s, outside_tensors(s->g), false);
    spread(s, training, true);
}

/* What graph builders leave unread: the pivots of a cond, and the debris of rewriting tools. */
static bool is_debris(const TfGraph *g, const SourceNode *node) {
    return tf_is(node, "NoOp Switch Shape ShapeN QuantizeV2 RequantizationRange") ||
           (tf_is(node, "Identity") && tf_is(tf_operand(g, node, 0), "Switch"));
}

static void add_sinks(Survey *s, bool from_input) {
    Source *source = s->g->source;
    for (int i = 0; i < source->nodes.count; i++) {
        const SourceNode *node = &source->nodes.items[i];
        Role role = s->roles[i];
        if (!role.read && !role.training && role.from_input == from_input &&
            !tf_is(node, "Const") && !is_debris(s->g, node))
            push_results(s->g->arena, node, &source->outputs);
    }
}

static void add_logits(Survey *s) {
    Source *source = s->g->source;
    for (int i = 0; i < source->nodes.count; i++)
        if (is_loss(&source->nodes.items[i]))
            LIST_PUSH(s->g->arena, &source->outputs, tf_input(&source->nodes.items[i], 0));
}

void tf_choose_outputs(const TfGraph *g) {
    Survey s = {g, tf_readers(g), NEW_ARRAY(g->arena, Role, g->source->nodes.count)};
    survey(&s);
    add_sinks(&s, true);
    if (!g->source->outputs.count)
        add_logits(&s);
    if (!g->source->outputs.count)
        add_sinks(&s, false);
}
