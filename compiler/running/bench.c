#include "compiler/running/bench.h"

#include "compiler/data/text.h"
#include "runtime/cpu/layer/peak.h"
#include "runtime/model.h"

#include <string.h>
#include <time.h>

enum { LEAST_RUNS = 5, MOST_RUNS = 200000, WARM_UP_RUNS = 2, MOST_PROFILED_RUNS = 51 };

/* A letter in the text leaves that extent to its default. */
static bool bind_extents(Bench *b, const Port *port, const char *text, DimBindings *bindings) {
    char *copy = arena_strdup(b->arena, text), *rest = NULL;
    int axis = 0;
    for (char *word = strtok_r(copy, "x,", &rest); word;
         word = strtok_r(NULL, "x,", &rest), axis++) {
        int64_t extent;
        if (axis == port->type.rank)
            return false;
        if (!text_to_integer(word, &extent)) {
            if (*word < 'A')
                return false;
            continue;
        }
        Dim d = dim_substitute(b->arena, port->type.dim[axis], bindings);
        if (dim_is_constant(d) ? d.value != extent : extent < 1 || extent > DIM_LIMIT)
            return false;
        if (!dim_is_constant(d))
            LIST_PUSH(b->arena, bindings, (DimBinding){dim_as_atom(d)->name, dim_of(extent)});
    }
    return axis == port->type.rank;
}

static bool bind_shape(Bench *b, const char *text, DimBindings *bindings) {
    const Ports *inputs = &b->runner->inputs;
    const char *equals = strrchr(text, '=');
    Strings known = {0};
    const char *name = equals ? arena_strndup(b->arena, text, (size_t)(equals - text)) : NULL;
    for (const Port *port = inputs->items; port < inputs->items + inputs->count; port++) {
        if ((name ? strcmp(port->name, name) == 0 : inputs->count == 1) &&
            bind_extents(b, port, equals ? equals + 1 : text, bindings))
            return true;
        LIST_PUSH(b->arena, &known,
                  arena_printf(b->arena, "'%s' %s", port->name, type_text(b->arena, &port->type)));
    }
    return diag_file_error(b->diag, b->runner->path,
                           "--input-shape %s does not fit the bundle, which takes %s", text,
                           joined_text(b->arena, known, ", "));
}

/* The user's extents come first, then the batch size, then what the bundle was tuned for. */
static bool choose_shapes(Bench *b, const BenchOptions *options, Ports *ports) {
    const Runner *r = b->runner;
    DimBindings bindings = {0};
    for (int i = 0; i < options->input_shapes.count; i++)
        if (!bind_shape(b, options->input_shapes.items[i], &bindings))
            return false;
    for (int i = 0; i < r->inputs.count; i++) {
        const Type *t = &r->inputs.items[i].type;
        if (t->rank && !dim_is_constant(t->dim[0]))
            LIST_PUSH(b->arena, &bindings,
                      (DimBinding){dim_as_atom(t->dim[0])->name,
                                   dim_of(options->batch ? options->batch : 1)});
    }
    for (int i = 0; i < r->typical.count; i++)
        LIST_PUSH(b->arena, &bindings, r->typical.items[i]);
    for (int i = 0; i < r->inputs.count; i++) {
        Port port = r->inputs.items[i];
        for (int axis = 0; axis < port.type.rank; axis++)
            port.type.dim[axis] = dim_substitute(b->arena, port.type.dim[axis], &bindings);
        LIST_PUSH(b->arena, ports, port);
    }
    return true;
}

bool bench_prepare(Bench *b, const BenchOptions *options) {
    Ports ports = {0};
    if (!choose_shapes(b, options, &ports))
        return false;
    DataOptions random = {"random", options->preprocess};
    Dataset *data = dataset_open(b->arena, &random, &ports, b->diag);
    bool ok = data && dataset_read(data, 0, b->arena, &b->feed, b->diag);
    dataset_close(data);
    if (ok && options->batch && b->feed.rows != options->batch) {
        diag_file_error(b->diag, b->runner->path,
                        "cannot run a batch of %d: its shape fixes it at %d", options->batch,
                        b->feed.rows);
        diag_note(b->diag, "compile with a letter for the batch, as in --input-shape Nx3x224x224");
        return false;
    }
    b->feed.files = &b->runner->path;
    return ok && runner_prepare(b->runner, b->arena, &b->feed, &b->call, b->diag);
}

