/* The CUDA backend's memory, streams, graphs and failures, on the emulated GPU. */
#include "codegen/schedule.h"
#include "grammar/qir.h"
#include "qcc/cuda.h"
#include "runtime/model.h"
#include "tests/cuda/device.h"
#include "tests/cuda/emulation/control.h"
#include "tests/support/sample_graph.h"

#include <cuda_runtime_api.h>
#include <string.h>

typedef struct {
    Fixture *t;
    const Schedule *schedule;
    QccModel *model;
    QccInstance *instance;
    QccError error;
} Session;

static Session session_of(Fixture *t) {
    Session s = {t, schedule_graph(t->arena, t->g, NULL, &t->diag)};
    assert_ok(t, s.schedule);
    return s;
}

static Session sample_session(Fixture *t) {
    sample_graph(t, 3);
    return session_of(t);
}

static QccStatus open_on(Session *s, const ExecutorDevice *device) {
    QccWeights weights = {.pieces = s->schedule->pieces.items,
                          .piece_count = s->schedule->pieces.count};
    const QccProgram *program = executor_program(s->t->arena, &s->schedule->program, device);
    QccStatus status = qcc_model_create(program, &weights, NULL, "own", &s->model, &s->error);
    return status ? status : qcc_instance_create(s->model, 1, &s->instance, &s->error);
}

static void close_session(Session *s) {
    qcc_instance_free(s->instance);
    qcc_model_free(s->model);
    s->instance = NULL;
    s->model = NULL;
}

static void finish(Session *s) {
    close_session(s);
    assert_int_equal(emulated_cuda()->live_allocations, 0);
    assert_int_equal(emulated_cuda()->live_handles, 0);
}

/* Random input for the sample graph, what the CPU makes of it, and room for as much. */
typedef struct {
    QccTensor in, expected[SAMPLE_OUTPUTS], out[SAMPLE_OUTPUTS];
    size_t in_bytes, bytes[SAMPLE_OUTPUTS];
} Run;

static Run run_of(const Session *s, int64_t batch, int64_t height, int64_t width) {
    Session cpu = {s->t, s->schedule};
    Tensor x = random_tensor(s->t, ELEM_F32, INTS(batch, height, width, 2));
    Run r = {{x.data, 4, {batch, height, width, 2}}, .in_bytes = tensor_bytes(&x)};
    assert_int_equal(open_on(&cpu, NULL), QCC_OK);
    assert_int_equal(qcc_prepare(cpu.instance, &r.in, r.out, NULL), QCC_OK);
    for (int i = 0; i < SAMPLE_OUTPUTS; i++) {
        r.bytes[i] = r.out[i].capacity * qcc_type_size(qcc_output(&s->schedule->program, i).type);
        r.expected[i] = r.out[i];
        r.expected[i].data = arena_alloc(s->t->arena, r.bytes[i], 1);
        r.out[i].data = arena_alloc(s->t->arena, r.bytes[i], 1);
    }
    assert_int_equal(qcc_run(cpu.instance, &r.in, r.expected, NULL), QCC_OK);
    close_session(&cpu);
    return r;
}

static void assert_as_on_cpu(const Run *r) {
    for (int i = 0; i < SAMPLE_OUTPUTS; i++) {
        assert_memory_equal(r->out[i].shape, r->expected[i].shape, sizeof r->out[i].shape);
        assert_memory_equal(r->out[i].data, r->expected[i].data, r->bytes[i]);
    }
}

static QccStatus try_run(Session *s, int64_t batch, int64_t height, int64_t width) {
    Run r = run_of(s, batch, height, width);
    QccStatus status = qcc_run(s->instance, &r.in, r.out, &s->error);
    if (status == QCC_OK)
        assert_as_on_cpu(&r);
    return status;
}

static void check_run(Session *s, int64_t batch, int64_t height, int64_t width) {
    if (try_run(s, batch, height, width) != QCC_OK)
        fail_msg("%s", s->error.message);
}

static void assert_refused(const Session *s, QccStatus status, QccStatus expected,
                           const char *words) {
    if (status != expected || !strstr(s->error.message, words))
        fail_msg("got %d, '%s', not %d, '%s'", status, s->error.message, expected, words);
}

TEST(instances_share_the_weights_and_runs_do_not_allocate) {
    enum { FINDINGS_ARENA_AND_WORK = 3 };
    EmulatedCuda *gpu = emulated_cuda();
    Session s = sample_session(t), second = s;
    assert_int_equal(open_on(&s, &cuda_device), QCC_OK);
    assert_string_equal(qcc_model_isa(s.model), "sm_80");
    assert_int_equal(qcc_cuda_model_device(s.model), 0);
    check_run(&s, 2, 9, 8);
    long before = gpu->allocations;
    assert_int_equal(qcc_instance_create(s.model, 0, &second.instance, NULL), QCC_OK);
    for (int i = 0; i < 4; i++) {
        check_run(&second, 2, 9, 8);
        check_run(&s, 1, 4 + i, 3);
    }
    assert_int_equal(gpu->allocations - before, FINDINGS_ARENA_AND_WORK);
    close_session(&second);
    finish(&s);
}

