#include "ir/ops/reduction.h"
#include "ir/ops/reference.h"

static bool infer(Infer *s) {
    s->out[0] = *s->in[0];
    return infer_accepts(s, 0, QCC_ON_NUMBER) &&
           infer_axis(s, ((const CumsumAttrs *)s->attrs)->axis, s->in[0]->rank);
}

static bool eval(Eval *e) {
    const CumsumAttrs *a = e->attrs;
    Tensor *y = &e->out[0];
    Lines lines = tensor_lines(y, a->axis);
    int64_t step = a->reverse ? -lines.step : lines.step;
    for (int64_t i = 0; i < lines.count; i++) {
        int64_t at = line_start(lines, i) + (a->reverse ? (lines.length - 1) * lines.step : 0);
        for (int64_t k = 0; k < lines.length; k++, at += step) {
            if (k)
                tensor_move(y, at, y, at - step, 1);
            if (k || !a->exclusive)
                tensor_combine(QCC_FN_ADD, y, at, e->in[0], a->exclusive ? at - step : at);
        }
    }
    return true;
}

static const AttrDesc schema[] = {
    ATTR(CumsumAttrs, axis, ATTR_INT, .role = ROLE_AXES),
    ATTR(CumsumAttrs, exclusive, ATTR_BOOL),
    ATTR(CumsumAttrs, reverse, ATTR_BOOL),
    {0},
};

const OpDesc op_cumsum = {
    .name = "cumsum",
    .inputs = 1,
    .outputs = 1,
    .flags = OP_ANY_LAYOUT,
    OP_ATTRS(CumsumAttrs, schema),
    .infer = infer,
    .eval = eval,
};
