/* Grids, their limits, and shared memory. */
#include "tests/cuda/emulation/threads.h"

#include <map>

dim3 blockIdx, blockDim, gridDim;

namespace emulation {

struct Declared {
    const void *declaration;
    uint8_t *memory;
    size_t bytes;
};

constexpr size_t SPACING = 256;
alignas(SPACING) static uint8_t shared_memory[320 << 10];
/* The running kernel's shared arrays; the first is the dynamic one. */
static std::vector<Declared> &shared = *new std::vector<Declared>;
static std::map<const void *, size_t> &dynamic_limits = *new std::map<const void *, size_t>;

/* Aligns it no better than CUDA promises. */
static void declare(const void *declaration, size_t bytes, size_t alignment) {
    size_t end = shared.empty() ? 0 : shared.back().memory - shared_memory + shared.back().bytes;
    uint8_t *memory =
        shared_memory + (end / SPACING + 2) * SPACING + max<size_t>(alignment, 4) % SPACING;
    size_t total = bytes;
    for (const Declared &d : shared)
        total += d.bytes;
    if (declaration &&
        (total > most_shared_bytes() || total - shared[0].bytes > DEFAULT_SHARED_BYTES))
        fault("a kernel has %zu bytes of shared memory, more than it may", total);
    shared.push_back({declaration, memory, bytes});
    allow(memory, bytes);
    fill_with_poison(memory, bytes);
}

void *static_shared(const void *declaration, size_t bytes, size_t alignment) {
    for (const Declared &d : shared)
        if (d.declaration == declaration)
            return d.memory;
    declare(declaration, bytes, alignment);
    return shared.back().memory;
}

void check_shared(const void *memory, size_t bytes, const char *instruction) {
    if ((uintptr_t)memory % bytes)
        fault("%s has a misaligned address", instruction);
    for (const Declared &d : shared)
        if (memory >= d.memory && (const uint8_t *)memory + bytes <= d.memory + d.bytes)
            return;
    fault("%s has an address outside shared memory", instruction);
}

/* Blocks may run in any order, so they run from the last to the first. */
static void run_grid(const cudaLaunchConfig_t &config, void (*call)(const void *),
                     const void *closure) {
    static bool backwards;
    gridDim = config.gridDim;
    blockDim = config.blockDim;
    gpu.launches++;
    open_all_device_memory();
    forbid(shared_memory, sizeof shared_memory);
    shared.clear();
    declare(nullptr, config.dynamicSmemBytes, 128);
    for (uint64_t i = (uint64_t)gridDim.x * gridDim.y * gridDim.z; i--;) {
        blockIdx = dim3(i % gridDim.x, i / gridDim.x % gridDim.y, i / gridDim.x / gridDim.y);
        for (const Declared &d : shared)
            fill_with_poison(d.memory, d.bytes);
        run_block(call, closure, backwards = !backwards);
        forget_copies();
    }
}

static bool is_within(dim3 size, dim3 most) {
    return size.x - 1 < most.x && size.y - 1 < most.y && size.z - 1 < most.z;
}

cudaError_t launch(const cudaLaunchConfig_t &config, const void *kernel, void (*call)(const void *),
                   const void *closure, size_t bytes) {
    return api([&] {
        if (gpu.no_code)
            return cudaErrorNoKernelImageForDevice;
        dim3 size = config.blockDim;
        if (!is_within(config.gridDim, {INT32_MAX, 65535, 65535}) ||
            !is_within(size, {1024, 1024, 64}) || size.x * size.y * size.z > MOST_THREADS)
            return cudaErrorInvalidConfiguration;
        auto limit = dynamic_limits.find(kernel);
        if (config.dynamicSmemBytes >
            min(limit == dynamic_limits.end() ? DEFAULT_SHARED_BYTES : limit->second,
                most_shared_bytes()))
            return cudaErrorInvalidValue;
        std::vector<char> copy((const char *)closure, (const char *)closure + bytes);
        return enqueue(config.stream, [=] { run_grid(config, call, copy.data()); });
    });
}

} // namespace emulation

using namespace emulation;

uint8_t *qcc_dynamic_shared() {
    return shared[0].memory;
}

/* Static shared memory is known only once a kernel runs. */
cudaError_t cudaFuncGetAttributes(cudaFuncAttributes *attributes, const void *) {
    return api([&] {
        *attributes = {};
        return gpu.no_code ? cudaErrorNoKernelImageForDevice : cudaSuccess;
    });
}

cudaError_t cudaFuncSetAttribute(const void *kernel, cudaFuncAttribute, int value) {
    return api([&] {
        if ((size_t)value > most_shared_bytes())
            return cudaErrorInvalidValue;
        dynamic_limits[kernel] = (size_t)value;
        return cudaSuccess;
    });
}
