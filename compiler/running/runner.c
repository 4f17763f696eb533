#include "compiler/running/runner.h"

#include "compiler/inspect/taps.h"
#include "compiler/running/shared_object.h"
#include "compiler/terminal.h"

#include <dlfcn.h>
#include <inttypes.h>
#include <string.h>

/* Buffers are sized by the report, so it must describe this very program. */
static bool ports_match(const Ports *ports, const QccProgram *program, int count,
                        QccPort (*port_at)(const QccProgram *, int)) {
    for (int i = 0; i < count && count == ports->count; i++) {
        QccPort port = port_at(program, i);
        const Type *t = &ports->items[i].type;
        if ((int)port.type != (int)t->elem || port.rank != t->rank)
            return false;
    }
    return count == ports->count;
}

static bool load(Runner *r, int threads, Diag *diag) {
    QccError error;
    return (qcc_model_load(r->program, r->weights, &r->model, &error) == QCC_OK &&
            qcc_instance_create(r->model, threads, &r->instance, &error) == QCC_OK) ||
           diag_file_error(diag, r->path, "%s", error.message);
}

bool runner_reload(Runner *r, Diag *diag) {
    int threads = qcc_instance_threads(r->instance);
    qcc_instance_free(r->instance);
    qcc_model_free(r->model);
    r->instance = NULL;
    r->model = NULL;
    return load(r, threads, diag);
}

bool runner_open_bundle(Arena *arena, const char *folder, int threads, Runner *r, Diag *diag) {
    *r = (Runner){folder};
    const char *name = runner_read_report(arena, r, diag);
    if (!name)
        return false;
    const char *stem = path_join(arena, folder, name), *source = arena_printf(arena, "%s.c", stem);
    if (!path_is_file(source))
        return diag_file_error(diag, source, "is missing from the bundle; compile the model again");
    if (r->target == TARGET_CUDA && !shared_object_load_cuda(arena, folder, diag))
        return false;
    r->library = shared_object_load(arena, source, diag);
    if (!r->library)
        return false;
    const QccProgram *program = dlsym(r->library, arena_printf(arena, "%s_program", name));
    r->program = program;
    r->weights = arena_printf(arena, "%s.weights", stem);
    if (program && !load(r, threads, diag))
        return false;
    if (!program || !ports_match(&r->inputs, program, qcc_input_count(program), qcc_input) ||
        !ports_match(&r->outputs, program, qcc_output_count(program), qcc_output))
        return diag_file_error(diag, source, "does not match report.json; compile the model again");
    return true;
}

bool runner_open_model(Arena *arena, const CompileOptions *options, Runner *r, Diag *diag) {
    *r = (Runner){options->model, "f32"};
    Graph *g = compile_graph(arena, options, NULL, diag);
    ExecutorOptions running = {.threads = options->threads};
    return g && runner_open_graph(arena, options->model, g, &running, r);
}

bool runner_open_graph(Arena *arena, const char *path, const Graph *g,
                       const ExecutorOptions *options, Runner *r) {
    *r = (Runner){path, "f32"};
    r->inputs = graph_input_ports(arena, g);
    r->outputs = graph_output_ports(arena, g);
    r->counted = NEW_ARRAY(arena, bool, r->outputs.count);
    for (int i = 0; i < r->outputs.count; i++) {
        const Type *t = &r->outputs.items[i].type;
        r->counted[i] = t->rank > 0 && dim_find_count(t->dim[0]);
    }
    r->executor = executor_create(g, options, g->diag);
    return r->executor != NULL;
}

void runner_close(Runner *r) {
    taps_close(r->taps);
    executor_free(r->executor);
    qcc_instance_free(r->instance);
    qcc_model_free(r->model);
    if (r->library)
        dlclose(r->library);
}

bool runner_prepare(Runner *r, Arena *arena, const Feed *feed, BundleCall *call, Diag *diag) {
    *call = (BundleCall){NEW_ARRAY(arena, QccTensor, r->inputs.count),
                         NEW_ARRAY(arena, QccTensor, r->outputs.count)};
    for (int i = 0; i < r->inputs.count; i++) {
        call->inputs[i] = (QccTensor){feed->tensors[i].data, feed->tensors[i].rank};
        memcpy(call->inputs[i].shape, feed->tensors[i].shape, sizeof call->inputs[i].shape);
    }
    QccError error;
    if (qcc_prepare(r->instance, call->inputs, call->outputs, &error) != QCC_OK) {
        diag_file_error(diag, feed->files[0], "%s", error.message);
        if (feed->placements && strcmp(feed->files[0], "random") != 0)
            diag_note(diag, "the image was fed as %dx%d; --resize or --multiple gives another size",
                      feed->placements->canvas_height, feed->placements->canvas_width);
        return false;
    }
    for (int i = 0; i < r->outputs.count; i++)
        call->outputs[i].data =
            arena_alloc(arena, call->outputs[i].capacity, elem_size(r->outputs.items[i].type.elem));
    return true;
}

