/* Every element-wise kernel, cast, quantize and dequantize.
 *
 * The result is cut into planes: its innermost merged axis, with the one outside it if that makes
 * for longer loops. A plane goes in blocks, for which each operand is made dense. */
#include "runtime/cpu/loops.h"
#include "runtime/cpu/rows.h"
#include "runtime/cpu/walk.h"
#include "runtime/ops/movement.h"

enum { MAX_OPERANDS = QCC_WALK_TENSORS, SHORT_AXIS = 2048 };

/* Element i of a plane is element i / repeats % period of what an operand has for it. */
typedef struct {
    int64_t repeats, period;
} Pattern;

typedef struct {
    QccFunction function;
    bool real;
    float a, b;
    QccWalk planes;
    int64_t plane, blocks_per_plane, blocks;
    Pattern patterns[MAX_OPERANDS];
} Plan;

typedef struct {
    _Alignas(QCC_ALIGNMENT) float result[QCC_BLOCK];
    float operands[MAX_OPERANDS][SHORT_AXIS + QCC_BLOCK];
} Scratch;

static Pattern find_pattern(QccWalkAxis rows, QccWalkAxis columns, int operand) {
    int64_t period =
        (rows.stride[operand] ? rows.extent : 1) * (columns.stride[operand] ? columns.extent : 1);
    return (Pattern){rows.stride[operand] && !columns.stride[operand] ? columns.extent : 1, period};
}

static QccStatus plan_function(QccCall *call, QccFunction function) {
    Plan *p = call->plan;
    *p = (Plan){function, qcc_view_is_real(&call->in[call->in_count - 1]),
                qcc_param_float(call, "alpha"), qcc_param_float(call, "beta"),
                qcc_broadcast_walk(call)};
    QccWalkAxis columns = qcc_walk_pop(&p->planes);
    QccWalkAxis rows = columns.extent <= SHORT_AXIS ? qcc_walk_pop(&p->planes) : (QccWalkAxis){1};
    for (int k = 0; k < call->in_count; k++)
        p->patterns[k] = find_pattern(rows, columns, k);
    p->plane = rows.extent * columns.extent;
    p->blocks_per_plane = qcc_ceil_div(p->plane, QCC_BLOCK);
    p->blocks = qcc_walk_steps(&p->planes) * p->blocks_per_plane;
    call->tasks[0] =
        qcc_task_count(call, p->blocks, qcc_min(p->plane, QCC_BLOCK) * (call->in_count + 1));
    call->scratch_bytes = sizeof(Scratch);
    return QCC_OK;
}

/* An operand within one plane. */
typedef struct {
    QccRows rows;
    Pattern pattern;
    int64_t base;
    bool tiled; /* `buffer` holds its period, repeated */
    float *buffer;
} Operand;

static Operand open_operand(const QccCall *call, int k, int64_t plane, Scratch *scratch) {
    const Plan *p = call->plan;
    Operand o = {qcc_operand_rows(call, k), p->patterns[k], qcc_walk_offset(&p->planes, k, plane),
                 false, scratch->operands[k]};
    o.tiled = p->real && o.pattern.repeats == 1 && o.pattern.period < p->plane;
    if (o.tiled) {
        qcc_rows_read(&o.rows, o.base, o.pattern.period, o.buffer);
        qcc_repeat(o.buffer, o.pattern.period * (int64_t)sizeof(float),
                   qcc_min(p->plane, o.pattern.period + QCC_BLOCK) * (int64_t)sizeof(float));
    }
    return o;
}

static const float *spread(const Operand *o, int64_t start, int64_t count) {
    int64_t repeats = o->pattern.repeats, first = start / repeats,
            last = (start + count - 1) / repeats;
    const float *values =
        qcc_rows_load(&o->rows, o->base + first, last - first + 1, o->buffer + QCC_BLOCK);
    for (int64_t row = first, done = 0; row <= last; row++) {
        int64_t end = qcc_min(count, (row + 1) * repeats - start);
        qcc_fill(o->buffer + done, values[row - first], end - done);
        done = end;
    }
    return o->buffer;
}

