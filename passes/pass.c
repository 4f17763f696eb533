#include "passes/pass.h"

#include <string.h>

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
