/* The CUDA kernels for the executor, on the emulation or on a GPU: whichever runtime is linked. */
#ifndef QCC_TESTS_CUDA_DEVICE_H
#define QCC_TESTS_CUDA_DEVICE_H

#include "codegen/executor.h"

extern const ExecutorDevice cuda_device;
/* The same, but each tensor has an allocation of its own in place of a part of the arena, so that a
 * sanitizer sees a stray read, and a run fails if it writes past a tensor's end. */
extern const ExecutorDevice guarded_cuda_device;

#endif
