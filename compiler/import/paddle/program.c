/* The protobuf graph of .pdmodel and __model__ files. */
#include "compiler/import/paddle/reader.h"
#include "ir/map.h"

#include <paddle.pb-c.h>
#include <stdlib.h>
#include <string.h>

enum { KIND_DENSE = 7, KIND_FEED = 9, KIND_FETCH = 10, KIND_READER = 15, KIND_RAW = 17 };

/* Operators may write a variable more than once, so each write gets a name of its own. */
typedef struct {
    const char *current; /* NULL until it has a value */
    int writes_left;
    bool is_given; /* an input or a parameter: its first value keeps the name, else its last */
    bool is_unit_vector;
} Variable;

typedef struct {
    const char *name;
    int64_t column;
} Port;
typedef LIST(Port) Ports;

typedef struct {
    PaddleReader *r;
    Map variables;
    Ports feeds, fetches;
} Program;

static Variable *variable(Program *p, const char *name) {
    Variable *v = map_get(&p->variables, name);
    if (!v) {
        v = NEW(p->r->arena, Variable);
        map_put(p->r->arena, &p->variables, name, v);
    }
    return v;
}

static void give(Program *p, const char *name) {
    Variable *v = variable(p, name);
    v->is_given = true;
    v->current = name;
}

static SourceTensor declared(const char *name, const Paddle__VariableType *type) {
    const Paddle__TensorType *t = type->dense ? type->dense->tensor : NULL;
    if (type->kind != KIND_DENSE || !t)
        return (SourceTensor){name, {.rank = RANK_UNKNOWN}, .problem = "is not a dense tensor"};
    return paddle_declare(name, t->elem, (Ints){(int)t->n_dims, t->dims});
}

static bool is_stored(const Paddle__Variable *v) {
    int kind = v->type->kind;
    return v->persistable && kind != KIND_FEED && kind != KIND_FETCH && kind != KIND_READER &&
           kind != KIND_RAW;
}

static void declare(Program *p, const Paddle__Variable *v, bool is_outermost) {
    if (!v->name || !v->type || map_get(&p->variables, v->name) || !(is_outermost || is_stored(v)))
        return;
    SourceTensor t = declared(v->name, v->type);
    variable(p, v->name)->is_unit_vector = t.type.rank == 1 && dim_is(t.type.dim[0], 1);
    LIST_PUSH(p->r->arena, &p->r->source->tensors, t);
    if (is_stored(v)) {
        LIST_PUSH(p->r->arena, &p->r->parameters, v->name);
        give(p, v->name);
    }
}

static PaddleNumber scalar_number(const Paddle__Scalar *s) {
    return s->has_real ? paddle_real(s->real) : paddle_whole(s->has_whole ? s->whole : s->flag);
}

