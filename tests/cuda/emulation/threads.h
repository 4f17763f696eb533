/* What the emulated instructions need of the running block. */
#ifndef QCC_TESTS_CUDA_EMULATION_THREADS_H
#define QCC_TESTS_CUDA_EMULATION_THREADS_H

#include "tests/cuda/emulation/emulation.h"

namespace emulation {

constexpr int WARP = 32, MOST_THREADS = 1024;

/* Calls `kernel` for each thread of the block at blockIdx. */
void run_block(void (*kernel)(const void *), const void *closure, bool backwards);
/* Within its block. */
int thread_number();

/* Waits for the lanes of `mask`. The last to come calls `operation` with each one's `operands`, and
 * null for the lanes that take no part. */
using WarpOperation = void (*)(void *const *operands);
void meet(unsigned mask, WarpOperation operation, void *operands);

void check_shared(const void *memory, size_t bytes, const char *instruction);
void forget_copies();

} // namespace emulation

#endif
