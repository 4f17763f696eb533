/* Streams, events and graphs. Work runs as late as CUDA allows, only when the host waits for it, so
 * a missing wait or dependency gives a wrong result. */
#include "tests/cuda/emulation/emulation.h"

#include <deque>
#include <memory>
#include <pthread.h>
#include <time.h>

using namespace emulation;

struct CUgraph_st {
    std::vector<Work> nodes;
};

struct CUgraphExec_st {
    std::shared_ptr<std::vector<Work>> nodes;
};

struct CUstream_st {
    bool blocking, destroyed;
    std::deque<Work> queue;
    long done; /* how many have left the queue */
    cudaStreamCaptureStatus capture;
    bool relaxed;
    pthread_t capturer;
    std::vector<Work> captured;
};

/* All that a stream held at some moment. */
struct Point {
    CUstream_st *stream;
    long position;
};

struct CUevent_st {
    bool timed, captured;
    Point point;
    std::shared_ptr<double> milliseconds;
};

/* Destroyed streams stay, since events may refer to them. The first is the legacy default. */
static std::deque<CUstream_st> &streams = *new std::deque<CUstream_st>(1);

static CUstream_st *resolve(cudaStream_t stream) {
    if (!stream || stream == cudaStreamLegacy)
        return &streams[0];
    if (stream->destroyed)
        fault("a stream is used after it was destroyed");
    return stream;
}

static Point end_of(CUstream_st *s) {
    return {s, s->done + (long)s->queue.size()};
}

static void run_until(Point point) {
    for (CUstream_st *s = point.stream; s && s->done < point.position; s->done++) {
        s->queue.front()();
        s->queue.pop_front();
    }
}

static void wait_for(Point point) {
    run_until(point);
    close_device_memory();
}

static void follow(CUstream_st *s, Point point) {
    if (point.stream && point.stream->done < point.position)
        s->queue.push_back([=] { run_until(point); });
}

static cudaError_t spoil_capture(CUstream_st *s, cudaError_t error) {
    s->capture = cudaStreamCaptureStatusInvalidated;
    return error;
}

/* The legacy stream and the blocking ones wait for each other. */
static cudaError_t follow_implicitly(CUstream_st *s) {
    if (s->blocking)
        follow(s, end_of(&streams[0]));
    for (CUstream_st &other : streams)
        if (s == &streams[0] && other.blocking) {
            if (other.capture)
                return spoil_capture(&other, cudaErrorStreamCaptureImplicit);
            follow(s, end_of(&other));
        }
    return cudaSuccess;
}

namespace emulation {

cudaError_t enqueue(cudaStream_t stream, Work work) {
    CUstream_st *s = resolve(stream);
    if (++gpu.submissions == gpu.failing_submission)
        return cudaErrorIllegalAddress;
    if (s->capture) {
        s->captured.push_back(std::move(work));
        return s->capture == cudaStreamCaptureStatusActive ? cudaSuccess
                                                           : cudaErrorStreamCaptureInvalidated;
    }
    cudaError_t error = follow_implicitly(s);
    if (!error)
        s->queue.push_back(std::move(work));
    return error;
}

bool is_capturing(cudaStream_t stream) {
    return resolve(stream)->capture;
}

bool breaks_capture() {
    bool any = false;
    for (CUstream_st &s : streams)
        if (s.capture && !s.relaxed && pthread_equal(s.capturer, pthread_self()))
            any = spoil_capture(&s, cudaErrorStreamCaptureUnsupported);
    return any;
}

void finish_all_work() {
    for (CUstream_st &s : streams)
        wait_for(end_of(&s));
}

} // namespace emulation

template <class T> static cudaError_t create(T **handle, T value) {
    return api([&] { return *handle = new T(std::move(value)), gpu.live_handles++, cudaSuccess; });
}

template <class T> static cudaError_t destroy(T *handle) {
    return api([&] {
        gpu.live_handles -= handle != nullptr;
        delete handle;
        return handle ? cudaSuccess : cudaErrorInvalidResourceHandle;
    });
}

cudaError_t cudaDeviceSynchronize(void) {
    return api([] {
        if (breaks_capture())
            return cudaErrorStreamCaptureUnsupported;
        finish_all_work();
        return cudaSuccess;
    });
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t *stream, unsigned flags) {
    return api([&] {
        *stream = &streams.emplace_back();
        (*stream)->blocking = !(flags & cudaStreamNonBlocking);
        gpu.live_handles++;
        return cudaSuccess;
    });
}

