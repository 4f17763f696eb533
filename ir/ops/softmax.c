/* softmax and log_softmax. A contiguous line is summed in lanes, any other in order.
 * log_softmax counts the maxima apart, since their ones would swallow a small rest. */
#include "ir/ops/movement.h"
#include "ir/ops/reference.h"

static bool infer(Infer *s) {
    s->out[0] = *s->in[0];
    return infer_elem(s, 0, ELEM_F32) &&
           infer_axis(s, ((const AxisAttrs *)s->attrs)->axis, s->in[0]->rank);
}

static void eval_line(const float *x, float *y, Lines lines, bool logarithm) {
    float best = -INFINITY, partial[QCC_SUM_LANES] = {0};
    int64_t end = lines.length * lines.step, ties = 0;
    for (int64_t k = 0; k < end; k += lines.step)
        best = qcc_larger(best, x[k]);
    for (int64_t k = 0; k < end; k += lines.step)
        if (logarithm && x[k] - best == 0)
            ties++;
        else
            partial[lines.step == 1 ? k % QCC_SUM_LANES : 0] += qcc_exp(x[k] - best);
    float total = qcc_sum_lanes(partial);
    float closing = logarithm ? qcc_log1p(total + (float)(ties - 1)) : 1.0f / total;
    for (int64_t k = 0; k < end; k += lines.step)
        y[k] = logarithm ? x[k] - best - closing : qcc_exp(x[k] - best) * closing;
}

static bool eval(Eval *e) {
    Lines lines = tensor_lines(e->in[0], ((const AxisAttrs *)e->attrs)->axis);
    for (int64_t i = 0; lines.length && i < lines.count; i++) {
        int64_t start = line_start(lines, i);
        eval_line(tensor_floats(e->in[0]) + start, tensor_floats(&e->out[0]) + start, lines,
                  e->node->op == OP_LOG_SOFTMAX);
    }
    return true;
}

#define SOFTMAX(op, class)                                                                         \
    const OpDesc op_##op = {.name = #op,                                                           \
                            .inputs = 1,                                                           \
                            .outputs = 1,                                                          \
                            .flags = OP_ANY_LAYOUT,                                                \
                            OP_ATTRS(AxisAttrs, axis_schema),                                      \
                            .infer = infer,                                                        \
                            .eval = eval,                                                          \
                            .quant = (class)}

SOFTMAX(softmax, QUANT_RESULT);
SOFTMAX(log_softmax, QUANT_FLOAT);
