/* Frozen TensorFlow graphs: a GraphDef, binary or as text. */
#include "compiler/import/tensorflow/graph.h"
#include "compiler/import/tensorflow/tensorflow.h"
#include "compiler/import/wire_scan.h"
#include "grammar/protobuf_text.h"

#include <ctype.h>
#include <string.h>

/* A first node, which starts with its name and its operator. */
static bool starts_as_binary(Bytes start) {
    int64_t node = wire_take_length(&start, 1), name = wire_take_length(&start, 1);
    if (name <= 0 || node <= name || (size_t)name > start.size)
        return false;
    return wire_take_length(&(Bytes){start.data + name, start.size - (size_t)name}, 2) > 0;
}

static size_t skip_blanks(Bytes start, size_t at) {
    for (bool comment = false; at < start.size; at++) {
        comment = start.data[at] == '#' || (comment && start.data[at] != '\n');
        if (!comment && !isspace(start.data[at]))
            break;
    }
    return at;
}

static bool starts_as_text(const char *path, Bytes start) {
    static const char *const fields[] = {"node", "library", "versions"};
    start = bytes_skip_bom(start);
    size_t at = skip_blanks(start, 0);
    for (int i = 0; i < COUNT(fields); i++) {
        size_t length = strlen(fields[i]), next = skip_blanks(start, at + length);
        if (next < start.size && memcmp(start.data + at, fields[i], length) == 0)
            return start.data[next] && strchr("{<:[", start.data[next]);
    }
    /* A long licence can fill all that is seen. */
    return at && at == start.size && path_has_extension(path, ".pbtxt");
}

static bool recognise(const char *path, Bytes start) {
    return starts_as_binary(start) || starts_as_text(path, start);
}

static Tf__Graph *parse(Arena *arena, const char *path, Bytes bytes, bool binary, Diag *diag) {
    if (binary)
        return stored_message_from(arena, &tf__graph__descriptor, path, bytes, "TensorFlow graph",
                                   diag);
    return protobuf_text_parse(arena, &tf__graph__descriptor, path, bytes, diag);
}

Tf__Graph *tf_read_graph(Arena *arena, const char *path, bool binary, Diag *diag) {
    Arena *file = arena_create();
    Bytes bytes;
    Tf__Graph *graph = NULL;
    if (file_read(file, path, &bytes, diag)) {
        if (starts_as_binary(bytes) ? !binary : binary && starts_as_text(path, bytes))
            diag_file_error(diag, path, "is a GraphDef %s, where one %s was expected",
                            binary ? "as text" : "in binary", binary ? "in binary" : "as text");
        else
            graph = parse(arena, path, bytes, binary, diag);
    }
    arena_free(file);
    return graph;
}

static bool read_model(Arena *arena, const char *path, Source *source, Model *model, Diag *diag) {
    Arena *file = arena_create();
    Bytes bytes;
    bool read = file_read(file, path, &bytes, diag), binary = read && starts_as_binary(bytes);
    const Tf__Graph *graph = read ? parse(arena, path, bytes, binary, diag) : NULL;
    arena_free(file);
    if (!graph || !tf_read_nodes(arena, graph, (int64_t)bytes.size, source, diag))
        return false;
    model->detail = binary ? "GraphDef" : "GraphDef as text";
    if (source->version)
        model->detail = arena_printf(arena, "%s, version %d", model->detail, (int)source->version);
    LIST_PUSH(arena, &model->files, path);
    return true;
}

static bool rewrite(Arena *arena, Source *source, const ImportOptions *options, Diag *diag) {
    TfGraph g = tf_graph_open(arena, source);
    tf_choose_outputs(&g);
    tf_lift_quantized(&g);
    tf_rewrite_idioms(&g);
    tf_settle_inputs(&g, options, diag);
    return true;
}

static const ImportRow *const tables[] = {
#define TABLE(name) tf_##name##_rows,
#include "compiler/import/tensorflow/tables.def"
#undef TABLE
    NULL};

const Format tensorflow_format = {.name = "tensorflow",
                                  .title = "TensorFlow",
                                  .recognise = recognise,
                                  .read = read_model,
                                  .tensor_name = tf_tensor_name,
                                  .rewrite = rewrite,
                                  .tables = tables};
