/* What a test can set and see of the emulated GPU. */
#ifndef QCC_TESTS_CUDA_EMULATION_CONTROL_H
#define QCC_TESTS_CUDA_EMULATION_CONTROL_H

#include <stdbool.h>
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct {
    /* These start from the variables in their comments. */
    int arch;            /* EMULATED_CUDA_ARCH: the compute capability, 80 by default */
    int multiprocessors; /* EMULATED_CUDA_MULTIPROCESSORS, 4 by default */
    size_t memory_bytes; /* EMULATED_CUDA_MEMORY */
    bool no_driver;      /* EMULATED_CUDA_FAULT=no-driver */
    bool no_device;      /* EMULATED_CUDA_FAULT=no-device */

    bool no_code;            /* no kernel was built for this GPU */
    long failing_allocation; /* fails when `allocations` reaches it */
    long failing_submission; /* likewise: a launch, a copy or an event */
    bool cublas_refuses;     /* everything, as it may for any shape */
    /* Removes the barrier that is the nth (from 1) distinct one to be reached from then on.
     * Starts from EMULATED_CUDA_REMOVED_BARRIER. */
    int removed_barrier;
    bool removed_waits; /* cp.async.wait_group does nothing */

    long allocations, submissions, live_allocations, live_handles;
    long launches, graphs, graph_launches, cublas_products, tensor_core_products;
    long ldmatrix_conflicts; /* rows that had to wait for a bank */
    int distinct_barriers;   /* reached while removed_barrier was set */
} EmulatedCuda;

EmulatedCuda *emulated_cuda(void);

#ifdef __cplusplus
}
#endif

#endif
