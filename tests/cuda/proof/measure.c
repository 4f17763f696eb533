#include "tests/cuda/proof/measure.h"

#include "codegen/kernels.h"
#include "runtime/model.h"
#include "tests/cuda/device.h"

#include <cuda_runtime_api.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

typedef struct {
    Fixture *t;
    const Subject *subject;
    QccModel *model;
    QccInstance *instance;
    QccTensor *in, *out;
    QccError error;
} Session;

static void require(const Session *s, bool ok, const char *cause) {
    if (ok)
        return;
    fprintf(stderr, "error: %s: %s\n", s->subject->name, cause);
    exit(1);
}

static void require_cuda(const Session *s, cudaError_t result) {
    require(s, result == cudaSuccess, cudaGetErrorString(result));
}

int64_t fixed_batch(const QccProgram *program) {
    QccPort port = qcc_input(program, 0);
    return !port.rank ? 1 : port.shape[0] < 0 ? 0 : port.shape[0];
}

/* Other extents that vary take the values that calibration saw. */
static QccTensor random_input(Fixture *t, const QccProgram *program, int index, int64_t batch) {
    const QccTensorDesc *desc = &program->tensors[program->inputs[index].tensor];
    QccTensor input = {.rank = desc->rank};
    for (int i = 0; i < desc->rank; i++) {
        QccDim dim = desc->shape[i];
        bool is_batch = !i || dim == program->tensors[program->inputs[0].tensor].shape[0];
        input.shape[i] = dim >= 0   ? dim
                         : is_batch ? batch
                                    : qcc_max(program->exprs[QCC_EXPR(dim)].a, 1);
    }
    Tensor values = random_tensor(t, (Elem)desc->type, (Ints){input.rank, input.shape});
    /* Integers may be indices into a table of any size. */
    if (desc->type == QCC_I32 || desc->type == QCC_I64)
        for (int64_t i = 0, count = tensor_elements(&values); i < count; i++)
            tensor_set_int(&values, i, random_int(t, 0, 1));
    input.data = values.data;
    return input;
}

static size_t elements_of(const QccTensor *tensor) {
    size_t count = 1;
    for (int i = 0; i < tensor->rank; i++)
        count *= (size_t)tensor->shape[i];
    return count;
}

static size_t element_bytes(const Session *s, int output) {
    return qcc_type_size(qcc_output(s->subject->program, output).type);
}

/* The outputs get their capacities, but no memory. */
static Session open_session(Fixture *t, const Subject *subject, const QccTensor *inputs,
                            const ExecutorDevice *device, const char *provider) {
    const QccProgram *given = subject->program;
    Session s = {t, subject,
                 .in = arena_copy(t->arena, inputs, (size_t)given->input_count * sizeof *inputs),
                 .out = NEW_ARRAY(t->arena, QccTensor, given->output_count)};
    QccProgram *program = arena_copy(t->arena, given, sizeof *given);
    QccStep *steps = arena_copy(t->arena, given->steps, (size_t)given->step_count * sizeof *steps);
    for (int i = 0; i < given->step_count; i++)
        steps[i].kernel = (device ? device->find_kernel : kernel_find)(steps[i].kernel->name);
    program->steps = steps;
    program->backend = device ? device->backend : NULL;
    require(&s,
            !qcc_model_create(program, &subject->weights, NULL, provider, &s.model, &s.error) &&
                !qcc_instance_create(s.model, 0, &s.instance, &s.error) &&
                !qcc_prepare(s.instance, s.in, s.out, &s.error),
            s.error.message);
    return s;
}

static void close_session(Session *s) {
    qcc_instance_free(s->instance);
    qcc_model_free(s->model);
}

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

static double timed_run(Session *s) {
    double start = now();
    require(s, !qcc_run(s->instance, s->in, s->out, &s->error), s->error.message);
    return now() - start;
}

static void move_to_device(Session *s) {
    const QccProgram *program = s->subject->program;
    for (int i = 0; i < program->input_count; i++) {
        const void *host = s->in[i].data;
        size_t bytes = elements_of(&s->in[i]) * qcc_type_size(qcc_input(program, i).type);
        require_cuda(s, cudaMalloc(&s->in[i].data, bytes));
        require_cuda(s, cudaMemcpy(s->in[i].data, host, bytes, cudaMemcpyHostToDevice));
    }
    for (int i = 0; i < program->output_count; i++)
        require_cuda(s, cudaMalloc(&s->out[i].data, s->out[i].capacity * element_bytes(s, i)));
}

