#include "allocator.h"

#include <errno.h>
#include <link.h>
#include <malloc.h>
#include <qcc/runtime.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

static atomic_long count, countdown;
static atomic_size_t mapped;
/* Only calls from here fail: OpenMP ends the process if one of its own does. */
static uintptr_t runtime_code, runtime_size;

static int find_runtime(struct dl_phdr_info *object, size_t size, void *context) {
    (void)size, (void)context;
    for (int i = 0; i < object->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
        if ((uintptr_t)qcc_run - object->dlpi_addr - segment->p_vaddr < segment->p_memsz) {
            runtime_code = object->dlpi_addr + segment->p_vaddr;
            runtime_size = segment->p_memsz;
        }
    }
    return 0;
}

void allocator_fail(long nth) {
    dl_iterate_phdr(find_runtime, NULL);
    countdown = nth;
}

bool allocator_is_waiting(void) {
    return countdown > 0;
}

long allocator_count(void) {
    return count;
}

size_t allocator_live_bytes(void) {
    struct mallinfo2 heap = mallinfo2();
    return heap.uordblks + heap.hblkhd + mapped;
}

static bool fails(const void *caller) {
    if ((uintptr_t)caller - runtime_code >= runtime_size || --countdown != 0)
        return false;
    errno = ENOMEM;
    return true;
}

static bool counts_and_fails(const void *caller) {
    count++;
    return fails(caller);
}

#define REFUSED counts_and_fails(__builtin_return_address(0))

void *__libc_malloc(size_t size);
void *__libc_calloc(size_t items, size_t size);
void *__libc_realloc(void *memory, size_t size);
void *__libc_memalign(size_t alignment, size_t size);

void *malloc(size_t size) {
    return REFUSED ? NULL : __libc_malloc(size);
}

void *calloc(size_t items, size_t size) {
    return REFUSED ? NULL : __libc_calloc(items, size);
}

void *realloc(void *memory, size_t size) {
    return REFUSED ? NULL : __libc_realloc(memory, size);
}

void *aligned_alloc(size_t alignment, size_t size) {
    return REFUSED ? NULL : __libc_memalign(alignment, size);
}

void *mmap(void *address, size_t size, int protection, int flags, int file, off_t offset) {
    if (REFUSED)
        return MAP_FAILED;
    mapped += size;
    return (void *)syscall(SYS_mmap, address, size, protection, flags, file, offset);
}

int munmap(void *address, size_t size) {
    mapped -= size;
    return (int)syscall(SYS_munmap, address, size);
}

/* Most calls of these find room in memory that is already there, so a failing heap would reach few
 * of their callers. They are made to fail by asking for too much. */
#ifdef WEIGHTS
void *__real_qcc_pool_alloc(void *pool, size_t bytes);
bool __real_qcc_block_reserve(void *block, size_t size);

void *__wrap_qcc_pool_alloc(void *pool, size_t bytes) {
    return __real_qcc_pool_alloc(pool, REFUSED ? SIZE_MAX : bytes);
}

bool __wrap_qcc_block_reserve(void *block, size_t size) {
    return __real_qcc_block_reserve(block, fails(__builtin_return_address(0)) ? SIZE_MAX : size);
}
#endif
