#include "compiler/graphdef/counterparts.h"

#include <string.h>

static bool is_channels_last(const GraphDef *g, const NodeDef *node) {
    return strcmp(def_text(g, node, "data_format", "NHWC"), "NHWC") == 0;
}

/* Whether the list leaves the batch and the channels alone. */
static bool is_spatial(Ints list) {
    return list.count == 4 && list.items[0] == 1 && list.items[3] == 1;
}

static bool slides_plainly(const GraphDef *g, const NodeDef *node) {
    return is_channels_last(g, node) && is_spatial(def_ints(node, "strides")) &&
           strcmp(def_text(g, node, "padding", ""), "EXPLICIT") != 0;
}

static bool pool_fits(const GraphDef *g, const NodeDef *node) {
    return slides_plainly(g, node) && is_spatial(def_ints(node, "ksize"));
}

/* An extent of a Const or a Placeholder, counted from the end. Not above 0 if it is unknown. */
static int64_t stored_extent(const NodeDef *node, size_t from_end) {
    const Tf__Value *v = node ? tf_attr(node, def_is(node, "Const") ? "value" : "shape") : NULL;
    const Tf__Shape *shape = !v ? NULL : v->tensor ? v->tensor->tensor_shape : v->shape;
    return shape && shape->n_dim >= from_end ? shape->dim[shape->n_dim - from_end]->size : 0;
}

/* The channels of an image, as far as the nodes before it tell. */
static int64_t evident_channels(const GraphDef *g, const NodeDef *node) {
    enum { FARTHEST = 16 };
    for (int i = 0; node && i < FARTHEST; i++) {
        const NodeDef *second = graphdef_producer(g, node, 1);
        if (def_is(node, "Const Placeholder*"))
            return stored_extent(node, 1);
        if (def_is(node, "Conv2D BiasAdd FusedBatchNorm*"))
            return stored_extent(second, 1);
        if (def_is(node, "Add AddV2 Sub Mul") && stored_extent(second, 1) > 1)
            return stored_extent(second, 1);
        if (!def_is(node, "Identity Relu Relu6 LeakyRelu Elu Sigmoid Tanh MaxPool AvgPool Pad "
                          "Add AddV2 Sub Mul FakeQuant*"))
            break;
        node = graphdef_producer(g, node, 0);
    }
    return 0;
}

/* No attribute tells of groups: the filter has fewer channels than the image. */
static bool is_grouped(const GraphDef *g, const NodeDef *conv) {
    int64_t filter = stored_extent(graphdef_producer(g, conv, 1), 2);
    return filter > 0 && evident_channels(g, graphdef_producer(g, conv, 0)) > filter;
}

static bool conv_fits(const GraphDef *g, const NodeDef *node) {
    Ints strides = def_ints(node, "strides"), dilations = def_ints(node, "dilations");
    for (int i = 0; i < dilations.count; i++)
        if (dilations.items[i] != 1)
            return false;
    return slides_plainly(g, node) && strides.items[1] == strides.items[2] && !is_grouped(g, node);
}

static const Counterpart counterparts[] = {
    {"MatMul", "_mat_mul", {"T1", "T2"}, "Toutput", .switches = {"transpose_a", "transpose_b"}},
    {"Conv2D",
     "_conv",
     {"Tinput", "Tfilter"},
     "out_type",
     {"strides", "padding"},
     .fits = conv_fits},
    {"BiasAdd", "_bias_add", {"T1", "T2"}, "out_type", .fits = is_channels_last},
    {"BatchNormWithGlobalNormalization",
     "_batch_norm",
     {"Tinput"},
     "out_type",
     .copied = {"scale_after_normalization", "variance_epsilon"}},
    {"MaxPool", "", {"T"}, .copied = {"ksize", "strides", "padding"}, .fits = pool_fits},
    {"AvgPool", "", {"T"}, .copied = {"ksize", "strides", "padding"}, .fits = pool_fits},
    {"Relu", "", .narrow = {"Tinput"}},
    {"Relu6", "", .narrow = {"Tinput"}},
    {"Concat", "_concat", {"T"}, .copied = {"N"}},
    {"Reshape", "_reshape", .narrow = {"T"}},
};

const Counterpart *counterpart_of(const NodeDef *node) {
    for (int i = 0; i < COUNT(counterparts); i++)
        if (strcmp(counterparts[i].op, node->op) == 0)
            return &counterparts[i];
    return NULL;
}
