/* What the files of the CUDA backend share. */
#ifndef QCC_RUNTIME_CUDA_BACKEND_H
#define QCC_RUNTIME_CUDA_BACKEND_H

#include "runtime/cuda/kernel.h"
#include "runtime/instance.h"

extern const QccBackend qcc_cuda_backend;

typedef struct {
    int index;
    QccCudaDevice device;
    char name[24];
    cudaStream_t uploads;
    struct QccCudaUpload *uploaded;
    QccScaleTable *scales; /* as the model's, but pointing to the device */
} QccCudaModel;

typedef struct {
    char *data;
    size_t size;
} QccCudaBlock;

/* The steps before the first late one, for one set of input shapes. */
typedef struct {
    int64_t *shapes;   /* QCC_MAX_RANK extents for each input */
    uint64_t last_run; /* 0 for a free entry */
    bool recorded;     /* or tried to be */
    cudaGraphExec_t exec;
} QccCudaGraph;

enum { QCC_CUDA_GRAPHS = 32 };

typedef struct {
    QccCudaContext context;
    cudaStream_t own_stream, recording_stream;
    QccCudaBlock arena; /* the layout's, and then the inputs and outputs */
    QccCudaBlock work;
    QccCudaFindings *findings;
    bool reports; /* some kernel has been given the findings */
    QccCudaGraph graphs[QCC_CUDA_GRAPHS];
    uint64_t runs;
    cudaEvent_t *events; /* for the profile: the start and the end of each step */
} QccCudaInstance;

/* status.c: explains a result other than success, and returns its status. */
QccStatus qcc_cuda_status(cudaError_t result, QccError *error);

/* model.c */
QccStatus qcc_cuda_open(QccModel *model, QccError *error);
QccStatus qcc_cuda_keep(QccModel *model, const void *data, size_t bytes, void **copy,
                        QccError *error);
void qcc_cuda_close(QccModel *model);
/* Makes the model's device current, and returns the caller's for qcc_cuda_leave. */
int qcc_cuda_enter(const QccModel *model);
void qcc_cuda_leave(const QccModel *model, int previous);

/* instance.c. A block that has to grow loses its contents, and the instance its graphs. */
QccStatus qcc_cuda_reserve(QccCudaInstance *cuda, QccCudaBlock *block, size_t size,
                           QccError *error);
void *qcc_cuda_address(const QccInstance *instance, int tensor);

/* graphs.c. Finds the entry for these shapes, or else takes the one unused for longest. */
QccCudaGraph *qcc_cuda_graph_find(QccInstance *instance, const QccTensor *inputs, bool *is_new);
/* Records what `launch` queues. Where that fails, the graph is left without an `exec`. */
void qcc_cuda_graph_record(QccInstance *instance, QccCudaGraph *graph,
                           void (*launch)(QccInstance *instance));
void qcc_cuda_graphs_forget(QccCudaInstance *cuda);

/* run.c */
QccStatus qcc_cuda_run(QccInstance *instance, const QccTensor *inputs, QccTensor *outputs,
                       QccError *error);

#endif
