/* --inputs, --outputs and --input-shape on a graph that was read from .qir. */
#include "compiler/import/driver.h"
#include "compiler/import/input_shapes.h"
#include "ir/ops/structure.h"

#include <string.h>

static Value *find_value(const Graph *g, const char *option, const char *name) {
    FOR_EACH_NODE_REVERSED (n, g) {
        if ((n->op == OP_INPUT || n->op == OP_OUTPUT) && strcmp(port_name(n), name) == 0)
            return n->op == OP_INPUT ? n->out[0] : n->in[0];
        for (int i = 0; i < n->out_count; i++)
            if (n->out[i]->name && strcmp(n->out[i]->name, name) == 0)
                return n->out[i];
    }
    diag_error(g->diag, "%s: the model has no tensor named '%s'", option, name);
    return NULL;
}

static bool cut_outputs(Graph *g, Strings names) {
    int old = names.count ? g->outputs.count : 0;
    graph_build_before(g, NULL);
    for (int i = 0; i < names.count; i++) {
        Value *v = find_value(g, "--outputs", names.items[i]);
        if (v && v->type.quant)
            v = BUILD(g, OP_DEQUANTIZE, NULL, v);
        if (!v || !build_output(g, names.items[i], v))
            return false;
    }
    while (old--)
        node_erase(g->outputs.items[0]);
    return true;
}

static bool cut_input(Graph *g, const char *name) {
    Value *v = find_value(g, "--inputs", name);
    if (!v || v->def->op == OP_INPUT)
        return v;
    if (v->type.rank == RANK_UNKNOWN || v->type.quant)
        return diag_error(g->diag, "--inputs: '%s' is %s; cut the original model there instead",
                          name, v->type.quant ? "quantized" : "of unknown type");
    InputShapes cut = {0};
    input_shapes_add(g->arena, &cut, name, v->type);
    Node *position = g->first;
    while (position->op == OP_INPUT)
        position = node_next(position);
    graph_build_before(g, position);
    g->sources = (Strings){0};
    Value *input = build_input(g, name, &cut.inputs.items[0].type);
    graph_build_before(g, NULL);
    if (input)
        value_replace_uses(v, input);
    return input;
}

static bool has_symbol(Arena *arena, Dim d, const char *name) {
    DimBindings one = {&(DimBinding){name, dim_of(1)}, 1, 1};
    return !dim_equal(d, dim_substitute(arena, d, &one));
}

/* The first node that is not an input and has the symbol in an attribute, or NULL. */
static const Node *symbol_reader(const Graph *g, const char *name) {
    FOR_EACH_NODE (n, g)
        for (const AttrDesc *a = n->desc->attrs; n->op != OP_INPUT && a && a->name; a++) {
            Dims dims = attr_dims(a, n->attrs);
            for (int i = 0; i < dims.count; i++)
                if (has_symbol(g->arena, dims.items[i], name))
                    return n;
        }
    return NULL;
}

static bool another_input_has(const Graph *g, const Node *input, Dim symbol) {
    for (int i = 0; i < g->inputs.count; i++) {
        const Value *v = g->inputs.items[i]->out[0];
        for (int axis = 0; v->def != input && axis < v->type.rank; axis++)
            if (dim_equal(v->type.dim[axis], symbol))
                return true;
    }
    return false;
}

/* An input whose data is unused may still give a symbol its value. */
static bool is_needed(const Graph *g, const Node *input) {
    const Type *t = &input->out[0]->type;
    for (int axis = 0; axis < t->rank; axis++) {
        const DimAtom *symbol = dim_as_atom(t->dim[axis]);
        if (symbol && !another_input_has(g, input, t->dim[axis]) && symbol_reader(g, symbol->name))
            return true;
    }
    return input->out[0]->uses;
}

static bool apply_shapes(Graph *g, Strings given) {
    InputShapes shapes = {0};
    for (int i = 0; i < g->inputs.count; i++)
        input_shapes_add(g->arena, &shapes, port_name(g->inputs.items[i]),
                         g->inputs.items[i]->out[0]->type);
    if (!input_shapes_apply(g->arena, &shapes, given, g->diag) || !graph_bind(g, &shapes.replaced))
        return false;
    for (int i = 0; i < g->inputs.count; i++)
        ((InputAttrs *)g->inputs.items[i]->attrs)->shape = type_shape(&shapes.inputs.items[i].type);
    return graph_bind(g, &(DimBindings){0}) && input_shapes_check(&shapes, g, g->diag);
}

bool cut_graph(Graph *g, const ImportOptions *options) {
    bool cut = options->inputs.count || options->outputs.count;
    if (!cut && !options->input_shapes.count)
        return true;
    if (!cut_outputs(g, options->outputs))
        return false;
    for (int i = 0; i < options->inputs.count; i++)
        if (!cut_input(g, options->inputs.items[i]))
            return false;
    if (cut)
        graph_sweep(g);
    for (int i = g->inputs.count - 1; cut && i >= 0; i--)
        if (!is_needed(g, g->inputs.items[i]))
            node_erase(g->inputs.items[i]);
    return apply_shapes(g, options->input_shapes) && graph_verify(g, "import");
}
