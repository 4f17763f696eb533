/* Pictures of graphs. */
#include "ir/dot.h"
#include "ir/print.h"
#include "ir/spelling.h"

enum { MAX_SOURCE_LINES = 3, MAX_SHOWN_ELEMENTS = 4 };

static void add_line(Arena *arena, Strings *lines, const char *text) {
    LIST_PUSH(arena, lines, dot_markup(arena, text));
}

static const char *constant_text(Arena *arena, const Value *v) {
    const Tensor *t = value_constant(v);
    const char *type = type_text(arena, &v->type);
    return tensor_elements(t) > MAX_SHOWN_ELEMENTS
               ? type
               : arena_printf(arena, "%s %s", type, elements_text(arena, t));
}

static const char *box_label(Arena *arena, const Node *n) {
    Strings lines = {0};
    add_line(arena, &lines, n->desc->name);
    for (int i = 0; i < n->sources.count && i <= MAX_SOURCE_LINES; i++)
        add_line(arena, &lines,
                 i < MAX_SOURCE_LINES ? escaped_text(arena, n->sources.items[i])
                                      : arena_printf(arena, "and %d more", n->sources.count - i));
    for (const AttrDesc *a = n->desc->attrs; a && a->name; a++)
        if (a->kind != ATTR_TENSOR && !attr_is_default(a, n->attrs))
            add_line(arena, &lines,
                     arena_printf(arena, "%s = %s", a->name, attr_text(arena, a, n->attrs)));
    for (int i = 0; i < n->in_count; i++)
        if (value_constant(n->in[i]))
            add_line(arena, &lines,
                     arena_printf(arena, "#%d: %s", i, constant_text(arena, n->in[i])));
    if (n->float_reason)
        add_line(arena, &lines,
                 arena_printf(arena, "float: %s", escaped_text(arena, n->float_reason)));
    return joined_text(arena, lines, "<br/>");
}

static const char *box_colour(const Node *n) {
    if (n->op == OP_INPUT || n->op == OP_OUTPUT)
        return "#e0e0e0";
    if (n->op == OP_OPAQUE)
        return "#f4b6b6";
    if (n->op == OP_QUANTIZE || n->op == OP_DEQUANTIZE)
        return "#fbeaa5";
    bool quantized = false, real = false;
    for (int i = 0; i < n->in_count + n->out_count; i++) {
        const Value *v = i < n->in_count ? n->in[i] : n->out[i - n->in_count];
        quantized = quantized || (v && v->type.quant);
        real = real || (v && v->type.elem == ELEM_F32);
    }
    return quantized ? "#bfe5bf" : real ? "#c6dcf5" : "#ffffff";
}

static void draw_node(Dot *d, const Node *n) {
    dot_add(d, "n%d [label=<%s>, fillcolor=\"%s\"]", n->id, box_label(d->arena, n), box_colour(n));
    for (int i = 0; i < n->in_count; i++) {
        const Value *v = n->in[i];
        if (!v || value_constant(v))
            continue;
        const char *text = type_text(d->arena, &v->type);
        if (v->def->out_count > 1)
            text = arena_printf(d->arena, "result %d: %s", v->index, text);
        dot_add(d, "n%d -> n%d [label=< %s>]", v->def->id, n->id, dot_markup(d->arena, text));
    }
}

bool graph_write_picture(const Graph *g, const char *path, const char *title, Diag *diag) {
    Dot d = {arena_create(), "qcc"};
    dot_add(&d, "graph [labelloc=t, fontname=Helvetica, label=%s]",
            dot_label(d.arena, title ? title : ""));
    dot_add(&d, "node [shape=box, style=\"filled,rounded\", fontname=Helvetica, fontsize=10]");
    dot_add(&d, "edge [fontname=Helvetica, fontsize=9]");
    FOR_EACH_NODE (n, g)
        if (n->op != OP_CONST)
            draw_node(&d, n);
    bool written = dot_write(&d, path, diag);
    arena_free(d.arena);
    return written;
}
