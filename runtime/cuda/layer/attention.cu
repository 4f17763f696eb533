/* The attention kernel. In INT8 a block takes some queries of one head from scores to results, so
 * the scores never reach memory. A weight is rounded against its row's best score and cannot be
 * rescaled later, so the block goes over the keys twice: for that score, and then for the weights.
 * In float it is two products with a pass over the scores between them. */
#include "runtime/cuda/layer/float_product.cuh"
#include "runtime/cuda/layer/operands.cuh"
#include "runtime/ops/walk.h"

enum { QUERY, KEY, VALUE, MASK };

struct Attention {
    QccOperand queries, keys, values; /* of the first head */
    QccCudaTensor value_scales;
    QccDivisor heads;
    float scale;
    const float *mask;
    unsigned mask_strides[4];
};

/* Where a query's row of the mask starts. */
QCC_DEVICE unsigned mask_row(const Attention &a, unsigned matrix, unsigned query) {
    return matrix / a.heads * a.mask_strides[0] + matrix % a.heads * a.mask_strides[1] +
           min(query, a.queries.lines - 1) * a.mask_strides[2];
}

QCC_DEVICE float score(const Attention &a, float sum, unsigned mask_at, unsigned key) {
    if (key >= a.keys.lines)
        return -INFINITY;
    return fmaf(sum, a.scale, a.mask ? a.mask[mask_at + key * a.mask_strides[3]] : 0);
}

/* What a lane knows of one of its rows. Four neighbouring lanes share the row. */
struct Row {
    unsigned mask_at;
    float best;
    int32_t total;
};

/* qcc_quantize of qcc_exp, less the clamps that scores at most the best do not need. */
QCC_DEVICE uint2 weigh_run(const float (&scores)[QCC_RUN], Row &row) {
    int32_t steps[QCC_RUN];
#pragma unroll
    for (int i = 0; i < QCC_RUN; i++) {
        float weight = qcc_exp_bounded(fmaxf(scores[i] - row.best, QCC_EXP_LEAST)) * 255.0f;
        steps[i] = (int32_t)(qcc_float_bits(weight + QCC_ROUNDER) - qcc_float_bits(QCC_ROUNDER));
        row.total += steps[i];
    }
    return {qcc_pack_bytes(steps), qcc_pack_bytes(steps + 4)};
}

/* Raises the rows' best scores, or with those known, fills the panel of weights. */
QCC_DEVICE void take_scores(const Attention &a, QccOperandSums &sums, unsigned first_key,
                            Row (&rows)[QccOperandSums::LANE_ROWS], QccPanel *weights) {
#pragma unroll
    for (int k = 0; k < sums.LANE_ROWS * sums.LANE_RUNS; k++) {
        int r = k / sums.LANE_RUNS, run = k % sums.LANE_RUNS;
        float scores[QCC_RUN];
#pragma unroll
        for (int i = 0; i < QCC_RUN; i++) {
            scores[i] = score(a, (float)sums.at(r, run, i), rows[r].mask_at,
                              first_key + qcc_lane_column(run) + i);
            rows[r].best = fmaxf(rows[r].best, scores[i]);
        }
        if (weights)
            *(uint2 *)qcc_panel_at(*weights, qcc_operand_warp().row + qcc_lane_row(r),
                                   qcc_lane_column(run)) = weigh_run(scores, rows[r]);
    }
}

QCC_DEVICE void share_rows(Row (&rows)[QccOperandSums::LANE_ROWS]) {
#pragma unroll
    for (Row &row : rows)
#pragma unroll
        for (int lanes = 1; lanes < 4; lanes *= 2) {
            row.best = fmaxf(row.best, __shfl_xor_sync(~0U, row.best, lanes));
            row.total += __shfl_xor_sync(~0U, row.total, lanes);
        }
}

