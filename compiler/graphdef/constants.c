#include "compiler/graphdef/constants.h"

#include <float.h>
#include <math.h>

/* Gives the node a tensor without values. */
static Tf__Tensor *set_value(const GraphDef *g, NodeDef *node, Tf__Type type, Tf__Shape *shape) {
    Tf__Tensor *tensor = NEW(g->arena, Tf__Tensor);
    tf__tensor__init(tensor);
    tensor->has_dtype = true;
    tensor->dtype = type;
    tensor->tensor_shape = shape;
    def_set_type(g, node, "dtype", type);
    def_set(g, node, "value")->tensor = tensor;
    return tensor;
}

static void set_content(Tf__Tensor *tensor, void *data, size_t bytes) {
    tensor->has_tensor_content = true;
    tensor->tensor_content = (ProtobufCBinaryData){bytes, data};
}

static Tf__Shape *one_element(Arena *arena, int rank) {
    Tf__Shape *shape = NEW(arena, Tf__Shape);
    tf__shape__init(shape);
    Tf__Extent *extent = NEW(arena, Tf__Extent);
    tf__extent__init(extent);
    extent->has_size = true;
    extent->size = 1;
    shape->dim = NEW(arena, Tf__Extent *);
    shape->dim[0] = extent;
    shape->n_dim = (size_t)rank;
    return shape;
}

const char *graphdef_add_number(GraphDef *g, const char *name, float value) {
    NodeDef *node = graphdef_add(g, name, "Const", NULL);
    Tf__Tensor *tensor = set_value(g, node, TF__TYPE__DT_FLOAT, one_element(g->arena, 0));
    tensor->float_val = arena_copy(g->arena, &value, sizeof value);
    tensor->n_float_val = 1;
    return name;
}

const char *graphdef_add_integer(GraphDef *g, const char *name, Tf__Type type, int rank,
                                 int32_t value) {
    NodeDef *node = graphdef_add(g, name, "Const", NULL);
    Tf__Tensor *tensor = set_value(g, node, type, one_element(g->arena, rank));
    tensor->int_val = arena_copy(g->arena, &value, sizeof value);
    tensor->n_int_val = 1;
    return name;
}

bool def_is_float_const(const NodeDef *node) {
    return def_is(node, "Const") &&
           def_type(node, "dtype", TF__TYPE__DT_INVALID) == TF__TYPE__DT_FLOAT;
}

typedef struct {
    Tf__Shape *shape;
    const float *items;
    size_t count;
    TfRange extremes;
    bool bounded;
} Numbers;

/* Returns what is wrong with the constant, or NULL. */
static const char *read_numbers(Arena *arena, const NodeDef *node, Numbers *out) {
    const Tf__Value *value = tf_attr(node, "value");
    if (!value || !value->tensor || value->tensor->dtype != TF__TYPE__DT_FLOAT)
        return "has no float32 value";
    Tensor t;
    const char *problem = tf_read_tensor(arena, value->tensor, &(int64_t){INT32_MAX}, &t);
    if (problem || !tensor_elements(&t))
        return problem ? problem : "is empty, so it has no range to quantize";
    *out = (Numbers){value->tensor->tensor_shape, t.data, (size_t)tensor_elements(&t),
                     .extremes = {INFINITY, -INFINITY}, .bounded = true};
    for (size_t i = 0; i < out->count; i++) {
        float x = out->items[i];
        out->extremes.low = x < out->extremes.low ? x : out->extremes.low;
        out->extremes.high = x > out->extremes.high ? x : out->extremes.high;
        out->bounded &= !isnan(x);
    }
    out->bounded &= isfinite(out->extremes.high - out->extremes.low) != 0;
    return NULL;
}

bool def_is_unbounded_const(const NodeDef *node) {
    Arena *scratch = arena_create();
    Numbers numbers;
    bool unbounded =
        def_is_float_const(node) && !read_numbers(scratch, node, &numbers) && !numbers.bounded;
    arena_free(scratch);
    return unbounded;
}

static TfRange encoded_range(TfRange extremes) {
    TfRange range = {fminf(0, extremes.low), extremes.high};
    if (range.low == range.high)
        range.high = fabsf(range.low) < 1e-6f ? range.low + 1 : range.low / 2;
    return tf_usable_range(range, TF_LEAST_WIDTH);
}

static void add_encoded(GraphDef *g, const NodeDef *constant, const Numbers *numbers, TfMode mode) {
    const char *name = constant->name;
    TfRange range = encoded_range(numbers->extremes);
    uint8_t *codes = arena_alloc(g->arena, numbers->count, 1);
    for (size_t i = 0; i < numbers->count; i++)
        codes[i] = tf_encode(numbers->items[i], range, mode);
    int first = g->nodes.count;
    NodeDef *stored = graphdef_add(g, graphdef_new_name(g, "%s_quint8_const", name), "Const", NULL);
    set_content(set_value(g, stored, TF__TYPE__DT_QUINT8, numbers->shape), codes, numbers->count);
    const char *low = graphdef_add_number(g, graphdef_new_name(g, "%s_min", name), range.low);
    const char *high = graphdef_add_number(g, graphdef_new_name(g, "%s_max", name), range.high);
    /* A control input is what puts a constant inside a loop or a branch. */
    for (int i = first; i < g->nodes.count; i++)
        def_copy_controls(g, g->nodes.items[i], constant);
    graphdef_add_conversion(g, name, "Dequantize", mode, INPUTS(stored->name, low, high));
}

bool graphdef_append_encoded(GraphDef *g, NodeDef *constant, TfMode mode) {
    Numbers numbers;
    const char *problem = read_numbers(g->arena, constant, &numbers);
    if (problem)
        return diag_error(g->diag, "the constant '%s' %s", constant->name, problem);
    if (numbers.bounded)
        add_encoded(g, constant, &numbers, mode);
    else
        graphdef_append(g, constant);
    return true;
}

bool graphdef_append_bucketed(GraphDef *g, NodeDef *constant, int bit_depth) {
    Numbers numbers;
    const char *problem = read_numbers(g->arena, constant, &numbers);
    if (problem)
        return diag_error(g->diag, "the constant '%s' %s", constant->name, problem);
    graphdef_append(g, constant);
    float low = numbers.extremes.low, buckets = ldexpf(1, bit_depth);
    float width = (numbers.extremes.high - low) / buckets;
    if (!numbers.bounded || width < FLT_MIN)
        return true;
    float *centres = NEW_ARRAY(g->arena, float, numbers.count);
    for (size_t i = 0; i < numbers.count; i++) {
        float bucket = fminf(floorf((numbers.items[i] - low) / width), buckets - 1);
        centres[i] = low + width * (bucket + 0.5f);
    }
    set_content(set_value(g, constant, TF__TYPE__DT_FLOAT, numbers.shape), centres,
                numbers.count * sizeof *centres);
    return true;
}

const char *graphdef_add_extreme(GraphDef *g, const char *name, const char *op, const char *vector,
                                 const char *axes) {
    NodeDef *node = graphdef_add(g, name, op, INPUTS(vector, axes));
    def_set_type(g, node, "T", TF__TYPE__DT_FLOAT);
    def_set_bool(g, node, "keep_dims", false);
    return name;
}

NodeDef *graphdef_add_conversion(GraphDef *g, const char *name, const char *op, TfMode mode,
                                 const char *const *inputs) {
    NodeDef *node = graphdef_add(g, name, op, inputs);
    def_set_type(g, node, "T", TF__TYPE__DT_QUINT8);
    def_set_text(g, node, "mode", tf_mode_names[mode]);
    return node;
}
