#include "compiler/export/export.h"

#include "compiler/export/exporter.h"

static const ExportRow *find_row(Opcode op) {
    static const ExportRow *const tables[] = {
#define TABLE(name) export_##name##_rows,
#include "compiler/export/tables.def"
#undef TABLE
    };
    for (int i = 0; i < COUNT(tables); i++)
        for (const ExportRow *row = tables[i]; row->write; row++)
            if (row->op == op)
                return row;
    return NULL;
}

void export_refuse(Exporter *e, const char *what) {
    if (!e->failed)
        node_error(e->node, e->diag, "ONNX cannot express %s", what);
    e->failed = true;
}

/* That of the first operand that is neither constant nor broadcast. */
static Order natural_order(const Exporter *e, const Node *n) {
    const Type *result = &n->out[0]->type;
    bool broadcasts = n->desc->flags & OP_ELEMENTWISE;
    Order order = order_plain(result->rank);
    for (int i = n->in_count - 1; i >= 0; i--) {
        const Value *v = n->in[i];
        if (v && !value_constant(v) && v->type.rank == result->rank &&
            (!broadcasts || type_same_shape(&v->type, result)))
            order = e->forms[v->id].items[0].order;
    }
    return order;
}

static TermPort export_input(Exporter *e, const Node *n) {
    Term *term = NEW(e->arena, Term);
    *term = (Term){TERM_INPUT, e->arena};
    e->node = n;
    export_plain_result(e, 0, term);
    export_learn_dims(e, n->out[0]);
    return (TermPort){port_name(n), n->out[0]->type, term};
}

static void export_node(Exporter *e, const Node *n) {
    e->node = n;
    e->row = find_row(n->op);
    if (!e->row) {
        export_refuse(e, "this operator");
        return;
    }
    e->order = natural_order(e, n);
    e->row->write(e);
    for (int i = 0; i < n->out_count && !e->failed; i++)
        export_learn_dims(e, n->out[i]);
}

static TermPort export_output(Exporter *e, const Node *n) {
    e->node = n;
    return (TermPort){port_name(n), n->in[0]->type, export_plain_operand(e, 0)};
}

static void warn_of_channel_scales(const Graph *g, Diag *diag) {
    int count = 0;
    FOR_EACH_NODE (n, g)
        count += n->quant && n->quant->count > 1 && !export_is_evened(n->out[0]);
    if (!count)
        return;
    diag_warning(diag,
                 "%d activations have a scale for each channel, so other runtimes will "
                 "compute on them in float",
                 count);
    diag_note(diag, "`qcc export` chooses scales that their INT8 kernels take");
}

bool graph_write_onnx(const Graph *g, const char *path, Diag *diag) {
    Arena *arena = arena_create();
    Exporter e = {arena, diag, g->scheme == SCHEME_SYMMETRIC,
                  .forms = NEW_ARRAY(arena, Forms, g->value_ids)};
    TermPorts inputs = {0}, outputs = {0};
    for (int i = 0; i < g->inputs.count; i++)
        LIST_PUSH(arena, &inputs, export_input(&e, g->inputs.items[i]));
    FOR_EACH_NODE (n, g)
        if (!e.failed && n->op != OP_INPUT && n->op != OP_OUTPUT)
            export_node(&e, n);
    for (int i = 0; i < g->outputs.count && !e.failed; i++)
        LIST_PUSH(arena, &outputs, export_output(&e, g->outputs.items[i]));
    bool ok = !e.failed && terms_write(arena, &inputs, &outputs, path, diag);
    if (ok)
        warn_of_channel_scales(g, diag);
    arena_free(arena);
    return ok;
}
