/* Turns NodeDefs into a Source. A function of the graph's library becomes a subgraph at each call,
 * whose names start with that of the calling node. */
#include "compiler/import/tensorflow/graph.h"
#include "ir/limits.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_CALL_DEPTH = 32, MAX_ATTRS = 1024 };

/* Up to this version, an empty shape is also how an unknown one was written. */
enum { LAST_AMBIGUOUS_PRODUCER = 21 };

typedef struct {
    Arena *arena;
    Diag *diag;
    Map functions;
    /* A small file can ask for a great deal through calls, repeated values and result numbers. */
    int64_t spare_bytes; /* for tensors whose values repeat */
    int64_t most_bytes;  /* of the arena */
} Reader;

/* The graph itself, or one call. */
typedef struct {
    Source *source;
    const char *prefix;
    Map arguments; /* to the caller's tensors */
    int depth;
} Body;

const char *tf_tensor_name(Arena *arena, const char *name) {
    const char *colon = strrchr(name, ':');
    return colon && strcmp(colon, ":0") == 0 ? arena_strndup(arena, name, (size_t)(colon - name))
                                             : name;
}

static const char *result_name(Arena *arena, const char *node, int64_t index) {
    return index ? arena_printf(arena, "%s:%ld", node, (long)index) : node;
}

/* Inside a function a tensor is "node:result:index". These are the results, of the operators that
 * qcc knows, that do not come first. */
static int result_position(const char *result) {
    static const struct {
        const char *name;
        int position;
    } later[] = {{"indices:", 1},         {"output_true:", 1},     {"value_index:", 1},
                 {"batch_mean:", 1},      {"batch_variance:", 2},  {"reserve_space_1:", 3},
                 {"reserve_space_2:", 4}, {"reserve_space_3:", 5}, {"selected_scores:", 1},
                 {"valid_outputs:", 2}};
    for (int i = 0; i < COUNT(later); i++)
        if (strncmp(result, later[i].name, strlen(later[i].name)) == 0)
            return later[i].position;
    return 0;
}

static const char *resolve(const Reader *r, const Body *body, const char *text) {
    if (!body->depth)
        return tf_tensor_name(r->arena, text);
    const char *argument = map_get(&body->arguments, text), *colon = strchrnul(text, ':');
    if (argument)
        return argument;
    const char *node = arena_printf(r->arena, "%s%.*s", body->prefix, (int)(colon - text), text);
    int64_t index = *colon ? (int32_t)strtol(strrchr(text, ':') + 1, NULL, 10) : 0;
    return result_name(r->arena, node, *colon ? result_position(colon + 1) + index : 0);
}

const char *tf_text(Arena *arena, ProtobufCBinaryData bytes) {
    return bytes.len ? arena_strndup(arena, (const char *)bytes.data, bytes.len) : "";
}

const Tf__Value *tf_attr(const Tf__Node *def, const char *key) {
    for (size_t i = def->n_attr; i-- > 0;)
        if (def->attr[i]->key && strcmp(def->attr[i]->key, key) == 0)
            return def->attr[i]->value;
    return NULL;
}

static Ints widened(Arena *arena, const int *items, size_t count) {
    int64_t *wide = NEW_ARRAY(arena, int64_t, count);
    for (size_t i = 0; i < count; i++)
        wide[i] = items[i];
    return (Ints){(int)count, wide};
}

static void read_list(Arena *arena, const Tf__List *list, SourceAttr *attr) {
    attr->ints = list->n_type ? widened(arena, (const int *)list->type, list->n_type)
                 : list->n_b  ? widened(arena, list->b, list->n_b)
                              : (Ints){(int)list->n_i, list->i};
    attr->floats = (Floats){(int)list->n_f, list->f};
    for (size_t i = 0; i < list->n_s; i++)
        LIST_PUSH(arena, &attr->strings, tf_text(arena, list->s[i]));
}

static SourceAttr read_attr(Reader *r, const char *name, const Tf__Value *v) {
    SourceAttr attr = {name};
    if (v->list)
        read_list(r->arena, v->list, &attr);
    else if (v->has_s)
        LIST_PUSH(r->arena, &attr.strings, tf_text(r->arena, v->s));
    else if (v->has_i)
        attr.ints = (Ints){1, &v->i};
    else if (v->has_f)
        attr.floats = (Floats){1, &v->f};
    else if (v->has_b || v->has_type)
        attr.ints = widened(r->arena, &(int){v->has_b ? v->b : (int)v->type}, 1);
    else if (v->placeholder)
        attr.problem = "is a parameter of a function";
    if (v->tensor) {
        Tensor *t = NEW(r->arena, Tensor);
        attr.problem = tf_read_tensor(r->arena, v->tensor, &r->spare_bytes, t);
        attr.tensor = attr.problem ? NULL : t;
    }
    return attr;
}