static const float *dense_block(const Operand *o, int64_t start, int64_t count) {
    if (o->tiled)
        return o->buffer + (o->pattern.period == 1 ? 0 : start % o->pattern.period);
    if (o->pattern.repeats > 1)
        return spread(o, start, count);
    return qcc_rows_load(&o->rows, o->base + start, count, o->buffer);
}

static void run_real(const QccCall *call, const Operand *in, int64_t base, QccSpan span,
                     Scratch *scratch) {
    const Plan *p = call->plan;
    QccRows y = qcc_result_rows(call);
    if (p->function == QCC_FN_NONE) {
        qcc_rows_convert(&y, span.begin, &in->rows, span.begin, span.end - span.begin);
        return;
    }
    for (int64_t start = span.begin; start < span.end; start += QCC_BLOCK) {
        int64_t count = qcc_min(QCC_BLOCK, span.end - start);
        const float *x[MAX_OPERANDS] = {0};
        for (int k = 0; k < call->in_count; k++)
            x[k] = dense_block(&in[k], start, count);
        float *result = qcc_rows_target(&y, base + start, scratch->result);
        QCC_SIMD_PICK(function_loops, call->isa)
            ->apply[p->function](result, &(QccOperands){x[0], x[1], x[2], p->a, p->b}, count);
        qcc_rows_store(&y, base + start, count, result);
    }
}

static int64_t whole_element(const Operand *o, int64_t i) {
    i = o->pattern.repeats > 1 ? i / o->pattern.repeats : i;
    i = o->pattern.period == 1 ? 0 : i < o->pattern.period ? i : i % o->pattern.period;
    return qcc_view_whole(o->rows.view, o->base + i);
}

static void run_whole(const QccCall *call, const Operand *in, int64_t base, QccSpan span) {
    const Plan *p = call->plan;
    int64_t x[MAX_OPERANDS] = {0, qcc_all_bits(call->out->type)};
    for (int64_t i = span.begin; i < span.end; i++) {
        for (int k = 0; k < call->in_count; k++)
            x[k] = whole_element(&in[k], i);
        qcc_view_set_whole(call->out, base + i, qcc_whole_function(p->function, x[0], x[1], x[2]));
    }
}

static void run(QccCall *call, QccTask task) {
    const Plan *p = call->plan;
    QccSpan blocks = qcc_task_span(call, task, p->blocks);
    for (int64_t plane = blocks.begin / p->blocks_per_plane;
         plane * p->blocks_per_plane < blocks.end; plane++) {
        int64_t first = plane * p->blocks_per_plane;
        QccSpan span = {qcc_max(blocks.begin - first, 0) * QCC_BLOCK,
                        qcc_min((blocks.end - first) * QCC_BLOCK, p->plane)};
        Operand in[MAX_OPERANDS] = {0};
        for (int k = 0; k < call->in_count; k++)
            in[k] = open_operand(call, k, plane, task.scratch);
        if (p->real)
            run_real(call, in, plane * p->plane, span, task.scratch);
        else
            run_whole(call, in, plane * p->plane, span);
    }
}

#define KERNEL(ID, op)                                                                             \
    static QccStatus plan_##op(QccCall *call) {                                                    \
        return plan_function(call, QCC_FN_##ID);                                                   \
    }                                                                                              \
    const QccKernel qcc_kernel_##op = {#op,       sizeof(Plan), qcc_rows_pack,                     \
                                       plan_##op, run,          .in_place = 7};
#define ROW(ID, op, ...) KERNEL(ID, op)

QCC_ACTIVATION_OPS(ROW)
QCC_FUNCTIONS(ROW)

static QccStatus plan_none(QccCall *call) {
    return plan_function(call, QCC_FN_NONE);
}

const QccKernel qcc_kernel_cast = {"cast",    sizeof(Plan), qcc_rows_pack,
                                   plan_none, run,          .in_place = 1};
const QccKernel qcc_kernel_quantize = {"quantize", sizeof(Plan), qcc_rows_pack,
                                       plan_none,  run,          .in_place = 1};
const QccKernel qcc_kernel_dequantize = {"dequantize", sizeof(Plan), qcc_rows_pack, plan_none, run};