static PaddleNumbers numbers_of(Arena *arena, const Paddle__Attribute *a) {
    PaddleNumbers numbers = {0};
    if (a->has_int32_value || a->has_int64_value || a->has_flag)
        LIST_PUSH(arena, &numbers,
                  paddle_whole(a->has_int64_value ? a->int64_value
                               : a->has_flag      ? a->flag
                                                  : a->int32_value));
    else if (a->has_float_value || a->has_double_value)
        LIST_PUSH(arena, &numbers,
                  paddle_real(a->has_float_value ? a->float_value : a->double_value));
    else if (a->scalar)
        LIST_PUSH(arena, &numbers, scalar_number(a->scalar));
#define ADD_EACH(field, convert)                                                                   \
    for (size_t i = 0; i < a->n_##field; i++)                                                      \
    LIST_PUSH(arena, &numbers, convert(a->field[i]))
    ADD_EACH(int32s, paddle_whole);
    ADD_EACH(int64s, paddle_whole);
    ADD_EACH(flags, paddle_whole);
    ADD_EACH(floats, paddle_real);
    ADD_EACH(doubles, paddle_real);
    ADD_EACH(scalars, scalar_number);
#undef ADD_EACH
    return numbers;
}

static void add_input(Program *p, SourceNode *node, const char *slot, const char *name) {
    const char *current = variable(p, name)->current;
    if (!current) {
        current = arena_printf(p->r->arena, "%s@unset", name);
        LIST_PUSH(p->r->arena, &p->r->source->tensors,
                  (SourceTensor){current,
                                 {.rank = RANK_UNKNOWN},
                                 .problem = "is read before anything writes it"});
    }
    LIST_PUSH(p->r->arena, &node->inputs, (SourceEdge){current, slot});
}

/* An attribute that names variables becomes a slot. */
static void add_attribute(Program *p, SourceNode *node, const Paddle__Attribute *a) {
    Arena *arena = p->r->arena;
    SourceAttr attr = {stored_text(a->name)};
    if (a->variable)
        add_input(p, node, attr.name, a->variable);
    for (size_t i = 0; i < a->n_variables; i++)
        add_input(p, node, attr.name, a->variables[i]);
    if (a->variable || a->n_variables)
        return;
    if (a->text)
        LIST_PUSH(arena, &attr.strings, a->text);
    for (size_t i = 0; i < a->n_texts; i++)
        LIST_PUSH(arena, &attr.strings, a->texts[i]);
    paddle_set_numbers(arena, &attr, numbers_of(arena, a));
    paddle_add_attr(arena, node, attr);
}

static void add_outputs(Program *p, SourceNode *node, const Paddle__Slot *slot) {
    Arena *arena = p->r->arena;
    for (size_t i = 0; i < slot->n_variables; i++) {
        const char *name = slot->variables[i];
        Variable *v = variable(p, name);
        int left = --v->writes_left;
        v->current = left || v->is_given ? arena_printf(arena, "%s@%d", name, left) : name;
        LIST_PUSH(arena, &node->outputs, (SourceEdge){v->current, stored_text(slot->name)});
        if (v->is_unit_vector && slot->n_variables == 1 &&
            strcmp(stored_text(slot->name), "Out") == 0)
            LIST_PUSH(arena, &node->attrs, (SourceAttr){PADDLE_DECLARED_VECTOR});
    }
}

static bool is_main_result(const Paddle__Slot *slot) {
    static const char *const names[] = {"Out", "Output", "Y", "Boxes", NULL};
    return attr_choice(names, stored_text(slot->name)) >= 0;
}

static bool is_statistic(const Paddle__Slot *slot) {
    static const char *const names[] = {"MeanOut", "VarianceOut", NULL};
    return attr_choice(names, stored_text(slot->name)) >= 0;
}

static void add_node(Program *p, const Paddle__Operator *op) {
    SourceNode node = {"", stored_text(op->type)};
    for (size_t i = 0; i < op->n_inputs; i++)
        for (size_t k = 0; k < op->inputs[i]->n_variables; k++)
            add_input(p, &node, stored_text(op->inputs[i]->name), op->inputs[i]->variables[k]);
    for (size_t i = 0; i < op->n_attributes; i++)
        add_attribute(p, &node, op->attributes[i]);
    /* The node goes by the name of its first result. Running statistics stay as they are stored. */
    for (int pass = 0; pass < 2; pass++)
        for (size_t i = 0; i < op->n_outputs; i++)
            if (is_main_result(op->outputs[i]) == !pass && !is_statistic(op->outputs[i]))
                add_outputs(p, &node, op->outputs[i]);
    LIST_PUSH(p->r->arena, &p->r->source->nodes, node);
}

static bool is_op(const Paddle__Operator *op, const char *type) {
    return strcmp(stored_text(op->type), type) == 0;
}

/* NULL unless `op` is of that type. */
static const char *port_variable(const Paddle__Operator *op, const char *type) {
    bool is_feed = is_op(op, "feed");
    if (!is_op(op, type) || !(is_feed ? op->n_outputs : op->n_inputs))
        return NULL;
    const Paddle__Slot *slot = is_feed ? op->outputs[0] : op->inputs[0];
    return slot->n_variables ? slot->variables[0] : NULL;
}

static int64_t column(const Paddle__Operator *op) {
    for (size_t i = 0; i < op->n_attributes; i++)
        if (strcmp(stored_text(op->attributes[i]->name), "col") == 0)
            return op->attributes[i]->int32_value;
    return 0;
}

static int compare_ports(const void *a, const void *b) {
    const Port *first = a, *second = b;
    if (first->column == second->column)
        return strcmp(first->name, second->name);
    return first->column < second->column ? -1 : 1;
}

static Strings in_order(Arena *arena, Ports ports) {
    Strings names = {0};
    if (ports.count)
        qsort(ports.items, (size_t)ports.count, sizeof(Port), compare_ports);
    for (int i = 0; i < ports.count; i++)
        LIST_PUSH(arena, &names, ports.items[i].name);
    return names;
}

/* A program saved for training has no feed operators, and marks the variables instead. */
static void find_feeds(Program *p, const Paddle__Block *block) {
    for (size_t i = 0; i < block->n_operators; i++) {
        const char *name = port_variable(block->operators[i], "feed");
        if (name)
            LIST_PUSH(p->r->arena, &p->feeds, (Port){name, column(block->operators[i])});
    }
    bool has_feeds = p->feeds.count;
    for (size_t i = 0; !has_feeds && i < block->n_variables; i++)
        if (block->variables[i]->fed && block->variables[i]->name)
            LIST_PUSH(p->r->arena, &p->feeds, (Port){block->variables[i]->name, (int64_t)i});
    for (int i = 0; i < p->feeds.count; i++)
        give(p, p->feeds.items[i].name);
}

static void count_writes(Program *p, const Paddle__Operator *op) {
    for (size_t i = 0; !is_op(op, "feed") && i < op->n_outputs; i++)
        for (size_t k = 0; !is_statistic(op->outputs[i]) && k < op->outputs[i]->n_variables; k++)
            variable(p, op->outputs[i]->variables[k])->writes_left++;
}

static void add_operator(Program *p, const Paddle__Operator *op) {
    const char *fetched = port_variable(op, "fetch");
    if (fetched) {
        const char *current = variable(p, fetched)->current;
        LIST_PUSH(p->r->arena, &p->fetches, (Port){current ? current : fetched, column(op)});
    } else if (!is_op(op, "feed")) {
        add_node(p, op);
    }
}

static const char *detail(Arena *arena, const Paddle__Program *program) {
    int number = program->version ? (int)program->version->number : 0;
    return number <= 0 ? "program"
                       : arena_printf(arena, "program, from Paddle %d.%d.%d", number / 1000000,
                                      number / 1000 % 1000, number % 1000);
}

bool paddle_read_program(PaddleReader *r) {
    const Paddle__Program *program = stored_message_file(r->arena, &paddle__program__descriptor,
                                                         r->path, "Paddle program", r->diag);
    if (!program)
        return false;
    if (!program->n_blocks)
        return diag_file_error(r->diag, r->path, "the Paddle program holds no graph");
    Program p = {r};
    for (size_t i = 0; i < program->n_blocks; i++)
        for (size_t k = 0; k < program->blocks[i]->n_variables; k++)
            declare(&p, program->blocks[i]->variables[k], i == 0);
    const Paddle__Block *block = program->blocks[0];
    for (size_t i = 0; i < block->n_operators; i++) {
        const char *fed = port_variable(block->operators[i], "feed");
        if (fed && !map_get(&p.variables, fed))
            return diag_file_error(r->diag, r->path, "the input '%s' is not declared", fed);
    }
    find_feeds(&p, block);
    for (size_t i = 0; i < block->n_operators; i++)
        count_writes(&p, block->operators[i]);
    for (size_t i = 0; i < block->n_operators; i++)
        add_operator(&p, block->operators[i]);
    r->source->inputs = in_order(r->arena, p.feeds);
    r->source->outputs = in_order(r->arena, p.fetches);
    r->model->detail = detail(r->arena, program);
    return true;
}
