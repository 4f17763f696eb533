/* The four pools. A window is folded down each column first, and then across. */
#include "ir/ops/reference.h"
#include "ir/ops/window.h"
#include "qcc/sampling.h"

static bool takes_maximum(const Node *n) {
    return n->op == OP_MAX_POOL || n->op == OP_ADAPTIVE_MAX_POOL;
}

static bool infer_image(Infer *s) {
    s->out[0] = *s->in[0];
    bool bytes = takes_maximum(s->node) && s->in[0]->elem == ELEM_U8;
    return infer_rank(s, 0, 4) && (bytes || infer_elem(s, 0, ELEM_F32));
}

static bool infer_pool(Infer *s) {
    const PoolAttrs *a = s->attrs;
    if (a->kernel.count != 2 || (a->overhang.count != 0 && a->overhang.count != 2))
        return infer_error(s, "the kernel and the overhang need a height and a width");
    for (int i = 0; i < a->overhang.count; i++)
        if (!infer_at_least(s, a->overhang.items[i], dim_of(0), "the overhang"))
            return false;
    return infer_image(s) && window_infer(s, &a->window, a->kernel.items, &s->out[0]);
}

static bool infer_adaptive(Infer *s) {
    Dims size = ((const AdaptivePoolAttrs *)s->attrs)->size;
    if (size.count != 2)
        return infer_error(s, "the size needs a height and a width");
    if (!infer_image(s))
        return false;
    for (int i = 0; i < 2; i++) {
        s->out[0].dim[1 + i] = size.items[i];
        if (!infer_at_least(s, s->in[0]->dim[1 + i], dim_of(1), "an extent of the image"))
            return false;
    }
    return true;
}

static QccPoolAxis pool_axis(const Eval *e, int i) {
    QccPoolAxis axis = {.in = e->in[0]->shape[1 + i], .out = e->out[0].shape[1 + i], .dilation = 1};
    if (e->node->desc->infer == infer_adaptive)
        return axis;
    const PoolAttrs *a = e->attrs;
    WindowAxis w = window_axis(&a->window, i);
    int64_t overhang = a->overhang.count ? a->overhang.items[i].value : 0;
    return (QccPoolAxis){axis.in,
                         axis.out,
                         a->kernel.items[i],
                         w.stride,
                         w.dilation,
                         w.before.value,
                         a->count_padding ? -w.before.value : 0,
                         axis.in + (a->count_padding ? w.after.value - overhang : 0)};
}

static float pool_cell(const Eval *e, const QccPoolAxis axes[2], const Place *p) {
    const Tensor *x = e->in[0];
    QccFunction f = takes_maximum(e->node) ? QCC_FN_MAX : QCC_FN_ADD;
    QccCells down = qcc_pool_cells(&axes[0], p->at[1]), across = qcc_pool_cells(&axes[1], p->at[2]);
    bool exact = f == QCC_FN_ADD && e->node->in[0]->type.quant &&
                 x->shape[1] * x->shape[2] <= QCC_EXACT_CELLS;
    float total = qcc_real_identity(f), divisor = (float)down.divisor * (float)across.divisor;
    int32_t steps = 0;
    for (int64_t j = 0; j < across.count; j++) {
        float column = qcc_real_identity(f);
        for (int64_t i = 0; i < down.count; i++) {
            const int64_t at[] = {p->at[0], down.first + i * axes[0].dilation,
                                  across.first + j * axes[1].dilation, p->at[3]};
            int64_t from = tensor_index(x, at, 4);
            column = qcc_real_function(f, column, (float)tensor_get(x, from), 0, 0, 0);
            steps += exact ? operand_steps(e, from) : 0;
        }
        total = qcc_real_function(f, total, column, 0, 0, 0);
    }
    if (exact)
        return qcc_exact_mean(steps, divisor, operand_scale(e, p->at[3]));
    return f == QCC_FN_ADD ? total / divisor : total;
}

static bool eval(Eval *e) {
    const QccPoolAxis axes[] = {pool_axis(e, 0), pool_axis(e, 1)};
    Tensor *y = &e->out[0];
    FOR_EACH_PLACE (p, y)
        if (y->elem == ELEM_F32)
            tensor_floats(y)[p.index] = pool_cell(e, axes, &p);
        else
            tensor_set_int(y, p.index, qcc_to_whole(pool_cell(e, axes, &p), QCC_U8));
    return true;
}

static const AttrDesc pool_schema[] = {
    ATTR(PoolAttrs, kernel, ATTR_INTS),
    WINDOW_ATTRS(PoolAttrs),
    ATTR(PoolAttrs, count_padding, ATTR_BOOL),
    ATTR(PoolAttrs, overhang, ATTR_DIMS),
    {0},
};
static const AttrDesc adaptive_schema[] = {ATTR(AdaptivePoolAttrs, size, ATTR_DIMS), {0}};

#define POOL(op, Attrs, kind, class)                                                               \
    const OpDesc op_##op = {.name = #op,                                                           \
                            .inputs = 1,                                                           \
                            .outputs = 1,                                                          \
                            .flags = OP_WINDOWED,                                                  \
                            OP_ATTRS(Attrs, kind##_schema),                                        \
                            .infer = infer_##kind,                                                 \
                            .eval = eval,                                                          \
                            .quant = (class),                                                      \
                            .channel_map = (class) == QUANT_KEEPS_SCALE ? op_same_channels : NULL}

POOL(max_pool, PoolAttrs, pool, QUANT_KEEPS_SCALE);
POOL(avg_pool, PoolAttrs, pool, QUANT_ABSORBS);
POOL(adaptive_max_pool, AdaptivePoolAttrs, adaptive, QUANT_KEEPS_SCALE);
POOL(adaptive_avg_pool, AdaptivePoolAttrs, adaptive, QUANT_ABSORBS);
