/* Runs a graph in this process, through the same program and kernels as its bundle. */
#ifndef QCC_CODEGEN_EXECUTOR_H
#define QCC_CODEGEN_EXECUTOR_H

#include "ir/graph.h"
#include "qcc/program.h"

typedef struct Executor Executor;

/* Sees each input and each result of a step, quantized ones as stored, one at a time and in order.
 * The data lasts only for the call, which may come from any thread of the run. */
typedef void ExecutorWatch(void *context, const Value *v, const Tensor *t);

/* A device other than the CPU. */
typedef struct {
    const struct QccBackend *backend;
    const struct QccKernel *(*find_kernel)(const char *name);
} ExecutorDevice;

typedef struct {
    int threads;          /* 0: all that the process may use */
    const char *isa;      /* spelled as for QCC_ISA, and like it a cap; NULL reads the variable */
    const char *provider; /* likewise for QCC_PROVIDER; "own" gives the same bits everywhere */
    ExecutorWatch *watch; /* optional */
    void *context;
    const ExecutorDevice *device; /* optional; it can neither watch nor skip */
} ExecutorOptions;

/* The program with the kernels of `device`, which may be NULL. */
const QccProgram *executor_program(Arena *arena, const QccProgram *cpu,
                                   const ExecutorDevice *device);
/* The graph must not change while the executor lives. */
Executor *executor_create(const Graph *g, const ExecutorOptions *options, Diag *diag);
/* A tensor for each input of the graph, and for each output; those are made in `arena`. */
bool executor_run(Executor *executor, Arena *arena, const Tensor *in, Tensor *out, Diag *diag);
/* Later runs do not compute the nodes marked in `skipped`, which goes by id. The watch is shown the
 * memory of their results all the same, and must fill in those that are needed. */
void executor_skip(Executor *executor, const bool *skipped);
/* How the last run computed a node, as in "int8 direct"; may be empty. */
const char *executor_algorithm(const Executor *executor, const Node *n);
/* Accepts NULL. */
void executor_free(Executor *executor);

#endif
