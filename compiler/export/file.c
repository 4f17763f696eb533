/* Orders and names the terms, and writes them as an ONNX file. */
#include "ir/file.h"

#include "compiler/export/term.h"
#include "ir/map.h"
#include "onnx.pb-c.h"

#include <string.h>

enum { ONNX_IR_VERSION = 9 };

typedef struct {
    Arena *arena;
    Map ports; /* the terms of inputs and outputs, by name */
    int names;
    LIST(Onnx__Node *) nodes;
    LIST(Onnx__Tensor *) initializers;
} Writer;

#define MESSAGE(w, Struct, init) ((Struct *)arena_copy((w)->arena, &(Struct)init, sizeof(Struct)))
#define SET(message, field, value) ((message)->has_##field = true, (message)->field = (value))

static char *fresh_name(Writer *w, const char *source, const char *what) {
    const char *stem =
        source ? arena_printf(w->arena, "%s/", path_safe_name(w->arena, source)) : "";
    char *name;
    do
        name = arena_printf(w->arena, "%s%s_%d", stem, what, w->names++);
    while (map_get(&w->ports, name));
    return name;
}

static char *result_name(Writer *w, const Term *node, int index) {
    /* No other name has a bar, unless a port's does. */
    char *name = index ? arena_printf(w->arena, "%s|%d", node->name, index) : (char *)node->name;
    while (index && map_get(&w->ports, name))
        name = arena_printf(w->arena, "%s|", name);
    return name;
}

static Onnx__Attribute *attribute(Writer *w, const TermAttr *attr) {
    static const int kinds[] = {
        [ATTR_FLOAT] = 1, [ATTR_INT] = 2, [ATTR_STRING] = 3, [ATTR_INTS] = 7};
    Onnx__Attribute *a = MESSAGE(w, Onnx__Attribute, ONNX__ATTRIBUTE__INIT);
    a->name = (char *)attr->name;
    SET(a, kind, kinds[attr->kind]);
    if (attr->kind == ATTR_INT)
        SET(a, integer, attr->integer);
    if (attr->kind == ATTR_FLOAT)
        SET(a, real, attr->real);
    if (attr->kind == ATTR_STRING)
        SET(a, text, ((ProtobufCBinaryData){strlen(attr->text), (uint8_t *)attr->text}));
    a->n_integers = (size_t)attr->integers.count;
    a->integers = (int64_t *)attr->integers.items;
    return a;
}

static void add_node(Writer *w, Term *t) {
    Onnx__Node *n = MESSAGE(w, Onnx__Node, ONNX__NODE__INIT);
    n->op = (char *)t->op;
    n->name = fresh_name(w, t->source, t->op);
    t->name = t->name ? t->name : n->name;
    n->inputs = NEW_ARRAY(w->arena, char *, t->in_count);
    for (int i = 0; i < t->in_count; i++)
        n->inputs[n->n_inputs++] = (char *)(t->in[i] ? t->in[i]->name : "");
    n->outputs = NEW_ARRAY(w->arena, char *, t->results);
    for (int i = 0; i < t->results; i++)
        n->outputs[n->n_outputs++] = result_name(w, t, i);
    n->attributes = NEW_ARRAY(w->arena, Onnx__Attribute *, t->attrs.count);
    for (int i = 0; i < t->attrs.count; i++)
        n->attributes[n->n_attributes++] = attribute(w, &t->attrs.items[i]);
    LIST_PUSH(w->arena, &w->nodes, n);
}

static void add_initializer(Writer *w, Term *t) {
    Onnx__Tensor *tensor = MESSAGE(w, Onnx__Tensor, ONNX__TENSOR__INIT);
    t->name = tensor->name = fresh_name(w, NULL, "constant");
    tensor->n_dims = (size_t)t->constant.rank;
    tensor->dims = t->constant.shape;
    SET(tensor, type, onnx_elem(t->constant.elem));
    SET(tensor, raw, ((ProtobufCBinaryData){tensor_bytes(&t->constant), t->constant.data}));
    LIST_PUSH(w->arena, &w->initializers, tensor);
}

static Term *unwritten_operand(const Term *t) {
    for (int i = 0; i < t->in_count; i++)
        if (t->in[i] && !t->in[i]->written)
            return t->in[i];
    return NULL;
}

/* Without recursion, since a graph may be as deep as it is large. */
static void add_with_operands(Writer *w, Term *root) {
    LIST(Term *) stack = {0};
    if (!root->written)
        LIST_PUSH(w->arena, &stack, root);
    while (stack.count) {
        Term *t = stack.items[stack.count - 1], *operand = unwritten_operand(t);
        if (operand) {
            LIST_PUSH(w->arena, &stack, operand);
            continue;
        }
        if (t->kind == TERM_NODE)
            add_node(w, t);
        else if (t->kind == TERM_CONSTANT)
            add_initializer(w, t);
        else if (t->kind == TERM_RESULT)
            t->name = result_name(w, t->in[0], t->index);
        t->written = true;
        stack.count--;
    }
}

