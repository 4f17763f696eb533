/* conv and linear: a linear layer is a convolution of rows with a 1x1 kernel. */
#include "ir/graph.h"
#include "ir/ops/product.h"

#include <inttypes.h>

const char *const activation_names[] = {
#define NAME(ID, name, formula) #name,
    QCC_ACTIVATIONS(NAME)
#undef NAME
        NULL};

static int64_t group_count(const LayerAttrs *a) {
    return a->groups ? a->groups : 1;
}

static bool infer_channels(Infer *s, int64_t groups) {
    const Type *x = s->in[LAYER_INPUT], *w = s->in[LAYER_WEIGHT], *bias = s->in[LAYER_BIAS];
    for (int i = 0; i < s->in_count; i++)
        if (!infer_elem(s, i, ELEM_F32))
            return false;
    if (!type_is_static(w) || dim_is(type_elements(s->arena, w), 0))
        return infer_error(s, "the weight needs a fixed shape with at least one element");
    if (groups < 1 || w->dim[0].value % groups)
        return infer_error(s, "%" PRId64 " groups do not divide the output channels", groups);
    s->out[0] = *x;
    s->out[0].dim[x->rank - 1] = w->dim[0];
    return infer_equal(s, x->dim[x->rank - 1],
                       dim_mul(s->arena, w->dim[w->rank - 1], dim_of(groups)),
                       "the number of input channels") &&
           infer_rank(s, LAYER_BIAS, 1) &&
           (!bias || infer_equal(s, bias->dim[0], w->dim[0], "the length of the bias"));
}

static bool infer_residual(Infer *s) {
    const Type *residual = s->in[LAYER_RESIDUAL];
    if (!infer_rank(s, LAYER_RESIDUAL, s->out[0].rank))
        return false;
    for (int i = 0; residual && i < residual->rank; i++)
        if (!infer_equal(s, residual->dim[i], s->out[0].dim[i], "an extent of the residual"))
            return false;
    return true;
}

static bool infer_conv(Infer *s) {
    const LayerAttrs *a = s->attrs;
    const Dim *w = s->in[LAYER_WEIGHT]->dim;
    return infer_rank(s, LAYER_INPUT, 4) && infer_rank(s, LAYER_WEIGHT, 4) &&
           infer_channels(s, group_count(a)) &&
           window_infer(s, &a->window, (int64_t[]){w[1].value, w[2].value}, &s->out[0]) &&
           infer_residual(s);
}

static bool infer_linear(Infer *s) {
    if (s->in[LAYER_INPUT]->rank < 1)
        return infer_error(s, "the input cannot be a scalar");
    return infer_rank(s, LAYER_WEIGHT, 2) && infer_channels(s, 1) && infer_residual(s);
}

static int zero_point_at(const Tensor *t, int64_t channel) {
    return t->quant->zero_point[channel % t->quant->count];
}

static float scale_at(const Tensor *t, int64_t channel) {
    return t->quant->scale[channel % t->quant->count];
}

typedef struct {
    int64_t exact;
    float real;
} Sum;

/* Adds one tap: the group's channels of x at `pixel`, times the weights from `first_weight`. */
static void add_tap(const Eval *e, int64_t pixel, int64_t first_channel, int64_t first_weight,
                    Sum *sum) {
    const Tensor *x = e->in[LAYER_INPUT], *w = e->in[LAYER_WEIGHT];
    int64_t first = pixel * x->shape[x->rank - 1] + first_channel;
    for (int64_t k = 0; k < w->shape[w->rank - 1]; k++)
        if (x->quant)
            sum->exact += (int64_t)((int8_t *)w->data)[first_weight + k] *
                          (((uint8_t *)x->data)[first + k] - zero_point_at(x, first_channel + k));
        else
            sum->real = fmaf(((float *)x->data)[first + k], ((float *)w->data)[first_weight + k],
                             sum->real);
}

static float add_residual(const Tensor *r, int64_t i, int64_t channel, float t) {
    if (!r)
        return t;
    if (!r->quant)
        return t + ((float *)r->data)[i];
    return fmaf((float)(((uint8_t *)r->data)[i] - zero_point_at(r, channel)), scale_at(r, channel),
                t);
}

