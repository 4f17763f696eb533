#include "codegen/schedule.h"

#include "codegen/exprs.h"
#include "codegen/kernels.h"
#include "ir/spelling.h"
#include "runtime/memory.h"

#include <inttypes.h>
#include <string.h>

_Static_assert(MAX_RANK == QCC_MAX_RANK && (int)ELEM_I8 == (int)QCC_I8 &&
                   (int)CHECK_EQUAL_OR_ONE == (int)QCC_CHECK_EQUAL_OR_ONE,
               "the IR and the runtime share these numbers");

typedef struct {
    Arena *arena;
    Diag *diag;
    Schedule *out;
    Exprs exprs;
    /* These two have room for every value, so pointers into them stay good. */
    QccTensorDesc *tensors;
    QccScales *scales;
    Map known_scales; /* a checksum to the Quant with it that came first, as a KnownScales */
    int *tensor_of;   /* for each value's id, 1 + its tensor; 0 until it has one */
    LIST(QccStep) steps;
    uint64_t weights_end;
} Scheduler;

typedef struct {
    const Quant *quant;
    const QccScales *scales;
} KnownScales;

static uint64_t store(Scheduler *s, const void *data, size_t size) {
    uint64_t offset = s->weights_end;
    if (size)
        LIST_PUSH(s->arena, &s->out->pieces, (QccPiece){offset, size, data});
    s->weights_end += qcc_align(size);
    return offset;
}

static const QccScales *store_scales(Scheduler *s, const Quant *quant) {
    size_t count = (size_t)quant->count, size = count * (sizeof(float) + 1);
    char *bytes = arena_alloc(s->arena, size, 1);
    memcpy(bytes, quant->scale, count * sizeof(float));
    memcpy(bytes + count * sizeof(float), quant->zero_point, count);
    QccChecksum sum = qcc_checksum_start(count);
    qcc_checksum_add(&sum, bytes, size);
    const char *key = arena_printf(s->arena, "%" PRIx64, qcc_checksum_value(&sum));
    const KnownScales *known = map_get(&s->known_scales, key);
    if (known && quant_equal(known->quant, quant))
        return known->scales;
    QccScales *scales = &s->scales[s->out->program.scales_count++];
    *scales = (QccScales){quant->count, store(s, bytes, size)};
    map_put(s->arena, &s->known_scales, key,
            arena_copy(s->arena, &(KnownScales){quant, scales}, sizeof(KnownScales)));
    return scales;
}

/* A constant gets its tensor at its first use, so an unused one is not stored. */
static int tensor_for(Scheduler *s, const Value *v) {
    if (s->tensor_of[v->id])
        return s->tensor_of[v->id] - 1;
    QccTensorDesc *t = &s->tensors[s->out->values.count];
    *t = (QccTensorDesc){.kind = v->def->op == OP_INPUT ? QCC_TENSOR_INPUT : QCC_TENSOR_RESULT,
                         .type = (QccType)v->type.elem,
                         .rank = v->type.rank,
                         .last_use = -1};
    for (int i = 0; i < t->rank; i++)
        t->shape[i] = exprs_add(&s->exprs, v->type.dim[i]);
    if (v->type.quant)
        t->scales = store_scales(s, v->type.quant);
    const Tensor *constant = value_constant(v);
    if (constant) {
        t->kind = QCC_TENSOR_CONSTANT;
        t->offset = store(s, constant->data, tensor_bytes(constant));
    }
    LIST_PUSH(s->arena, &s->out->values, v);
    s->tensor_of[v->id] = s->out->values.count;
    return s->out->values.count - 1;
}

/* The reader is the step that comes next, or the end of the run after the last. */
static int read_tensor(Scheduler *s, const Value *v) {
    if (!v)
        return QCC_OMITTED;
    int tensor = tensor_for(s, v);
    s->tensors[tensor].last_use = s->steps.count;
    return tensor;
}

static QccParam int_param(Scheduler *s, int64_t value) {
    return (QccParam){.count = 1, .ints = arena_copy(s->arena, &value, sizeof value)};
}

