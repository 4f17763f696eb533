#include "ir/picture.h"

#include "ir/changes.h"
#include "ir/describe.h"
#include "ir/spelling.h"

#include <string.h>

enum { MAX_SOURCE_LINES = 3, LINE_BYTES = 44 };

#define INK "#1c2430"
#define FAINT "#485261"
#define CHANGED "#d9480f"
#define REASON "#a61e4d"

typedef struct {
    Dot dot;
    const Graph *g;
    Scene scene;
    const Changes *changes; /* may be NULL */
    const int *numbers;
    int *labelled_in; /* by value id: the last column in which an edge of it was drawn */
} Drawing;

static Change change_of(const Drawing *d, const Node *n) {
    return d->changes ? d->changes->of[n->id] : CHANGE_NONE;
}

/* Graphviz refuses an empty element. */
static void add_line(Arena *arena, Strings *lines, const char *colour, const char *escaped) {
    if (*escaped)
        LIST_PUSH(arena, lines,
                  arena_printf(arena, "<font color=\"%s\">%s</font>", colour,
                               dot_markup(arena, escaped)));
}

static void add_wrapped(Arena *arena, Strings *lines, const char *colour, Strings parts,
                        const char *separator) {
    const char *line = "";
    for (int i = 0; i < parts.count; i++) {
        if (strlen(line) + strlen(parts.items[i]) > LINE_BYTES) {
            add_line(arena, lines, colour, line);
            line = "";
        }
        line = arena_printf(arena, "%s%s%s", line, *line ? separator : "", parts.items[i]);
    }
    add_line(arena, lines, colour, line);
}

static void add_reason(Arena *arena, Strings *lines, const char *topic, const char *reason) {
    Strings words = {0};
    char *rest = reason ? arena_printf(arena, "%s: %s", topic, escaped_text(arena, reason)) : NULL;
    while (rest)
        LIST_PUSH(arena, &words, strsep(&rest, " "));
    add_wrapped(arena, lines, REASON, words, " ");
}

/* The end of a long name is what tells it from its neighbours. */
static const char *short_name(Arena *arena, const char *name) {
    size_t length = strlen(name);
    if (length <= LINE_BYTES)
        return escaped_text(arena, name);
    const char *end = name + length - (LINE_BYTES - strlen("..."));
    while ((*end & 0xc0) == 0x80)
        end++;
    return arena_printf(arena, "...%s", escaped_text(arena, end));
}

static void add_constant(Arena *arena, Strings *lines, int operand, const Value *v) {
    add_line(arena, lines, INK, arena_printf(arena, "#%d: %s", operand, constant_text(arena, v)));
    if (v->type.quant)
        add_line(arena, lines, FAINT, quant_text(arena, v->type.quant));
}

static const char *box_label(const Drawing *d, const Node *n) {
    Arena *arena = d->dot.arena;
    Strings lines = {0};
    const char *number =
        n->out_count ? arena_printf(arena, "  %%%d", d->numbers[n->out[0]->id]) : "";
    LIST_PUSH(arena, &lines,
              arena_printf(arena, "<font point-size=\"12\"><b>%s%s</b></font>",
                           node_title(arena, n), number));
    /* A conversion has the sources of the node before it. */
    int sources = node_kind(n) == KIND_CONVERTS ? 0 : n->sources.count;
    for (int i = 0; i < sources && i < MAX_SOURCE_LINES; i++) {
        bool cuts = i == MAX_SOURCE_LINES - 1 && n->sources.count > MAX_SOURCE_LINES;
        add_line(arena, &lines, FAINT,
                 cuts ? arena_printf(arena, "and %d more", n->sources.count - i)
                      : short_name(arena, n->sources.items[i]));
    }
    add_wrapped(arena, &lines, INK, node_attr_texts(arena, n), ", ");
    for (int i = 0; i < n->in_count; i++)
        if (value_constant(n->in[i]))
            add_constant(arena, &lines, i, n->in[i]);
    add_reason(arena, &lines, "float", n->float_reason);
    add_reason(arena, &lines, "float result", n->float_result);
    return joined_text(arena, lines, "<br/>");
}