cudaError_t cudaStreamCreate(cudaStream_t *stream) {
    return cudaStreamCreateWithFlags(stream, cudaStreamDefault);
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
    return api([&] {
        if (resolve(stream) == &streams[0])
            return cudaErrorInvalidResourceHandle;
        stream->destroyed = true;
        gpu.live_handles--;
        return cudaSuccess;
    });
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
    return api([&] {
        CUstream_st *s = resolve(stream);
        cudaError_t error =
            s->capture ? spoil_capture(s, cudaErrorStreamCaptureUnsupported) : follow_implicitly(s);
        if (!error)
            wait_for(end_of(s));
        return error;
    });
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t *event, unsigned flags) {
    return create(event, {!(flags & cudaEventDisableTiming)});
}

cudaError_t cudaEventCreate(cudaEvent_t *event) {
    return cudaEventCreateWithFlags(event, cudaEventDefault);
}

cudaError_t cudaEventDestroy(cudaEvent_t event) {
    return destroy(event);
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
    return api([&] {
        event->captured = is_capturing(stream);
        event->milliseconds = std::make_shared<double>();
        cudaError_t error = enqueue(stream, [milliseconds = event->milliseconds] {
            timespec now;
            clock_gettime(CLOCK_MONOTONIC, &now);
            *milliseconds = (double)now.tv_sec * 1e3 + (double)now.tv_nsec * 1e-6;
        });
        event->point = end_of(resolve(stream));
        return error;
    });
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned) {
    return api([&] {
        if (event->captured || is_capturing(stream))
            fault("a capture across streams is not emulated");
        follow(resolve(stream), event->point);
        return cudaSuccess;
    });
}

cudaError_t cudaEventSynchronize(cudaEvent_t event) {
    return api([&] {
        wait_for(event->point);
        return event->captured ? cudaErrorCapturedEvent : cudaSuccess;
    });
}

cudaError_t cudaEventElapsedTime(float *milliseconds, cudaEvent_t start, cudaEvent_t end) {
    return api([&] {
        for (cudaEvent_t event : {start, end}) {
            if (!event->timed || event->captured || !event->point.stream)
                return cudaErrorInvalidResourceHandle;
            if (event->point.stream->done < event->point.position)
                return cudaErrorNotReady;
        }
        *milliseconds = (float)(*end->milliseconds - *start->milliseconds);
        return cudaSuccess;
    });
}

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode mode) {
    return api([&] {
        CUstream_st *s = resolve(stream);
        if (s == &streams[0] || s->capture)
            return s->capture ? cudaErrorIllegalState : cudaErrorStreamCaptureUnsupported;
        s->capture = cudaStreamCaptureStatusActive;
        s->relaxed = mode == cudaStreamCaptureModeRelaxed;
        s->capturer = pthread_self();
        return cudaSuccess;
    });
}

cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t *graph) {
    return api([&] {
        CUstream_st *s = resolve(stream);
        cudaStreamCaptureStatus status = s->capture;
        CUgraph_st captured;
        captured.nodes.swap(s->captured);
        s->capture = cudaStreamCaptureStatusNone;
        *graph = nullptr;
        if (status != cudaStreamCaptureStatusActive)
            return status ? cudaErrorStreamCaptureInvalidated : cudaErrorIllegalState;
        return create(graph, captured);
    });
}

cudaError_t cudaStreamIsCapturing(cudaStream_t stream, cudaStreamCaptureStatus *status) {
    return api([&] { return *status = resolve(stream)->capture, cudaSuccess; });
}

cudaError_t cudaGraphInstantiateWithFlags(cudaGraphExec_t *exec, cudaGraph_t graph,
                                          unsigned long long) {
    gpu.graphs++;
    return create(exec, {std::make_shared<std::vector<Work>>(graph->nodes)});
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t exec, cudaStream_t stream) {
    return api([&] {
        if (is_capturing(stream))
            return spoil_capture(stream, cudaErrorStreamCaptureUnsupported);
        gpu.graph_launches++;
        return enqueue(stream, [nodes = exec->nodes] {
            for (const Work &node : *nodes)
                node();
        });
    });
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph) {
    return destroy(graph);
}

cudaError_t cudaGraphExecDestroy(cudaGraphExec_t exec) {
    return destroy(exec);
}
