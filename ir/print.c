#include "ir/print.h"

#include "ir/describe.h"
#include "ir/limits.h"
#include "ir/map.h"
#include "ir/spelling.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>

enum { SHORT_ARRAY = 16 };

typedef struct {
    Arena *arena;
    Diag *diag;
    bool abridged;  /* long arrays are left out */
    SideFile *side; /* or go here */
    bool uses_side, failed;
    int64_t longest_inline;
    Strings lines;
    const int *labels; /* by value id */
    Map quant_names;   /* by content */
} Printer;

#define TEXT(p, ...) arena_printf((p)->arena, __VA_ARGS__)

static const char *quoted(Printer *p, const char *text) {
    return TEXT(p, "\"%s\"", escaped_text(p->arena, text));
}

static bool is_inline(const Printer *p, const Tensor *t) {
    return tensor_elements(t) <= SHORT_ARRAY || (!p->abridged && !p->side);
}

static const char *data_text(Printer *p, const Tensor *t) {
    if (is_inline(p, t)) {
        if (tensor_elements(t) > p->longest_inline)
            p->longest_inline = tensor_elements(t);
        return elements_text(p->arena, t);
    }
    if (p->abridged)
        return "...";
    SidePlace place = {0};
    p->uses_side = true;
    p->failed =
        p->failed || !side_file_put(p->side, (Bytes){t->data, tensor_bytes(t)}, &place, p->diag);
    return TEXT(p, "@%" PRIu64 ":%08" PRIx32, place.offset, place.checksum);
}

static const char *vector_text(Printer *p, Elem elem, int count, const void *items) {
    Tensor t = {elem, 1, {count}, .data = (void *)items};
    const char *data = data_text(p, &t);
    return is_inline(p, &t) ? data : TEXT(p, "%s[%d] %s", elem_names[elem], count, data);
}

static bool has_zero_points(const Quant *q) {
    for (int c = 0; c < q->count; c++)
        if (q->zero_point[c])
            return true;
    return false;
}

/* Defines the name, on a line of its own, at its first use. */
static const char *quant_name(Printer *p, const Quant *q) {
    size_t count = (size_t)q->count;
    const char *key = TEXT(p, "%" PRIx64 " %" PRIx64,
                           bytes_hash((Bytes){(const uint8_t *)q->scale, count * sizeof(float)}),
                           bytes_hash((Bytes){q->zero_point, count}));
    char *name = map_get(&p->quant_names, key);
    if (name)
        return name;
    name = TEXT(p, "!q%zu", p->quant_names.count);
    map_put(p->arena, &p->quant_names, key, name);
    const char *line =
        TEXT(p, "%s = scales %s", name, vector_text(p, ELEM_F32, q->count, q->scale));
    if (has_zero_points(q))
        line = TEXT(p, "%s zero_points %s", line, vector_text(p, ELEM_U8, q->count, q->zero_point));
    LIST_PUSH(p->arena, &p->lines, line);
    return name;
}

static const char *full_type_text(Printer *p, const Type *t) {
    const char *text = type_text(p->arena, t);
    return t->quant ? TEXT(p, "%s %s", text, quant_name(p, t->quant)) : text;
}

static const char *tensor_text(Printer *p, const Tensor *t) {
    Type type = tensor_type(t);
    const char *text = full_type_text(p, &type);
    return TEXT(p, "%s %s", text, data_text(p, t));
}

/* Adds the items between `before` and `after` as one word, if there are any. */
static void add_group(Printer *p, Strings *words, const char *before, Strings items,
                      const char *after) {
    if (items.count)
        LIST_PUSH(p->arena, words,
                  TEXT(p, "%s%s%s", before, joined_text(p->arena, items, ", "), after));
}

static Strings attr_texts(Printer *p, const Node *n) {
    Strings texts = {0};
    for (const AttrDesc *a = n->desc->attrs; a && a->name; a++)
        if (!attr_is_default(a, n->attrs))
            LIST_PUSH(p->arena, &texts,
                      TEXT(p, "%s = %s", a->name,
                           a->kind == ATTR_TENSOR ? tensor_text(p, attr_field(a, n->attrs))
                                                  : attr_text(p->arena, a, n->attrs)));
    return texts;
}

static bool has_default_name(const Value *v) {
    return v->def->op == OP_INPUT ? v->name && strcmp(v->name, port_name(v->def)) == 0 : !v->name;
}

static const char *result_text(Printer *p, const Value *v) {
    const char *text = full_type_text(p, &v->type);
    if (!has_default_name(v))
        text = TEXT(p, "%s named %s", text, v->name ? quoted(p, v->name) : "none");
    if (v->range) {
        text =
            TEXT(p, "%s range %s", text, vector_text(p, ELEM_F32, v->range->count, v->range->min));
        text = TEXT(p, "%s to %s", text, vector_text(p, ELEM_F32, v->range->count, v->range->max));
    }
    return v->chosen ? TEXT(p, "%s chosen %s", text, quant_name(p, v->chosen)) : text;
}

