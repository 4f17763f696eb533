#include "compiler/import/driver.h"
#include "compiler/import/foreign.h"
#include "grammar/qir.h"
#include "ir/limits.h"

#include <string.h>

static void count_ops(Arena *arena, Strings ops, Model *model) {
    strings_sort(ops);
    for (int i = 0; i < ops.count; i++) {
        if (!i || strcmp(ops.items[i], ops.items[i - 1]) != 0)
            LIST_PUSH(arena, &model->source_ops, (OpCount){arena_strdup(arena, ops.items[i])});
        model->source_ops.items[model->source_ops.count - 1].count++;
    }
}

static bool import_qir(Arena *arena, const char *path, const ImportOptions *options, Model *model,
                       Diag *diag) {
    Graph *g = qir_read(arena, path, diag);
    if (!g)
        return false;
    *model = (Model){g, "qir", ""};
    LIST_PUSH(arena, &model->files, arena_strdup(arena, path));
    Strings ops = {0};
    FOR_EACH_NODE (n, g)
        if (n->op != OP_INPUT && n->op != OP_OUTPUT)
            LIST_PUSH(arena, &ops, n->desc->name);
    count_ops(arena, ops, model);
    return cut_graph(g, options);
}

/* With `shapes`, each name is followed by "=SHAPE", or left off. */
static Strings source_names(Arena *arena, const Format *format, Strings given, bool shapes) {
    Strings names = {0};
    for (int i = 0; i < given.count; i++) {
        const char *text = given.items[i], *end = shapes ? strrchr(text, '=') : text + strlen(text);
        if (end && format->tensor_name) {
            const char *name = arena_strndup(arena, text, (size_t)(end - text));
            text = arena_printf(arena, "%s%s", format->tensor_name(arena, name), end);
        }
        LIST_PUSH(arena, &names, text);
    }
    return names;
}

static bool import_source(Arena *arena, Arena *scratch, const Format *format, const char *path,
                          const ImportOptions *given, Model *model, Diag *diag) {
    Source source = {0};
    Model read = {.detail = ""};
    if (!format->read(scratch, path, &source, &read, diag))
        return false;
    if (source.inputs.count > MAX_PORTS)
        return diag_error(diag, "the model has more than %d inputs", MAX_PORTS);
    *model = (Model){NULL, format->name, arena_strdup(arena, read.detail)};
    model->missing = read.missing ? arena_strdup(arena, read.missing) : NULL;
    source.stored_bytes = 0;
    for (int i = 0; i < read.files.count; i++) {
        LIST_PUSH(arena, &model->files, arena_strdup(arena, read.files.items[i]));
        source.stored_bytes += file_size(read.files.items[i]);
    }
    Strings ops = {0};
    for (int i = 0; i < source.nodes.count; i++)
        LIST_PUSH(scratch, &ops, source.nodes.items[i].op);
    count_ops(arena, ops, model);
    ImportOptions options = {source_names(scratch, format, given->inputs, false),
                             source_names(scratch, format, given->outputs, false),
                             source_names(scratch, format, given->input_shapes, true)};
    if (format->rewrite && !format->rewrite(scratch, &source, &options, diag))
        return false;
    model->graph = translate_source(arena, format, &source, &options, diag);
    return model->graph;
}

static bool import_file(Arena *arena, Arena *scratch, const char *path,
                        const ImportOptions *options, Model *model, Diag *diag) {
    Bytes start;
    if (!foreign_read_start(scratch, path, &start, diag))
        return false;
    if (start.size && qir_recognise(start))
        return import_qir(arena, path, options, model, diag);
    const Format *format = source_format(path, start);
    return format ? import_source(arena, scratch, format, path, options, model, diag)
                  : foreign_explain(scratch, path, start, diag);
}

bool import_model(Arena *arena, const char *path, const ImportOptions *options, Model *model,
                  Diag *diag) {
    static const ImportOptions defaults;
    const char *outer = diag->file;
    diag->file = path;
    *model = (Model){0};
    Arena *scratch = arena_create();
    bool done = import_file(arena, scratch, path, options ? options : &defaults, model, diag);
    arena_free(scratch);
    diag->file = outer;
    return done;
}
