/* Paddle 3's graph as JSON. Its values have numbers, not names, so we call one "conv2d_17". */
#include "compiler/import/paddle/reader.h"
#include "ir/limits.h"
#include "ir/map.h"

#include <jansson.h>
#include <math.h>
#include <string.h>

enum { LATEST_VERSION = 4 };

typedef struct {
    PaddleReader *r;
    Arena *arena;
    Map values; /* by number, to Strings: a value may be a list of tensors */
    Map parameters;
    int64_t most_bytes; /* of the arena: each use of a list copies it */
} Pir;

#define FOR_EACH_ITEM(item, array)                                                                 \
    for (size_t item##_at = 0; item##_at < json_array_size(array); item##_at++)                    \
        for (const json_t *item = json_array_get(array, item##_at); item; (item) = NULL)

static const char *text_of(const json_t *json) {
    return json_is_string(json) ? json_string_value(json) : "";
}

static const char *tag(const json_t *json) {
    return text_of(json_object_get(json, "#"));
}

static bool has_tag(const json_t *json, const char *name) {
    return strcmp(tag(json), name) == 0;
}

static const json_t *data(const json_t *json) {
    return json_object_get(json, "D");
}

static const json_t *find_attr(const json_t *op, const char *list, const char *name) {
    FOR_EACH_ITEM(attr, json_object_get(op, list))
    if (strcmp(text_of(json_object_get(attr, "N")), name) == 0)
        return data(json_object_get(attr, "AT"));
    return NULL;
}

static const char *number_of(Pir *p, const json_t *value) {
    return arena_printf(p->arena, "%lld", json_integer_value(json_object_get(value, "%")));
}

static void bind(Pir *p, const json_t *value, Strings names) {
    map_put(p->arena, &p->values, number_of(p, value), arena_copy(p->arena, &names, sizeof names));
}

static void bind_one(Pir *p, const json_t *value, const char *name) {
    Strings names = {0};
    LIST_PUSH(p->arena, &names, name);
    bind(p, value, names);
}

/* None for an omitted operand. The driver reports a name that nothing produces. */
static Strings operand(Pir *p, const json_t *op, size_t index) {
    const char *number = number_of(p, json_array_get(json_object_get(op, "I"), index));
    const Strings *bound = map_get(&p->values, number);
    Strings names = bound ? *bound : (Strings){0};
    if (!bound && strcmp(number, "0") != 0)
        LIST_PUSH(p->arena, &names, arena_printf(p->arena, "%%%s", number));
    return names;
}

static size_t operand_count(const json_t *op) {
    return json_array_size(json_object_get(op, "I"));
}

static const json_t *result(const json_t *op, size_t index) {
    const json_t *results = json_object_get(op, "O");
    return json_is_object(results) && !index ? results : json_array_get(results, index);
}

static void declare(Pir *p, const char *name, const json_t *type) {
    LIST(int64_t) dims = {0};
    FOR_EACH_ITEM(extent, json_array_get(data(type), 1))
    LIST_PUSH(p->arena, &dims, json_integer_value(extent));
    const char *elem = tag(json_array_get(data(type), 0));
    int number = strncmp(elem, "0.t_", 4) == 0 ? paddle_type_number(elem + 4) : -1;
    SourceTensor t = paddle_declare(name, number, (Ints){dims.count, dims.items});
    if (!has_tag(type, "0.t_dtensor"))
        t.problem = "is not a dense tensor";
    LIST_PUSH(p->arena, &p->r->source->tensors, t);
}

static void add_given(Pir *p, const json_t *op, const json_t *name_json, bool is_parameter) {
    const char *name = arena_strdup(p->arena, text_of(name_json));
    bind_one(p, result(op, 0), name);
    if (map_get(&p->parameters, name))
        return;
    declare(p, name, json_object_get(result(op, 0), "TT"));
    if (is_parameter)
        map_put(p->arena, &p->parameters, name, p);
    LIST_PUSH(p->arena, is_parameter ? &p->r->parameters : &p->r->source->inputs, name);
}

static void add_element(Pir *p, const json_t *json, SourceAttr *attr, PaddleNumbers *numbers) {
    const char *special = text_of(json_object_get(json, "VD"));
    json = json_is_object(json) ? data(json) : json;
    if (*special)
        LIST_PUSH(p->arena, numbers,
                  paddle_real(*special == 'N'   ? NAN
                              : *special == '-' ? -INFINITY
                                                : INFINITY));
    else if (json_is_real(json))
        LIST_PUSH(p->arena, numbers, paddle_real(json_real_value(json)));
    else if (json_is_integer(json) || json_is_boolean(json))
        LIST_PUSH(p->arena, numbers, paddle_whole(json_integer_value(json) + json_is_true(json)));
    else if (json_is_string(json))
        LIST_PUSH(p->arena, &attr->strings, arena_strdup(p->arena, json_string_value(json)));
    else
        attr->problem = "is of a kind that qcc does not read";
}

static SourceAttr read_attr(Pir *p, const char *name, const json_t *json) {
    SourceAttr attr = {name};
    PaddleNumbers numbers = {0};
    if (has_tag(json, "1.a_dtype"))
        LIST_PUSH(p->arena, &numbers, paddle_whole(paddle_type_number(text_of(data(json)))));
    else if (has_tag(json, "1.a_scalar"))
        add_element(p, json_array_get(data(json), 1), &attr, &numbers);
    else if (!json_is_array(data(json)))
        add_element(p, json, &attr, &numbers);
    else
        FOR_EACH_ITEM(item, data(json))
    add_element(p, has_tag(item, "1.a_scalar") ? json_array_get(data(item), 1) : item, &attr,
                &numbers);
    paddle_set_numbers(p->arena, &attr, numbers);
    return attr;
}

static const char *older_name(Pir *p, const PirSpelling *s, const char *name) {
    for (int i = 0; s->renames && paddle_word(p->arena, s->renames, i); i += 2)
        if (strcmp(paddle_word(p->arena, s->renames, i), name) == 0)
            return paddle_word(p->arena, s->renames, i + 1);
    return arena_strdup(p->arena, name);
}

static void add_attrs(Pir *p, SourceNode *node, const json_t *op, const PirSpelling *s) {
    FOR_EACH_ITEM(attr, json_object_get(op, "A")) {
        const char *name = older_name(p, s, text_of(json_object_get(attr, "N")));
        paddle_add_attr(p->arena, node, read_attr(p, name, json_object_get(attr, "AT")));
    }
}

/* The slot "-" is for an operand that does not matter. */
static void add_inputs(Pir *p, SourceNode *node, const json_t *op, const PirSpelling *s) {
    for (size_t i = 0; i < operand_count(op) && arena_bytes(p->arena) <= p->most_bytes; i++) {
        const char *slot = paddle_word(p->arena, s->inputs ? s->inputs : "X Y", (int)i);
        Strings names = slot && *slot == '-' ? (Strings){0} : operand(p, op, i);
        if (!slot && names.count)
            LIST_PUSH(p->arena, &node->attrs,
                      (SourceAttr){arena_printf(p->arena, "given as operand %zu", i)});
        for (int k = 0; k < names.count; k++)
            LIST_PUSH(p->arena, &node->inputs, (SourceEdge){names.items[k], slot});
    }
}

static Strings add_result(Pir *p, SourceNode *node, const json_t *value, const char *slot) {
    const json_t *type = json_object_get(value, "TT");
    const char *base = strrchr(node->op, '.') ? strrchr(node->op, '.') + 1 : node->op;
    bool is_list = has_tag(type, "0.t_vec");
    Strings names = {0};
    for (size_t i = 0; i < (is_list ? json_array_size(data(type)) : 1); i++) {
        const char *name =
            arena_printf(p->arena, "%s%s%s", base,
                         *base && base[strlen(base) - 1] == '_' ? "" : "_", number_of(p, value));
        name = is_list ? arena_printf(p->arena, "%s.%zu", name, i) : name;
        declare(p, name, is_list ? json_array_get(data(type), i) : type);
        LIST_PUSH(p->arena, &names, name);
        LIST_PUSH(p->arena, &node->outputs, (SourceEdge){name, slot});
    }
    bind(p, value, names);
    return names;
}

/* The operand that an operator overwrites with its first result, or NULL. */
static const json_t *overwritten(const json_t *op) {
    const char *name = tag(op);
    if (!*name || name[strlen(name) - 1] != '_' || strstr(name, "batch_norm"))
        return NULL;
    return json_array_get(json_object_get(op, "I"), has_tag(op, "1.assign_out_"));
}

static void add_node(Pir *p, const json_t *op) {
    static const PirSpelling unknown;
    bool is_pd = strncmp(tag(op), "1.", 2) == 0;
    const PirSpelling *s = is_pd ? paddle_pir_spelling(tag(op) + 2) : NULL;
    s = s ? s : &unknown;
    SourceNode node = {"", arena_printf(p->arena, "%s%s", is_pd ? PADDLE_PIR_PREFIX : "pir.",
                                        tag(op) + (is_pd ? 2 : 0))};
    add_inputs(p, &node, op, s);
    add_attrs(p, &node, op, s);
    for (size_t i = 0; result(op, i); i++) {
        if (strcmp(number_of(p, result(op, i)), "0") == 0)
            continue;
        const char *slot = paddle_word(p->arena, s->outputs ? s->outputs : "Out", (int)i);
        Strings names = add_result(p, &node, result(op, i), slot);
        if (!i && overwritten(op))
            bind(p, overwritten(op), names);
    }
    LIST_PUSH(p->arena, &p->r->source->nodes, node);
}

static void add_fetch(Pir *p, const json_t *op) {
    Strings names = operand(p, op, 0);
    const char *name = arena_strdup(p->arena, text_of(find_attr(op, "A", "name")));
    if (names.count && strcmp(names.items[0], name) != 0) {
        SourceNode node = {"", PADDLE_PIR_PREFIX "fetch"};
        LIST_PUSH(p->arena, &node.inputs, (SourceEdge){names.items[0], "X"});
        LIST_PUSH(p->arena, &node.outputs, (SourceEdge){name, "Out"});
        LIST_PUSH(p->arena, &p->r->source->nodes, node);
    }
    LIST_PUSH(p->arena, &p->r->source->outputs, name);
}

static void combine(Pir *p, const json_t *op) {
    Strings list = {0};
    for (size_t i = 0; i < operand_count(op); i++) {
        Strings names = operand(p, op, i);
        LIST_PUSH(p->arena, &list, names.count ? names.items[0] : "");
    }
    bind(p, result(op, 0), list);
}

static void unpack(Pir *p, const json_t *op) {
    Strings list = operand(p, op, 0);
    size_t first = (size_t)json_integer_value(find_attr(op, "A", "index"));
    for (size_t i = 0; result(op, i) && first + i < (size_t)list.count; i++)
        bind_one(p, result(op, i), list.items[first + i]);
}

static void add_operator(Pir *p, const json_t *op) {
    if (has_tag(op, "p"))
        add_given(p, op, json_array_get(json_object_get(op, "A"), 3), true);
    else if (has_tag(op, "0.parameter"))
        add_given(p, op, find_attr(op, "A", "parameter_name"), true);
    else if (has_tag(op, "1.data") || has_tag(op, "1.feed"))
        add_given(p, op, find_attr(op, "A", "name"),
                  json_is_true(data(json_array_get(find_attr(op, "OA", "persistable"), 0))));
    else if (has_tag(op, "1.fetch"))
        add_fetch(p, op);
    else if (has_tag(op, "0.combine"))
        combine(p, op);
    else if (has_tag(op, "0.split") || has_tag(op, "0.slice"))
        unpack(p, op);
    else
        add_node(p, op);
}

static bool read_graph(PaddleReader *r, const json_t *root) {
    const json_t *region =
        json_array_get(json_object_get(json_object_get(root, "program"), "regions"), 0);
    const json_t *ops =
        json_object_get(json_array_get(json_object_get(region, "blocks"), 0), "ops");
    json_int_t version =
        json_integer_value(json_object_get(json_object_get(root, "base_code"), "version"));
    if (version > LATEST_VERSION) {
        diag_file_error(r->diag, r->path, "is PIR version %lld, and qcc reads up to version %d",
                        version, LATEST_VERSION);
        diag_note(r->diag, "update qcc, or export the model with Paddle 3.3 or earlier");
        return false;
    }
    if (!json_is_array(ops))
        return diag_file_error(r->diag, r->path, "the Paddle program holds no graph");
    if (json_array_size(ops) > MAX_NODES)
        return diag_file_error(r->diag, r->path, "has more than %d operators", MAX_NODES);
    Pir p = {r, r->arena, .most_bytes = limit_expanded_bytes(file_size(r->path))};
    FOR_EACH_ITEM(op, ops) {
        add_operator(&p, op);
        if (arena_bytes(r->arena) > p.most_bytes)
            return diag_file_error(r->diag, r->path, EXPANDS_TOO_FAR);
    }
    r->model->detail = arena_printf(r->arena, "PIR, version %lld", version);
    return true;
}

/* Jansson bounds the depth, but spends some hundred bytes on each value. */
static bool check_length(PaddleReader *r, Bytes text) {
    size_t values = 0;
    for (size_t i = 0; i < text.size; i++)
        values += text.data[i] == ',' || text.data[i] == '{' || text.data[i] == '[';
    return values <= MAX_FIELDS ||
           diag_file_error(r->diag, r->path, "has more than %d fields", MAX_FIELDS);
}

bool paddle_read_pir(PaddleReader *r) {
    Bytes bytes;
    json_error_t error;
    if (!file_read(r->arena, r->path, &bytes, r->diag) || !check_length(r, bytes))
        return false;
    bytes = bytes_skip_bom(bytes);
    json_t *root = json_loadb((const char *)bytes.data, bytes.size, 0, &error);
    if (!root) {
        diag_file_error(r->diag, r->path, "the Paddle program is %s: %s, at byte %d",
                        (size_t)error.position >= bytes.size ? "truncated" : "damaged", error.text,
                        error.position);
        diag_note(r->diag, "export or download it again");
        return false;
    }
    bool done = read_graph(r, root);
    json_decref(root);
    return done;
}