static bool has_room(const Reader *r) {
    return arena_bytes(r->arena) <= r->most_bytes;
}

static bool check_size(const Reader *r) {
    return has_room(r) || diag_error(r->diag, EXPANDS_TOO_FAR);
}

static bool give_results(Reader *r, SourceNode *node, int64_t count) {
    if (count > MAX_NODES)
        return diag_error(r->diag, "the node '%s' has more than %d results", node->name, MAX_NODES);
    for (int i = node->outputs.count; i < count && has_room(r); i++)
        LIST_PUSH(r->arena, &node->outputs, (SourceEdge){result_name(r->arena, node->name, i)});
    return check_size(r);
}

/* A GraphDef does not say. Results that another node reads are added later. */
static int64_t evident_results(const SourceNode *node) {
    const SourceAttr *number = source_attr(node, tf_is(node, "Unpack") ? "num" : "num_split");
    const SourceAttr *types = source_attr(node, "Tout");
    if (number && number->ints.count && number->ints.items[0] > 0)
        return number->ints.items[0];
    if (types && types->ints.count)
        return types->ints.count;
    if (tf_is(node, "IdentityN ShapeN") && node->inputs.count)
        return node->inputs.count;
    return tf_is(node, "TopK TopKV2 Switch") ? 2 : 1;
}

static bool read_body(Reader *r, Body *body, Tf__Node **defs, size_t count);

static void read_returns(Reader *r, const Tf__Function *f, Body *body) {
    Map returns = {0};
    for (size_t i = 0; i < f->n_ret; i++)
        map_put(r->arena, &returns, f->ret[i]->key, f->ret[i]->value);
    for (size_t i = 0; i < f->signature->n_output_arg && has_room(r); i++) {
        const char *text = map_get(&returns, f->signature->output_arg[i]->name);
        LIST_PUSH(r->arena, &body->source->outputs, text ? resolve(r, body, text) : "");
    }
}

/* Adds the function as the attribute `attr`. Its arguments are the node's last operands. */
static bool read_call(Reader *r, SourceNode *node, const char *attr, const char *name, int depth) {
    const Tf__Function *f = name ? map_get(&r->functions, name) : NULL;
    int count = f ? (int)f->signature->n_input_arg : 0, first = node->inputs.count - count;
    if (!f || first != tf_is(node, "If StatelessIf") || depth == MAX_CALL_DEPTH) {
        const char *problem = !f                        ? "names a function that is not in the file"
                              : depth == MAX_CALL_DEPTH ? "is recursive, or nested too deeply"
                                                        : "takes other arguments than it is given";
        LIST_PUSH(r->arena, &node->attrs, (SourceAttr){attr, .problem = problem});
        return true;
    }
    Body body = {NEW(r->arena, Source), arena_printf(r->arena, "%s/%s/", node->name, attr),
                 .depth = depth + 1};
    for (int i = 0; i < count; i++)
        map_put(r->arena, &body.arguments, f->signature->input_arg[i]->name,
                (void *)tf_input(node, first + i));
    read_returns(r, f, &body);
    LIST_PUSH(r->arena, &node->attrs, (SourceAttr){attr, .graph = body.source});
    return check_size(r) && read_body(r, &body, f->node_def, f->n_node_def);
}

static bool read_attrs(Reader *r, const Body *body, const Tf__Node *def, SourceNode *node) {
    bool calls = tf_is(node, "PartitionedCall StatefulPartitionedCall If StatelessIf");
    /* Backwards, since the last of two with one key counts. */
    for (size_t i = def->n_attr; i-- > 0;) {
        const Tf__Attr *a = def->attr[i];
        if (!a->key || !a->value || *a->key == '_')
            continue;
        if (!calls || !a->value->func)
            LIST_PUSH(r->arena, &node->attrs, read_attr(r, a->key, a->value));
        else if (!read_call(r, node, a->key, a->value->func->name, body->depth))
            return false;
    }
    if (!map_get(&r->functions, def->op))
        return true;
    node->op = "PartitionedCall";
    return read_call(r, node, "f", def->op, body->depth);
}

static int64_t type_of(const Tf__Node *def, size_t result) {
    static const char *const keys[] = {"dtype",       "DstT",         "out_type",
                                       "output_type", "output_types", "T"};
    for (int i = 0; i < COUNT(keys); i++) {
        const Tf__Value *v = tf_attr(def, keys[i]);
        if (v && (v->has_type || (v->list && result < v->list->n_type)))
            return v->has_type ? v->type : v->list->type[result];
    }
    return TF__TYPE__DT_FLOAT;
}

