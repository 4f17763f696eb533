/* In INT8 the weights of a row are round(255 * exp(score - best score)), and the result is divided
 * by their sum: all 8 bits are used however flat the row is, and no range needs calibrating.
 * A row whose every key is masked with -inf gives 0, where a plain softmax gives NaN. */
#include "ir/graph.h"
#include "ir/ops/product.h"

enum { QUERY, KEY, VALUE, MASK };

static bool infer_mask(Infer *s, Dim heads) {
    const Dim full[] = {s->in[QUERY]->dim[0], heads, s->in[QUERY]->dim[1], s->in[KEY]->dim[1]};
    Type scores = {.rank = 4, .dim = {full[0], full[1], full[2], full[3]}};
    if (!infer_rank(s, MASK, 4) || !infer_broadcast(s, &scores, s->in[MASK]))
        return false;
    for (int i = 0; i < 4; i++)
        if (!infer_equal(s, full[i], scores.dim[i], "an extent of the scores"))
            return false;
    return true;
}

static bool infer(Infer *s) {
    int64_t heads = ((const AttentionAttrs *)s->attrs)->heads;
    for (int i = 0; i < s->in_count; i++)
        if (!infer_elem(s, i, ELEM_F32) || (i != MASK && !infer_rank(s, i, 3)))
            return false;
    const Dim *q = s->in[QUERY]->dim, *k = s->in[KEY]->dim, *v = s->in[VALUE]->dim;
    if (heads < 1 || dim_high(q[2]) != dim_low(q[2]) || dim_high(v[2]) != dim_low(v[2]) ||
        q[2].value < 1 || q[2].value % heads || v[2].value % heads)
        return infer_error(s, "the last extents must be fixed multiples of the number of heads");
    s->out[0] = (Type){ELEM_F32, 3, {q[0], q[1], v[2]}};
    return infer_equal(s, k[0], q[0], "the keys' batch size") &&
           infer_equal(s, v[0], q[0], "the values' batch size") &&
           infer_equal(s, k[2], q[2], "the keys' width") &&
           infer_equal(s, v[1], k[1], "the number of values") &&
           infer_at_least(s, k[1], dim_of(1), "the number of keys") &&
           (!s->in[MASK] || infer_mask(s, dim_of(heads)));
}

typedef struct {
    int64_t image, head, query;
} Row;

static int64_t centred(const Tensor *t, int64_t i) {
    return tensor_get_int(t, i) - t->quant->zero_point[i % t->quant->count];
}

static float score(const Eval *e, Row row, int64_t key) {
    const AttentionAttrs *a = e->attrs;
    const Tensor *q = e->in[QUERY], *k = e->in[KEY], *mask = e->in[MASK];
    int64_t depth = q->shape[2] / a->heads, exact = 0, at = 0;
    int64_t from_q = (row.image * q->shape[1] + row.query) * q->shape[2] + row.head * depth;
    int64_t from_k = (row.image * k->shape[1] + key) * k->shape[2] + row.head * depth;
    float real = 0;
    for (int64_t d = 0; d < depth; d++)
        if (q->quant)
            exact += centred(q, from_q + d) * centred(k, from_k + d);
        else
            real = fmaf(((float *)q->data)[from_q + d], ((float *)k->data)[from_k + d], real);
    const int64_t place[] = {row.image, row.head, row.query, key};
    for (int i = 0; mask && i < 4; i++)
        at = at * mask->shape[i] + place[i] % mask->shape[i];
    float scale = q->quant ? a->scale * q->quant->scale[0] * k->quant->scale[0] : a->scale;
    return fmaf(q->quant ? (float)exact : real, scale, mask ? ((float *)mask->data)[at] : 0);
}

/* Fills `weights`, which are not yet normalised, and returns their sum. */
static float weigh_keys(const Eval *e, Row row, float *weights) {
    int64_t keys = e->in[KEY]->shape[1];
    float best = -FLT_MAX, partial[QCC_SUM_LANES] = {0};
    for (int64_t j = 0; j < keys; j++) {
        weights[j] = score(e, row, j);
        best = weights[j] > best ? weights[j] : best;
    }
    for (int64_t j = 0; j < keys; j++) {
        weights[j] = qcc_exp(weights[j] - best);
        if (e->in[QUERY]->quant)
            weights[j] = qcc_quantize(weights[j], 255.0f, 0);
        partial[j % QCC_SUM_LANES] += weights[j];
    }
    return qcc_sum_lanes(partial);
}

static bool eval(Eval *e) {
    const Tensor *v = e->in[VALUE], *y = &e->out[0];
    int64_t heads = ((const AttentionAttrs *)e->attrs)->heads, keys = v->shape[1];
    int64_t width = v->shape[2], depth = width / heads;
    float *weights = NEW_ARRAY(e->arena, float, keys), inverse = 0;
    for (int64_t i = 0, count = tensor_elements(y); i < count; i++) {
        int64_t c = i % width, exact = 0;
        Row row = {i / width / y->shape[1], c / depth, i / width % y->shape[1]};
        if (c % depth == 0) {
            float total = weigh_keys(e, row, weights);
            inverse = total == 0 ? 0 : 1 / total;
        }
        float real = 0;
        for (int64_t j = 0, at = row.image * keys * width + c; j < keys; j++, at += width)
            if (v->quant)
                exact += (int64_t)weights[j] * centred(v, at);
            else
                real = fmaf(weights[j], ((float *)v->data)[at], real);
        real = v->quant ? (float)exact * v->quant->scale[c % v->quant->count] : real;
        ((float *)y->data)[i] = real * inverse;
    }
    return true;
}

static Dim macs(Arena *arena, const Node *n) {
    Dim elements = dim_add(arena, type_elements(arena, &n->in[QUERY]->type),
                           type_elements(arena, &n->out[0]->type));
    return dim_mul(arena, elements, n->in[KEY]->type.dim[1]);
}

static const AttrDesc schema[] = {
    ATTR(AttentionAttrs, heads, ATTR_INT), ATTR(AttentionAttrs, scale, ATTR_FLOAT), {0}};

const OpDesc op_attention = {
    .name = "attention",
    .inputs = 4,
    .optional_inputs = 1,
    .outputs = 1,
    OP_ATTRS(AttentionAttrs, schema),
    .infer = infer,
    .eval = eval,
    .macs = macs,
    .quant = QUANT_INTEGER,
    .operands = {.activations = 1 << QUERY | 1 << KEY | 1 << VALUE, .per_channel = 1 << VALUE},
};
