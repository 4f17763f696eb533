/* usage: check-models SEED...
 *
 * The folder SEED holds model.onnx, two feeds in in0/ and in1/, and their results in out0/ and
 * out1/. Those results must come from the graph as imported, after each float pass, after those
 * passes in a random order, and from the kernels. In float and in INT8, the graph must survive as
 * .qir and its bundle must give the executor's bytes. Prints a line for each model: its first
 * fault, or "ok" and each output's SQNR in INT8 on the first feed, which is also the calibration
 * data. */
#include "codegen/bundle.h"
#include "codegen/executor.h"
#include "compiler/compile.h"
#include "compiler/data/array.h"
#include "compiler/running/shared_object.h"
#include "grammar/qir.h"
#include "ir/eval.h"
#include "tests/support/test.h"

#include <dlfcn.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { FEEDS = 2, BUNDLES = 2 };
/* Of an output's largest magnitude. */
static const double TOLERANCE = 1e-4;

typedef struct {
    const char *name, *folder;
    Tensor *out[FEEDS]; /* from the executor */
} Bundle;

typedef struct {
    Arena *arena;
    Diag diag;
    const char *seed, *model;
    const char *stage; /* for the message */
    bool ok;
    int input_count, output_count;
    Tensor *in[FEEDS], *expected[FEEDS];
    Bundle bundles[BUNDLES]; /* float, INT8 */
} Case;

static Tensor *read_ports(Case *c, const char *role, int feed, Ports ports) {
    Tensor *tensors = NEW_ARRAY(c->arena, Tensor, ports.count);
    ArrayReader reader = {0};
    for (int i = 0; tensors && i < ports.count; i++) {
        const Port *port = &ports.items[i];
        const char *path =
            arena_printf(c->arena, "%s/%s%d/%s.npy", c->seed, role, feed, port->name);
        Array array;
        if (!npy_open(c->arena, path, &array, &c->diag))
            return NULL;
        tensors[i] = tensor_create(c->arena, port->type.elem, array.rank, array.shape);
        if (!array_read(&reader, &array, 0, array.elements, port->type.elem, tensors[i].data,
                        &c->diag))
            tensors = NULL;
        array_reader_close(&reader);
    }
    return tensors;
}

static bool read_feeds(Case *c, const Graph *g) {
    c->input_count = g->inputs.count;
    c->output_count = g->outputs.count;
    for (int feed = 0; feed < FEEDS; feed++) {
        c->in[feed] = read_ports(c, "in", feed, graph_input_ports(c->arena, g));
        c->expected[feed] = read_ports(c, "out", feed, graph_output_ports(c->arena, g));
        if (!c->in[feed] || !c->expected[feed])
            return false;
    }
    return true;
}

static bool has_shape(const Tensor *t, int rank, const int64_t *shape) {
    return t->rank == rank && !memcmp(t->shape, shape, (size_t)rank * sizeof *shape);
}

static bool check_results(Case *c, int feed, const Tensor *out) {
    for (int k = 0; k < c->output_count; k++) {
        const Tensor *want = &c->expected[feed][k], *got = &out[k];
        if (!has_shape(want, got->rank, got->shape))
            return diag_error(&c->diag, "feed %d, output %d has the shape %s, not %s", feed, k,
                              shape_text(c->arena, got->rank, got->shape),
                              shape_text(c->arena, want->rank, want->shape));
        double peak = 0;
        int64_t count = tensor_elements(want);
        for (int64_t i = 0; want->elem == ELEM_F32 && i < count; i++)
            peak = fmax(peak, fabs(tensor_get(want, i)));
        for (int64_t i = 0; i < count; i++)
            if (!(fabs(tensor_get(got, i) - tensor_get(want, i)) <= TOLERANCE * peak))
                return diag_error(&c->diag, "feed %d, output %d has %g at %d, not %g", feed, k,
                                  tensor_get(got, i), (int)i, tensor_get(want, i));
    }
    return true;
}

static bool check_evaluation(Case *c, const Graph *g, int feed) {
    Arena *arena = arena_create();
    Tensor *out = NEW_ARRAY(arena, Tensor, c->output_count);
    bool ok = graph_eval(arena, g, c->in[feed], out, &c->diag) && check_results(c, feed, out);
    arena_free(arena);
    return ok;
}

