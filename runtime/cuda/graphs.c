/* An instance's graphs: one for each of the input shapes that it ran most recently. */
#include "runtime/cuda/backend.h"

#include <string.h>

static void forget(QccCudaGraph *graph) {
    if (graph->exec)
        cudaGraphExecDestroy(graph->exec);
    *graph = (QccCudaGraph){graph->shapes};
}

void qcc_cuda_graphs_forget(QccCudaInstance *cuda) {
    for (int i = 0; i < QCC_CUDA_GRAPHS; i++)
        forget(&cuda->graphs[i]);
}

static size_t shape_bytes(const QccTensor *t) {
    return (size_t)t->rank * sizeof t->shape[0];
}

static bool matches(const QccCudaGraph *graph, const QccTensor *inputs, int64_t count) {
    for (int64_t i = 0; i < count; i++)
        if (memcmp(graph->shapes + i * QCC_MAX_RANK, inputs[i].shape, shape_bytes(&inputs[i])) != 0)
            return false;
    return graph->last_run > 0;
}

QccCudaGraph *qcc_cuda_graph_find(QccInstance *instance, const QccTensor *inputs, bool *is_new) {
    QccCudaInstance *cuda = instance->device;
    QccCudaGraph *graph = cuda->graphs, *oldest = graph, *end = graph + QCC_CUDA_GRAPHS;
    int count = instance->program->input_count;
    for (; graph < end && !matches(graph, inputs, count); graph++)
        oldest = graph->last_run < oldest->last_run ? graph : oldest;
    *is_new = graph == end;
    if (*is_new) {
        graph = oldest;
        forget(graph);
        for (int64_t i = 0; i < count; i++)
            memcpy(graph->shapes + i * QCC_MAX_RANK, inputs[i].shape, shape_bytes(&inputs[i]));
    }
    graph->last_run = ++cuda->runs;
    return graph;
}

void qcc_cuda_graph_record(QccInstance *instance, QccCudaGraph *graph,
                           void (*launch)(QccInstance *instance)) {
    QccCudaInstance *cuda = instance->device;
    cudaStream_t stream = cuda->context.stream;
    cudaGraph_t recording = NULL;
    graph->recorded = true;
    /* In this mode other threads stay free to allocate and to wait for their streams. */
    cudaError_t result =
        cudaStreamBeginCapture(cuda->recording_stream, cudaStreamCaptureModeThreadLocal);
    if (!result) {
        cuda->context.stream = cuda->recording_stream;
        launch(instance);
        cuda->context.stream = stream;
        result = cudaStreamEndCapture(cuda->recording_stream, &recording);
    }
    /* A failure that recording did not cause comes again when the steps are launched directly. */
    bool launched = qcc_failure_take(&instance->failure, NULL) == QCC_OK;
    if (!result && launched)
        result = cudaGraphInstantiateWithFlags(&graph->exec, recording, 0);
    if (recording)
        cudaGraphDestroy(recording);
    if (qcc_cuda_status(result, NULL) != QCC_OK)
        graph->exec = NULL;
}
