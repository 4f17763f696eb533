/* Placeholders often have no shape, and a graph saved for training has some that inference does
 * not need. */
#include "compiler/import/tensorflow/graph.h"

#include <string.h>

/* How many nodes may lie between an input and the layer that tells its rank. */
enum { MAX_SEARCHED = 64 };

static bool is_listed(Strings names, const char *name) {
    for (int i = 0; i < names.count; i++)
        if (strcmp(names.items[i], name) == 0)
            return true;
    return false;
}

static void set_free_shape(Type *type, int rank) {
    type->rank = rank;
    for (int i = 0; i < rank; i++)
        type->dim[i] = dim_of(EXTENT_FREE);
}

static bool is_set(const SourceNode *node, const char *name) {
    const SourceAttr *attr = source_attr(node, name);
    return attr && attr->ints.count && attr->ints.items[0];
}

/* Sets the shape that a layer demands of its first operand, if the node is one. */
static bool shape_from_layer(const TfGraph *g, const SourceNode *node, Type *type) {
    int rank = tf_is(node, "Conv2D DepthwiseConv2dNative MaxPool MaxPoolV2 AvgPool LRN Resize* "
                           "FusedBatchNorm* DepthToSpace SpaceToDepth")
                   ? 4
               : tf_is(node, "Conv3D MaxPool3D AvgPool3D") ? 5
               : tf_is(node, "MatMul")                     ? 2
                                                           : 0;
    if (!rank)
        return false;
    set_free_shape(type, rank);
    const Tensor *weight = tf_constant(tf_operand(g, node, 1));
    bool first = tf_is(node, "MatMul") ? is_set(node, "transpose_a") : false;
    int axis = first ? 0 : tf_is_channels_last(node) ? rank - 1 : 1;
    if (weight && weight->rank == rank)
        type->dim[axis] = dim_of(weight->shape[rank - 2 + is_set(node, "transpose_b")]);
    return true;
}

/* Whether the result may be taken to have the rank and the channels of `tensor`. */
static bool keeps_shape(const SourceNode *node, const char *tensor) {
    return tf_is(node, "Add AddV2 Sub Mul Div RealDiv Maximum Minimum") ||
           (strcmp(tf_input(node, 0), tensor) == 0 &&
            tf_is(node,
                  "Identity Cast BiasAdd Relu Relu6 Sigmoid Tanh ClipByValue Pad PadV2 "
                  "MirrorPad ReverseV2 StopGradient Dequantize FakeQuant* QuantizeAndDequantize*"));
}

/* Searches forward, nearest nodes first. */
static void shape_from_use(const TfGraph *g, const Map *readers, SourceTensor *input) {
    Strings tensors = {0};
    LIST_PUSH(g->arena, &tensors, input->name);
    for (int i = 0; i < tensors.count && i < MAX_SEARCHED; i++) {
        const SourceNodes *users = map_get(readers, tensors.items[i]);
        for (int k = 0; users && k < users->count; k++) {
            const SourceNode *node = users->items[k];
            if (strcmp(tf_input(node, 0), tensors.items[i]) == 0 &&
                shape_from_layer(g, node, &input->type))
                return;
            /* Of two operands that are not constant, either may be the one that broadcasts. */
            bool alone = node->inputs.count == 1 || tf_constant(tf_operand(g, node, 0)) ||
                         tf_constant(tf_operand(g, node, 1));
            if (alone && keeps_shape(node, tensors.items[i]))
                LIST_PUSH(g->arena, &tensors, node->outputs.items[0].name);
        }
    }
}

/* A cut at a Reshape to a constant shape. */
static void shape_from_producer(const TfGraph *g, SourceTensor *input) {
    const SourceNode *node = map_get(&g->producers, input->name);
    const Tensor *shape = tf_is(node, "Reshape") ? tf_constant(tf_operand(g, node, 1)) : NULL;
    if (!shape || shape->elem == ELEM_F32 || tensor_elements(shape) > MAX_RANK)
        return;
    set_free_shape(&input->type, (int)tensor_elements(shape));
    for (int i = 0; i < input->type.rank; i++)
        if (tensor_get_int(shape, i) >= 0)
            input->type.dim[i] = dim_of(tensor_get_int(shape, i));
}

static bool is_training_switch(const SourceTensor *t) {
    return t->type.elem == ELEM_BOOL && t->type.rank <= 0 &&
           (strcasestr(t->name, "train") || strcasestr(t->name, "learning_phase"));
}

static void need(const TfGraph *g, const char *tensor, Map *needed, Strings *pending) {
    if (!map_get(needed, tensor))
        LIST_PUSH(g->arena, pending, tensor);
    map_put(g->arena, needed, tensor, (void *)tensor);
}

static Map needed_tensors(const TfGraph *g, Strings outputs) {
    Map needed = {0};
    Strings pending = {0};
    for (int i = 0; i < outputs.count; i++)
        need(g, outputs.items[i], &needed, &pending);
    while (pending.count) {
        const SourceNode *node = map_get(&g->producers, pending.items[--pending.count]);
        for (int i = 0; node && i < node->inputs.count; i++)
            need(g, tf_input(node, i), &needed, &pending);
        for (int i = 0; node && i < node->controls.count; i++)
            need(g, node->controls.items[i], &needed, &pending);
    }
    return needed;
}

static void switch_training_off(const TfGraph *g, SourceTensor *t, Diag *diag) {
    Tensor off = tensor_create(g->arena, ELEM_BOOL, 0, NULL);
    t->value = arena_copy(g->arena, &off, sizeof off);
    diag_warning(diag, "the input '%s' is taken to be false, as for inference", t->name);
    diag_note(diag, "name it in --inputs to keep it as an input");
}

void tf_settle_inputs(const TfGraph *g, const ImportOptions *options, Diag *diag) {
    Source *source = g->source;
    Map readers = tf_readers(g), placeholders = {0};
    Map needed = needed_tensors(g, options->outputs.count ? options->outputs : source->outputs);
    for (int i = 0; i < source->inputs.count; i++)
        map_put(g->arena, &placeholders, source->inputs.items[i], source);
    source->inputs = (Strings){0};
    for (int i = 0; i < source->tensors.count; i++) {
        SourceTensor *t = &source->tensors.items[i];
        bool cut = is_listed(options->inputs, t->name), fed = map_get(&placeholders, t->name);
        if (!cut && !(fed && map_get(&needed, t->name)))
            continue;
        if (!cut && is_training_switch(t)) {
            switch_training_off(g, t, diag);
            continue;
        }
        if (t->type.rank == RANK_UNKNOWN)
            shape_from_producer(g, t);
        if (t->type.rank == RANK_UNKNOWN)
            shape_from_use(g, &readers, t);
        if (fed)
            LIST_PUSH(g->arena, &source->inputs, t->name);
    }
}
