/* Output that may go to a terminal. */
#ifndef QCC_COMPILER_TERMINAL_H
#define QCC_COMPILER_TERMINAL_H

#include "ir/arena.h"
#include "ir/diag.h"

/* Replaces control characters, with which a name from a model could steer it. */
const char *printable(Arena *arena, const char *text);
/* Draws a bar, on a terminal only, and erases it when `done` reaches `total`. */
void progress_show(const Diag *diag, const char *what, int64_t done, int64_t total);

#endif
