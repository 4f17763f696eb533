/* Products in float. Each sum is a chain of fused multiply-adds in the order of the depth, as on
 * the CPU, which rules out tensor cores and cuBLAS. */
#ifndef QCC_RUNTIME_CUDA_LAYER_FLOAT_PRODUCT_CUH
#define QCC_RUNTIME_CUDA_LAYER_FLOAT_PRODUCT_CUH

#include "runtime/cuda/layer/finish.cuh"
#include "runtime/cuda/layer/tiling.cuh"
#include "runtime/cuda/layer/windows.cuh"

struct QccFloatProduct {
    QccWindows left;
    const float *right;
    unsigned columns, column_stride, depth, depth_stride; /* one of the strides is 1 */
    QccStack stack;
    /* This many successive results lie side by side, and the next ones below them. */
    QccDivisor abreast;
    const float *row_scale; /* optional: multiplies the sums of each row of each matrix */
};

void qcc_float_product(QccCall *call, const QccFloatProduct &product, const QccFinish &finish);

#endif
