/* oneDNN as a provider of a layer's sums. */
#ifndef QCC_RUNTIME_CPU_LAYER_ONEDNN_H
#define QCC_RUNTIME_CPU_LAYER_ONEDNN_H

#include "runtime/cpu/layer/layer.h"

/* Sets layer->algorithm and packs layer->weights if oneDNN is to compute this layer, whose weights
 * are constant. Fails if the provider is forced and the library cannot be had. */
QccStatus qcc_onednn_claim(QccCall *call, QccLayer *layer, const QccLayerShape *shape);

#endif
