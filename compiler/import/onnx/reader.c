/* Reads an ONNX file into a Source. */
#include "compiler/import/onnx/onnx.h"
#include "compiler/import/onnx/tensor.h"
#include "ir/limits.h"
#include "ir/map.h"

#include <inttypes.h>
#include <string.h>

enum { MAX_NESTING = 16 };

static bool read_graph(OnnxReader *r, const Onnx__Graph *proto, int depth, Source *source);

static bool is_standard(const char *domain) {
    return !domain || !*domain || strcmp(domain, "ai.onnx") == 0;
}

static void capture(OnnxReader *r, Map *local, const char *name, SourceNode *node) {
    if (!*name || map_get(local, name))
        return;
    map_put(r->arena, local, name, local);
    LIST_PUSH(r->arena, &node->captures, name);
}

/* Adds what the subgraph reads but does not define. */
static void add_captures(OnnxReader *r, const Source *graph, SourceNode *node) {
    Map local = {0};
    for (int i = 0; i < graph->tensors.count; i++)
        if (graph->tensors.items[i].value || graph->tensors.items[i].problem)
            map_put(r->arena, &local, graph->tensors.items[i].name, &local);
    for (int i = 0; i < graph->inputs.count; i++)
        map_put(r->arena, &local, graph->inputs.items[i], &local);
    for (int i = 0; i < graph->nodes.count; i++)
        for (int k = 0; k < graph->nodes.items[i].outputs.count; k++)
            map_put(r->arena, &local, graph->nodes.items[i].outputs.items[k].name, &local);
    for (int i = 0; i < graph->nodes.count; i++) {
        const SourceNode *inner = &graph->nodes.items[i];
        for (int k = 0; k < inner->inputs.count; k++)
            capture(r, &local, inner->inputs.items[k].name, node);
        for (int k = 0; k < inner->captures.count; k++)
            capture(r, &local, inner->captures.items[k], node);
    }
    for (int i = 0; i < graph->outputs.count; i++)
        capture(r, &local, graph->outputs.items[i], node);
}

static bool read_subgraph(OnnxReader *r, Bytes bytes, int depth, SourceNode *node,
                          SourceAttr *attr) {
    if (depth == MAX_NESTING)
        return diag_error(r->diag, "subgraphs are nested more than %d deep", MAX_NESTING);
    const Onnx__Graph *proto = stored_message(r->arena, &onnx__graph__descriptor, bytes);
    if (!proto)
        return diag_error(r->diag, "%s '%s' has a subgraph that is damaged or too large", node->op,
                          source_node_name(node));
    Source *graph = NEW(r->arena, Source);
    if (!read_graph(r, proto, depth + 1, graph))
        return false;
    add_captures(r, graph, node);
    attr->graph = graph;
    return true;
}

static void add_text(OnnxReader *r, ProtobufCBinaryData text, SourceAttr *attr) {
    LIST_PUSH(r->arena, &attr->strings, arena_strndup(r->arena, (const char *)text.data, text.len));
}

static bool read_attribute(OnnxReader *r, const Onnx__Attribute *proto, int depth,
                           SourceNode *node) {
    /* Some writers leave out a scalar that is zero, and give only its kind. */
    enum { REAL = 1, INTEGER, TEXT, LAST_KNOWN_KIND = 8 };
    SourceAttr attr = {stored_text(proto->name),
                       {(int)proto->n_integers, proto->integers},
                       {(int)proto->n_reals, proto->reals}};
    if (proto->kind ? proto->kind == REAL : proto->has_real)
        attr.floats = (Floats){1, &proto->real};
    if (proto->kind ? proto->kind == INTEGER : proto->has_integer)
        attr.ints = (Ints){1, &proto->integer};
    if (proto->kind ? proto->kind == TEXT : proto->has_text)
        add_text(r, proto->text, &attr);
    for (size_t i = 0; i < proto->n_texts; i++)
        add_text(r, proto->texts[i], &attr);
    SourceTensor tensor = {0};
    if (proto->tensor && !onnx_read_tensor(r, proto->tensor, &tensor))
        return false;
    attr.tensor = tensor.value;
    attr.problem =
        proto->kind > LAST_KNOWN_KIND ? "is of a kind that qcc does not read" : tensor.problem;
    if (proto->has_graph &&
        !read_subgraph(r, (Bytes){proto->graph.data, proto->graph.len}, depth, node, &attr))
        return false;
    LIST_PUSH(r->arena, &node->attrs, attr);
    return true;
}