/* The feeds take turns, since the evaluator is slow. */
static bool check_passes(Case *c, const Graph *imported, bool shuffled) {
    uint64_t random = strtoull(c->seed, NULL, 10);
    Graph *g = graph_copy(c->arena, imported);
    PassRunner *runner = pass_runner_start(g, NULL, NULL);
    int count = 0;
    while (!passes[count].quantizes)
        count++;
    c->stage = "import";
    for (int i = 0; i < count; i++) {
        random = scatter_bits(random);
        const Pass *pass = &passes[shuffled ? (int)(random % (uint64_t)count) : i];
        c->stage = arena_printf(c->arena, "%s,%s", c->stage, pass->name);
        if (!pass_runner_run(runner, pass) || !check_evaluation(c, g, i % FEEDS))
            return false;
    }
    return true;
}

/* The graph as read back from its text, or NULL. */
static const Graph *through_text(Case *c, const Graph *g) {
    const char *text = graph_text(c->arena, g);
    const Graph *again = qir_parse(c->arena, text, NULL, &c->diag);
    if (!again || strcmp(text, graph_text(c->arena, again)) == 0)
        return again;
    diag_error(&c->diag, "its .qir changes when it is read and printed");
    return NULL;
}

static bool check_imported(Case *c) {
    Model model;
    c->stage = "import";
    if (!import_model(c->arena, c->model, NULL, &model, &c->diag) ||
        !import_check_supported(model.graph, &c->diag) || !read_feeds(c, model.graph) ||
        !check_evaluation(c, model.graph, 0))
        return false;
    c->stage = "import, as .qir";
    const Graph *again = through_text(c, model.graph);
    return again && check_evaluation(c, again, 1) && check_passes(c, model.graph, false) &&
           check_passes(c, model.graph, true);
}

static bool execute(Case *c, const Graph *g, Bundle *bundle) {
    Executor *executor = executor_create(g, &(ExecutorOptions){.threads = 1}, &c->diag);
    bool ok = executor;
    for (int feed = 0; ok && feed < FEEDS; feed++) {
        bundle->out[feed] = NEW_ARRAY(c->arena, Tensor, c->output_count);
        ok = executor_run(executor, c->arena, c->in[feed], bundle->out[feed], &c->diag);
    }
    executor_free(executor);
    return ok;
}

/* The bundle is made of the graph, and the executor runs what its text gives. */
static bool compile(Case *c, bool int8) {
    CompileOptions options = {.model = c->model, .optimization = 1, .threads = 1};
    options.calibration.path = int8 ? path_join(c->arena, c->seed, "in0") : NULL;
    /* These models mix the rows of a batch. */
    options.calibration.batch = (int)c->in[0][0].shape[0];
    Strings names = {0};
    for (int i = 0; i < pass_count; i++)
        LIST_PUSH(c->arena, &names, passes[i].name);
    Bundle *bundle = &c->bundles[int8];
    c->stage = bundle->name = arena_printf(c->arena, "%s_%s", int8 ? "int8" : "f32", c->seed);
    bundle->folder = path_join(c->arena, c->seed, bundle->name);
    const Graph *g = compile_graph(c->arena, &options, int8 ? &names : NULL, &c->diag);
    const Graph *again = g ? through_text(c, g) : NULL;
    return again && execute(c, again, bundle) &&
           bundle_write(g, &(BundleOptions){bundle->folder, bundle->name}, &c->diag);
}

static bool check_model(Case *c) {
    return check_imported(c) && compile(c, false) && check_results(c, 0, c->bundles[0].out[0]) &&
           check_results(c, 1, c->bundles[0].out[1]) && compile(c, true);
}

/* The length of the name of a static table at `text`, after a space or an ampersand; or 0. */
static size_t table_at(const char *text) {
    static const char *const tables[] = {"exprs",  "scales",  "tensors",
                                         "inputs", "outputs", "steps"};
    for (int i = 0; (*text == ' ' || *text == '&') && i < COUNT(tables); i++) {
        size_t end = 1 + strlen(tables[i]);
        if (!strncmp(text + 1, tables[i], end - 1) && (text[end] == '[' || text[end] == ','))
            return end;
    }
    return 0;
}

/* Starting the C compiler takes longer than a bundle does, so all go into one file. Each table gets
 * the bundle's name after its own. */
