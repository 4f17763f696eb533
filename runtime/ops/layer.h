/* What the product kernels of every target read from a step. */
#ifndef QCC_RUNTIME_OPS_LAYER_H
#define QCC_RUNTIME_OPS_LAYER_H

#include "qcc/arithmetic.h"
#include "runtime/kernel.h"

#ifdef __cplusplus
extern "C" {
#endif

enum { QCC_LAYER_INPUT, QCC_LAYER_WEIGHT, QCC_LAYER_BIAS, QCC_LAYER_RESIDUAL };

typedef struct {
    int64_t in, out; /* extents */
    int64_t kernel, stride, dilation, pad_before;
    int64_t span;   /* of the dilated kernel */
    int64_t padded; /* the extent that the windows cover, padding included */
} QccLayerAxis;

typedef struct {
    /* A linear layer, or a 1x1 convolution with no stride or padding: one image of one column. */
    bool flat;
    int64_t images;
    QccLayerAxis y, x;
    int64_t inputs, outputs, groups; /* channels of all groups together */
    int64_t pixels;                  /* of the result, over all images */
    int64_t depth;                   /* weights of one output */
} QccLayerShape;

QccLayerShape qcc_layer_shape(const QccCall *call);

static inline bool qcc_layer_is_depthwise(const QccLayerShape *s) {
    return s->groups > 1 && s->groups == s->inputs && s->groups == s->outputs;
}

QccStatus qcc_layer_activation(QccCall *call, QccActivation *act);
/* Fills `initial` with what turns each filter's sum of w * (x - offset) into that of
 * w * (x - zero point), given a zero point for each input channel. Finds the greatest magnitude of
 * any such sum, and fails if it could overflow. */
QccStatus qcc_layer_initial_sums(QccCall *call, const QccLayerShape *s, const uint8_t *zero_point,
                                 int offset, int32_t *initial, int64_t *greatest_sum);
/* Fails if sums of this many products of two u8 activations could overflow. */
QccStatus qcc_check_depth(QccCall *call, int64_t depth);

/* Of lstm and gru. */
QccStatus qcc_recurrent_check_weight(QccCall *call, const QccView *weight);
/* Whether its only direction is backwards. */
bool qcc_recurrent_is_reverse(const QccCall *call);
void qcc_refuse_length(QccCall *call, int64_t length);

#ifdef __cplusplus
}
#endif

#endif
