/* Builds the graph from the lines that qir.y reads. */
#include "grammar/qir.h"

#include "grammar/qir_reader.h"
#include "ir/limits.h"
#include "ir/ops/structure.h"

#include <ctype.h>
#include <string.h>

static bool read_attrs(QirReader *r, const QirNode *line, const OpDesc *desc, void *attrs) {
    Map seen = {0};
    for (int i = 0; i < line->attrs.count; i++) {
        Expr *name = line->attrs.items[i].name;
        const AttrDesc *attr = attr_find(desc->attrs, name->text);
        if (!attr)
            return syntax_error(&r->syntax, name->at, "%s has no attribute '%s'", desc->name,
                                name->text);
        if (map_get(&seen, name->text))
            return syntax_error(&r->syntax, name->at, "'%s' is given twice", name->text);
        map_put(r->syntax.arena, &seen, name->text, name);
        if (!qir_attr(r, line->attrs.items[i].value, attr, attrs))
            return false;
    }
    return true;
}

/* The printer's labels are numbers, and name nothing. */
static const char *name_from_label(Exprs labels) {
    const char *label = labels.count ? labels.items[0]->text : "";
    return label[0] == '%' && !isdigit((uint8_t)label[1]) ? label + 1 : NULL;
}

/* `%x = input : TYPE` and `output %y`. */
static bool complete_port(QirReader *r, const QirNode *line, Opcode op, void *attrs) {
    if (op == OP_OUTPUT && !line->attrs.count)
        ((OutputAttrs *)attrs)->name = name_from_label(line->operands);
    if (op != OP_INPUT)
        return true;
    InputAttrs *input = attrs;
    bool only_named = line->attrs.count == (input->name != NULL);
    input->name = input->name ? input->name : name_from_label(line->labels);
    if (!only_named || !line->results.count || !line->results.items[0].type)
        return true;
    Type *type = NEW(r->syntax.arena, Type);
    if (!qir_type(r, line->results.items[0].type, type))
        return false;
    input->elem = type->elem;
    input->shape = (Dims){type->rank < 0 ? 0 : type->rank, type->dim};
    return true;
}

/* Inference reports to the graph's diag, which is quiet while reading. */
static bool pass_error_on(QirReader *r, Location at) {
    return syntax_error(&r->syntax, at, "%s", r->g->diag->last_error);
}

static bool check_type(QirReader *r, const QirResult *result, Value *v) {
    Syntax *s = &r->syntax;
    const Quant *quant = result->quant ? qir_lookup(r, result->quant) : NULL;
    Type type;
    if (s->failed || (result->type && !qir_type(r, result->type, &type)))
        return false;
    if (quant && !v->type.quant && v->index == 0) {
        v->def->quant = quant;
        if (!node_infer(v->def))
            return pass_error_on(r, result->quant->at);
    }
    if (quant && !quant_equal(quant, v->type.quant))
        return syntax_error(s, result->quant->at, "the result does not have these scales");
    if (result->type && (type.elem != v->type.elem || !type_same_shape(&type, &v->type)))
        return syntax_error(s, result->type->at, "the result is %s, not %s",
                            type_text(s->arena, &v->type), type_text(s->arena, &type));
    return true;
}

static bool fits_channels(const Type *t, int64_t count) {
    return count == 1 || (count > 1 && t->rank >= 1 && dim_is(t->dim[t->rank - 1], count));
}

static bool read_range(QirReader *r, const QirResult *result, Value *v) {
    Tensor min, max;
    if (!qir_vector(r, result->min, ELEM_F32, &min) || !qir_vector(r, result->max, ELEM_F32, &max))
        return false;
    if (min.shape[0] != max.shape[0] || !fits_channels(&v->type, min.shape[0]))
        return syntax_error(&r->syntax, result->min.at,
                            "a range needs one pair, or one for each index of the last axis");
    Range range = {(int)min.shape[0], min.data, max.data};
    v->range = arena_copy(r->g->arena, &range, sizeof range);
    return true;
}

static bool read_result(QirReader *r, const QirResult *result, Value *v) {
    if (!check_type(r, result, v) || (result->min.value && !read_range(r, result, v)))
        return false;
    if (result->name)
        v->name = result->name->kind == EXPR_STRING ? arena_strdup(r->g->arena, result->name->text)
                                                    : NULL;
    if (!result->chosen)
        return true;
    v->chosen = qir_lookup(r, result->chosen);
    return v->chosen &&
           (fits_channels(&v->type, v->chosen->count) ||
            syntax_error(&r->syntax, result->chosen->at,
                         "expected one scale, or one for each index of the last axis"));
}

static bool read_results(QirReader *r, const QirNode *line, Node *n) {
    int written = line->labels.count != n->out_count || !line->results.count ? line->labels.count
                                                                             : line->results.count;
    if (written != n->out_count)
        return syntax_error(&r->syntax, line->op->at, "%s has %d result%s, not %d", n->desc->name,
                            n->out_count, n->out_count == 1 ? "" : "s", written);
    if (n->op == OP_INPUT)
        n->out[0]->name = port_name(n);
    for (int i = 0; i < n->out_count; i++)
        if (!qir_define(r, line->labels.items[i], n->out[i]) ||
            (line->results.count && !read_result(r, &line->results.items[i], n->out[i])))
            return false;
    return true;
}