bool runner_call(Runner *r, const Feed *feed, const BundleCall *call, Diag *diag) {
    QccError error;
    return qcc_run(r->instance, call->inputs, call->outputs, &error) == QCC_OK ||
           diag_file_error(diag, feed->files[0], "in the run from sample %" PRId64 ": %s",
                           feed->first_sample, error.message);
}

bool runner_run(Runner *r, Arena *arena, const Feed *feed, Tensor *out, Diag *diag) {
    if (r->executor) {
        const char *outer = diag->file;
        diag->file = feed->files[0];
        bool ok = executor_run(r->executor, arena, feed->tensors, out, diag);
        diag->file = outer;
        return ok;
    }
    BundleCall call;
    if (r->taps)
        taps_begin(r->taps, arena, feed, out);
    if (!runner_prepare(r, arena, feed, &call, diag) || !runner_call(r, feed, &call, diag))
        return false;
    for (int i = 0; i < r->outputs.count - taps_count(r->taps); i++) {
        const QccTensor *t = &call.outputs[i];
        out[i] = (Tensor){r->outputs.items[i].type.elem, t->rank, .data = t->data};
        memcpy(out[i].shape, t->shape, sizeof out[i].shape);
    }
    return !r->taps || taps_end(r->taps, diag);
}

bool runner_run_all(Runner *r, Dataset *data, ResultConsumer *consume, void *context, Diag *diag) {
    bool ok = true;
    int64_t total = dataset_sample_count(data);
    Arena *lasting = arena_create();
    InputWatch *watch = input_watch_create(lasting, &r->inputs, r->ranges);
    for (int64_t i = 0; ok && i < dataset_feed_count(data); i++) {
        Arena *arena = arena_create();
        Tensor *outputs = NEW_ARRAY(arena, Tensor, r->outputs.count);
        Feed feed;
        ok = dataset_read(data, i, arena, &feed, diag) &&
             runner_run(r, arena, &feed, outputs, diag) &&
             consume(context, &(Result){arena, r, &feed, outputs});
        if (ok)
            input_watch_add(watch, &feed);
        progress_show(diag, "running", ok ? feed.first_sample + feed.samples : total, total);
        arena_free(arena);
    }
    if (ok)
        input_watch_warn(watch, r->path, diag);
    arena_free(lasting);
    return ok;
}

/* Whether `counts` holds each sample's number of rows, as detectors return them. */
static bool starts_from_counts(const Tensor *counts, int samples, int64_t rows, int64_t *starts) {
    if ((counts->elem != ELEM_I32 && counts->elem != ELEM_I64) || counts->rank != 1 ||
        counts->shape[0] != samples)
        return false;
    for (int i = 0; i < samples; i++) {
        int64_t count = tensor_get_int(counts, i);
        if (count < 0 || count > rows)
            return false;
        starts[i + 1] = starts[i] + count;
    }
    return starts[samples] == rows;
}

const int64_t *result_row_starts(const Result *result, int output) {
    const Tensor *t = &result->outputs[output];
    int samples = result->feed->rows;
    int64_t *starts = NEW_ARRAY(result->arena, int64_t, samples + 1),
            rows = t->rank ? t->shape[0] : 1;
    const bool *counted = result->runner->counted;
    if (samples == 1 || (rows == samples && !counted[output])) {
        for (int i = 0; i <= samples; i++)
            starts[i] = i * (rows / samples);
        return starts;
    }
    for (int i = 0; counted[output] && i < result->runner->outputs.count; i++)
        if (!counted[i] && starts_from_counts(&result->outputs[i], samples, rows, starts))
            return starts;
    return NULL;
}

int runner_find_output(Arena *arena, const Runner *r, const char *name, Diag *diag) {
    Strings names = {0};
    for (int i = 0; i < r->outputs.count; i++) {
        if (strcmp(r->outputs.items[i].name, name) == 0)
            return i;
        LIST_PUSH(arena, &names, r->outputs.items[i].name);
    }
    diag_file_error(diag, r->path, "has no output '%s'; it has %s", name,
                    quoted_names(arena, names));
    return -1;
}