static void finish(Eval *e, int64_t i, int64_t channel, Sum sum) {
    const LayerAttrs *a = e->attrs;
    const Tensor *w = e->in[LAYER_WEIGHT], *bias = e->in[LAYER_BIAS], *r = e->in[LAYER_RESIDUAL];
    float b = bias ? ((float *)bias->data)[channel] : 0;
    float t = w->quant ? fmaf((float)sum.exact, scale_at(w, channel), b) : sum.real + b;
    t = add_residual(a->residual_last ? NULL : r, i, channel, t);
    t = qcc_activate(a->act, t, a->alpha, a->beta);
    ((float *)e->out[0].data)[i] = add_residual(a->residual_last ? r : NULL, i, channel, t);
}

static bool eval_conv(Eval *e) {
    const LayerAttrs *a = e->attrs;
    const int64_t *x = e->in[LAYER_INPUT]->shape, *w = e->in[LAYER_WEIGHT]->shape;
    const int64_t *y = e->out[0].shape;
    WindowAxis down = window_axis(&a->window, 0), across = window_axis(&a->window, 1);
    for (int64_t i = 0, count = tensor_elements(&e->out[0]); i < count; i++) {
        int64_t o = i % y[3], pixel = i / y[3], image = pixel / y[2] / y[1];
        int64_t top = pixel / y[2] % y[1] * down.stride - down.before.value;
        int64_t left = pixel % y[2] * across.stride - across.before.value;
        Sum sum = {0};
        for (int64_t tap = 0; tap < w[1] * w[2]; tap++) {
            int64_t row = top + tap / w[2] * down.dilation;
            int64_t column = left + tap % w[2] * across.dilation;
            if (row >= 0 && row < x[1] && column >= 0 && column < x[2])
                add_tap(e, (image * x[1] + row) * x[2] + column, o / (y[3] / group_count(a)) * w[3],
                        (o * w[1] * w[2] + tap) * w[3], &sum);
        }
        finish(e, i, o, sum);
    }
    return true;
}

static bool eval_linear(Eval *e) {
    const int64_t *w = e->in[LAYER_WEIGHT]->shape;
    for (int64_t i = 0, count = tensor_elements(&e->out[0]); i < count; i++) {
        Sum sum = {0};
        add_tap(e, i / w[0], 0, i % w[0] * w[1], &sum);
        finish(e, i, i % w[0], sum);
    }
    return true;
}

static Dim layer_macs(Arena *arena, const Node *n) {
    const Type *w = &n->in[LAYER_WEIGHT]->type;
    return dim_mul(arena, type_elements(arena, &n->out[0]->type),
                   type_product(arena, w, 1, w->rank));
}

#define EPILOGUE_ATTRS                                                                             \
    ATTR(LayerAttrs, act, ATTR_ENUM, .choices = activation_names),                                 \
        ATTR(LayerAttrs, alpha, ATTR_FLOAT), ATTR(LayerAttrs, beta, ATTR_FLOAT),                   \
        ATTR(LayerAttrs, residual_last, ATTR_BOOL)

static const AttrDesc conv_schema[] = {
    WINDOW_ATTRS(LayerAttrs), ATTR(LayerAttrs, groups, ATTR_INT), EPILOGUE_ATTRS, {0}};
static const AttrDesc linear_schema[] = {EPILOGUE_ATTRS, {0}};

#define LAYER(op)                                                                                  \
    const OpDesc op_##op = {                                                                       \
        .name = #op,                                                                               \
        .inputs = 4,                                                                               \
        .optional_inputs = 2,                                                                      \
        .outputs = 1,                                                                              \
        OP_ATTRS(LayerAttrs, op##_schema),                                                         \
        .infer = infer_##op,                                                                       \
        .eval = eval_##op,                                                                         \
        .macs = layer_macs,                                                                        \
        .quant = QUANT_INTEGER,                                                                    \
        .operands = {.activations = 1 << LAYER_INPUT,                                              \
                     .per_channel = 1 << LAYER_INPUT,                                              \
                     .weight = 1 << LAYER_WEIGHT,                                                  \
                     .absorbed = 1 << LAYER_RESIDUAL},                                             \
    }

LAYER(conv);
LAYER(linear);
