/* A loaded model, as the rest of the runtime and the compiler's executor see it. Nothing writes to
 * it after loading, so threads share it without a lock. */
#ifndef QCC_RUNTIME_MODEL_H
#define QCC_RUNTIME_MODEL_H

#include "runtime/backend.h"
#include "runtime/memory.h"
#include "runtime/weights.h"

typedef struct {
    const float *scale, *inverse_scale;
    const uint8_t *zero_point;
} QccScaleTable;

struct QccModel {
    const QccProgram *program;
    QccIsa isa;
    const char *isa_name;
    QccProvider provider;
    QccPool pool;
    QccScaleTable *scales;
    void **constants; /* for each tensor; NULL unless something reads it after packing */
    void **packed;    /* for each step */
    void *device;     /* the backend's own */
};

/* Trusts the weights, and keeps nothing of them. A NULL `isa` or `provider` reads the environment.
 */
QccStatus qcc_model_create(const QccProgram *program, const QccWeights *weights, const char *isa,
                           const char *provider, QccModel **model, QccError *error);

#endif
