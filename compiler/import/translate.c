/* From a Source to a graph: the cuts, the inputs and the outputs. */
#include "compiler/import/driver.h"
#include "compiler/import/input_shapes.h"
#include "ir/journal.h"
#include "ir/limits.h"
#include "ir/ops/structure.h"

#include <string.h>

typedef struct {
    Driver driver;
    Scope scope;
    Diag quiet;
    const ImportOptions *options;
    NamedList inputs;
    Strings outputs;
    InputShapes shapes;
} Translation;

static bool start(Translation *t, Arena *arena, Arena *scratch, const Format *format,
                  const Source *source) {
    Graph *g = graph_create(arena, &t->quiet);
    g->stored_bytes = source->stored_bytes;
    journal_start(g);
    t->driver = driver_create(g, scratch, format);
    return scope_open(&t->scope, &t->driver, source, NULL);
}

/* A tensor by its own name, or else by that of its node. */
static Named *find_cut(Translation *t, const char *option, const char *name) {
    const Source *source = t->scope.source;
    Named *named = scope_find(&t->scope, name);
    const char *similar = NULL;
    for (int i = 0; !named && i < source->nodes.count; i++) {
        const SourceNode *node = &source->nodes.items[i];
        const char *result = node->outputs.count ? node->outputs.items[0].name : "";
        if (node->name && strcmp(node->name, name) == 0)
            named = scope_find(&t->scope, result);
        if (strcasestr(result, name))
            similar = result;
    }
    if (!named)
        diag_error(&t->quiet, "%s: the model has no tensor named '%s'%s", option, name,
                   similar ? arena_printf(t->driver.scratch, "; did you mean '%s'?", similar) : "");
    return named;
}

static bool choose_outputs(Translation *t) {
    bool cut = t->options->outputs.count;
    Strings names = cut ? t->options->outputs : t->scope.source->outputs;
    if (names.count > MAX_PORTS)
        return diag_error(&t->quiet, "the model has more than %d outputs; name some with --outputs",
                          MAX_PORTS);
    for (int i = 0; i < names.count; i++) {
        Named *named =
            cut ? find_cut(t, "--outputs", names.items[i]) : scope_find(&t->scope, names.items[i]);
        if (!named)
            return cut ? false
                       : diag_error(&t->quiet, "nothing produces the output '%s'", names.items[i]);
        if (!named->is_output)
            LIST_PUSH(t->driver.scratch, &t->outputs, named->name);
        named->is_output = true;
    }
    return names.count ||
           diag_error(&t->quiet, "the model has no outputs; name some with --outputs");
}

static void add_input(Translation *t, Named *named) {
    for (int i = 0; i < t->inputs.count; i++)
        if (t->inputs.items[i] == named)
            return;
    LIST_PUSH(t->driver.scratch, &t->inputs, named);
}

static bool choose_ports(Translation *t) {
    const Source *source = t->scope.source;
    for (int i = 0; i < t->options->inputs.count; i++) {
        Named *named = find_cut(t, "--inputs", t->options->inputs.items[i]);
        if (!named)
            return false;
        named->is_input = true;
        add_input(t, named);
    }
    if (!choose_outputs(t) || !scope_prune(&t->scope, t->outputs))
        return false;
    for (int i = 0; i < t->inputs.count; i++)
        if (t->inputs.items[i]->producer && !t->inputs.items[i]->wanted)
            return diag_error(&t->quiet, "--inputs: no output depends on '%s'",
                              t->inputs.items[i]->name);
    bool cut = t->options->inputs.count || t->options->outputs.count;
    for (int i = 0; i < source->inputs.count; i++) {
        Named *named = scope_find(&t->scope, source->inputs.items[i]);
        if (named && (named->wanted || !cut))
            add_input(t, named);
    }
    return true;
}

static bool translate(Translation *t);

/* The type of a tensor inside the model, from a trial import of all that leads up to it. */
static Type inferred_type(Translation *t, const Named *named) {
    ImportOptions options = {0};
    Arena *scratch = t->driver.scratch;
    LIST_PUSH(scratch, &options.outputs, named->name);
    Translation *trial = NEW(scratch, Translation);
    trial->options = &options;
    if (start(trial, scratch, scratch, t->driver.format, t->scope.source) && translate(trial))
        return trial->driver.g->outputs.items[0]->in[0]->type;
    return (Type){.rank = RANK_UNKNOWN};
}

