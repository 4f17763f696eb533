/* Floats are folded in row-major order. Where the reduced axes end in a contiguous run, element i
 * of each run goes to lane i % QCC_SUM_LANES. */
#include "ir/ops/reduction.h"
#include "ir/ops/reference.h"

static const QccFunction functions[OP_COUNT] = {
    [OP_REDUCE_SUM] = QCC_FN_ADD, [OP_REDUCE_MEAN] = QCC_FN_ADD, [OP_REDUCE_MAX] = QCC_FN_MAX,
    [OP_REDUCE_MIN] = QCC_FN_MIN, [OP_REDUCE_PROD] = QCC_FN_MUL,
};

static bool infer(Infer *s) {
    Ints axes = ((const ReduceAttrs *)s->attrs)->axes;
    QccFunction f = functions[s->node->op];
    s->out[0] = *s->in[0];
    for (int i = 0; i < axes.count; i++) {
        if (!infer_axis(s, axes.items[i], s->in[0]->rank))
            return false;
        if (i && axes.items[i] <= axes.items[i - 1])
            return infer_error(s, "the axes must ascend");
        s->out[0].dim[axes.items[i]] = dim_of(1);
    }
    return infer_accepts(s, 0, f == QCC_FN_MAX || f == QCC_FN_MIN ? QCC_ON_ANY : QCC_ON_NUMBER);
}

/* The elements of the operand that one element of the result covers. */
typedef struct {
    Tensor box;  /* their shape */
    int64_t run; /* how many of them are contiguous */
    Place origin;
} Group;

static int64_t member(const Eval *e, const Group *group, Place p) {
    for (int i = 0; i < group->box.rank; i++)
        p.at[i] += group->origin.at[i];
    return tensor_index(e->in[0], p.at, group->box.rank);
}

static int64_t fold_whole(const Eval *e, const Group *group) {
    QccFunction f = functions[e->node->op];
    int64_t total = qcc_whole_identity(f, (QccType)e->in[0]->elem);
    FOR_EACH_PLACE (p, &group->box)
        total = qcc_whole_function(f, total, tensor_get_int(e->in[0], member(e, group, p)), 0);
    return e->node->op == OP_REDUCE_MEAN ? qcc_whole_div(total, tensor_elements(&group->box))
                                         : total;
}

static float fold_real(const Eval *e, const Group *group) {
    QccFunction f = functions[e->node->op];
    float partial[QCC_SUM_LANES];
    for (int i = 0; i < QCC_SUM_LANES; i++)
        partial[i] = qcc_real_identity(f);
    FOR_EACH_PLACE (p, &group->box) {
        float *lane = &partial[p.index % group->run % QCC_SUM_LANES];
        *lane = qcc_real_function(f, *lane, tensor_floats(e->in[0])[member(e, group, p)], 0, 0, 0);
    }
    float total = qcc_fold_lanes(f, partial);
    return e->node->op == OP_REDUCE_MEAN ? total / (float)tensor_elements(&group->box) : total;
}

/* A mean of stored values over neighbouring axes that leaves a row of channels. */
static bool is_exact(const Eval *e, const Group *group) {
    Ints axes = ((const ReduceAttrs *)e->attrs)->axes;
    if (e->node->op != OP_REDUCE_MEAN || !e->node->in[0]->type.quant || !axes.count)
        return false;
    int64_t last = axes.items[axes.count - 1], cells = tensor_elements(&group->box);
    return last - axes.items[0] < axes.count && last < group->box.rank - 1 &&
           cells <= QCC_EXACT_CELLS;
}

static float exact_mean(const Eval *e, const Group *group) {
    int32_t steps = 0;
    FOR_EACH_PLACE (p, &group->box)
        steps += operand_steps(e, member(e, group, p));
    return qcc_exact_mean(steps, (float)tensor_elements(&group->box),
                          operand_scale(e, group->origin.index));
}

static bool eval(Eval *e) {
    Tensor *y = &e->out[0];
    Group group = {*e->in[0], 1};
    for (int i = 0; i < y->rank; i++)
        group.box.shape[i] = y->shape[i] == 1 ? group.box.shape[i] : 1;
    for (int i = y->rank - 1; i >= 0 && y->shape[i] == 1; i--)
        group.run *= group.box.shape[i];
    FOR_EACH_PLACE (p, y) {
        group.origin = p;
        if (y->elem != ELEM_F32)
            tensor_set_int(y, p.index, fold_whole(e, &group));
        else
            tensor_floats(y)[p.index] =
                is_exact(e, &group) ? exact_mean(e, &group) : fold_real(e, &group);
    }
    return true;
}

static const AttrDesc schema[] = {ATTR(ReduceAttrs, axes, ATTR_INTS, .role = ROLE_AXES), {0}};

#define REDUCTION(op, class)                                                                       \
    const OpDesc op_##op = {.name = #op,                                                           \
                            .inputs = 1,                                                           \
                            .outputs = 1,                                                          \
                            .flags = OP_ANY_LAYOUT,                                                \
                            OP_ATTRS(ReduceAttrs, schema),                                         \
                            .infer = infer,                                                        \
                            .eval = eval,                                                          \
                            .quant = (class)}

REDUCTION(reduce_sum, QUANT_FLOAT);
REDUCTION(reduce_mean, QUANT_ABSORBS);
REDUCTION(reduce_max, QUANT_ABSORBS);
REDUCTION(reduce_min, QUANT_FLOAT);
REDUCTION(reduce_prod, QUANT_FLOAT);
