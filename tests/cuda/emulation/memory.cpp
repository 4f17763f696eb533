/* Device memory is one range of addresses, which is closed except while queued work runs, so host
 * code that touches it crashes as it would with a GPU. */
#include "tests/cuda/emulation/emulation.h"

#include <map>
#include <stdlib.h>
#include <sys/mman.h>

extern "C" {
__attribute__((weak)) void __asan_poison_memory_region(const volatile void *, size_t);
__attribute__((weak)) void __asan_unpoison_memory_region(const volatile void *, size_t);
__attribute__((weak)) void *__asan_region_is_poisoned(void *, size_t);
}

namespace emulation {

constexpr size_t RANGE_BYTES = 8UL << 30, ALIGNMENT = 256, GAP = 1024, PAGE = 4096;

using Allocations = std::map<const char *, size_t>;
static Allocations &device = *new Allocations, &pinned = *new Allocations;
static char *const range = (char *)mmap(nullptr, RANGE_BYTES, PROT_NONE,
                                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
static size_t reached_bytes, used_bytes;

void fill_with_poison(void *memory, size_t bytes) {
    for (size_t i = 0; i < bytes / 4; i++)
        ((uint32_t *)memory)[i] = POISON;
    memcpy((char *)memory + bytes / 4 * 4, &POISON, bytes % 4);
}

void forbid(const void *memory, size_t bytes) {
    if (__asan_poison_memory_region)
        __asan_poison_memory_region(memory, bytes);
}

void allow(const void *memory, size_t bytes) {
    if (__asan_unpoison_memory_region)
        __asan_unpoison_memory_region(memory, bytes);
}

bool is_forbidden(const void *memory, size_t bytes) {
    return __asan_region_is_poisoned && __asan_region_is_poisoned((void *)memory, bytes);
}

static bool holds(const Allocations &allocations, const void *memory, size_t bytes) {
    auto at = allocations.upper_bound((const char *)memory);
    if (at == allocations.begin())
        return false;
    --at;
    return (size_t)((const char *)memory - at->first) + bytes <= at->second;
}

bool is_device_memory(const void *memory, size_t bytes) {
    return holds(device, memory, bytes);
}

static bool is_in_range(const void *memory) {
    return (uintptr_t)memory - (uintptr_t)range < RANGE_BYTES;
}

static size_t open_begin = RANGE_BYTES, open_end;

void open_device_memory(const void *memory, size_t bytes) {
    size_t at = (uintptr_t)memory - (uintptr_t)range;
    if (!is_in_range(memory) || (at >= open_begin && at + bytes <= open_end))
        return;
    open_begin = min(open_begin, at / PAGE * PAGE);
    open_end = max(open_end, at + bytes);
    mprotect(range + open_begin, open_end - open_begin, PROT_READ | PROT_WRITE);
}

void open_all_device_memory() {
    open_device_memory(range, reached_bytes);
}

void close_device_memory() {
    if (open_end > open_begin)
        mprotect(range + open_begin, open_end - open_begin, PROT_NONE);
    open_begin = RANGE_BYTES;
    open_end = 0;
}

static void move_bytes(void *to, const void *from, size_t bytes) {
    open_device_memory(to, bytes);
    open_device_memory(from, bytes);
    memcpy(to, from, bytes);
}

/* Numbers can look like addresses, so only those of host memory in use count. */
static bool is_host_pointer(uintptr_t word) {
    unsigned char resident = 0;
    void *pointer = (void *)word;
    return word >> 44 >= 5 && word >> 47 == 0 && !is_in_range(pointer) &&
           !mincore((void *)(word / PAGE * PAGE), 1, &resident) && resident & 1 &&
           !is_forbidden(pointer, 1) && !holds(pinned, pointer, 0);
}

void check_argument(const void *argument, size_t bytes) {
    api([&] {
        for (size_t at = 0; bytes % sizeof(uintptr_t) == 0 && at < bytes; at += sizeof(uintptr_t)) {
            uintptr_t word;
            memcpy(&word, (const char *)argument + at, sizeof word);
            if (is_host_pointer(word))
                fault("a kernel's argument of %zu bytes has a host pointer at byte %zu", bytes, at);
        }
        return cudaSuccess;
    });
}

static size_t with_gap(size_t bytes) {
    return (bytes + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT + GAP;
}

static char *first_fit(size_t bytes) {
    const char *at = range + GAP;
    for (auto [start, size] : device) {
        if (at + with_gap(bytes) <= start)
            break;
        at = start + with_gap(size);
    }
    return (char *)at;
}

static cudaError_t allocate(void **pointer, size_t bytes) {
    if (++gpu.allocations == gpu.failing_allocation || bytes > gpu.memory_bytes ||
        used_bytes + bytes > gpu.memory_bytes)
        return cudaErrorMemoryAllocation;
    char *at = first_fit(bytes);
    size_t end = ((size_t)(at - range) + with_gap(bytes) + PAGE - 1) / PAGE * PAGE;
    if (range == MAP_FAILED || end > RANGE_BYTES)
        return cudaErrorMemoryAllocation;
    if (end > reached_bytes) {
        forbid(range + reached_bytes, end - reached_bytes);
        reached_bytes = end;
    }
    allow(at, bytes);
    open_device_memory(at, bytes);
    fill_with_poison(at, bytes);
    close_device_memory();
    device[at] = bytes;
    used_bytes += bytes;
    gpu.live_allocations++;
    *pointer = at;
    return cudaSuccess;
}

static cudaError_t release(Allocations &allocations, void *pointer) {
    if (breaks_capture())
        return cudaErrorStreamCaptureUnsupported;
    if (!pointer)
        return cudaSuccess;
    auto at = allocations.find((const char *)pointer);
    if (at == allocations.end())
        fault("%p is freed but was not allocated", pointer);
    finish_all_work();
    if (&allocations == &device) {
        forbid(pointer, with_gap(at->second));
        used_bytes -= at->second;
    } else {
        free(pointer);
    }
    allocations.erase(at);
    gpu.live_allocations--;
    return cudaSuccess;
}

static bool suits(const void *memory, size_t bytes, cudaMemcpyKind kind,
                  cudaMemcpyKind to_or_from) {
    bool on_device = is_in_range(memory);
    if (on_device && !is_device_memory(memory, bytes))
        return false;
    return kind == cudaMemcpyDefault ||
           on_device == (kind == cudaMemcpyDeviceToDevice || kind == to_or_from);
}

static bool is_pageable(const void *memory) {
    return !is_in_range(memory) && !holds(pinned, memory, 1);
}

/* Pageable memory is read before the call returns and written before it returns, but a copy from it
 * need not have landed. */
static cudaError_t copy(void *to, const void *from, size_t bytes, cudaMemcpyKind kind,
                        cudaStream_t stream) {
    if (!bytes)
        return cudaSuccess;
    if (!to || !from || !suits(to, bytes, kind, cudaMemcpyHostToDevice) ||
        !suits(from, bytes, kind, cudaMemcpyDeviceToHost))
        return cudaErrorInvalidValue;
    if ((uintptr_t)to - (uintptr_t)from < bytes || (uintptr_t)from - (uintptr_t)to < bytes)
        fault("the two sides of a copy overlap");
    bool now = !is_capturing(stream);
    Work work = [=] { move_bytes(to, from, bytes); };
    if (now && is_pageable(from))
        work = [to, staged = std::vector<char>((const char *)from, (const char *)from + bytes)] {
            move_bytes(to, staged.data(), staged.size());
        };
    cudaError_t error = enqueue(stream, std::move(work));
    return !error && now && is_pageable(to) ? cudaStreamSynchronize(stream) : error;
}

} // namespace emulation

using namespace emulation;

cudaError_t cudaMalloc(void **pointer, size_t bytes) {
    return api([&] {
        *pointer = nullptr;
        return breaks_capture() ? cudaErrorStreamCaptureUnsupported
               : bytes          ? allocate(pointer, bytes)
                                : cudaSuccess;
    });
}

cudaError_t cudaMallocHost(void **pointer, size_t bytes) {
    return api([&] {
        *pointer = nullptr;
        if (breaks_capture())
            return cudaErrorStreamCaptureUnsupported;
        if (++gpu.allocations == gpu.failing_allocation || posix_memalign(pointer, PAGE, bytes))
            return cudaErrorMemoryAllocation;
        fill_with_poison(*pointer, bytes);
        pinned[(const char *)*pointer] = bytes;
        gpu.live_allocations++;
        return cudaSuccess;
    });
}

cudaError_t cudaFree(void *pointer) {
    return api([&] { return release(device, pointer); });
}

cudaError_t cudaFreeHost(void *pointer) {
    return api([&] { return release(pinned, pointer); });
}

cudaError_t cudaMemGetInfo(size_t *free, size_t *total) {
    return api([&] {
        *total = gpu.memory_bytes;
        *free = *total - min(used_bytes, *total);
        return cudaSuccess;
    });
}

cudaError_t cudaPointerGetAttributes(cudaPointerAttributes *attributes, const void *pointer) {
    return api([&] {
        void *p = (void *)pointer;
        *attributes = {cudaMemoryTypeUnregistered, -2, nullptr, p};
        if (holds(device, p, 1))
            *attributes = {cudaMemoryTypeDevice, 0, p, nullptr};
        if (holds(pinned, p, 1))
            *attributes = {cudaMemoryTypeHost, 0, p, p};
        return cudaSuccess;
    });
}

cudaError_t cudaMemcpyAsync(void *to, const void *from, size_t bytes, cudaMemcpyKind kind,
                            cudaStream_t stream) {
    return api([&] { return copy(to, from, bytes, kind, stream); });
}

cudaError_t cudaMemcpy(void *to, const void *from, size_t bytes, cudaMemcpyKind kind) {
    return api([&] {
        if (breaks_capture())
            return cudaErrorStreamCaptureUnsupported;
        cudaError_t error = copy(to, from, bytes, kind, nullptr);
        bool waits = holds(pinned, to, 1) || holds(pinned, from, 1);
        return !error && waits ? cudaStreamSynchronize(nullptr) : error;
    });
}

cudaError_t cudaMemsetAsync(void *to, int value, size_t bytes, cudaStream_t stream) {
    return api([&] {
        if (!bytes)
            return cudaSuccess;
        Work work = [=] {
            open_device_memory(to, bytes);
            memset(to, value, bytes);
        };
        return is_device_memory(to, bytes) ? enqueue(stream, work) : cudaErrorInvalidValue;
    });
}

cudaError_t cudaMemset(void *to, int value, size_t bytes) {
    return cudaMemsetAsync(to, value, bytes, nullptr);
}
