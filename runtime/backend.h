/* A device other than the CPU. It shares loading, shapes, planning and the arena's layout with the
 * CPU, and supplies the memory and the running. A bundle names its backend, so only the programs
 * that use one link it. */
#ifndef QCC_RUNTIME_BACKEND_H
#define QCC_RUNTIME_BACKEND_H

#include "qcc/runtime.h"

typedef struct QccBackend {
    /* Sets model->device. Comes after the scales are loaded and before any step is packed. */
    QccStatus (*open)(QccModel *model, QccError *error);
    /* Copies a constant to the device. */
    QccStatus (*keep)(QccModel *model, const void *data, size_t bytes, void **copy,
                      QccError *error);
    void (*close)(QccModel *model);

    /* Sets instance->device. */
    QccStatus (*create)(QccInstance *instance, QccError *error);
    /* Calls qcc_plan, which calls `place` to give a new plan its memory. */
    QccStatus (*plan)(QccInstance *instance, const QccTensor *inputs, QccError *error);
    QccStatus (*place)(QccInstance *instance, QccError *error);
    /* With a plan, and arguments that have been checked. */
    QccStatus (*run)(QccInstance *instance, const QccTensor *inputs, QccTensor *outputs,
                     QccError *error);
    void (*destroy)(QccInstance *instance);
} QccBackend;

#endif
