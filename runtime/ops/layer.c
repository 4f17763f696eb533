#include "runtime/ops/layer.h"

#include <inttypes.h>

static QccLayerAxis read_axis(const QccCall *call, int axis) {
    int64_t strides[] = {1, 1}, dilations[] = {1, 1}, before[] = {0, 0};
    qcc_param_ints(call, "strides", strides, 2);
    qcc_param_ints(call, "dilations", dilations, 2);
    qcc_param_ints(call, "pad_before", before, 2);
    QccLayerAxis a = {.in = call->in[QCC_LAYER_INPUT].shape[1 + axis],
                      .out = call->out[0].shape[1 + axis],
                      .kernel = call->in[QCC_LAYER_WEIGHT].shape[1 + axis],
                      .stride = strides[axis],
                      .dilation = dilations[axis],
                      .pad_before = before[axis]};
    a.span = (a.kernel - 1) * a.dilation + 1;
    a.padded = (a.out - 1) * a.stride + a.span;
    return a;
}

static QccLayerAxis plain_axis(int64_t extent) {
    return (QccLayerAxis){extent,        extent,    .kernel = 1,     .stride = 1,
                          .dilation = 1, .span = 1, .padded = extent};
}

static bool is_plain(QccLayerAxis a) {
    return a.kernel == 1 && a.stride == 1 && a.in == a.out;
}

QccLayerShape qcc_layer_shape(const QccCall *call) {
    const QccView *x = &call->in[QCC_LAYER_INPUT], *w = &call->in[QCC_LAYER_WEIGHT];
    int64_t groups = qcc_max(qcc_param_int(call, "groups"), 1);
    /* While packing, the input's own last extent is a guess if it varies. */
    QccLayerShape s = {.inputs = w->shape[w->rank - 1] * groups,
                       .outputs = w->shape[0],
                       .groups = groups,
                       .pixels = qcc_view_product(&call->out[0], 0, x->rank - 1),
                       .depth = qcc_view_product(w, 1, w->rank)};
    if (w->rank == 4) {
        s.images = x->shape[0];
        s.y = read_axis(call, 0);
        s.x = read_axis(call, 1);
    }
    if (w->rank != 4 || (is_plain(s.y) && is_plain(s.x))) {
        s.flat = true;
        s.images = 1;
        s.y = plain_axis(s.pixels);
        s.x = plain_axis(1);
    }
    return s;
}

QccStatus qcc_layer_activation(QccCall *call, QccActivation *act) {
#define NAME(ID, name, formula) #name,
    static const char *const activations[] = {QCC_ACTIVATIONS(NAME) NULL};
#undef NAME
    int index = qcc_param_choice(call, "act", activations);
    *act = index < 0 ? QCC_ACT_NONE : (QccActivation)index;
    return index < 0 ? qcc_call_fail(call, QCC_UNSUPPORTED, "its activation needs a later runtime")
                     : QCC_OK;
}

typedef struct {
    int64_t at_zero_point, positive, negative;
} FilterSums;

static void add_tap(FilterSums *sums, const int8_t *w, const uint8_t *zero_point, int64_t count) {
    enum { RUN = 1 << 15 }; /* short enough for 32-bit sums, which vectorise */
    for (int64_t first = 0; first < count; first += RUN) {
        int32_t at_zero_point = 0, plain = 0, positive = 0;
        for (int64_t k = first, end = qcc_min(count, first + RUN); k < end; k++) {
            int16_t weight = (int16_t)w[k];
            at_zero_point += weight * (int16_t)zero_point[k];
            plain += weight;
            positive += weight > 0 ? weight : 0;
        }
        sums->at_zero_point += at_zero_point;
        sums->positive += positive;
        sums->negative += plain - positive;
    }
}

QccStatus qcc_layer_initial_sums(QccCall *call, const QccLayerShape *s, const uint8_t *zero_point,
                                 int offset, int32_t *initial, int64_t *greatest_sum) {
    const int8_t *weights = call->in[QCC_LAYER_WEIGHT].data;
    int64_t inputs = s->inputs / s->groups;
    *greatest_sum = 0;
    for (int64_t o = 0; o < s->outputs; o++) {
        FilterSums sums = {0};
        const uint8_t *of_group = zero_point + o / (s->outputs / s->groups) * inputs;
        for (int64_t k = 0; k < s->depth; k += inputs)
            add_tap(&sums, weights + o * s->depth + k, of_group, inputs);
        int64_t most = qcc_max(255 * sums.positive - sums.at_zero_point,
                               sums.at_zero_point - 255 * sums.negative);
        *greatest_sum = qcc_max(*greatest_sum, most);
        initial[o] = (int32_t)(offset * (sums.positive + sums.negative) - sums.at_zero_point);
    }
    if (*greatest_sum > INT32_MAX)
        return qcc_call_fail(call, QCC_UNSUPPORTED,
                             "its sums can overflow 32 bits; keep it in float");
    return QCC_OK;
}

QccStatus qcc_check_depth(QccCall *call, int64_t depth) {
    enum { MOST = INT32_MAX / (255 * 255) };
    if (!call->in[0].scale_count || depth <= MOST)
        return QCC_OK;
    return qcc_call_fail(call, QCC_BAD_SHAPE, "it sums %" PRId64 " products, and INT8 allows %d",
                         depth, MOST);
}

QccStatus qcc_recurrent_check_weight(QccCall *call, const QccView *weight) {
    enum { MOST_UNITS = INT32_MAX / (128 * 128) };
    if (!weight->scale_count || (weight->constant && weight->shape[1] <= MOST_UNITS))
        return QCC_OK;
    return qcc_call_fail(call, QCC_UNSUPPORTED,
                         "an i8 weight must be a constant of at most %d units", MOST_UNITS);
}

bool qcc_recurrent_is_reverse(const QccCall *call) {
    return qcc_param_choice(call, "direction", (const char *[]){"forward", "reverse", NULL}) == 1;
}

void qcc_refuse_length(QccCall *call, int64_t length) {
    qcc_call_fail(call, QCC_BAD_DATA, "length %" PRId64 " is out of range", length);
}
