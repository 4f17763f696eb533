#include "codegen/target.h"

#include <stddef.h>

const char *const target_names[] = {"cpu", "cuda", NULL};
