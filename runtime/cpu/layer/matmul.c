/* The matmul kernel. A task packs one block of the right operand's columns at a time. */
#include "runtime/cpu/layer/epilogue.h"
#include "runtime/cpu/layer/operands.h"
#include "runtime/cpu/layer/split.h"

typedef struct {
    const QccProducts *simd;
    QccMatrix right;
    QccSplit split; /* of each matrix */
    size_t packed, strip;
} Plan;

static QccStatus pack(QccCall *call) {
    QccEpilogue *e = call->packed = qcc_call_alloc(call, sizeof(QccEpilogue));
    int64_t channels = call->out[0].scale_count > 1 ? call->out[0].scale_count : 0;
    if (!e || !qcc_epilogue_init(e, call, channels, &call->out[0], NULL))
        return QCC_NO_MEMORY;
    e->float_sums = !call->in[0].scale_count;
    for (int64_t c = 0; !e->float_sums && c < channels + QCC_MAX_BLOCK; c++)
        e->scale[c] = call->in[0].scale[0] * call->in[1].scale[0];
    return QCC_OK;
}

static QccStatus plan_matmul(QccCall *call) {
    Plan *plan = call->plan;
    const QccView *y = &call->out[0];
    const QccProducts *simd = plan->simd = QCC_SIMD_PICK(products, call->isa);
    int64_t rows = y->shape[y->rank - 2], columns = y->shape[y->rank - 1];
    int64_t depth = call->in[0].shape[call->in[0].rank - 1],
            matrices = qcc_view_product(y, 0, y->rank - 2);
    bool transposed = qcc_param_int(call, "transpose_b");
    plan->right = qcc_right_operand(simd, &call->in[1], columns, transposed ? depth : 1, depth,
                                    transposed ? 1 : columns);
    int64_t block_cells = qcc_matrix_steps(&plan->right) * simd->block;
    QccWork work = {rows, qcc_ceil_div(columns, simd->block), .most_rows = rows,
                    .cell_cost = (double)block_cells / simd->macs_per_cycle,
                    .block_cost = (double)block_cells / 2};
    plan->split = qcc_split(&work, (int)qcc_ceil_div(call->threads, matrices));
    plan->packed = qcc_scratch_take(call, block_cells * QCC_CELL_BYTES);
    plan->strip = qcc_scratch_take(call, qcc_strip_bytes(&plan->right));
    call->tasks[0] = matrices * plan->split.row_parts * plan->split.block_parts;
    call->algorithm = plan->right.is_u8 ? "int8" : "f32";
    call->macs = qcc_view_elements(y) * depth;
    return qcc_check_depth(call, depth);
}

/* Where the matrix of `v` that goes with matrix `index` of `y` starts. */
static int64_t matrix_start(const QccView *v, const QccView *y, int64_t index) {
    int64_t start = 0;
    for (int axis = v->rank - 3; axis >= 0; axis--) {
        int64_t extent = y->shape[axis + y->rank - v->rank];
        if (v->shape[axis] > 1)
            start += index % extent * qcc_view_product(v, axis + 1, v->rank);
        index /= extent;
    }
    return start;
}

static void add_row_terms(const QccStrip *strip, int64_t count, int zb, int block, int32_t *sums) {
    for (int64_t r = 0; r < count; r++)
        for (int c = 0; c < block; c++)
            ((uint32_t *)sums)[r * block + c] += (uint32_t)(strip->centred_sums[r] * (128 - zb));
}

static void run_block(QccCall *call, char *scratch, int64_t matrix, QccSpan rows, int64_t column) {
    _Alignas(QCC_ALIGNMENT) int32_t sums[QCC_STRIP_ROWS * QCC_MAX_BLOCK] = {0},
                                                          terms[QCC_MAX_BLOCK];
    const Plan *plan = call->plan;
    const QccProducts *simd = plan->simd;
    const QccView *a = &call->in[0], *b = &call->in[1], *y = &call->out[0];
    QccMatrix right = plan->right;
    right.columns = qcc_min(simd->block, right.columns - column);
    right.data = (const char *)b->data +
                 (matrix_start(b, y, matrix) + column * right.column_stride) * right.element_bytes;
    char *packed = scratch + plan->packed, *room = scratch + plan->strip;
    simd->pack(&right, packed);
    if (right.is_u8)
        qcc_column_terms(simd, &right, packed, a->zero_point[0], room, terms);
    QccTarget target = {call->packed, y->data, NULL, plan->right.columns};
    for (int64_t row = rows.begin; row < rows.end; row += QCC_STRIP_ROWS) {
        int64_t count = qcc_min(QCC_STRIP_ROWS, rows.end - row);
        QccStrip strip;
        qcc_left_strip(simd, &right, a, matrix_start(a, y, matrix) + row * right.depth, right.depth,
                       count, room, &strip);
        qcc_multiply_all(simd, &right, packed, strip.rows, count, right.is_u8 ? terms : NULL, sums,
                         simd->block);
        if (right.is_u8)
            add_row_terms(&strip, count, b->zero_point[0], simd->block, sums);
        QCC_SIMD_PICK(epilogues, call->isa)
            ->finish(&target, sums, count, matrix * plan->split.rows + row, column,
                     (int)right.columns);
    }
}

static void run(QccCall *call, QccTask task) {
    const Plan *plan = call->plan;
    int64_t parts = plan->split.row_parts * plan->split.block_parts, part = task.index % parts;
    QccSpan blocks = qcc_split_blocks(&plan->split, part);
    for (int64_t b = blocks.begin; b < blocks.end; b++)
        run_block(call, task.scratch, task.index / parts, qcc_split_rows(&plan->split, part),
                  b * plan->simd->block);
}

const QccKernel qcc_kernel_matmul = {
    .name = "matmul", .plan_size = sizeof(Plan), .pack = pack, .plan = plan_matmul, .run = run};
