/* Stands in for glibc's allocator and, where the linker wraps them, for the runtime's pools. */
#ifndef QCC_TESTS_RUNTIME_PROGRAMS_ALLOCATOR_H
#define QCC_TESTS_RUNTIME_PROGRAMS_ALLOCATOR_H

#include <stdbool.h>
#include <stddef.h>

/* Makes the runtime's nth allocation from now on fail, counting from 1. */
void allocator_fail(long nth);
/* Whether that allocation has yet to come. */
bool allocator_is_waiting(void);
/* How often anything in the process has taken memory. */
long allocator_count(void);
/* On the heap and in mappings. Exact only with glibc's tcache turned off. */
size_t allocator_live_bytes(void);

#endif