static bool dims_param(Scheduler *s, Dims dims, QccParam *param) {
    bool constant = true;
    for (int i = 0; i < dims.count; i++) {
        if (!dim_is_valid(dims.items[i]))
            return false;
        constant &= dim_is_constant(dims.items[i]);
    }
    int64_t *items = NEW_ARRAY(s->arena, int64_t, dims.count);
    for (int i = 0; i < dims.count; i++)
        items[i] = constant ? dims.items[i].value : exprs_add(&s->exprs, dims.items[i]);
    *param = (QccParam){
        .count = dims.count, .ints = constant ? items : NULL, .dims = constant ? NULL : items};
    return true;
}

static bool make_param(Scheduler *s, const AttrDesc *desc, const void *field, QccParam *param) {
    switch (desc->kind) {
    case ATTR_INT:
        *param = int_param(s, *(const int64_t *)field);
        return true;
    case ATTR_BOOL:
        *param = int_param(s, *(const bool *)field);
        return true;
    case ATTR_INTS:
        param->count = ((const Ints *)field)->count;
        param->ints = ((const Ints *)field)->items;
        return true;
    case ATTR_FLOAT:
        *param = (QccParam){.count = 1, .floats = field};
        return true;
    case ATTR_FLOATS:
        param->count = ((const Floats *)field)->count;
        param->floats = ((const Floats *)field)->items;
        return true;
    case ATTR_ENUM:
        param->choice = desc->choices[*(const int *)field];
        return true;
    case ATTR_DIM:
        return dims_param(s, (Dims){1, field}, param);
    case ATTR_DIMS:
        return dims_param(s, *(const Dims *)field, param);
    default:
        return false;
    }
}

static bool add_params(Scheduler *s, const Node *n, QccStep *step) {
    LIST(QccParam) params = {0};
    for (const AttrDesc *desc = n->desc->attrs; desc && desc->name; desc++) {
        /* Strings only name things. A choice is always spelled out, whatever comes first. */
        if (desc->kind == ATTR_STRING ||
            (desc->kind != ATTR_ENUM && attr_is_default(desc, n->attrs)))
            continue;
        QccParam param = {0};
        if (!make_param(s, desc, attr_field(desc, n->attrs), &param))
            return node_error(n, s->diag, "'%s' cannot be passed to a kernel", desc->name);
        param.name = desc->name;
        LIST_PUSH(s->arena, &params, param);
    }
    step->params = params.items;
    step->param_count = params.count;
    return true;
}

static void add_checks(Scheduler *s, const Node *n, QccStep *step) {
    QccCheck *checks = NEW_ARRAY(s->arena, QccCheck, n->checks.count);
    for (int i = 0; i < n->checks.count; i++) {
        const Check *check = &n->checks.items[i];
        checks[i] = (QccCheck){.kind = (QccCheckKind)check->kind, .what = check->what};
        checks[i].a = exprs_add(&s->exprs, check->a);
        checks[i].b = exprs_add(&s->exprs, check->b);
    }
    step->checks = checks;
    step->check_count = n->checks.count;
}

static bool finds_count(Scheduler *s, const Node *n, const char *name) {
    const AttrDesc *desc = attr_find(n->desc->attrs, "count");
    const char *own =
        desc && desc->kind == ATTR_STRING ? *(const char **)attr_field(desc, n->attrs) : NULL;
    return own && strcmp(dim_as_atom(dim_count(s->arena, own, dim_of(1)))->name, name) == 0;
}

/* Of the names that a node is the first to use, only its own count can get a value. */
static bool claim_names(Scheduler *s, const Node *n, int first_row, QccStep *step) {
    for (int i = first_row; i < s->exprs.rows.count; i++) {
        const QccExpr *row = &s->exprs.rows.items[i];
        if (row->kind == QCC_EXPR_COUNT && finds_count(s, n, row->name))
            step->count = QCC_EXPR(i);
        else if (row->name)
            return node_error(
                n, s->diag, "needs the size '%s', which no input or earlier node gives", row->name);
    }
    return true;
}

static bool add_step(Scheduler *s, const Node *n) {
    int *in = NEW_ARRAY(s->arena, int, n->in_count), *out = NEW_ARRAY(s->arena, int, n->out_count);
    QccStep step = {.kernel = kernel_find(n->desc->name),
                    .name = joined_text(s->arena, n->sources, ", "),
                    .in_count = n->in_count,
                    .out_count = n->out_count,
                    .in = in,
                    .out = out};
    if (!step.kernel)
        return node_error(n, s->diag, "the runtime has no kernel for this operator");
    int first_row = s->exprs.rows.count;
    for (int i = 0; i < n->in_count; i++)
        in[i] = read_tensor(s, n->in[i]);
    for (int i = 0; i < n->out_count; i++)
        out[i] = tensor_for(s, n->out[i]);
    add_checks(s, n, &step);
    if (!add_params(s, n, &step) || !claim_names(s, n, first_row, &step))
        return false;
    LIST_PUSH(s->arena, &s->steps, step);
    LIST_PUSH(s->arena, &s->out->nodes, n);
    return true;
}