bool qir_add_node(QirReader *r, const QirNode *line) {
    Syntax *s = &r->syntax;
    Graph *g = r->g;
    Opcode op = op_find(line->op->text);
    if (op == OP_COUNT)
        return syntax_error(s, line->op->at, "unknown operator '%s'", line->op->text);
    Value **in = NEW_ARRAY(s->arena, Value *, line->operands.count);
    for (int i = 0; i < line->operands.count; i++)
        if (!expr_is(line->operands.items[i], EXPR_NAME, "none"))
            in[i] = qir_lookup(r, line->operands.items[i]);
    void *attrs = arena_alloc(s->arena, op_desc(op)->attrs_size, 1);
    if (s->failed || !read_attrs(r, line, op_desc(op), attrs) || !complete_port(r, line, op, attrs))
        return false;
    for (int i = 0; i < line->sources.count; i++)
        LIST_PUSH(g->arena, &g->sources, arena_strdup(g->arena, line->sources.items[i]->text));
    Node *n = graph_add(g, op, attrs, line->operands.count, in);
    graph_build_before(g, NULL);
    if (!n)
        return pass_error_on(r, line->op->at);
    LIST_PUSH(s->arena, &r->locations, line->op->at);
    n->float_reason = line->float_reason ? arena_strdup(g->arena, line->float_reason->text) : NULL;
    n->float_result = line->float_result ? arena_strdup(g->arena, line->float_result->text) : NULL;
    if (g->inputs.count > MAX_PORTS || g->outputs.count > MAX_PORTS)
        return syntax_error(s, line->op->at, "there are more than %d %ss", MAX_PORTS,
                            n->desc->name);
    return read_results(r, line, n) && qir_check_size(r, line->op->at);
}

bool qir_order_ports(QirReader *r, Nodes *ports, Exprs names) {
    Map unlisted = {0};
    for (int i = 0; i < ports->count; i++)
        map_put(r->syntax.arena, &unlisted, port_name(ports->items[i]), ports->items[i]);
    if (names.count != ports->count)
        return syntax_error(&r->syntax, names.items[0]->at, "expected all %d names", ports->count);
    for (int i = 0; i < names.count; i++) {
        const Expr *name = names.items[i];
        ports->items[i] = map_get(&unlisted, name->text);
        if (!ports->items[i])
            return syntax_error(&r->syntax, name->at, "'%s' is unknown, or is listed twice",
                                name->text);
        map_put(r->syntax.arena, &unlisted, name->text, NULL);
    }
    return true;
}

/* The verifier does not tell which node it refused, so this finds the shortest start of the graph
 * that it refuses, and leaves the graph in pieces. */
static Location unsound_line(QirReader *r) {
    Node **nodes = NEW_ARRAY(r->syntax.arena, Node *, r->g->node_ids);
    FOR_EACH_NODE (n, r->g)
        nodes[n->id] = n;
    int low = 0, high = r->g->node_ids - 1;
    while (low < high) {
        int middle = low + (high - low) / 2;
        nodes[middle]->next = NULL;
        if (graph_verify(r->g, "reading")) {
            nodes[middle]->next = nodes[middle + 1];
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return r->locations.items[low];
}

static bool check_length(const char *file, Bytes text, Diag *diag) {
    enum { MAX_LINES = 4 * MAX_NODES };
    size_t lines = 0;
    for (size_t i = 0; i < text.size; i++)
        lines += text.data[i] == '\n';
    return lines <= MAX_LINES || diag_file_error(diag, file, "has more than %d lines", MAX_LINES);
}

static Graph *read_graph(Arena *arena, const char *file, Bytes text, const char *folder,
                         Diag *diag) {
    Arena *scratch = arena_create();
    Diag quiet = {0};
    QirReader r = {
        .g = graph_create(arena, &quiet), .folder = folder, .start_bytes = arena_bytes(arena)};
    r.g->stored_bytes = (int64_t)text.size;
    bool ok = check_length(file, text, diag) &&
              syntax_start(&r.syntax, scratch, file, text.size, diag) &&
              qir_parse_lines(&r, text) &&
              (graph_verify(r.g, "reading") || pass_error_on(&r, unsound_line(&r)));
    r.g->diag = diag;
    arena_free(scratch);
    return ok ? r.g : NULL;
}

Graph *qir_parse(Arena *arena, const char *text, const char *folder, Diag *diag) {
    return read_graph(arena, diag->file ? diag->file : "<qir>",
                      (Bytes){(const uint8_t *)text, strlen(text)}, folder, diag);
}

Graph *qir_read(Arena *arena, const char *path, Diag *diag) {
    Bytes text;
    return file_read(arena, path, &text, diag)
               ? read_graph(arena, path, text, path_folder(arena, path), diag)
               : NULL;
}

bool qir_recognise(Bytes bytes) {
    bytes = bytes_skip_bom(bytes);
    size_t i = 0;
    for (bool comment = false; i < bytes.size; i++) {
        comment = bytes.data[i] == '#' || (comment && bytes.data[i] != '\n');
        if (!comment && !isspace(bytes.data[i]))
            break;
    }
    return bytes.size - i > 3 && memcmp(bytes.data + i, "qir", 3) == 0 &&
           isblank(bytes.data[i + 3]);
}