TEST(each_shape_that_returns_has_a_graph) {
    EmulatedCuda *gpu = emulated_cuda();
    Session s = sample_session(t);
    assert_int_equal(open_on(&s, &cuda_device), QCC_OK);
    gpu->graphs = gpu->graph_launches = 0;
    for (int i = 0; i < 8; i++)
        check_run(&s, 2 - i % 2, 6, 7);
    assert_int_equal(gpu->graphs, 2);
    assert_int_equal(gpu->graph_launches, 6);
    /* The arena moves, so both are recorded again. */
    check_run(&s, 5, 20, 20);
    for (int i = 0; i < 4; i++)
        check_run(&s, 2 - i % 2, 6, 7);
    assert_int_equal(gpu->graphs, 4);
    /* More shapes than are remembered; the one in steady use keeps its graph. */
    for (int width = 1; width <= 40; width++) {
        check_run(&s, 1, 3, width);
        check_run(&s, 1, 3, width);
        check_run(&s, 1, 6, 7);
    }
    assert_int_equal(gpu->graphs, 44);
    finish(&s);
}

/* The emulation puts off all work until it is waited for, so the input is there only for a run that
 * follows the copy on its stream. */
static void check_run_in_device_memory(Session *s, cudaStream_t stream) {
    Run r = run_of(s, 2, 5, 6), device = r;
    assert_int_equal(cudaMalloc(&device.in.data, r.in_bytes), cudaSuccess);
    for (int i = 0; i < SAMPLE_OUTPUTS; i++) {
        assert_int_equal((i ? cudaMalloc : cudaMallocHost)(&device.out[i].data, r.bytes[i]),
                         cudaSuccess);
        cudaMemcpyAsync(device.out[i].data, r.out[i].data, r.bytes[i], cudaMemcpyDefault, stream);
    }
    cudaMemcpyAsync(device.in.data, r.in.data, r.in_bytes, cudaMemcpyDefault, stream);
    assert_int_equal(qcc_run(s->instance, &device.in, device.out, NULL), QCC_OK);
    assert_memory_equal(device.out[0].data, r.expected[0].data, r.bytes[0]);
    for (int i = 0; i < SAMPLE_OUTPUTS; i++) {
        cudaMemcpy(r.out[i].data, device.out[i].data, r.bytes[i], cudaMemcpyDefault);
        memcpy(r.out[i].shape, device.out[i].shape, sizeof r.out[i].shape);
        (i ? cudaFree : cudaFreeHost)(device.out[i].data);
    }
    cudaFree(device.in.data);
    assert_as_on_cpu(&r);
}

TEST(runs_follow_the_callers_stream_and_take_device_memory) {
    Session s = sample_session(t);
    assert_int_equal(open_on(&s, &cuda_device), QCC_OK);
    check_run_in_device_memory(&s, NULL);
    cudaStream_t stream;
    assert_int_equal(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), cudaSuccess);
    for (int i = 0; i < 4; i++) {
        assert_int_equal(qcc_cuda_set_stream(s.instance, i % 2 ? stream : NULL, NULL), QCC_OK);
        check_run_in_device_memory(&s, i % 2 ? stream : NULL);
    }
    cudaGraph_t graph;
    cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
    assert_refused(&s, try_run(&s, 3, 30, 30), QCC_BAD_ARGUMENT, "being captured");
    assert_int_equal(cudaStreamEndCapture(stream, &graph), cudaSuccess);
    cudaGraphDestroy(graph);
    check_run(&s, 2, 5, 6);
    cudaStreamDestroy(stream);
    finish(&s);

    assert_int_equal(open_on(&s, NULL), QCC_OK);
    assert_int_equal(qcc_cuda_model_device(s.model), -1);
    assert_refused(&s, qcc_cuda_set_stream(s.instance, NULL, &s.error), QCC_BAD_ARGUMENT,
                   "--target cuda");
    finish(&s);
}

TEST(a_machine_that_cannot_run_it_says_why) {
    EmulatedCuda *gpu = emulated_cuda();
    const struct {
        bool *fault;
        const char *words;
    } cases[] = {{&gpu->no_driver, "no NVIDIA driver"},
                 {&gpu->no_device, "no NVIDIA GPU"},
                 {&gpu->no_code, "CMAKE_CUDA_ARCHITECTURES"}};
    Session s = sample_session(t);
    for (int i = 0; i < COUNT(cases); i++) {
        *cases[i].fault = true;
        QccStatus status = open_on(&s, &cuda_device);
        status = status ? status : try_run(&s, 1, 4, 4);
        *cases[i].fault = false;
        assert_refused(&s, status, QCC_NO_DEVICE, cases[i].words);
        finish(&s);
    }
    gpu->arch = 52;
    QccStatus status = open_on(&s, &cuda_device);
    gpu->arch = 80;
    assert_refused(&s, status, QCC_NO_DEVICE, "GPU 0 is sm_52");
    finish(&s);
}