static void free_on_device(Session *s) {
    for (int i = 0; i < s->subject->program->input_count; i++)
        cudaFree(s->in[i].data);
    for (int i = 0; i < s->subject->program->output_count; i++)
        cudaFree(s->out[i].data);
}

/* The two make NaNs with different payloads. */
static bool same_values(const char *a, const char *b, size_t count, QccType type) {
    size_t size = qcc_type_size(type);
    for (size_t i = 0; i < count; i++)
        if (memcmp(a + i * size, b + i * size, size) != 0 &&
            !(type == QCC_F32 && isnan(((const float *)a)[i]) && isnan(((const float *)b)[i])))
            return false;
    return true;
}

static bool outputs_equal(const Session *gpu, const QccTensor *expected) {
    for (int i = 0; i < gpu->subject->program->output_count; i++) {
        const QccTensor *actual = &gpu->out[i];
        if (memcmp(actual->shape, expected[i].shape, (size_t)actual->rank * sizeof(int64_t)) != 0)
            return false;
        size_t count = elements_of(actual), bytes = count * element_bytes(gpu, i);
        char *copy = NEW_ARRAY(gpu->t->arena, char, bytes);
        require_cuda(gpu, cudaMemcpy(copy, actual->data, bytes, cudaMemcpyDeviceToHost));
        if (!same_values(copy, expected[i].data, count, qcc_output(gpu->subject->program, i).type))
            return false;
    }
    return true;
}

static int by_value(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* The median leaves out the run that records the graph, and those before the clocks have risen. */
static double median_seconds(Session *s, double seconds) {
    LIST(double) times = {0};
    for (double end = now() + seconds; !times.count || now() < end;)
        LIST_PUSH(s->t->arena, &times, timed_run(s));
    qsort(times.items, (size_t)times.count, sizeof *times.items, by_value);
    return times.items[times.count / 2];
}

static void read_steps(Session *s, Measurement *m) {
    for (int i = 0; i < qcc_profile_count(s->instance); i++) {
        QccStepProfile step = qcc_profile_step(s->instance, i);
        step.algorithm = arena_printf(s->t->arena, "%s", step.algorithm);
        m->int8_macs += strncmp(step.algorithm, "int8", 4) == 0 ? step.macs : 0;
        LIST_PUSH(s->t->arena, &m->steps, step);
    }
}

static Measurement measure_gpu(Session *s, const QccTensor *expected, const Effort *effort) {
    move_to_device(s);
    timed_run(s);
    Measurement m = {outputs_equal(s, expected), median_seconds(s, effort->seconds)};
    m.equal &= outputs_equal(s, expected);
    qcc_profile_enable(s->instance, effort->profiles);
    if (effort->profiles)
        timed_run(s);
    read_steps(s, &m);
    free_on_device(s);
    return m;
}

void measure(Fixture *t, const Subject *subject, int64_t batch, const Effort *effort,
             Measurement results[PROVIDERS]) {
    const QccProgram *program = subject->program;
    QccTensor *inputs = NEW_ARRAY(t->arena, QccTensor, program->input_count);
    for (int i = 0; i < program->input_count; i++)
        inputs[i] = random_input(t, program, i, batch);
    Session cpu = open_session(t, subject, inputs, NULL, "own");
    for (int i = 0; i < program->output_count; i++)
        cpu.out[i].data = tensor_create(t->arena, (Elem)qcc_output(program, i).type,
                                        cpu.out[i].rank, cpu.out[i].shape)
                              .data;
    timed_run(&cpu);
    close_session(&cpu);
    for (int i = 0; i < PROVIDERS; i++) {
        Session gpu =
            open_session(t, subject, inputs, &cuda_device, i == BY_CUBLAS ? "cublas" : "");
        results[i] = measure_gpu(&gpu, cpu.out, effort);
        close_session(&gpu);
    }
}
