/* A file of its own, so that a program which defines these itself does not link it. */
#include "tests/support/kernel_check.h"

const ExecutorOptions kernel_settings[] = {
    {1, "portable", "own"},    {3, "portable", "own"},    {1, "avx2", "own"},
    {3, "avx2", "own"},        {1, "avx-vnni", "own"},    {3, "avx-vnni", "own"},
    {1, "avx512-vnni", "own"}, {3, "avx512-vnni", "own"},
};
const int kernel_setting_count = COUNT(kernel_settings);
