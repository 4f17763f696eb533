/* Notices inputs that lie far outside the range for which a bundle was calibrated. */
#ifndef QCC_COMPILER_RUNNING_INPUT_WATCH_H
#define QCC_COMPILER_RUNNING_INPUT_WATCH_H

#include "compiler/checks/input_range.h"
#include "compiler/data/data.h"

typedef struct InputWatch InputWatch;

/* `ranges` has an entry for each input, or is NULL. */
InputWatch *input_watch_create(Arena *arena, const Ports *inputs, const InputRange *ranges);
void input_watch_add(InputWatch *watch, const Feed *feed);
void input_watch_warn(const InputWatch *watch, const char *bundle, Diag *diag);

#endif