static const Tf__Shape *noted_shape(const Tf__Node *def, size_t result) {
    const Tf__Value *v = tf_attr(def, "_output_shapes");
    v = v ? v : tf_attr(def, "output_shapes");
    return v && v->list && result < v->list->n_shape ? v->list->shape[result] : NULL;
}

static void read_placeholder(Reader *r, Source *source, const Tf__Node *def) {
    const Tf__Value *v = tf_attr(def, "shape");
    const Tf__Shape *shape = v ? v->shape : NULL;
    if (!shape || shape->unknown_rank ||
        (!shape->n_dim && source->version <= LAST_AMBIGUOUS_PRODUCER))
        shape = noted_shape(def, 0);
    LIST_PUSH(r->arena, &source->inputs, def->name);
    LIST_PUSH(r->arena, &source->tensors, tf_declare(r->arena, def->name, type_of(def, 0), shape));
}

/* For a cut with --inputs. */
static void declare_results(Reader *r, Source *source, const Tf__Node *def) {
    for (size_t i = 0; !i || (noted_shape(def, i) && has_room(r)); i++)
        LIST_PUSH(r->arena, &source->tensors,
                  tf_declare(r->arena, result_name(r->arena, def->name, (int64_t)i),
                             type_of(def, i), noted_shape(def, i)));
}

static bool read_node(Reader *r, Body *body, const Tf__Node *def) {
    static const char unfrozen[] =
        "is a variable, whose value is not in the file; freeze the graph "
        "with convert_variables_to_constants";
    SourceNode node = {arena_printf(r->arena, "%s%s", body->prefix, def->name), def->op};
    if (!*def->name || !*def->op)
        return diag_error(r->diag, "the node '%s' of type '%s' needs both a name and a type",
                          def->name, def->op);
    if (def->n_attr > MAX_ATTRS)
        return diag_error(r->diag, "the node '%s' has more than %d attributes", def->name,
                          MAX_ATTRS);
    if (!body->depth && tf_is(&node, "Placeholder PlaceholderV2")) {
        read_placeholder(r, body->source, def);
        return true;
    }
    if (tf_is(&node, "Variable VariableV2 VarHandleOp")) {
        LIST_PUSH(r->arena, &body->source->tensors, (SourceTensor){node.name, .problem = unfrozen});
        return true;
    }
    for (size_t i = 0; i < def->n_input && has_room(r); i++)
        if (*def->input[i] == '^')
            LIST_PUSH(r->arena, &node.controls, resolve(r, body, def->input[i] + 1));
        else
            LIST_PUSH(r->arena, &node.inputs, (SourceEdge){resolve(r, body, def->input[i])});
    if (!read_attrs(r, body, def, &node) || !give_results(r, &node, evident_results(&node)))
        return false;
    if (!body->depth)
        declare_results(r, body->source, def);
    LIST_PUSH(r->arena, &body->source->nodes, node);
    return true;
}

static bool give_read_result(Reader *r, const TfGraph *g, const char *tensor) {
    const char *colon = strrchr(tensor, ':');
    if (!colon || !isdigit((unsigned char)colon[1]))
        return true;
    SourceNode *node =
        map_get(&g->producers, arena_strndup(r->arena, tensor, (size_t)(colon - tensor)));
    long index = strtol(colon + 1, NULL, 10);
    return !node || index >= MAX_NODES || give_results(r, node, index + 1);
}

static bool read_body(Reader *r, Body *body, Tf__Node **defs, size_t count) {
    Source *source = body->source;
    for (size_t i = 0; i < count; i++)
        if (!read_node(r, body, defs[i]) || !check_size(r))
            return false;
    TfGraph g = tf_graph_open(r->arena, source);
    bool ok = true;
    for (int i = 0; i < source->nodes.count; i++)
        for (int k = 0; k < source->nodes.items[i].inputs.count; k++)
            ok = ok && give_read_result(r, &g, tf_input(&source->nodes.items[i], k));
    for (int i = 0; i < source->outputs.count; i++)
        ok = ok && give_read_result(r, &g, source->outputs.items[i]);
    return ok;
}

bool tf_read_nodes(Arena *arena, const Tf__Graph *graph, int64_t stored_bytes, Source *source,
                   Diag *diag) {
    Reader r = {arena, diag, .spare_bytes = limit_derived_bytes(stored_bytes),
                .most_bytes = limit_expanded_bytes(stored_bytes)};
    for (size_t i = 0; graph->library && i < graph->library->n_function; i++) {
        Tf__Function *f = graph->library->function[i];
        if (f->signature)
            map_put(arena, &r.functions, f->signature->name, f);
    }
    source->version = graph->versions ? graph->versions->producer : 0;
    return read_body(&r, &(Body){source, ""}, graph->node, graph->n_node);
}
