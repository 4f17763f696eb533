/* The command line and the exit statuses of TensorFlow's Python tools. */
#ifndef QCC_TOOLS_GRAPH_TOOLS_FLAGS_H
#define QCC_TOOLS_GRAPH_TOOLS_FLAGS_H

#include "ir/arena.h"
#include "ir/diag.h"

/* EXIT_REFUSED follows a message on stdout; EXIT_FAILED, one to the Diag. */
typedef enum { EXIT_DONE = 0, EXIT_FAILED = 1, EXIT_REFUSED = 255 } ExitStatus;

typedef enum { FLAG_TEXT, FLAG_BOOL, FLAG_INTEGER, FLAG_REAL } FlagKind;

typedef struct {
    const char *name;
    FlagKind kind;
    const char *text; /* the default, or NULL for none; then the value */
    const char *help;
    double number; /* the value of any kind but text */
} Flag;

typedef struct {
    const char *name, *summary;
    Flag *flags;
    int flag_count;
    const Flag *input; /* names a file that must exist */
    ExitStatus (*run)(Arena *arena, Diag *diag);
} Tool;

/* Fills in the flags, runs the tool and prints its error. */
int tool_main(const Tool *tool, int argc, char **argv);

#endif
