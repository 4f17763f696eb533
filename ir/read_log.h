/* The files and folders that this process has read, for a build system to watch. Readers lie at
 * every level and share no context, so the log is the process's own. */
#ifndef QCC_IR_READ_LOG_H
#define QCC_IR_READ_LOG_H

#include "ir/arena.h"

/* Nothing is kept until this is called. */
void read_log_start(void);
/* A file whose content matters, or a folder whose list of names does. From any thread. */
void read_log_add(const char *path);
/* Each path once, in byte order. */
Strings read_log_paths(Arena *arena);

#endif