static const char *edge_label(const Drawing *d, const Value *v) {
    Arena *arena = d->dot.arena;
    Strings lines = {0};
    const char *type = type_text(arena, &v->type), *scales = value_scales_text(arena, v);
    add_line(arena, &lines, INK,
             v->def->out_count > 1 ? arena_printf(arena, "  %%%d: %s", d->numbers[v->id], type)
                                   : arena_printf(arena, "  %s", type));
    if (scales)
        add_line(arena, &lines, change_of(d, v->def) == CHANGE_SCALES ? CHANGED : FAINT,
                 arena_printf(arena, "  %s", scales));
    return arena_printf(arena, "%s<br align=\"left\"/>",
                        joined_text(arena, lines, "<br align=\"left\"/>"));
}

/* Only the first edge of a value in each column is labelled. */
static void draw_edge(Drawing *d, const char *from, const char *to, const Value *v, int column,
                      bool changed) {
    const char *label = d->labelled_in[v->id] == column
                            ? ""
                            : arena_printf(d->dot.arena, "label=<%s>, ", edge_label(d, v));
    d->labelled_in[v->id] = column;
    dot_add(&d->dot, "%s -> %s [%scolor=\"%s\", penwidth=%d]", from, to, label,
            changed         ? CHANGED
            : v->type.quant ? "#2b8a3e"
                            : FAINT,
            changed ? 3 : 1);
}

/* A tag stands for the far end of an edge that leaves its column. */
static void draw_tag(Drawing *d, const char *name, const Value *v, const char *where) {
    dot_add(&d->dot, "%s [label=\"%%%d %s\", style=\"rounded,dashed\", height=0.25]", name,
            d->numbers[v->id], where);
}

static const char *box_name(const Drawing *d, const Node *n) {
    return arena_printf(d->dot.arena, "n%d", n->id);
}

static void draw_operand(Drawing *d, const Node *n, int operand) {
    Arena *arena = d->dot.arena;
    const Value *v = n->in[operand];
    int column = d->scene.column[n->id], home = d->scene.column[v->def->id];
    const char *from =
        home == column ? box_name(d, v->def) : arena_printf(arena, "from%d_%d", v->id, column);
    if (home != column && d->labelled_in[v->id] != column)
        draw_tag(d, from, v,
                 home ? arena_printf(arena, "from column %d", home)
                      : arena_printf(arena, "from %s", node_title(arena, v->def)));
    draw_edge(d, from, box_name(d, n), v, column,
              d->changes && changes_rewired(d->changes, n, operand));
}

static void draw_far_readers(Drawing *d, const Value *v) {
    Arena *arena = d->dot.arena;
    int home = d->scene.column[v->def->id];
    int *readers = NEW_ARRAY(arena, int, d->scene.column_count + 1);
    FOR_EACH_USE (use, v)
        readers[d->scene.column[use->node->id]]++;
    Strings places = {0};
    for (int column = 1; column <= d->scene.column_count; column++)
        if (readers[column] && column != home)
            LIST_PUSH(arena, &places,
                      arena_printf(arena, "%s%d", places.count ? "" : "column ", column));
    if (readers[0])
        LIST_PUSH(arena, &places, arena_printf(arena, "%d not shown", readers[0]));
    if (!places.count)
        return;
    const char *to = arena_printf(arena, "to%d", v->id);
    draw_tag(d, to, v, arena_printf(arena, "to %s", joined_text(arena, places, ", ")));
    draw_edge(d, box_name(d, v->def), to, v, home, false);
}

static void draw_node(Drawing *d, const Node *n) {
    const char *name = box_name(d, n);
    dot_add(&d->dot, "%s [id=%s, label=<%s>, fillcolor=\"%s\"%s%s]", name, name, box_label(d, n),
            kind_styles[node_kind(n)].colour,
            change_of(d, n) >= CHANGE_NODE ? ", color=\"" CHANGED "\", penwidth=3" : "",
            d->scene.centre[n->id] ? ", peripheries=2" : "");
    for (int i = 0; i < n->in_count; i++)
        if (n->in[i] && !value_constant(n->in[i]))
            draw_operand(d, n, i);
    for (int i = 0; i < n->out_count; i++)
        draw_far_readers(d, n->out[i]);
}