static const QccPortDesc *add_ports(Scheduler *s, const Nodes *nodes) {
    QccPortDesc *ports = NEW_ARRAY(s->arena, QccPortDesc, nodes->count);
    for (int i = 0; i < nodes->count; i++) {
        const Node *n = nodes->items[i];
        ports[i].name = port_name(n);
        ports[i].tensor = n->op == OP_INPUT ? tensor_for(s, n->out[0]) : read_tensor(s, n->in[0]);
    }
    return ports;
}

/* A value that a check insists on, else the one given, else a guess from the symbol's place. */
static int64_t typical_value(const Scheduler *s, QccDim symbol, const DimBindings *typical,
                             int rank, int axis) {
    enum { IMAGE_SIDE = 224, SEQUENCE_LENGTH = 128 };
    for (int i = 0; i < s->steps.count; i++)
        for (int j = 0; j < s->steps.items[i].check_count; j++) {
            const QccCheck *check = &s->steps.items[i].checks[j];
            if (check->kind == QCC_CHECK_EQUAL && check->a == symbol && check->b > 0)
                return check->b;
        }
    const char *name = s->exprs.rows.items[QCC_EXPR(symbol)].name;
    for (int i = 0; typical && i < typical->count; i++) {
        Dim value = typical->items[i].value;
        if (!strcmp(typical->items[i].name, name) && dim_is_constant(value) && value.value > 0)
            return value.value;
    }
    if (axis == 0)
        return 1;
    return rank == 4 ? IMAGE_SIDE : SEQUENCE_LENGTH;
}

static void set_typical_values(Scheduler *s, const DimBindings *typical) {
    const QccProgram *program = &s->out->program;
    for (int i = 0; i < program->input_count; i++) {
        const QccTensorDesc *t = &s->tensors[program->inputs[i].tensor];
        for (int axis = 0; axis < t->rank; axis++) {
            QccExpr *row =
                t->shape[axis] < 0 ? &s->exprs.rows.items[QCC_EXPR(t->shape[axis])] : NULL;
            if (row && !row->a)
                row->a = typical_value(s, t->shape[axis], typical, t->rank, axis);
        }
    }
}

const Schedule *schedule_graph(Arena *arena, const Graph *g, const DimBindings *typical,
                               Diag *diag) {
    Scheduler s = {.arena = arena,
                   .diag = diag,
                   .out = NEW(arena, Schedule),
                   .exprs = {.arena = arena},
                   .tensors = NEW_ARRAY(arena, QccTensorDesc, g->value_ids),
                   .scales = NEW_ARRAY(arena, QccScales, g->value_ids),
                   .tensor_of = NEW_ARRAY(arena, int, g->value_ids),
                   .weights_end = sizeof(QccWeightsHeader)};
    const QccPortDesc *inputs = add_ports(&s, &g->inputs);
    FOR_EACH_NODE (n, g)
        if (n->op != OP_INPUT && n->op != OP_OUTPUT && n->op != OP_CONST && !add_step(&s, n))
            return NULL;
    const QccPortDesc *outputs = add_ports(&s, &g->outputs);
    s.out->program = (QccProgram){.version = QCC_PROGRAM_VERSION,
                                  .expr_count = s.exprs.rows.count,
                                  .scales_count = s.out->program.scales_count,
                                  .tensor_count = s.out->values.count,
                                  .input_count = g->inputs.count,
                                  .output_count = g->outputs.count,
                                  .step_count = s.steps.count,
                                  .exprs = s.exprs.rows.items,
                                  .scales = s.scales,
                                  .tensors = s.tensors,
                                  .inputs = inputs,
                                  .outputs = outputs,
                                  .steps = s.steps.items,
                                  .weights_size = s.weights_end + QCC_ALIGNMENT};
    set_typical_values(&s, typical);
    return s.out;
}
