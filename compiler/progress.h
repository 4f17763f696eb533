/* A progress bar, drawn only on a terminal. */
#ifndef QCC_COMPILER_PROGRESS_H
#define QCC_COMPILER_PROGRESS_H

#include "ir/diag.h"

#include <stdint.h>

/* Erases the bar when `done` reaches `total`. */
void progress_show(const Diag *diag, const char *what, int64_t done, int64_t total);

#endif
