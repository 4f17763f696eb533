/* The emulation itself: it must compute what CUDA does, and notice what CUDA forbids. */
#include "runtime/cuda/ptx.cuh"
#include "tests/cuda/emulation/control.h"
extern "C" {
#include "tests/cuda/dies.h"
}

template <class... Params, class... Arguments>
static cudaError_t launch(void (*kernel)(Params...), cudaLaunchConfig_t config, Arguments... rest) {
    return cudaLaunchKernelEx(&config, kernel, rest...);
}

/* Runs a kernel on 128 words, which start as 0, 1, 2... */
struct Words {
    int32_t host[128];

    Words(void (*kernel)(int32_t *), cudaLaunchConfig_t config) {
        int32_t *device;
        for (int i = 0; i < 128; i++)
            host[i] = i;
        assert_false(cudaMalloc(&device, sizeof host));
        assert_false(cudaMemcpy(device, host, sizeof host, cudaMemcpyHostToDevice));
        assert_false(launch(kernel, config, device));
        assert_false(cudaMemcpy(host, device, sizeof host, cudaMemcpyDeviceToHost));
        assert_false(cudaFree(device));
    }
};

static __global__ void reverse(int32_t *words) {
    QCC_SHARED(int32_t[64], held);
    words += 64 * blockIdx.x;
    held[threadIdx.x] = words[threadIdx.x];
    __syncthreads();
    words[threadIdx.x] = held[63 - threadIdx.x];
}

static __global__ void reverse_through_copies(int32_t *words) {
    int32_t *held = (int32_t *)qcc_dynamic_shared();
    if (threadIdx.x % 4 == 0)
        qcc_ptx_cp_async(held + threadIdx.x, words + 64 * blockIdx.x + threadIdx.x);
    qcc_ptx_commit_group();
    qcc_ptx_wait_group<0>();
    __syncthreads();
    words[64 * blockIdx.x + threadIdx.x] = held[63 - threadIdx.x];
}

static bool reverses(void (*kernel)(int32_t *)) {
    Words w(kernel, {2, 64, 256});
    for (int i = 0; i < 128; i++)
        if (w.host[i] != (i ^ 63))
            return false;
    return true;
}

static void barriers_and_waits_matter(void **) {
    assert_true(reverses(reverse) && reverses(reverse_through_copies));
    emulated_cuda()->removed_barrier = 1;
    assert_false(reverses(reverse));
    emulated_cuda()->removed_barrier = 0;
    emulated_cuda()->removed_waits = true;
    assert_false(reverses(reverse_through_copies));
    emulated_cuda()->removed_waits = false;
}

static __global__ void talk(int32_t *words) {
    int lane = (int)threadIdx.x, sum = lane;
    for (int distance = 8; distance; distance /= 2)
        sum += __shfl_xor_sync(lane < 16 ? 0xffffU : 0xffff0000U, sum, distance);
    words[lane] = sum;
    words[32 + lane] = __shfl_up_sync(~0U, lane, 3, 8);
    words[64 + lane] = __shfl_sync(~0U, lane, 5, 16);
    if (lane < 12)
        words[96] = (int)__ballot_sync(0xfff, lane % 3 == 0);
}

static void lanes_exchange_values(void **) {
    Words w(talk, {1, 32});
    for (int lane = 0; lane < 32; lane++) {
        assert_int_equal(w.host[lane], lane < 16 ? 120 : 376);
        assert_int_equal(w.host[32 + lane], lane % 8 < 3 ? lane : lane - 3);
        assert_int_equal(w.host[64 + lane], lane < 16 ? 5 : 21);
    }
    assert_int_equal(w.host[96], 01111);
}

static uint8_t left(int row, int k) {
    return (uint8_t)(row * 37 + k * k * 11);
}

static int8_t right(int column, int k) {
    return (int8_t)(column * k * 29 - 53 * column + k);
}

static __global__ void multiply(int32_t *sums) {
    QCC_SHARED(uint4[16][2], a);
    QCC_SHARED(uint32_t[8][8], b);
    int lane = (int)threadIdx.x;
    for (int row = 0; row < 16; row++) {
        ((uint8_t *)a[row])[lane] = left(row, lane);
        ((int8_t *)b[row / 2])[lane] = right(row / 2, lane);
    }
    __syncwarp();
    uint32_t tiles[4];
    int32_t c[4] = {};
    qcc_ptx_ldmatrix_x4(tiles, &a[lane % 16][lane / 16]);
    qcc_mma(c, tiles, b[lane / 4][lane % 4], b[lane / 4][4 + lane % 4]);
    for (int i = 0; i < 4; i++)
        sums[(lane / 4 + i / 2 * 8) * 8 + lane % 4 * 2 + i % 2] = c[i];
}