/* Fails each of the operations that `counter` counts in turn. */
static void assert_survives(Fixture *t, long *counter, long *failing, QccStatus expected,
                            const char *words) {
    Session s = sample_session(t);
    int failures = 0;
    for (*failing = 1;; ++*failing) {
        *counter = 0;
        QccStatus status = open_on(&s, &cuda_device);
        for (int i = 0; i < 4 && status == QCC_OK; i++)
            status = try_run(&s, 1 + i / 3, 4, 5);
        bool reached = *counter >= *failing;
        if (status != QCC_OK) {
            assert_refused(&s, status, expected, words);
            failures++;
        }
        if (reached && s.instance)
            check_run(&s, 2, 4, 5);
        assert_int_equal(cudaGetLastError(), cudaSuccess);
        *counter = *failing;
        finish(&s);
        if (!reached)
            break;
    }
    *failing = 0;
    assert_true(failures > 8);
}

TEST(any_allocation_may_fail) {
    EmulatedCuda *gpu = emulated_cuda();
    assert_survives(t, &gpu->allocations, &gpu->failing_allocation, QCC_NO_MEMORY,
                    "out of GPU memory");
}

TEST(any_launch_or_copy_may_fail) {
    EmulatedCuda *gpu = emulated_cuda();
    assert_survives(t, &gpu->submissions, &gpu->failing_submission, QCC_DEVICE_FAILED,
                    "the GPU failed");
}

TEST(shapes_that_are_too_large_are_refused) {
    Session s = sample_session(t);
    assert_int_equal(open_on(&s, &cuda_device), QCC_OK);
    QccTensor in = {NULL, 4, {1, 40000, 40000, 2}}, out[SAMPLE_OUTPUTS];
    assert_refused(&s, qcc_prepare(s.instance, &in, out, &s.error), QCC_BAD_SHAPE, "smaller batch");
    size_t memory = emulated_cuda()->memory_bytes;
    emulated_cuda()->memory_bytes = 1 << 20;
    in.shape[1] = 40;
    assert_refused(&s, qcc_prepare(s.instance, &in, out, &s.error), QCC_NO_MEMORY,
                   "out of GPU memory: inputs of these shapes need");
    check_run(&s, 1, 4, 4);
    emulated_cuda()->memory_bytes = memory;
    finish(&s);
}

TEST(bad_data_fails_one_run_and_names_the_first_node) {
    t->g = qir_parse(t->arena,
                     "qir 1\n"
                     "%lengths = input {name = \"lengths\", elem = i32, shape = [1]}\n"
                     "%gates = const {value = f32[2, 1, 3] [1, 2, 3, 4, 5, 6]}\n"
                     "%w = const {value = f32[3, 1] [1, 2, 3]}\n"
                     "%y, %h = gru %gates, %w, none, %lengths from \"reader\"\n"
                     "%picked = gather %y, %lengths {axis = 0} from \"picker\"\n"
                     "output %picked {name = \"y\"}\n",
                     NULL, &t->diag);
    assert_ok(t, t->g);
    Session s = session_of(t);
    assert_int_equal(open_on(&s, &cuda_device), QCC_OK);
    int32_t length;
    float y;
    QccTensor in = {&length, 1, {1}}, out = {&y, .capacity = 1};
    for (int round = 0; round < 2; round++) {
        length = 7;
        assert_refused(&s, qcc_run(s.instance, &in, &out, &s.error), QCC_BAD_DATA,
                       "gru 'reader': length 7 is out of range");
        length = 2;
        assert_refused(&s, qcc_run(s.instance, &in, &out, &s.error), QCC_BAD_DATA,
                       "gather 'picker': index 2 is out of range for an extent of 2");
        length = 1;
        assert_int_equal(qcc_run(s.instance, &in, &out, NULL), QCC_OK);
    }
    finish(&s);
}

TEST(the_profile_times_each_step) {
    Session s = sample_session(t);
    assert_int_equal(open_on(&s, &cuda_device), QCC_OK);
    for (int i = 0; i < 4; i++) {
        qcc_profile_enable(s.instance, i >= 2);
        check_run(&s, 1, 8, 8);
    }
    assert_int_equal(qcc_profile_count(s.instance), s.schedule->program.step_count);
    for (int i = 0; i < qcc_profile_count(s.instance); i++)
        assert_true(qcc_profile_step(s.instance, i).seconds > 0);
    finish(&s);
}

TEST_MAIN(CASE(instances_share_the_weights_and_runs_do_not_allocate),
          CASE(each_shape_that_returns_has_a_graph),
          CASE(runs_follow_the_callers_stream_and_take_device_memory),
          CASE(a_machine_that_cannot_run_it_says_why), CASE(any_allocation_may_fail),
          CASE(any_launch_or_copy_may_fail), CASE(shapes_that_are_too_large_are_refused),
          CASE(bad_data_fails_one_run_and_names_the_first_node), CASE(the_profile_times_each_step))
