#include "runtime/cpu/rows.h"

static QccStatus plan(QccCall *call) {
    call->tasks[0] = 1;
    return QCC_OK;
}

static void run(QccCall *call, QccTask task) {
    (void)task;
    const QccView *x = call->in;
    int64_t *coordinates = call->out->data;
    call->count = 0;
    for (int64_t i = 0, count = qcc_view_elements(x); i < count; i++) {
        if (x->type == QCC_F32 ? ((const float *)x->data)[i] == 0 : !qcc_view_whole(x, i))
            continue;
        for (int64_t axis = x->rank - 1, rest = i; axis >= 0; rest /= x->shape[axis--])
            coordinates[call->count * x->rank + axis] = rest % x->shape[axis];
        call->count++;
    }
}

const QccKernel qcc_kernel_non_zero = {"non_zero", .plan = plan, .run = run};
