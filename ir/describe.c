#include "ir/describe.h"

#include "ir/spelling.h"

#include <math.h>

enum { MAX_SHOWN_ELEMENTS = 4 };

const KindStyle kind_styles[KIND_COUNT] = {
    [KIND_INT8] = {"INT8 product", "#a9dfbc"},   [KIND_BYTES] = {"8-bit data", "#e4f6e0"},
    [KIND_CONVERTS] = {"conversion", "#fbe8a6"}, [KIND_FLOAT] = {"float", "#cfe0f7"},
    [KIND_INTEGERS] = {"integers", "#ffffff"},   [KIND_PORT] = {"input or output", "#dddddd"},
    [KIND_OPAQUE] = {"unsupported", "#f4b0b0"},
};

NodeKind node_kind(const Node *n) {
    if (n->op == OP_INPUT || n->op == OP_OUTPUT)
        return KIND_PORT;
    if (n->op == OP_OPAQUE)
        return KIND_OPAQUE;
    if (n->op == OP_QUANTIZE || n->op == OP_DEQUANTIZE)
        return KIND_CONVERTS;
    if (n->desc->quant == QUANT_INTEGER && n->in[0]->type.quant)
        return KIND_INT8;
    bool quantized = false, real = false;
    for (int i = 0; i < n->in_count + n->out_count; i++) {
        const Value *v = i < n->in_count ? n->in[i] : n->out[i - n->in_count];
        quantized = quantized || (v && v->type.quant);
        real = real || (v && v->type.elem == ELEM_F32);
    }
    return quantized ? KIND_BYTES : real ? KIND_FLOAT : KIND_INTEGERS;
}

const char *node_title(Arena *arena, const Node *n) {
    return node_kind(n) == KIND_INT8 ? arena_printf(arena, "INT8 %s", n->desc->name)
                                     : n->desc->name;
}

Strings node_attr_texts(Arena *arena, const Node *n) {
    Strings texts = {0};
    if (n->op == OP_INPUT || n->op == OP_OUTPUT) {
        LIST_PUSH(arena, &texts, arena_printf(arena, "\"%s\"", escaped_text(arena, port_name(n))));
        return texts;
    }
    for (const AttrDesc *a = n->desc->attrs; a && a->name; a++)
        if (a->kind != ATTR_TENSOR && !attr_is_default(a, n->attrs))
            LIST_PUSH(arena, &texts,
                      arena_printf(arena, "%s = %s", a->name, attr_text(arena, a, n->attrs)));
    return texts;
}

const char *constant_text(Arena *arena, const Value *v) {
    const Tensor *t = value_constant(v);
    const char *type = type_text(arena, &v->type);
    return tensor_elements(t) > MAX_SHOWN_ELEMENTS
               ? type
               : arena_printf(arena, "%s %s", type, elements_text(arena, t));
}

static const char *span_text(Arena *arena, double low, double high) {
    return low == high ? arena_printf(arena, "%.3g", low)
                       : arena_printf(arena, "%.3g..%.3g", low, high);
}

const char *quant_text(Arena *arena, const Quant *q) {
    double finest = INFINITY, coarsest = 0, lowest = 255, highest = 0;
    for (int c = 0; c < q->count; c++) {
        finest = fmin(finest, q->scale[c]);
        coarsest = fmax(coarsest, q->scale[c]);
        lowest = fmin(lowest, q->zero_point[c]);
        highest = fmax(highest, q->zero_point[c]);
    }
    const char *text = arena_printf(
        arena, "%s %s", q->count > 1 ? arena_printf(arena, "%d scales", q->count) : "scale",
        span_text(arena, finest, coarsest));
    return highest > 0 ? arena_printf(arena, "%s, zero %s", text, span_text(arena, lowest, highest))
                       : text;
}

const char *value_scales_text(Arena *arena, const Value *v) {
    if (v->type.quant)
        return quant_text(arena, v->type.quant);
    if (v->chosen)
        return arena_printf(arena, "chosen: %s", quant_text(arena, v->chosen));
    if (!v->range)
        return NULL;
    double low = INFINITY, high = -INFINITY;
    for (int c = 0; c < v->range->count; c++) {
        low = fmin(low, v->range->min[c]);
        high = fmax(high, v->range->max[c]);
    }
    return arena_printf(arena, "range %s", span_text(arena, low, high));
}

const char *value_text(Arena *arena, const Value *v) {
    const char *type = value_constant(v) ? constant_text(arena, v) : type_text(arena, &v->type);
    const char *scales = value_scales_text(arena, v);
    return scales ? arena_printf(arena, "%s (%s)", type, scales) : type;
}

const int *graph_numbering(Arena *arena, const Graph *g) {
    int *numbers = NEW_ARRAY(arena, int, g->value_ids), count = 0;
    FOR_EACH_NODE (n, g)
        for (int i = 0; i < n->out_count; i++)
            numbers[n->out[i]->id] = count++;
    return numbers;
}
