/* usage: run-models imported|compiled MODEL...
 *
 * Runs each model on the arrays in0.npy, in1.npy... beside it, and writes MODE0.npy, MODE1.npy...
 * or MODE.error there. "imported" evaluates the graph as the importer made it; "compiled" runs the
 * passes of a float build and the runtime's kernels. Neither needs a C compiler. */
#include "codegen/executor.h"
#include "compiler/compile.h"
#include "compiler/data/array.h"
#include "ir/eval.h"
#include "ir/file.h"

#include <string.h>

typedef struct {
    Arena *arena;
    Diag diag;
    const char *mode, *folder;
    bool compiled;
} Run;

static Graph *load(Run *run, const char *path) {
    if (run->compiled)
        return compile_graph(run->arena, &(CompileOptions){.model = path, .float_only = true}, NULL,
                             &run->diag);
    Model model;
    bool ok = import_model(run->arena, path, NULL, &model, &run->diag) &&
              import_check_supported(model.graph, &run->diag);
    return ok ? model.graph : NULL;
}

static bool read_input(Run *run, int index, Elem elem, Tensor *t) {
    Array array;
    if (!npy_open(run->arena, arena_printf(run->arena, "%s/in%d.npy", run->folder, index), &array,
                  &run->diag))
        return false;
    *t = tensor_create(run->arena, elem, array.rank, array.shape);
    ArrayReader reader = {0};
    bool ok = array_read(&reader, &array, 0, array.elements, elem, t->data, &run->diag);
    array_reader_close(&reader);
    return ok;
}

static bool execute(Run *run, const Graph *g, const Tensor *in, Tensor *out) {
    if (!run->compiled)
        return graph_eval(run->arena, g, in, out, &run->diag);
    Executor *executor = executor_create(g, &(ExecutorOptions){.threads = 1}, &run->diag);
    bool ok = executor && executor_run(executor, run->arena, in, out, &run->diag);
    executor_free(executor);
    return ok;
}

/* The tensor, or without one the error. */
static bool write_result(Run *run, const char *suffix, const Tensor *t) {
    NewFile file;
    const char *path = arena_printf(run->arena, "%s/%s%s", run->folder, run->mode, suffix);
    if (!new_file_open(run->arena, path, &file, &run->diag))
        return false;
    if (t)
        npy_write(file.stream, t);
    else
        fputs(run->diag.last_error, file.stream);
    return new_file_commit(&file, &run->diag);
}

static bool run_model(Run *run, const char *path) {
    Graph *g = load(run, path);
    if (!g)
        return false;
    Tensor *in = NEW_ARRAY(run->arena, Tensor, g->inputs.count);
    Tensor *out = NEW_ARRAY(run->arena, Tensor, g->outputs.count);
    for (int i = 0; i < g->inputs.count; i++)
        if (!read_input(run, i, g->inputs.items[i]->out[0]->type.elem, &in[i]))
            return false;
    bool ok = execute(run, g, in, out);
    for (int i = 0; ok && i < g->outputs.count; i++)
        ok = write_result(run, arena_printf(run->arena, "%d.npy", i), &out[i]);
    return ok;
}

int main(int argc, char **argv) {
    bool ok = argc > 2;
    for (int i = 2; ok && i < argc; i++) {
        /* Says which model it was if the process dies. */
        fprintf(stderr, "%s\n", argv[i]);
        Run run = {arena_create(), .mode = argv[1], .compiled = strcmp(argv[1], "compiled") == 0};
        run.folder = path_folder(run.arena, argv[i]);
        ok = run_model(&run, argv[i]) || write_result(&run, ".error", NULL);
        arena_free(run.arena);
    }
    return !ok;
}
