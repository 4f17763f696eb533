/* The runtime's kernels, by the name of their operator. */
#ifndef QCC_CODEGEN_KERNELS_H
#define QCC_CODEGEN_KERNELS_H

#include "runtime/kernel.h"

/* NULL if there is none. */
const QccKernel *kernel_find(const char *name);

#endif
