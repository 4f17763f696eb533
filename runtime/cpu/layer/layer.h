/* Convolutions and linear layers, and the algorithms that compute their sums. */
#ifndef QCC_RUNTIME_CPU_LAYER_LAYER_H
#define QCC_RUNTIME_CPU_LAYER_LAYER_H

#include "runtime/cpu/layer/epilogue.h"
#include "runtime/cpu/layer/product.h"
#include "runtime/cpu/layer/split.h"
#include "runtime/ops/layer.h"

typedef struct QccLayerAlgorithm QccLayerAlgorithm;

/* What `pack` keeps for the model. */
typedef struct {
    const QccLayerAlgorithm *algorithm;
    QccIsa isa;
    const QccProducts *products;
    const QccEpilogues *epilogues;
    bool int8;
    QccCell cell;
    /* Few outputs leave vectors part empty, so algorithms may take `fold` adjacent pixels as one
     * with that many times the channels. The tables of channels repeat `most_fold` times. */
    int fold, most_fold;
    QccEpilogue epilogue;
    /* INT8 only. Algorithms sum w * x over an input padded with its zero points, and start from
     * `initial`, which takes those away again. Both have a block to spare. */
    uint8_t *zero_point;
    int32_t *initial;
    int64_t greatest_sum; /* no input gives a sum of greater magnitude */
    void *weights;        /* in the algorithm's own form */
} QccLayer;

/* What `plan` keeps for an instance. */
typedef struct {
    QccLayerShape shape;
    /* The model's layer, but with this instance's weights if they are not constant. */
    QccLayer layer;
    QccSplit split;
    size_t scratch_parts[2]; /* the algorithm's own: where later parts of its scratch start */
} QccLayerPlan;

struct QccLayerAlgorithm {
    const char *int8_name, *float_name;
    /* The estimated cycles of a run; INFINITY if it does not apply. The lowest is chosen. */
    double (*cost)(const QccLayer *layer, const QccLayerShape *shape);
    /* Optional: the best layer->fold, which is otherwise 1. */
    int (*choose_fold)(const QccLayer *layer, const QccLayerShape *shape);
    size_t (*packed_bytes)(const QccLayer *layer, const QccLayerShape *shape);
    /* Fills layer->weights from [outputs][height][width][inputs of a group]. */
    void (*pack)(const QccLayer *layer, const QccLayerShape *shape, const void *weights);
    /* As in QccKernel, but with one phase fewer to use. */
    QccStatus (*plan)(QccCall *call, QccLayerPlan *plan);
    void (*run)(QccCall *call, const QccLayerPlan *plan, QccTask task);
    QccAhead (*starts_on)(const QccLayerPlan *plan, int64_t task); /* optional */
    void (*free_weights)(void *weights);                           /* optional */
};

extern const QccLayerAlgorithm qcc_layer_direct, qcc_layer_depthwise, qcc_layer_winograd;

static inline QccTarget qcc_layer_target(const QccCall *call, const QccLayerPlan *plan) {
    return (QccTarget){&plan->layer.epilogue, call->out[0].data, call->in[QCC_LAYER_RESIDUAL].data,
                       plan->shape.outputs};
}

/* Multiplies and finishes: m->first_row and m->channel say where in the target. Several blocks
 * of columns need a `bounded` epilogue. */
void qcc_layer_compute(const QccLayer *layer, const QccTarget *target, QccMultiply *m);

/* Writes `pixels` of padding: the zero points as `element_bytes` wide integers, or float zeros. */
void qcc_layer_pad(const QccLayer *layer, int64_t channels, int element_bytes, void *to,
                   int64_t pixels);

#endif
