#include "qcc/boxes.h"
#include "qcc/sampling.h"
#include "runtime/cuda/launch.cuh"
static __global__ void iota(int64_t *y, unsigned count) {
    if (qcc_item() < count)
        y[qcc_item()] = qcc_item();
}
static void launch_iota(QccCall *call) {
    int64_t count = qcc_view_elements(call->out);
    qcc_launch(call, iota, qcc_grid(count), (int64_t *)call->out->data, count);
}
QCC_CUDA_KERNEL(iota, .launch = launch_iota);