static void draw_column(Drawing *d, int column) {
    Dot *dot = &d->dot;
    bool framed = d->scene.column_count > 1;
    /* Graphviz would order named subgraphs by their names' addresses, which vary between runs. */
    if (framed)
        dot_add(dot,
                "subgraph { graph [cluster=true, label=\"column %d\", fontsize=12, "
                "fontcolor=\"" FAINT "\", color=\"#d5dae1\", style=rounded]",
                column);
    FOR_EACH_NODE (n, d->g)
        if (d->scene.column[n->id] == column)
            draw_node(d, n);
    if (framed)
        dot_add(dot, "}");
}

/* The title, over a key to the colours that are in use. */
static const char *heading(const Drawing *d, const char *title) {
    Arena *arena = d->dot.arena;
    bool used[KIND_COUNT] = {0};
    FOR_EACH_NODE (n, d->g)
        used[node_kind(n)] |= d->scene.column[n->id] > 0;
    Strings cells = {0};
    for (int kind = 0; kind < KIND_COUNT; kind++)
        if (used[kind])
            LIST_PUSH(arena, &cells,
                      arena_printf(arena,
                                   "<td border=\"1\" color=\"" FAINT "\" bgcolor=\"%s\">%s</td>",
                                   kind_styles[kind].colour, kind_styles[kind].name));
    if (d->changes && d->changes->added + d->changes->removed + d->changes->changed)
        LIST_PUSH(arena, &cells, "<td border=\"3\" color=\"" CHANGED "\">new or changed</td>");
    return arena_printf(
        arena,
        "<table border=\"0\" cellspacing=\"6\" cellpadding=\"3\"><tr><td "
        "colspan=\"%d\"><font point-size=\"16\">%s </font></td></tr><tr>%s</tr></table>",
        cells.count ? cells.count : 1, dot_markup(arena, escaped_text(arena, title)),
        cells.count ? joined_text(arena, cells, "") : "<td>nothing to show</td>");
}

static Dot draw(Arena *arena, const Graph *g, Scene scene, const Changes *changes,
                const char *title) {
    Drawing d = {{arena, "qcc"},
                 g,
                 scene,
                 changes,
                 graph_numbering(arena, g),
                 NEW_ARRAY(arena, int, g->value_ids)};
    dot_add(&d.dot,
            "graph [labelloc=t, fontname=Helvetica, fontsize=10, ranksep=0.2, nodesep=0.25, "
            "pad=0.2, label=<%s>]",
            heading(&d, title));
    dot_add(&d.dot, "node [shape=box, style=\"filled,rounded\", color=\"" FAINT
                    "\", fontname=Helvetica, fontsize=10, height=0.3, margin=\"0.18,0.06\"]");
    dot_add(&d.dot, "edge [fontname=Helvetica, fontsize=9, arrowsize=0.7]");
    for (int column = 1; column <= scene.column_count; column++)
        draw_column(&d, column);
    return d.dot;
}

Dot stage_picture(Arena *arena, const Journal *journal, int stage, const Focus *focus) {
    const Stage *now = &journal->stages.items[stage];
    Scene scene = scene_of_stage(arena, journal, stage, focus);
    if (stage == 0)
        return draw(arena, now->graph, scene, NULL, "as imported");
    Changes changes = changes_between(arena, now[-1].graph, now->graph);
    return draw(arena, now->graph, scene, &changes,
                arena_printf(arena, "after %s: %s", now->name, changes_summary(arena, &changes)));
}

bool stage_write_picture(const Graph *g, const Focus *focus, const char *path) {
    Arena *arena = arena_create();
    Dot dot = stage_picture(arena, g->journal, g->journal->stages.count - 1, focus);
    bool written = dot_write(&dot, path, g->diag);
    arena_free(arena);
    return written;
}
