/* Holds the kernels to the reference evaluator. */
#ifndef QCC_TESTS_SUPPORT_KERNEL_CHECK_H
#define QCC_TESTS_SUPPORT_KERNEL_CHECK_H

#include "codegen/executor.h"
#include "tests/support/test.h"

/* Each instruction set with 1 and 3 threads; or, in a program linked with tests/cuda/device.c, the
 * CPU and then the GPU. */
extern const ExecutorOptions kernel_settings[];
extern const int kernel_setting_count;

/* Verifies t->g, and runs it on a tensor for each input: through graph_eval, and through the
 * executor in each setting. All outputs must have the same bytes, except that any NaN equals any
 * NaN, and that graph_eval's zeros may have the other sign. */
void assert_kernels_match(Fixture *t, const Tensor *inputs);

#endif