static Type input_type(Translation *t, const Named *named) {
    const SourceTensor *declared = named->declared;
    if (declared && declared->value)
        return tensor_type(declared->value);
    Type type = named->producer ? inferred_type(t, named) : (Type){.rank = RANK_UNKNOWN};
    return type.rank == RANK_UNKNOWN && declared ? declared->type : type;
}

/* An input that qcc cannot type is opaque too, so that the graph can be looked at. */
static Value *make_input(Graph *g, const Named *named, const Type *type) {
    const char *name = arena_strdup(g->arena, named->name);
    const char *problem = named->declared ? named->declared->problem : NULL;
    if (!problem && type->rank != RANK_UNKNOWN)
        return build_input(g, name, type);
    const char *reason =
        problem ? arena_printf(g->arena, "it %s", problem)
                : arena_printf(g->arena, "its shape is unknown; give it with --input-shape %s=...",
                               name);
    LIST_PUSH(g->arena, &g->sources, name);
    Value *v = build(g, OP_OPAQUE, &(OpaqueAttrs){"input", reason, 1}, 0, NULL);
    g->sources = (Strings){0};
    if (v)
        v->name = name;
    return v;
}

static bool make_inputs(Translation *t) {
    Graph *g = t->driver.g;
    for (int i = 0; i < t->inputs.count; i++)
        input_shapes_add(g->arena, &t->shapes, t->inputs.items[i]->name,
                         input_type(t, t->inputs.items[i]));
    if (!input_shapes_apply(g->arena, &t->shapes, t->options->input_shapes, &t->quiet))
        return false;
    for (int i = 0; i < t->inputs.count; i++)
        t->inputs.items[i]->value =
            make_input(g, t->inputs.items[i], &t->shapes.inputs.items[i].type);
    return !g->failed;
}

static bool make_outputs(Translation *t) {
    Graph *g = t->driver.g;
    graph_build_before(g, NULL);
    for (int i = 0; i < t->outputs.count; i++) {
        Named *named = scope_find(&t->scope, t->outputs.items[i]);
        if (named->dead)
            return diag_error(&t->quiet, "the output '%s' lies on a branch that is never taken",
                              named->name);
        Value *v = scope_value(&t->scope, named);
        if (!v)
            return diag_error(&t->quiet, "the output '%s' %s", named->name,
                              named->declared->problem);
        build_output(g, named->name, v);
    }
    return !g->failed;
}

static bool check_well_formed(Translation *t) {
    for (int i = 0; i < t->driver.malformed.count; i++) {
        if (t->driver.malformed.items[i].opaque->erased)
            continue;
        diag_error(&t->quiet, "%s", t->driver.malformed.items[i].message);
        for (int k = 0; k < t->options->input_shapes.count; k++)
            diag_note(&t->quiet, "check that the model can take --input-shape %s",
                      t->options->input_shapes.items[k]);
        return false;
    }
    return true;
}

static bool translate(Translation *t) {
    if (!choose_ports(t) || !make_inputs(t) || !scope_import(&t->scope) || !make_outputs(t))
        return false;
    graph_sweep(t->driver.g);
    return check_well_formed(t) && input_shapes_check(&t->shapes, t->driver.g, &t->quiet);
}

/* Says aloud what the quiet diag heard: an error, and a note on each later line. */
static void report(Translation *t, Diag *diag) {
    char *rest = t->quiet.last_error;
    diag_error(diag, "%s", strsep(&rest, "\n"));
    while (rest)
        diag_note(diag, "%s", strsep(&rest, "\n"));
}

static void warn_of_stand_ins(const Translation *t, Diag *diag) {
    for (int i = 0; i < t->inputs.count; i++) {
        const SourceTensor *declared = t->inputs.items[i]->declared;
        if (declared && declared->stored)
            diag_warning(diag, "the input '%s' is %s; qcc takes it, and computes, in f32",
                         declared->name, declared->stored);
    }
}

Graph *translate_source(Arena *arena, const Format *format, const Source *source,
                        const ImportOptions *options, Diag *diag) {
    Arena *scratch = arena_create();
    Translation t = {.options = options};
    bool done = start(&t, arena, scratch, format, source) && translate(&t);
    if (done) {
        driver_copy_constants(&t.driver);
        scope_start_histories(&t.scope, t.inputs);
        warn_of_stand_ins(&t, diag);
    } else {
        report(&t, diag);
    }
    t.driver.g->diag = diag;
    arena_free(scratch);
    /* Verifying also forgets the known values, which may point into the Source. */
    return done && graph_verify(t.driver.g, "import") ? t.driver.g : NULL;
}