QCC_DEVICE void store_results(const Attention &a, QccOperandSums &sums, QccTile tile,
                              const Row (&rows)[QccOperandSums::LANE_ROWS], const QccFinish &f) {
#pragma unroll
    for (int run = 0; run < sums.LANE_RUNS; run++) {
        unsigned column = tile.column + qcc_lane_column(run);
        if (column >= a.values.lines)
            return;
        auto channels = qcc_stored_channels<QCC_RUN>(
            f, tile.matrix % a.heads * a.values.lines + column, (int)(a.values.lines - column));
        const QccCudaTensor &v = a.value_scales;
        float scale[QCC_RUN], x[QCC_RUN];
        uint32_t zero_point[QCC_RUN];
        qcc_load_table(scale, v.scale, v.scale_count > 1, channels.first);
        qcc_load_table(zero_point, v.zero_point, v.scale_count > 1, channels.first);
#pragma unroll
        for (int r = 0; r < sums.LANE_ROWS; r++) {
            unsigned query = tile.row + qcc_operand_warp().row + qcc_lane_row(r);
            float inverse = rows[r].total ? 1 / (float)rows[r].total : 0;
#pragma unroll
            for (int i = 0; i < QCC_RUN; i++) {
                auto sum = (int32_t)(sums.at(r, run, i) + (128 - zero_point[i]) * rows[r].total);
                x[i] = fmaf((float)sum * scale[i], inverse, 0);
            }
            if (query < a.queries.lines)
                qcc_store(f, channels, tile.matrix / a.heads * a.queries.lines + query, x);
        }
    }
}

/* Of an operand whose heads lie side by side in each of an image's `rows`. */
QCC_DEVICE QccOperand of_head(const Attention &a, QccOperand o, unsigned matrix, unsigned rows,
                              unsigned width) {
    o.start = (matrix / a.heads * rows * a.heads.value + matrix % a.heads) * width;
    return o;
}

static __global__ void __launch_bounds__(QCC_TILE_THREADS)
    attention_product(Attention a, QccTiling tiling, QccFinish f) {
    QCC_SHARED(QccOperandPanels, panels);
    QCC_SHARED(QccPanel, weights);
    QCC_SHARED(QccPanel, values);
    QccTile tile = qcc_tile(tiling);
    QccOperand q = of_head(a, a.queries, tile.matrix, a.queries.lines, a.queries.depth);
    QccOperand k = of_head(a, a.keys, tile.matrix, a.keys.lines, a.keys.depth);
    QccOperand v = of_head(a, a.values, tile.matrix, a.values.depth, a.values.lines);
    QccOperandSums results = {};
    Row rows[results.LANE_ROWS];
#pragma unroll
    for (int r = 0; r < results.LANE_ROWS; r++)
        rows[r] = {mask_row(a, tile.matrix, tile.row + qcc_operand_warp().row + qcc_lane_row(r)),
                   -FLT_MAX, 0};
#pragma unroll 1
    for (int weighs = 0; weighs < 2; weighs++) {
#pragma unroll 1
        for (unsigned key = 0; key < k.lines; key += QCC_SIDE) {
            QccOperandSums sums =
                qcc_multiply_operands(panels, q, k, {tile.matrix, tile.row, key}, weighs || key);
            take_scores(a, sums, key, rows, weighs ? &weights : nullptr);
            if (!weighs)
                continue;
            qcc_load_across_depth(values, v, tile.column, key);
            __syncthreads();
            qcc_multiply_panels(results, weights.bytes, values.bytes, qcc_operand_warp());
        }
        share_rows(rows);
    }
    store_results(a, results, tile, rows, f);
}

/* Turns each row of sums into weights, and finds the inverse of their total. A row has as many
 * lanes as qcc_sum_lanes has partial sums. */
static __global__ void __launch_bounds__(QCC_THREADS)
    weigh_in_float(Attention a, float *sums, float *inverses, unsigned rows, QccDivisor queries) {
    unsigned row = blockIdx.x * (QCC_THREADS / QCC_SUM_LANES) + threadIdx.x / QCC_SUM_LANES;
    unsigned lane = threadIdx.x % QCC_SUM_LANES, keys = row < rows ? a.keys.lines : 0;
    unsigned mask_at = mask_row(a, row / queries, row % queries), first = row * keys;
    float best = -FLT_MAX, total = 0;
    for (unsigned key = lane; key < keys; key += QCC_SUM_LANES)
        best = fmaxf(best, score(a, sums[first + key], mask_at, key));
    for (int lanes = QCC_SUM_LANES / 2; lanes; lanes /= 2)
        best = fmaxf(best, __shfl_xor_sync(~0U, best, lanes));
    for (unsigned key = lane; key < keys; key += QCC_SUM_LANES)
        total += sums[first + key] = qcc_exp(score(a, sums[first + key], mask_at, key) - best);
    for (int lanes = QCC_SUM_LANES / 2; lanes; lanes /= 2)
        total += __shfl_xor_sync(~0U, total, lanes);
    if (row < rows && !lane)
        inverses[row] = total == 0 ? 0 : 1 / total;
}