static const char *label_text(Printer *p, const Value *v) {
    return v ? TEXT(p, "%%%d", p->labels[v->id]) : "none";
}

static void print_node(Printer *p, const Node *n) {
    Strings words = {0}, labels = {0}, operands = {0}, results = {0}, sources = {0};
    Strings attrs = attr_texts(p, n);
    for (int i = 0; i < n->out_count; i++) {
        LIST_PUSH(p->arena, &labels, label_text(p, n->out[i]));
        LIST_PUSH(p->arena, &results, result_text(p, n->out[i]));
    }
    for (int i = 0; i < n->in_count; i++)
        LIST_PUSH(p->arena, &operands, label_text(p, n->in[i]));
    for (int i = 0; i < n->sources.count; i++)
        LIST_PUSH(p->arena, &sources, quoted(p, n->sources.items[i]));
    add_group(p, &words, "", labels, " =");
    LIST_PUSH(p->arena, &words, n->desc->name);
    add_group(p, &words, "", operands, "");
    add_group(p, &words, "{", attrs, "}");
    add_group(p, &words, ": ", results, "");
    add_group(p, &words, "from ", sources, "");
    if (n->float_reason)
        LIST_PUSH(p->arena, &words, TEXT(p, "float %s", quoted(p, n->float_reason)));
    if (n->float_result)
        LIST_PUSH(p->arena, &words, TEXT(p, "float_result %s", quoted(p, n->float_result)));
    LIST_PUSH(p->arena, &p->lines, joined_text(p->arena, words, " "));
}

static void print_port_order(Printer *p, const Graph *g, const Nodes *ports, const char *keyword) {
    int in_order = 0;
    FOR_EACH_NODE (n, g)
        in_order += in_order < ports->count && ports->items[in_order] == n;
    Strings names = {0};
    for (int i = 0; in_order < ports->count && i < ports->count; i++)
        LIST_PUSH(p->arena, &names, quoted(p, port_name(ports->items[i])));
    add_group(p, &p->lines, keyword, names, "");
}

/* The text lives in p->arena. */
static const char *print_graph(Printer *p, const Graph *g) {
    p->labels = graph_numbering(p->arena, g);
    FOR_EACH_NODE (n, g)
        print_node(p, n);
    print_port_order(p, g, &g->inputs, "inputs ");
    print_port_order(p, g, &g->outputs, "outputs ");
    LIST_PUSH(p->arena, &p->lines, "");
    const char *data = p->uses_side ? TEXT(p, "data %s\n", quoted(p, side_file_name(p->side))) : "";
    return TEXT(p, "qir %d\n%s%s", QIR_VERSION, data, joined_text(p->arena, p->lines, "\n"));
}

void graph_print(const Graph *g, FILE *stream) {
    Printer p = {arena_create(), .abridged = true};
    fputs(print_graph(&p, g), stream);
    arena_free(p.arena);
}

const char *graph_text(Arena *arena, const Graph *g) {
    Printer p = {arena_create()};
    const char *text = arena_strdup(arena, print_graph(&p, g));
    arena_free(p.arena);
    return text;
}

static bool write_qir(Printer *p, const Graph *g, const char *path) {
    NewFile file;
    if (!new_file_open(p->arena, path, &file, p->diag))
        return false;
    /* A pipe or a device has no folder for a side file. */
    bool owns_side = !p->side && file.temporary;
    if (owns_side)
        p->side = side_file_create(p->arena, TEXT(p, "%s.data", path));
    fputs(print_graph(p, g), file.stream);
    /* Minus signs count towards the limit too, and a line may hold several arrays. */
    if (p->longest_inline > MAX_PARSED / 4)
        diag_warning(p->diag,
                     "%s: an array of %" PRId64 " elements may make a line too long to read back; "
                     "write to a regular file, which gets a side file",
                     path, p->longest_inline);
    /* The earlier text needs its side file until the new one is safely on the disk. */
    if (!p->failed && (fflush(file.stream) != 0 || ferror(file.stream)))
        p->failed = !diag_file_error(p->diag, path, "cannot write: %s", strerror(errno));
    if (!p->failed && (!owns_side || side_file_finish(p->side, p->diag)))
        return new_file_commit(&file, p->diag);
    if (owns_side)
        side_file_discard(p->side);
    new_file_discard(&file);
    return false;
}

bool graph_write_qir(const Graph *g, const char *path, SideFile *side, Diag *diag) {
    Printer p = {arena_create(), diag, .side = side};
    bool written = write_qir(&p, g, path);
    arena_free(p.arena);
    return written;
}