static bool read_node(OnnxReader *r, const Onnx__Node *proto, int depth, Source *source) {
    SourceNode node = {stored_text(proto->name), stored_text(proto->op)};
    if (!is_standard(proto->domain))
        node.op = arena_printf(r->arena, "%s.%s", proto->domain, node.op);
    for (size_t i = 0; i < proto->n_inputs; i++)
        LIST_PUSH(r->arena, &node.inputs, (SourceEdge){proto->inputs[i]});
    for (size_t i = 0; i < proto->n_outputs; i++)
        LIST_PUSH(r->arena, &node.outputs, (SourceEdge){proto->outputs[i]});
    for (size_t i = 0; i < proto->n_attributes; i++)
        if (!read_attribute(r, proto->attributes[i], depth, &node))
            return false;
    LIST_PUSH(r->arena, &source->nodes, node);
    return true;
}

static bool read_initializers(OnnxReader *r, const Onnx__Graph *proto, Source *source) {
    for (size_t i = 0; i < proto->n_initializers; i++) {
        SourceTensor tensor;
        if (!onnx_read_tensor(r, proto->initializers[i], &tensor))
            return false;
        LIST_PUSH(r->arena, &source->tensors, tensor);
    }
    for (size_t i = 0; i < proto->n_sparse_initializers; i++) {
        const Onnx__Tensor *values = proto->sparse_initializers[i]->values;
        SourceTensor tensor = {values ? stored_text(values->name) : "", {.rank = RANK_UNKNOWN}};
        tensor.problem = "is sparse, which qcc does not read";
        LIST_PUSH(r->arena, &source->tensors, tensor);
    }
    return true;
}

static void read_declarations(OnnxReader *r, Onnx__Declaration **protos, size_t count,
                              Source *source) {
    for (size_t i = 0; i < count; i++) {
        SourceTensor tensor = onnx_read_declaration(r, protos[i]);
        if (!tensor.problem)
            LIST_PUSH(r->arena, &source->tensors, tensor);
    }
}

static bool is_double(SourceTensor tensor) {
    return tensor.stored && strcmp(tensor.stored, stored_name(STORED_F64)) == 0;
}

static bool gives_doubles(OnnxReader *r, const Onnx__Graph *proto) {
    for (size_t i = 0; i < proto->n_outputs; i++)
        if (is_double(onnx_read_declaration(r, proto->outputs[i])))
            return true;
    return false;
}

/* f32 may stand in for a double input only where the results are not to be doubles. */
static SourceTensor read_input(OnnxReader *r, const Onnx__Declaration *proto, bool wants_doubles) {
    SourceTensor input = onnx_read_declaration(r, proto);
    if (is_double(input) && wants_doubles) {
        input.problem = "holds double, as do the results, and qcc computes in f32; export the "
                        "model in float32";
        input.stored = NULL;
    }
    return input;
}