static Attention describe(const QccCall *call) {
    const QccView *q = &call->in[QUERY], *k = &call->in[KEY], *v = &call->in[VALUE],
                  *mask = &call->in[MASK];
    auto heads = (unsigned)qcc_param_int(call, "heads"), keys = (unsigned)k->shape[1];
    auto width = (unsigned)q->shape[2], value_width = (unsigned)v->shape[2];
    Attention a = {{q->data, (unsigned)q->shape[1], width, width / heads, 1},
                   {k->data, keys, width, width / heads, 1},
                   {v->data, value_width / heads, 1, keys, value_width},
                   qcc_cuda_tensor(call, v),
                   QccDivisor(heads),
                   qcc_param_float(call, "scale"),
                   (const float *)mask->data};
    for (int i = 0; mask->present && i < 4; i++)
        a.mask_strides[i] = (unsigned)qcc_broadcast_stride(mask, i, 4);
    if (q->scale_count) {
        a.scale = a.scale * q->scale[0] * k->scale[0];
        a.queries.zero_point = q->zero_point[0];
        a.keys.zero_point = k->zero_point[0];
    }
    return a;
}

static int64_t score_rows(const QccCall *call) {
    return qcc_view_product(call->out, 0, 2) * qcc_param_int(call, "heads");
}

static QccStatus plan(QccCall *call) {
    const QccView *q = &call->in[QUERY];
    int64_t keys = call->in[KEY].shape[1];
    call->algorithm = q->scale_count ? "int8" : "f32";
    call->macs = (qcc_view_elements(q) + qcc_view_elements(call->out)) * keys;
    if (q->scale_count)
        return qcc_check_depth(call, qcc_max(keys, q->shape[2] / qcc_param_int(call, "heads")));
    call->shared_bytes = (size_t)(score_rows(call) * (keys + 1)) * sizeof(float);
    if (score_rows(call) * keys > INT32_MAX)
        return qcc_call_fail(call, QCC_BAD_SHAPE,
                             "its scores are too many for a GPU; use a smaller batch");
    return QCC_OK;
}

static void launch_in_float(QccCall *call, const Attention &a) {
    const QccOperand &q = a.queries, &k = a.keys, &v = a.values;
    int64_t images = call->out->shape[0], heads = a.heads.value, rows = score_rows(call);
    int64_t of_head = (int64_t)q.lines * k.lines;
    float *scores = (float *)call->shared, *inverses = scores + rows * k.lines;

    QccFloatProduct scoring = {qcc_matrix_rows(q.data, q.lines, q.line_stride),
                               (const float *)k.data,
                               k.lines,
                               k.line_stride,
                               k.depth,
                               1};
    scoring.stack.add(heads, q.depth, k.depth);
    scoring.stack.add(images, (int64_t)q.lines * q.line_stride, (int64_t)k.lines * k.line_stride);
    scoring.abreast = QccDivisor(1);
    qcc_float_product(call, scoring, {{scores, QCC_F32}, {}, k.lines});

    qcc_launch(call, weigh_in_float, qcc_grid(rows * QCC_SUM_LANES), a, scores, inverses,
               (unsigned)rows, QccDivisor(q.lines));

    QccFloatProduct summing = {qcc_matrix_rows(scores, q.lines, k.lines),
                               (const float *)v.data,
                               v.lines,
                               1,
                               v.depth,
                               v.depth_stride};
    summing.stack.add(heads, of_head, v.lines);
    summing.stack.add(images, heads * of_head, (int64_t)v.depth * v.depth_stride);
    summing.abreast = a.heads;
    summing.row_scale = inverses;
    qcc_float_product(call, summing, qcc_plain_finish(call));
}

static void launch(QccCall *call) {
    Attention a = describe(call);
    if (!call->in[QUERY].scale_count) {
        launch_in_float(call, a);
        return;
    }
    QccTiling tiling = qcc_tiling(call->out->shape[0] * a.heads.value, a.queries.lines,
                                  a.values.lines, QCC_SIDE, QCC_SIDE);
    qcc_launch(call, attention_product, {dim3(tiling.blocks), dim3(QCC_TILE_THREADS)}, a, tiling,
               qcc_plain_finish(call));
}

QCC_CUDA_KERNEL(attention, .plan = plan, .launch = launch);
