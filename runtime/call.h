/* The runtime's side of a kernel call. */
#ifndef QCC_RUNTIME_CALL_H
#define QCC_RUNTIME_CALL_H

#include "runtime/extent.h"
#include "runtime/model.h"

#include <stdatomic.h>

/* The first failure among calls, which may come from any thread. */
typedef struct {
    _Atomic QccStatus status;
    QccError error;
} QccFailure;

typedef struct QccCallOwner {
    QccModel *model;
    const QccStep *step;
    const QccExtent *extents;
    QccFailure *failure;
    QccInstance *instance; /* NULL in `pack` */
} QccCallOwner;

/* Sets all but the shapes, and the data of what is not constant. `views` has room for the operands
 * and then the results. */
void qcc_call_init(QccCall *call, QccCallOwner *owner, QccView *views);
/* Passes on what a kernel returned, with an explanation if the kernel gave none. */
QccStatus qcc_call_outcome(QccCall *call, QccStatus status);
/* Moves the failure, if there is one, into `error`. */
QccStatus qcc_failure_take(QccFailure *failure, QccError *error);

/* A step's operands and then its results are its slots. */
static inline int qcc_slot_count(const QccStep *step) {
    return step->in_count + step->out_count;
}

static inline int qcc_slot_tensor(const QccStep *step, int slot) {
    return slot < step->in_count ? step->in[slot] : step->out[slot - step->in_count];
}

/* Whether a kernel's set of bits has the one for this operand. */
static inline bool qcc_has_operand(unsigned bits, int operand) {
    return operand < 32 && (bits >> operand & 1);
}

#endif
