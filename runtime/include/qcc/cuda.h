/* What a bundle compiled with --target cuda adds to runtime.h. It needs no CUDA header.
 *
 * A model lives on the device that is current when it is loaded. Later calls may come from any
 * thread, and leave its current device as it was. A tensor's `data` may be in host, pinned, managed
 * or device memory. */
#ifndef QCC_CUDA_H
#define QCC_CUDA_H

#include "qcc/runtime.h"

#ifdef __cplusplus
extern "C" {
#endif

struct CUstream_st; /* a cudaStream_t points to one */

/* The model's device, as cudaSetDevice counts them; -1 if it is not a CUDA model. */
int qcc_cuda_model_device(const QccModel *model);
/* Makes qcc_run queue its work on `stream`, after what is already there, and wait for it. The
 * stream must be on the model's device and outlast those runs. Until this is called, an instance
 * has a stream of its own, which waits for the legacy default stream. */
QccStatus qcc_cuda_set_stream(QccInstance *instance, struct CUstream_st *stream, QccError *error);

#ifdef __cplusplus
}
#endif

#endif
