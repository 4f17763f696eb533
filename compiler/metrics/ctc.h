/* Greedy decoding of a text recogniser's steps. */
#ifndef QCC_COMPILER_METRICS_CTC_H
#define QCC_COMPILER_METRICS_CTC_H

#include "compiler/running/runner.h"

/* Class 0 is the blank, class k is line k, and one class after the last line is a space. */
typedef struct {
    const char *path;
    Strings symbols;
} Dictionary;

bool dictionary_read(Arena *arena, const char *path, Dictionary *dictionary, Diag *diag);
/* The text of each sample, made in the result's arena, or NULL. */
const char *const *ctc_decode(const Dictionary *dictionary, const Result *result, int output,
                              Diag *diag);

#endif
