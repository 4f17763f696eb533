/* What the parts of the emulation share. */
#ifndef QCC_TESTS_CUDA_EMULATION_EMULATION_H
#define QCC_TESTS_CUDA_EMULATION_EMULATION_H

#include "tests/cuda/emulation/control.h"

#include <cuda_runtime.h>

#include <functional>
#include <vector>

namespace emulation {

/* What memory holds before it is written: a large number, and as a float a NaN. */
constexpr uint32_t POISON = 0x7fdbe5a7;
constexpr size_t DEFAULT_SHARED_BYTES = 48 << 10;

extern EmulatedCuda &gpu;

/* For what would be a crash, a hang or undefined on a GPU. */
[[noreturn]] void fault(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Runs the body of an API call under the lock, unless there is no driver or device, and keeps its
 * failure for cudaGetLastError. */
cudaError_t api(const std::function<cudaError_t()> &body);
size_t most_shared_bytes();

void fill_with_poison(void *memory, size_t bytes);
/* These three work through AddressSanitizer, where the program has it. */
void forbid(const void *memory, size_t bytes);
void allow(const void *memory, size_t bytes);
bool is_forbidden(const void *memory, size_t bytes);
/* Within one allocation. */
bool is_device_memory(const void *memory, size_t bytes);
/* Device memory can be touched only while it is open. Opening takes time for each page, so a copy
 * opens just its own, and ignores host memory. */
void open_device_memory(const void *memory, size_t bytes);
void open_all_device_memory();
void close_device_memory();

using Work = std::function<void()>;
cudaError_t enqueue(cudaStream_t stream, Work work);
bool is_capturing(cudaStream_t stream);
/* For calls that a capture forbids: spoils this thread's captures, and says if there were any. */
bool breaks_capture();
void finish_all_work();

} // namespace emulation

#endif
