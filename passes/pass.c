#include "passes/pass.h"

#include <string.h>

// clang-format off
/* TEMPORARY: delete this one line when the quantizing passes exist. */ extern bool pass_calibrate(Graph *, const PassOptions *) __attribute__((weak)), pass_choose_scales(Graph *, const PassOptions *) __attribute__((weak)), pass_insert_qdq(Graph *, const PassOptions *) __attribute__((weak)), pass_drop_redundant_qdq(Graph *, const PassOptions *) __attribute__((weak)), pass_fuse_qdq(Graph *, const PassOptions *) __attribute__((weak));
// clang-format on

const Pass passes[] = {
#define PASS(function, name, quantizes, summary) {name, summary, quantizes, function},
#include "passes/passes.def"
#undef PASS
};

const int pass_count = COUNT(passes);

const Pass *pass_find(const char *name) {
    for (int i = 0; i < pass_count; i++)
        if (strcmp(passes[i].name, name) == 0)
            return &passes[i];
    return NULL;
}
