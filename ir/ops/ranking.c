/* arg_max, arg_min and top_k. As in NumPy, NaN wins the first two, and sorts as the largest. */
#include "ir/ops/reduction.h"
#include "ir/ops/reference.h"

#include <stdlib.h>

static bool is_nan(const Tensor *t, int64_t i) {
    return isnan(tensor_get(t, i));
}

static int compare_elements(const Tensor *t, int64_t i, int64_t j) {
    if (is_nan(t, i) || is_nan(t, j))
        return is_nan(t, i) - is_nan(t, j);
    if (t->elem == ELEM_F32)
        return (tensor_get(t, i) > tensor_get(t, j)) - (tensor_get(t, i) < tensor_get(t, j));
    return (tensor_get_int(t, i) > tensor_get_int(t, j)) -
           (tensor_get_int(t, i) < tensor_get_int(t, j));
}

static bool infer_ranked(Infer *s, int64_t axis, Dim kept) {
    if (!infer_axis(s, axis, s->in[0]->rank))
        return false;
    for (int i = 0; i < s->node->desc->outputs; i++) {
        s->out[i] = *s->in[0];
        s->out[i].dim[axis] = kept;
    }
    s->out[s->node->desc->outputs - 1].elem = ELEM_I64;
    return infer_at_least(s, s->in[0]->dim[axis], kept, "the extent to choose from");
}

static bool infer_arg(Infer *s) {
    return infer_ranked(s, ((const ArgAttrs *)s->attrs)->axis, dim_of(1));
}

static bool eval_arg(Eval *e) {
    const ArgAttrs *a = e->attrs;
    const Tensor *x = e->in[0];
    Lines lines = tensor_lines(x, a->axis);
    for (int64_t i = 0; i < lines.count; i++) {
        int64_t start = line_start(lines, i), best = start;
        for (int64_t k = 1, at = start + lines.step; k < lines.length; k++, at += lines.step) {
            bool flip = e->node->op == OP_ARG_MIN && !is_nan(x, at) && !is_nan(x, best);
            int order = flip ? compare_elements(x, best, at) : compare_elements(x, at, best);
            best = order > 0 || (order == 0 && a->last) ? at : best;
        }
        tensor_set_int(&e->out[0], i, (best - start) / lines.step);
    }
    return true;
}

static const AttrDesc arg_schema[] = {
    ATTR(ArgAttrs, axis, ATTR_INT, .role = ROLE_AXES), ATTR(ArgAttrs, last, ATTR_BOOL), {0}};

#define ARG(op)                                                                                    \
    const OpDesc op_##op = {.name = #op,                                                           \
                            .inputs = 1,                                                           \
                            .outputs = 1,                                                          \
                            .flags = OP_ANY_LAYOUT,                                                \
                            OP_ATTRS(ArgAttrs, arg_schema),                                        \
                            .infer = infer_arg,                                                    \
                            .eval = eval_arg}

ARG(arg_max);
ARG(arg_min);

static bool infer_top_k(Infer *s) {
    const TopKAttrs *a = s->attrs;
    return infer_ranked(s, a->axis, a->k);
}

typedef struct {
    const Eval *e;
    int64_t at;
} Candidate;

static int compare_candidates(const void *left, const void *right) {
    const Candidate *a = left, *b = right;
    int order = compare_elements(a->e->in[0], a->at, b->at);
    if (!order)
        return (a->at > b->at) - (a->at < b->at);
    return ((const TopKAttrs *)a->e->attrs)->smallest ? order : -order;
}

static bool eval_top_k(Eval *e) {
    int64_t axis = ((const TopKAttrs *)e->attrs)->axis;
    Lines from = tensor_lines(e->in[0], axis), to = tensor_lines(&e->out[0], axis);
    Candidate *candidates = NEW_ARRAY(e->arena, Candidate, from.count ? from.length : 0);
    for (int64_t i = 0; i < from.count; i++) {
        int64_t start = line_start(from, i);
        for (int64_t k = 0; k < from.length; k++)
            candidates[k] = (Candidate){e, start + k * from.step};
        qsort(candidates, (size_t)from.length, sizeof *candidates, compare_candidates);
        for (int64_t k = 0, at = line_start(to, i); k < to.length; k++, at += to.step) {
            tensor_move(&e->out[0], at, e->in[0], candidates[k].at, 1);
            tensor_set_int(&e->out[1], at, (candidates[k].at - start) / from.step);
        }
    }
    return true;
}

static const AttrDesc top_k_schema[] = {
    ATTR(TopKAttrs, axis, ATTR_INT, .role = ROLE_AXES),
    ATTR(TopKAttrs, k, ATTR_DIM),
    ATTR(TopKAttrs, smallest, ATTR_BOOL),
    {0},
};

const OpDesc op_top_k = {
    .name = "top_k",
    .inputs = 1,
    .outputs = 2,
    .flags = OP_ANY_LAYOUT,
    OP_ATTRS(TopKAttrs, top_k_schema),
    .infer = infer_top_k,
    .eval = eval_top_k,
};
