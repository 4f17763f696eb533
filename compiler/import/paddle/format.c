/* PaddlePaddle inference models, given as the graph, the weights or their folder. */
#include "compiler/import/paddle/paddle.h"
#include "compiler/import/wire_scan.h"
#include "ir/map.h"
#include "ir/spelling.h"

#include <dirent.h>
#include <stdlib.h>
#include <string.h>

/* A first block, which starts with its number, 0, and that of its parent. */
static bool starts_as_program(Bytes start) {
    return wire_take_length(&start, 1) >= 0 && start.size >= 3 &&
           memcmp(start.data, "\x08\x00\x10", 3) == 0;
}

static bool starts_as_pir(Bytes start) {
    const char *text = (const char *)bytes_skip_bom(start).data;
    return text[strspn(text, " \t\r\n")] == '{' && strstr(text, "\"base_code\"");
}

typedef enum { NO_GRAPH, PROGRAM, PIR } GraphKind;

static GraphKind graph_kind(const char *path) {
    uint8_t data[256] = {0};
    FILE *stream = path_is_file(path) ? fopen(path, "rb") : NULL;
    if (!stream)
        return NO_GRAPH;
    Bytes start = {data, fread(data, 1, sizeof data - 1, stream)};
    fclose(stream);
    return starts_as_program(start) ? PROGRAM : starts_as_pir(start) ? PIR : NO_GRAPH;
}

static const char *with_extension(Arena *arena, const char *path, const char *extension) {
    return arena_printf(arena, "%.*s%s", (int)(strrchr(path, '.') - path), path, extension);
}

/* Paddle 3 can leave both kinds of graph beside one weights file, and then reads the newer. */
static bool is_superseded(Arena *arena, const char *path) {
    return path_has_extension(path, ".pdmodel") &&
           graph_kind(with_extension(arena, path, ".json")) == PIR;
}

static void add_graph(Arena *arena, Strings *graphs, const char *path) {
    if (graph_kind(path) && !is_superseded(arena, path))
        LIST_PUSH(arena, graphs, path);
}

static void add_folder(Arena *arena, Strings *graphs, const char *folder) {
    struct dirent **entries;
    int count = scandir(folder, &entries, NULL, alphasort);
    for (int i = 0; i < count; i++) {
        add_graph(arena, graphs, path_join(arena, folder, entries[i]->d_name));
        free(entries[i]);
    }
    if (count >= 0)
        free((void *)entries);
}

/* The graph files that a path can mean. */
static Strings find_graphs(Arena *arena, const char *path) {
    Strings graphs = {0};
    const char *base = path_base(path), *folder = path_folder(arena, path);
    if (path_is_folder(path)) {
        add_folder(arena, &graphs, path);
    } else if (graph_kind(path)) {
        LIST_PUSH(arena, &graphs, path);
    } else if (path_has_extension(path, ".pdiparams")) {
        add_graph(arena, &graphs, with_extension(arena, path, ".json"));
        add_graph(arena, &graphs, with_extension(arena, path, ".pdmodel"));
    } else if (strcmp(base, "__params__") == 0 || strcmp(base, "params") == 0) {
        add_graph(arena, &graphs, path_join(arena, folder, "__model__"));
        add_graph(arena, &graphs, path_join(arena, folder, "model"));
    }
    return graphs;
}

static bool recognise(const char *path, Bytes start) {
    (void)start;
    Arena *arena = arena_create();
    bool found = find_graphs(arena, path).count;
    arena_free(arena);
    return found;
}

static bool read_model(Arena *arena, const char *path, Source *source, Model *model, Diag *diag) {
    Strings graphs = find_graphs(arena, path);
    if (graphs.count != 1) {
        diag_error(diag, "holds %d Paddle models", graphs.count);
        diag_note(diag, "pass one of them: %s", joined_text(arena, graphs, ", "));
        return false;
    }
    PaddleReader r = {arena, diag, graphs.items[0], source, model};
    LIST_PUSH(arena, &model->files, r.path);
    return (graph_kind(r.path) == PIR ? paddle_read_pir(&r) : paddle_read_program(&r)) &&
           paddle_read_weights(&r);
}

static void respell(SourceNode *node) {
    size_t length = strlen(PADDLE_PIR_PREFIX);
    const PirSpelling *s = strncmp(node->op, PADDLE_PIR_PREFIX, length) == 0
                               ? paddle_pir_spelling(node->op + length)
                               : NULL;
    if (s)
        node->op = s->op ? s->op : s->pir;
}

/* Drops the inputs, such as labels, that only feed branches which no output needs. */
static void drop_idle_inputs(Arena *arena, Source *source) {
    Map needed = {0}, read = {0};
    for (int i = 0; i < source->outputs.count; i++)
        map_put(arena, &needed, source->outputs.items[i], source);
    for (int i = source->nodes.count - 1; i >= 0; i--) {
        const SourceNode *node = &source->nodes.items[i];
        bool is_needed = false;
        for (int k = 0; k < node->outputs.count; k++)
            is_needed = is_needed || map_get(&needed, node->outputs.items[k].name);
        for (int k = 0; k < node->inputs.count; k++)
            map_put(arena, is_needed ? &needed : &read, node->inputs.items[k].name, source);
    }
    Strings kept = {0};
    for (int i = 0; i < source->inputs.count; i++)
        if (map_get(&needed, source->inputs.items[i]) || !map_get(&read, source->inputs.items[i]))
            LIST_PUSH(arena, &kept, source->inputs.items[i]);
    source->inputs = kept;
}

static void mark_last_squeezes(Arena *arena, Source *source) {
    static const char *const rank_blind[] = {"assign", "scale", "sigmoid", NULL};
    Map relied_on = {0};
    for (int i = source->nodes.count - 1; i >= 0; i--) {
        SourceNode *node = &source->nodes.items[i];
        bool is_last = node->outputs.count && !map_get(&relied_on, node->outputs.items[0].name);
        if (is_last && strncmp(node->op, "squeeze", strlen("squeeze")) == 0)
            LIST_PUSH(arena, &node->attrs, (SourceAttr){PADDLE_ANY_RANK});
        if (is_last && attr_choice(rank_blind, node->op) >= 0)
            continue;
        for (int k = 0; k < node->inputs.count; k++)
            map_put(arena, &relied_on, node->inputs.items[k].name, source);
    }
}

static bool rewrite(Arena *arena, Source *source, const ImportOptions *options, Diag *diag) {
    (void)diag;
    for (int i = 0; i < source->nodes.count; i++)
        respell(&source->nodes.items[i]);
    mark_last_squeezes(arena, source);
    if (!options->outputs.count)
        drop_idle_inputs(arena, source);
    return true;
}

static const ImportRow *const tables[] = {
#define TABLE(name) paddle_##name##_rows,
#include "compiler/import/paddle/tables.def"
#undef TABLE
    NULL};

const Format paddle_format = {.name = "paddle",
                              .title = "Paddle",
                              .recognise = recognise,
                              .read = read_model,
                              .rewrite = rewrite,
                              .tables = tables,
                              .strict_attrs = true};
