/* Frozen TensorFlow graphs: a GraphDef, binary or as text. */
#include "compiler/import/tensorflow/graph.h"
#include "compiler/import/tensorflow/tensorflow.h"
#include "grammar/protobuf_text.h"

#include <ctype.h>
#include <string.h>

/* Steps over a tag and the length after it. -1 if they are not there. */
static int64_t field_length(Bytes start, size_t *at, uint8_t tag) {
    if (*at >= start.size || start.data[(*at)++] != tag)
        return -1;
    int64_t length = 0;
    for (int shift = 0; shift < 35 && *at < start.size; shift += 7) {
        length |= (int64_t)(start.data[*at] & 0x7f) << shift;
        if (start.data[(*at)++] < 0x80)
            return length;
    }
    return -1;
}

/* A first node, which starts with its name and its operator. */
static bool starts_as_binary(Bytes start) {
    enum { FIRST_FIELD = 0x0a, SECOND_FIELD = 0x12 };
    size_t at = 0;
    int64_t node = field_length(start, &at, FIRST_FIELD);
    int64_t name = field_length(start, &at, FIRST_FIELD);
    at += (size_t)name;
    return name > 0 && node > name && field_length(start, &at, SECOND_FIELD) > 0;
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
    if (!binary)
        return protobuf_text_parse(arena, &tf__graph__descriptor, path, bytes, diag);
    Tf__Graph *graph = stored_message(arena, &tf__graph__descriptor, bytes);
    /* That fails too, and says why. */
    return graph
               ? graph
               : stored_message_file(arena, &tf__graph__descriptor, path, "TensorFlow graph", diag);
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
    tf_elementwise_rows, tf_structure_rows,  tf_shape_rows, tf_index_rows,
    tf_layer_rows,       tf_reduce_rows,     tf_image_rows, tf_detection_rows,
    tf_quantized_rows,   tf_fake_quant_rows, NULL};

const Format tensorflow_format = {.name = "tensorflow",
                                  .title = "TensorFlow",
                                  .recognise = recognise,
                                  .read = read_model,
                                  .tensor_name = tf_tensor_name,
                                  .rewrite = rewrite,
                                  .tables = tables};