double bench_clock(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

bool bench_time(Bench *b, int least, double seconds, Numbers *times) {
    double begin = bench_clock();
    while (times->count < least || (bench_clock() - begin < seconds && times->count < MOST_RUNS)) {
        double start = bench_clock();
        if (!runner_call(b->runner, &b->feed, &b->call, b->diag))
            return false;
        double milliseconds = (bench_clock() - start) * 1e3;
        LIST_PUSH(b->arena, times, milliseconds);
    }
    return true;
}

/* In GMAC/s, of all the instance's threads if each had a core. */
static double measure_peak(const Runner *runner, bool int8) {
    enum { BURSTS = 100 };
    double best = 0;
    for (int i = 0; i < BURSTS; i++) {
        double start = bench_clock(), macs = (double)qcc_peak_burst(runner->model->isa, int8);
        double rate = macs / (bench_clock() - start) * 1e-9;
        best = rate > best ? rate : best;
    }
    return best * qcc_instance_threads(runner->instance);
}

/* Apart from the timed runs, since reading the clock at each step slows a run. */
static json_t *profile(Bench *b, int runs) {
    QccInstance *instance = b->runner->instance;
    qcc_profile_enable(instance, 1);
    Numbers *times = NULL;
    for (int run = 0; run < runs; run++) {
        if (!runner_call(b->runner, &b->feed, &b->call, b->diag))
            return NULL;
        times = times ? times : NEW_ARRAY(b->arena, Numbers, qcc_profile_count(instance));
        for (int i = 0; i < qcc_profile_count(instance); i++)
            LIST_PUSH(b->arena, &times[i], qcc_profile_step(instance, i).seconds * 1e3);
    }
    double total = 0;
    for (int i = 0; times && i < qcc_profile_count(instance); i++)
        total += numbers_quantile(&times[i], 0.5);
    bool on_cpu = b->runner->target == TARGET_CPU;
    const double peaks[] = {on_cpu ? measure_peak(b->runner, false) : 0,
                            on_cpu ? measure_peak(b->runner, true) : 0};
    json_t *steps = json_array();
    for (int i = 0; times && i < qcc_profile_count(instance); i++) {
        QccStepProfile step = qcc_profile_step(instance, i);
        double ms = numbers_quantile(&times[i], 0.5),
               rate = ms > 0 ? (double)step.macs / ms * 1e-6 : 0;
        double peak = peaks[strstr(step.algorithm, "int8") != NULL];
        json_array_append_new(
            steps,
            json_pack("{ss ss ss sf sf sI sf so*}", "name", utf8_repair(b->arena, step.name),
                      "kernel", step.kernel, "algorithm", step.algorithm, "ms", ms, "share",
                      total > 0 ? ms / total : 0, "macs", (json_int_t)step.macs, "gmacs_per_second",
                      rate, "share_of_peak", on_cpu ? json_real(rate / peak) : NULL));
    }
    return steps;
}

static json_t *shapes_json(const Bench *b) {
    json_t *shapes = json_object();
    for (int i = 0; i < b->runner->inputs.count; i++) {
        json_t *shape = json_array();
        for (int axis = 0; axis < b->feed.tensors[i].rank; axis++)
            json_array_append_new(shape, json_integer(b->feed.tensors[i].shape[axis]));
        json_object_set_new(shapes, b->runner->inputs.items[i].name, shape);
    }
    return shapes;
}

json_t *bench_figures(Bench *b) {
    double median = numbers_quantile(&b->times, 0.5), low = numbers_quantile(&b->times, 0.1),
           high = numbers_quantile(&b->times, 0.9);
    return json_pack("{sf sf sf sf sf sf si si si ss ss so}", "median_ms", median, "min_ms",
                     numbers_quantile(&b->times, 0), "items_per_second",
                     b->feed.rows * 1e3 / median, "p10_ms", low, "p90_ms", high, "spread",
                     (high - low) / median, "runs", b->times.count, "batch", b->feed.rows,
                     "threads", qcc_instance_threads(b->runner->instance), "isa",
                     qcc_model_isa(b->runner->model), "precision", b->runner->precision, "inputs",
                     shapes_json(b));
}

json_t *bench_bundle(Arena *arena, Runner *runner, const BenchOptions *options, Diag *diag) {
    Bench b = {arena, diag, runner};
    Numbers warm_up = {0};
    if (!bench_prepare(&b, options) ||
        !bench_time(&b, WARM_UP_RUNS, options->seconds / 5, &warm_up) ||
        !bench_time(&b, options->runs ? options->runs : LEAST_RUNS,
                    options->runs ? 0 : options->seconds, &b.times))
        return NULL;
    json_t *steps = NULL;
    if (options->profile &&
        !(steps =
              profile(&b, b.times.count < MOST_PROFILED_RUNS ? b.times.count : MOST_PROFILED_RUNS)))
        return NULL;
    json_t *figures = bench_figures(&b);
    if (steps)
        json_object_set_new(figures, "profile", steps);
    return figures;
}