static Onnx__Declaration *declaration(Writer *w, const TermPort *port) {
    Onnx__Shape *shape = MESSAGE(w, Onnx__Shape, ONNX__SHAPE__INIT);
    shape->extents = NEW_ARRAY(w->arena, Onnx__Extent *, port->type.rank);
    for (int i = 0; i < port->type.rank; i++) {
        Onnx__Extent *extent = MESSAGE(w, Onnx__Extent, ONNX__EXTENT__INIT);
        const DimAtom *atom = dim_as_atom(port->type.dim[i]);
        if (dim_is_constant(port->type.dim[i]))
            SET(extent, value, port->type.dim[i].value);
        else if (atom && (atom->kind == DIM_SYMBOL || atom->kind == DIM_COUNT))
            extent->name = (char *)atom->name;
        shape->extents[shape->n_extents++] = extent;
    }
    Onnx__Declaration *d = MESSAGE(w, Onnx__Declaration, ONNX__DECLARATION__INIT);
    d->name = (char *)port->name;
    d->type = MESSAGE(w, Onnx__Type, ONNX__TYPE__INIT);
    d->type->tensor = MESSAGE(w, Onnx__TensorType, ONNX__TENSOR_TYPE__INIT);
    SET(d->type->tensor, type, onnx_elem(port->type.elem));
    d->type->tensor->shape = shape;
    return d;
}

static Onnx__Declaration **declarations(Writer *w, const TermPorts *ports) {
    Onnx__Declaration **list = NEW_ARRAY(w->arena, Onnx__Declaration *, ports->count);
    for (int i = 0; i < ports->count; i++)
        list[i] = declaration(w, &ports->items[i]);
    return list;
}

static bool name_port(Writer *w, const TermPort *port, Diag *diag) {
    Term *t = port->term, *namesake = map_get(&w->ports, port->name);
    if (namesake)
        return namesake == t ||
               diag_error(diag, "ONNX cannot give an input and an output the name '%s'",
                          port->name);
    if (t->name || t->kind == TERM_CONSTANT || t->kind == TERM_RESULT)
        t = term_node(w->arena, "Identity", 1, &t);
    t->name = port->name;
    map_put(w->arena, &w->ports, port->name, t);
    return true;
}

typedef struct {
    ProtobufCBuffer buffer;
    FILE *stream;
} Sink;

static void append(ProtobufCBuffer *buffer, size_t size, const uint8_t *data) {
    if (size)
        fwrite(data, 1, size, ((Sink *)buffer)->stream);
}

static bool write_model(Arena *arena, Onnx__Graph *graph, const char *path, Diag *diag) {
    Onnx__Opset opset = ONNX__OPSET__INIT, *opsets[] = {&opset};
    opset.domain = "";
    SET(&opset, version, ONNX_OPSET);
    Onnx__Model model = ONNX__MODEL__INIT;
    SET(&model, ir_version, ONNX_IR_VERSION);
    model.producer = "qcc";
    model.producer_version = QCC_VERSION;
    model.graph = graph;
    model.n_opsets = 1;
    model.opsets = opsets;
    if (onnx__model__get_packed_size(&model) > INT32_MAX)
        return diag_file_error(diag, path, "an ONNX file cannot hold more than 2 GB");
    NewFile file;
    if (!new_file_open(arena, path, &file, diag))
        return false;
    Sink sink = {{append}, file.stream};
    onnx__model__pack_to_buffer(&model, &sink.buffer);
    return new_file_commit(&file, diag);
}

bool terms_write(Arena *arena, const TermPorts *inputs, const TermPorts *outputs, const char *path,
                 Diag *diag) {
    Writer w = {arena};
    for (int i = 0; i < inputs->count + outputs->count; i++)
        if (!name_port(&w,
                       i < inputs->count ? &inputs->items[i] : &outputs->items[i - inputs->count],
                       diag))
            return false;
    for (int i = 0; i < outputs->count; i++)
        add_with_operands(&w, map_get(&w.ports, outputs->items[i].name));
    Onnx__Graph graph = ONNX__GRAPH__INIT;
    graph.name = "main";
    graph.n_nodes = (size_t)w.nodes.count;
    graph.nodes = w.nodes.items;
    graph.n_initializers = (size_t)w.initializers.count;
    graph.initializers = w.initializers.items;
    graph.n_inputs = (size_t)inputs->count;
    graph.inputs = declarations(&w, inputs);
    graph.n_outputs = (size_t)outputs->count;
    graph.outputs = declarations(&w, outputs);
    return write_model(arena, &graph, path, diag);
}
