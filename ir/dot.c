/* Pictures of graphs, through Graphviz. */
#include "ir/file.h"
#include "ir/print.h"
#include "ir/spelling.h"

#include <ctype.h>
#include <gvc.h>
#include <string.h>

enum { MAX_LINE_BYTES = 72, MAX_SOURCE_LINES = 3, MAX_SHOWN_ELEMENTS = 4 };

typedef struct {
    Arena *arena;
    Agraph_t *picture;
    Agnode_t **boxes; /* by node id */
} Drawing;

static void set(void *object, const char *name, const char *value) {
    agsafeset(object, (char *)name, (char *)value, "");
}

/* One line of a label, from UTF-8 without control characters. Graphviz gives backslashes and
 * ampersands a meaning, and some versions mistake a quote that follows a backslash. */
static const char *label_line(Arena *arena, const char *text) {
    char *line = arena_alloc(arena, MAX_LINE_BYTES + 8, sizeof "&quot;"), *end = line;
    const char *c = text;
    for (; *c && (c - text < MAX_LINE_BYTES || (*c & 0xc0) == 0x80); c++) {
        const char *escape = *c == '\\'  ? "\\\\"
                             : *c == '&' ? "&amp;"
                             : *c == '"' ? "&quot;"
                                         : NULL;
        end = escape ? stpcpy(end, escape) : mempcpy(end, c, 1);
    }
    stpcpy(end, *c ? "..." : "");
    return line;
}

static void add_line(Arena *arena, Strings *lines, const char *text) {
    LIST_PUSH(arena, lines, label_line(arena, text));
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
    return joined_text(arena, lines, "\\n");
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

static void draw_node(Drawing *d, const Node *n) {
    Agnode_t *box = agnode(d->picture, arena_printf(d->arena, "n%d", n->id), 1);
    d->boxes[n->id] = box;
    set(box, "label", box_label(d->arena, n));
    set(box, "fillcolor", box_colour(n));
    for (int i = 0; i < n->in_count; i++) {
        const Value *v = n->in[i];
        if (!v || value_constant(v))
            continue;
        const char *text = type_text(d->arena, &v->type);
        if (v->def->out_count > 1)
            text = arena_printf(d->arena, "result %d: %s", v->index, text);
        set(agedge(d->picture, d->boxes[v->def->id], box, NULL, 1), "label",
            label_line(d->arena, arena_printf(d->arena, " %s", text)));
    }
}

static Agraph_t *draw_graph(Arena *arena, const Graph *g, const char *title) {
    static const struct {
        int kind;
        char *name, *value;
    } defaults[] = {
        {AGRAPH, "labelloc", "t"},         {AGRAPH, "fontname", "Helvetica"},
        {AGNODE, "shape", "box"},          {AGNODE, "style", "filled,rounded"},
        {AGNODE, "fontname", "Helvetica"}, {AGNODE, "fontsize", "10"},
        {AGEDGE, "fontname", "Helvetica"}, {AGEDGE, "fontsize", "9"},
    };
    Drawing d = {arena, agopen("qcc", Agdirected, NULL), NEW_ARRAY(arena, Agnode_t *, g->node_ids)};
    for (int i = 0; i < COUNT(defaults); i++)
        agattr(d.picture, defaults[i].kind, defaults[i].name, defaults[i].value);
    if (title)
        set(d.picture, "label", label_line(arena, escaped_text(arena, title)));
    FOR_EACH_NODE (n, g)
        if (n->op != OP_CONST)
            draw_node(&d, n);
    return d.picture;
}

/* NULL for DOT text. */
static const char *picture_format(Arena *arena, const char *path) {
    const char *dot = strrchr(path_base(path), '.');
    if (!dot || path_has_extension(path, ".dot") || path_has_extension(path, ".gv"))
        return NULL;
    char *format = arena_strdup(arena, dot + 1);
    for (char *c = format; *c; c++)
        *c = (char)tolower((unsigned char)*c);
    return format;
}

/* Never freed: Graphviz's font plugin goes on pointing into the first context that it meets. */
static GVC_t *graphviz_context(void) {
    static GVC_t *context;
    if (!context)
        context = gvContext();
    return context;
}

#ifdef __SANITIZE_ADDRESS__
/* Fontconfig, which measures Graphviz's text, keeps offsets that a leak check cannot follow. */
const char *__lsan_default_suppressions(void) {
    return "leak:libfontconfig";
}
#endif

static bool render(Agraph_t *picture, const char *format, NewFile *file, Diag *diag) {
    agerrlevel_t level = agseterr(AGMAX); /* keeps Graphviz from printing */
    GVC_t *context = graphviz_context();
    bool laid_out = gvLayout(context, picture, "dot") == 0;
    bool rendered = laid_out && gvRender(context, picture, format, file->stream) == 0;
    if (laid_out)
        gvFreeLayout(context, picture);
    agclose(picture);
    agseterr(level);
    if (!laid_out)
        return diag_file_error(diag, file->path,
                               "Graphviz cannot lay the graph out; install its plugins (the "
                               "package graphviz), or write a .dot file");
    return rendered ||
           diag_file_error(diag, file->path,
                           "Graphviz cannot write the format '%s'; try .svg or .dot", format);
}

static bool write_picture(Arena *arena, const Graph *g, const char *path, const char *title,
                          Diag *diag) {
    NewFile file;
    if (!new_file_open(arena, path, &file, diag))
        return false;
    const char *format = picture_format(arena, path);
    Agraph_t *picture = draw_graph(arena, g, title);
    if (!format) {
        agwrite(picture, file.stream);
        agclose(picture);
    } else if (!render(picture, format, &file, diag)) {
        new_file_discard(&file);
        return false;
    }
    return new_file_commit(&file, diag);
}

bool graph_write_picture(const Graph *g, const char *path, const char *title, Diag *diag) {
    Arena *arena = arena_create();
    bool written = write_picture(arena, g, path, title, diag);
    arena_free(arena);
    return written;
}