static bool read_graph(OnnxReader *r, const Onnx__Graph *proto, int depth, Source *source) {
    source->version = r->opset;
    r->nodes += (int)proto->n_nodes;
    if (r->nodes > MAX_NODES)
        return diag_error(r->diag, "the model and its subgraphs have more than %d nodes",
                          MAX_NODES);
    if (!read_initializers(r, proto, source))
        return false;
    /* An input that has an initializer is a weight. */
    Map weights = {0};
    for (int i = 0; i < source->tensors.count; i++)
        map_put(r->arena, &weights, source->tensors.items[i].name, &weights);
    bool wants_doubles = gives_doubles(r, proto);
    for (size_t i = 0; i < proto->n_inputs; i++) {
        SourceTensor input = read_input(r, proto->inputs[i], wants_doubles);
        if (map_get(&weights, input.name))
            continue;
        LIST_PUSH(r->arena, &source->inputs, input.name);
        LIST_PUSH(r->arena, &source->tensors, input);
    }
    for (size_t i = 0; i < proto->n_outputs; i++)
        LIST_PUSH(r->arena, &source->outputs, stored_text(proto->outputs[i]->name));
    read_declarations(r, proto->outputs, proto->n_outputs, source);
    read_declarations(r, proto->values, proto->n_values, source);
    for (size_t i = 0; i < proto->n_nodes; i++)
        if (!read_node(r, proto->nodes[i], depth, source))
            return false;
    return true;
}

/* A writer may give the oldest opset that has a model's operators. */
static bool unchanged_since_opset_1(const Onnx__Graph *graph) {
    static const char *const ops[] = {
        "GlobalAveragePool", "GlobalMaxPool", "Identity",  "LRN", "MatMul", "Not", "Shape", "Size",
        "Softplus",          "Softsign",      "Transpose", NULL};
    for (size_t i = 0; i < graph->n_nodes; i++)
        if (attr_choice(ops, stored_text(graph->nodes[i]->op)) < 0)
            return false;
    return true;
}

static bool read_opset(OnnxReader *r, const Onnx__Model *proto) {
    /* The list of operator sets follows the graph in the file. */
    if (!proto->graph || (!proto->n_opsets && proto->ir_version >= 3))
        return diag_error(r->diag,
                          "the ONNX model is truncated: it has no %s; export or download it again",
                          proto->graph ? "opset" : "graph");
    /* A model may use other domains alone. */
    r->opset = proto->n_opsets ? ONNX_NEWEST_OPSET : 1;
    for (size_t i = 0; i < proto->n_opsets; i++)
        if (is_standard(proto->opsets[i]->domain))
            r->opset = proto->opsets[i]->version;
    if (r->opset <= ONNX_NEWEST_OPSET &&
        (r->opset >= ONNX_OLDEST_OPSET || unchanged_since_opset_1(proto->graph)))
        return true;
    diag_error(r->diag, "the model has ONNX opset %" PRId64 ", but qcc reads %d to %d", r->opset,
               ONNX_OLDEST_OPSET, ONNX_NEWEST_OPSET);
    diag_note(r->diag, "export it with another opset, or convert it with onnx.version_converter");
    return false;
}

static bool read_model(Arena *arena, const char *path, Source *source, Model *model, Diag *diag) {
    OnnxReader r = {arena, diag, {arena, path_folder(arena, path), &model->files}};
    const Onnx__Model *proto =
        stored_message_file(arena, &onnx__model__descriptor, path, "ONNX model", diag);
    if (!proto || !read_opset(&r, proto))
        return false;
    const char *producer = stored_text(proto->producer),
               *version = stored_text(proto->producer_version);
    model->detail =
        arena_printf(arena, "opset %" PRId64 "%s%s%s%s", r.opset, *producer ? ", from " : "",
                     producer, *producer && *version ? " " : "", *producer ? version : "");
    LIST_PUSH(arena, &model->files, path);
    return read_graph(&r, proto->graph, 0, source);
}

/* The IR version comes first. A SavedModel starts alike, but with version 1. */
static bool recognise(const char *path, Bytes start) {
    (void)path;
    return start.size >= 2 && start.data[0] == 0x08 && start.data[1] >= 2 && start.data[1] < 0x80;
}

static const ImportRow *const tables[] = {
#define TABLE(name) onnx_##name##_rows,
#include "compiler/import/onnx/tables.def"
#undef TABLE
    NULL};

const Format onnx_format = {.name = "onnx",
                            .title = "ONNX",
                            .recognise = recognise,
                            .read = read_model,
                            .tables = tables,
                            .strict_attrs = true};
