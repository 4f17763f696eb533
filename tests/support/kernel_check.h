/* Holds the kernels to the reference evaluator. */
#ifndef QCC_TESTS_SUPPORT_KERNEL_CHECK_H
#define QCC_TESTS_SUPPORT_KERNEL_CHECK_H

#include "tests/support/test.h"

/* Verifies t->g, and runs it on a tensor for each input: through graph_eval, and through the
 * executor under each instruction set with 1 and 3 threads. All outputs must have the same bytes,
 * except that any NaN equals any NaN and 0 equals -0. */
void assert_kernels_match(Fixture *t, const Tensor *inputs);

#endif