static void append_source(const Case *c, const Bundle *bundle, FILE *all) {
    FILE *source = fopen(arena_printf(c->arena, "%s/%s.c", bundle->folder, bundle->name), "r");
    char *line = NULL;
    for (size_t room = 0; source && getline(&line, &room, source) > 0;) {
        const char *rest = line;
        if (strstr(line, "#include \"") == line) {
            fprintf(all, "#include \"%s/%s.h\"\n", bundle->folder, bundle->name);
            continue;
        }
        for (const char *at = line; *at; at++)
            if (table_at(at)) {
                fprintf(all, "%.*s_%s", (int)(at + table_at(at) - rest), rest, bundle->name);
                rest = at + table_at(at);
            }
        fputs(rest, all);
    }
    free(line);
    if (source)
        fclose(source);
}

static void *build_bundles(Arena *arena, const Case *cases, int count) {
    FILE *all = fopen("bundles.c", "w");
    if (!all)
        return NULL;
    for (const Case *c = cases; c < cases + count; c++)
        for (int i = 0; c->ok && i < BUNDLES; i++)
            append_source(c, &c->bundles[i], all);
    fclose(all);
    return shared_object_load(arena, "bundles.c", &(Diag){.stream = stderr});
}

static bool run_feed(Case *c, QccInstance *instance, const Tensor *feed, const Tensor *expected) {
    QccTensor *in = NEW_ARRAY(c->arena, QccTensor, c->input_count);
    QccTensor *out = NEW_ARRAY(c->arena, QccTensor, c->output_count);
    for (int i = 0; i < c->input_count; i++) {
        in[i] = (QccTensor){feed[i].data, feed[i].rank};
        memcpy(in[i].shape, feed[i].shape, sizeof in[i].shape);
    }
    QccError error;
    bool ran = qcc_prepare(instance, in, out, &error) == QCC_OK;
    for (int i = 0; ran && i < c->output_count; i++)
        out[i].data = arena_alloc(c->arena, out[i].capacity, elem_size(expected[i].elem));
    if (!ran || qcc_run(instance, in, out, &error) != QCC_OK)
        return diag_error(&c->diag, "%s", error.message);
    for (int i = 0; i < c->output_count; i++)
        if (!has_shape(&expected[i], out[i].rank, out[i].shape) ||
            memcmp(out[i].data, expected[i].data, tensor_bytes(&expected[i])) != 0)
            return diag_error(&c->diag, "output %d of the bundle is not the executor's", i);
    return true;
}

static bool check_bundle(Case *c, const Bundle *bundle, void *library) {
    const QccProgram *program = dlsym(library, arena_printf(c->arena, "%s_program", bundle->name));
    const char *weights = arena_printf(c->arena, "%s/%s.weights", bundle->folder, bundle->name);
    QccModel *model = NULL;
    QccInstance *instance = NULL;
    QccError error;
    c->stage = bundle->name;
    bool ok = (qcc_model_load(program, weights, &model, &error) == QCC_OK &&
               qcc_instance_create(model, 2, &instance, &error) == QCC_OK) ||
              diag_error(&c->diag, "%s", error.message);
    for (int feed = 0; ok && feed < FEEDS; feed++)
        ok = run_feed(c, instance, c->in[feed], bundle->out[feed]);
    qcc_instance_free(instance);
    qcc_model_free(model);
    return ok;
}

static void report(const Case *c) {
    if (!c->ok) {
        const char *error = c->diag.last_error;
        printf("%s: %.*s\n", c->stage, (int)strcspn(error, "\n"), error);
        return;
    }
    fputs("ok", stdout);
    for (int i = 0; i < c->output_count; i++) {
        const Tensor *want = &c->expected[0][i], *got = &c->bundles[1].out[0][i];
        printf(" %.1f", has_shape(want, got->rank, got->shape) ? sqnr_db(want, got) : -INFINITY);
    }
    putchar('\n');
}

int main(int argc, char **argv) {
    Arena *arena = arena_create();
    int count = argc - 1;
    Case *cases = NEW_ARRAY(arena, Case, count);
    for (int i = 0; i < count; i++) {
        /* Says which model it was if the process dies. */
        fprintf(stderr, "%s\n", argv[i + 1]);
        cases[i] = (Case){arena, .seed = argv[i + 1]};
        cases[i].model = path_join(arena, cases[i].seed, "model.onnx");
        cases[i].ok = check_model(&cases[i]);
    }
    void *library = build_bundles(arena, cases, count);
    for (Case *c = cases; library && c < cases + count; c++) {
        for (int i = 0; c->ok && i < BUNDLES; i++)
            c->ok = check_bundle(c, &c->bundles[i], library);
        report(c);
    }
    arena_free(arena);
    return !library;
}