static void tensor_cores_multiply(void **) {
    for (int arch = 75; arch <= 80; arch += 5) {
        emulated_cuda()->arch = arch;
        Words w(multiply, {1, 32});
        for (int i = 0; i < 128; i++) {
            int32_t sum = 0;
            for (int k = 0; k < 32; k++)
                sum += left(i / 8, k) * right(i % 8, k);
            assert_int_equal(w.host[i], sum);
        }
    }
}

static void launches_have_limits(void **) {
    assert_int_equal(launch(reverse, {{1, 65536}, 64}, nullptr), cudaErrorInvalidConfiguration);
    assert_int_equal(launch(reverse, {0, 64}, nullptr), cudaErrorInvalidConfiguration);
    assert_int_equal(launch(reverse, {1, {64, 17}}, nullptr), cudaErrorInvalidConfiguration);
    assert_int_equal(launch(reverse, {1, 64, 49 << 10}, nullptr), cudaErrorInvalidValue);
    assert_int_equal(cudaGetLastError(), cudaErrorInvalidValue);
    assert_int_equal(cudaGetLastError(), cudaSuccess);
}

static void streams_wait_only_where_cuda_does(void **) {
    for (unsigned flags = 0; flags <= cudaStreamNonBlocking; flags++) {
        cudaStream_t stream;
        int32_t *device, word;
        assert_false(cudaStreamCreateWithFlags(&stream, flags) || cudaMalloc(&device, 4));
        assert_false(cudaMemset(device, 0, 4));
        assert_false(cudaMemcpyAsync(&word, device, 4, cudaMemcpyDefault, stream));
        assert_int_equal(word == 0, flags == cudaStreamDefault);
        assert_false(cudaFree(device) || cudaStreamDestroy(stream));
    }
}

static void captures_record_and_forbid(void **) {
    cudaStream_t stream;
    cudaGraph_t graph;
    cudaGraphExec_t exec;
    int32_t *device, *more, word;
    assert_false(cudaStreamCreate(&stream) || cudaMalloc(&device, 4) || cudaMemset(device, 0, 4));
    assert_false(cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal));
    assert_false(cudaMemsetAsync(device, 1, 4, stream) || cudaStreamEndCapture(stream, &graph));
    assert_false(cudaMemcpy(&word, device, 4, cudaMemcpyDefault) || word);
    assert_false(cudaGraphInstantiateWithFlags(&exec, graph) || cudaGraphLaunch(exec, stream));
    assert_false(cudaMemcpy(&word, device, 4, cudaMemcpyDefault) || word != 0x01010101);
    assert_false(cudaGraphDestroy(graph) || cudaGraphExecDestroy(exec));

    assert_false(cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal));
    assert_int_equal(cudaMalloc(&more, 4), cudaErrorStreamCaptureUnsupported);
    assert_int_equal(cudaStreamEndCapture(stream, &graph), cudaErrorStreamCaptureInvalidated);
    assert_false(cudaFree(device) || cudaStreamDestroy(stream));
    assert_false(emulated_cuda()->live_allocations || emulated_cuda()->live_handles);
}

static __global__ void diverge(int32_t *) {
    if (threadIdx.x % 2)
        __syncthreads();
    else
        __syncwarp();
}

static __global__ void misalign(int32_t *words) {
    qcc_ptx_cp_async(qcc_dynamic_shared(), words + 1);
}

static void undefined_behaviour_is_fatal(void **) {
    assert_false(dies([](void *) { reverses(reverse); }, nullptr));
    assert_true(dies([](void *) { Words(diverge, {1, 32}); }, nullptr));
    assert_true(dies([](void *) { Words(misalign, {1, 1, 16}); }, nullptr));
    assert_true(dies([](void *) { Words(reverse_through_copies, {1, 64, 240}); }, nullptr));
    assert_true(dies([](void *) { emulated_cuda()->arch = 75, reverses(reverse_through_copies); },
                     nullptr));
    void *device;
    assert_false(cudaMalloc(&device, 4));
    assert_true(dies([](void *at) { *(volatile char *)at = 0; }, device));
    assert_false(cudaFree(device));
#if __has_builtin(__builtin_clear_padding)
    int32_t host[64] = {};
    assert_true(dies([](void *at) { launch(reverse, {1, 64}, (int32_t *)at); }, host));
#endif
#ifdef __SANITIZE_ADDRESS__
    assert_true(dies([](void *) { Words(reverse, {1, 65}); }, nullptr));
    assert_true(dies([](void *) { Words(reverse, {3, 64}); }, nullptr));
#endif
}

int main() {
    const CMUnitTest tests[] = {
        cmocka_unit_test(barriers_and_waits_matter),
        cmocka_unit_test(lanes_exchange_values),
        cmocka_unit_test(tensor_cores_multiply),
        cmocka_unit_test(launches_have_limits),
        cmocka_unit_test(streams_wait_only_where_cuda_does),
        cmocka_unit_test(captures_record_and_forbid),
        cmocka_unit_test(undefined_behaviour_is_fatal),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
