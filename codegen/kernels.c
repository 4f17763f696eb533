#include "codegen/kernels.h"

#include "ir/arena.h"

#include <string.h>

#define QCC_KERNEL(name) extern const QccKernel qcc_kernel_##name;
#include "qcc/kernels.def"
#undef QCC_KERNEL

static const QccKernel *const kernels[] = {
#define QCC_KERNEL(name) &qcc_kernel_##name,
#include "qcc/kernels.def"
#undef QCC_KERNEL
};

const QccKernel *kernel_find(const char *name) {
    for (int i = 0; i < COUNT(kernels); i++)
        if (strcmp(kernels[i]->name, name) == 0)
            return kernels[i];
    return NULL;
}
