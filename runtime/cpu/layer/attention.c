/* The attention kernel. A task takes some queries of one head from scores to results, a strip at a
 * time, so the scores never leave the cache. */
#include "runtime/cpu/layer/attention.h"

#include "runtime/cpu/layer/epilogue.h"
#include "runtime/cpu/layer/operands.h"

enum { QUERY, KEY, VALUE, MASK };

typedef struct {
    QccEpilogue epilogue;
    float *value_scale; /* for each channel, with a block to spare; NULL in float */
    uint8_t *value_zero_point;
} Packed;

typedef struct {
    const QccProducts *simd;
    QccMatrix keys, values;
    int64_t heads, parts; /* parts of one head's queries */
    int64_t pitch;        /* of scores and weights, in cells */
    float scale;
    struct {
        size_t keys, values, terms, value_terms, strip, mask, scores, weights;
    } at;
} Plan;

static QccStatus pack(QccCall *call) {
    const QccView *v = &call->in[VALUE];
    Packed *p = call->packed = qcc_call_alloc(call, sizeof(Packed));
    if (!p || !qcc_epilogue_init(&p->epilogue, call, v->shape[2], &call->out[0], NULL))
        return QCC_NO_MEMORY;
    p->epilogue.float_sums = true;
    if (!v->scale_count)
        return QCC_OK;
    int64_t room = v->shape[2] + QCC_MAX_BLOCK;
    p->value_scale = qcc_call_alloc(call, (size_t)room * (sizeof(float) + 1));
    if (!p->value_scale)
        return QCC_NO_MEMORY;
    p->value_zero_point = (uint8_t *)(p->value_scale + room);
    for (int64_t c = 0; c < v->shape[2]; c++) {
        p->value_scale[c] = v->scale[c % v->scale_count];
        p->value_zero_point[c] = v->zero_point[c % v->scale_count];
    }
    return QCC_OK;
}

static QccStatus plan_attention(QccCall *call) {
    Plan *plan = call->plan;
    const QccView *q = &call->in[QUERY], *k = &call->in[KEY], *v = &call->in[VALUE];
    const QccProducts *simd = plan->simd = QCC_SIMD_PICK(products, call->isa);
    int64_t keys = k->shape[1], heads = plan->heads = qcc_param_int(call, "heads");
    plan->keys = qcc_right_operand(simd, k, keys, k->shape[2], k->shape[2] / heads, 1);
    plan->values = qcc_right_operand(simd, v, v->shape[2] / heads, 1, keys, v->shape[2]);
    plan->scale = qcc_param_float(call, "scale");
    if (q->scale_count)
        plan->scale = plan->scale * q->scale[0] * k->scale[0];
    plan->pitch = qcc_round_up(keys, QCC_MAX_BLOCK);
    int64_t row_bytes = plan->pitch * QCC_CELL_BYTES;
    plan->at.keys = qcc_scratch_take(call, (int64_t)qcc_packed_bytes(simd, &plan->keys));
    plan->at.values = qcc_scratch_take(call, (int64_t)qcc_packed_bytes(simd, &plan->values));
    plan->at.terms = qcc_scratch_take(call, row_bytes);
    plan->at.value_terms =
        qcc_scratch_take(call, qcc_round_up(plan->values.columns, QCC_MAX_BLOCK) * QCC_CELL_BYTES);
    plan->at.strip = qcc_scratch_take(call, qcc_strip_bytes(&plan->keys));
    plan->at.mask = qcc_scratch_take(call, row_bytes);
    plan->at.scores = qcc_scratch_take(call, QCC_STRIP_ROWS * row_bytes);
    plan->at.weights = qcc_scratch_take(call, QCC_STRIP_ROWS * row_bytes);
    /* Each part packs the keys and values again, so heads are cut only to even the threads out. */
    int64_t whole = q->shape[0] * heads, most = qcc_ceil_div(q->shape[1], 2 * QCC_STRIP_ROWS);
    plan->parts =
        whole % call->threads ? qcc_min(qcc_ceil_div(4 * (int64_t)call->threads, whole), most) : 1;
    call->tasks[0] = whole * plan->parts;
    call->algorithm = q->scale_count ? "int8" : "f32";
    call->macs = (qcc_view_elements(q) + qcc_view_elements(&call->out[0])) * keys;
    return qcc_check_depth(call, qcc_max(keys, plan->keys.depth));
}

typedef struct {
    QccCall *call;
    const Plan *plan;
    char *scratch;
    int64_t image, head;
} Head;

/* Copies the query's row of the mask, where it can differ from the row before. */
static void load_mask(const Head *h, int64_t query, bool first) {
    const QccView *mask = &h->call->in[MASK];
    float *row = (float *)(h->scratch + h->plan->at.mask);
    if (first)
        memset(row, 0, (size_t)h->plan->pitch * sizeof *row);
    if (!mask->present || (!first && mask->shape[2] == 1))
        return;
    const int64_t *n = mask->shape, keys = h->plan->keys.columns;
    const float *from = (const float *)mask->data +
                        ((h->image % n[0] * n[1] + h->head % n[1]) * n[2] + query % n[2]) * n[3];
    if (n[3] == keys)
        memcpy(row, from, (size_t)keys * sizeof *row);
    for (int64_t j = 0; n[3] != keys && j < keys; j++)
        row[j] = *from;
}

/* What undoes the products' offset in the sums of the values, if they have one. */
static int32_t *value_terms(const Head *h) {
    const Plan *plan = h->plan;
    return plan->values.is_u8 && plan->simd->u8_offset
               ? (int32_t *)(h->scratch + plan->at.value_terms)
               : NULL;
}

static void pack_head(const Head *h) {
    const Plan *plan = h->plan;
    QccMatrix k = plan->keys, v = plan->values;
    int64_t first = h->image * k.columns;
    k.data = (const char *)h->call->in[KEY].data +
             (first * k.column_stride + h->head * k.depth) * k.element_bytes;
    v.data = (const char *)h->call->in[VALUE].data +
             (first * v.depth_stride + h->head * v.columns) * v.element_bytes;
    plan->simd->pack(&k, h->scratch + plan->at.keys);
    plan->simd->pack(&v, h->scratch + plan->at.values);
    if (k.is_u8)
        qcc_column_terms(plan->simd, &k, h->scratch + plan->at.keys,
                         h->call->in[QUERY].zero_point[0], h->scratch + plan->at.strip,
                         (int32_t *)(h->scratch + plan->at.terms));
    if (value_terms(h))
        qcc_column_terms(plan->simd, &v, h->scratch + plan->at.values, 0,
                         h->scratch + plan->at.scores, value_terms(h));
}

typedef struct {
    int64_t first, count;
    const char *weights[QCC_STRIP_ROWS];
    float totals[QCC_STRIP_ROWS];
} Queries;

static void weigh_keys(const Head *h, Queries *queries, bool first_strip) {
    const Plan *plan = h->plan;
    const QccMatrix *k = &plan->keys;
    const QccView *q = &h->call->in[QUERY];
    int32_t *scores = (int32_t *)(h->scratch + plan->at.scores);
    QccStrip strip;
    qcc_left_strip(plan->simd, k, q,
                   (h->image * q->shape[1] + queries->first) * q->shape[2] + h->head * k->depth,
                   q->shape[2], queries->count, h->scratch + plan->at.strip, &strip);
    qcc_multiply_all(plan->simd, k, h->scratch + plan->at.keys, strip.rows, queries->count,
                     k->is_u8 ? (int32_t *)(h->scratch + plan->at.terms) : NULL, scores,
                     plan->pitch);
    /* In two loops, so that one row's work overlaps the wait for another's best score. */
    const QccAttention *simd = QCC_SIMD_PICK(attention, h->call->isa);
    QccScores rows[QCC_STRIP_ROWS];
    float best[QCC_STRIP_ROWS];
    for (int64_t r = 0; r < queries->count; r++) {
        load_mask(h, queries->first + r, first_strip && !r);
        rows[r] = (QccScores){
            .cell = k->cell,
            .keys = k->columns,
            .scores = scores + r * plan->pitch,
            .row_term =
                k->is_u8 ? strip.centred_sums[r] * (128 - h->call->in[KEY].zero_point[0]) : 0,
            .scale = plan->scale,
            .mask = (const float *)(h->scratch + plan->at.mask),
            .weights = h->scratch + plan->at.weights + r * plan->pitch * QCC_CELL_BYTES};
        best[r] = simd->score(&rows[r]);
    }
    for (int64_t r = 0; r < queries->count; r++) {
        queries->totals[r] = simd->weigh(&rows[r], best[r]);
        queries->weights[r] = rows[r].weights;
    }
}

static void sum_values(const Head *h, const Queries *queries) {
    _Alignas(QCC_ALIGNMENT) int32_t sums[QCC_STRIP_ROWS * QCC_MAX_BLOCK];
    const Plan *plan = h->plan;
    const Packed *p = h->call->packed;
    const QccView *y = &h->call->out[0];
    QccTarget target = {&p->epilogue, y->data, NULL, y->shape[2]};
    QccMatrix v = plan->values;
    int block = plan->simd->block;
    const int32_t *terms = value_terms(h);
    for (int64_t c = 0; c < plan->values.columns; c += block) {
        int64_t channel = h->head * plan->values.columns + c;
        v.columns = qcc_min(block, plan->values.columns - c);
        qcc_multiply_all(plan->simd, &v,
                         h->scratch + plan->at.values + c * qcc_matrix_steps(&v) * QCC_CELL_BYTES,
                         queries->weights, queries->count, terms ? terms + c : NULL, sums, block);
        for (int64_t r = 0; r < queries->count; r++)
            QCC_SIMD_PICK(attention, h->call->isa)
                ->normalise(sums + r * block, (int)v.columns, queries->totals[r],
                            v.is_u8 ? p->value_scale + channel : NULL,
                            v.is_u8 ? p->value_zero_point + channel : NULL);
        QCC_SIMD_PICK(epilogues, h->call->isa)
            ->finish(&target, sums, queries->count, h->image * y->shape[1] + queries->first,
                     channel, (int)v.columns);
    }
}

static void run(QccCall *call, QccTask task) {
    const Plan *plan = call->plan;
    int64_t whole = task.index / plan->parts;
    Head h = {call, plan, task.scratch, whole / plan->heads, whole % plan->heads};
    QccSpan span = qcc_span(call->out[0].shape[1], plan->parts, task.index % plan->parts);
    pack_head(&h);
    for (int64_t first = span.begin; first < span.end; first += QCC_STRIP_ROWS) {
        Queries queries = {first, qcc_min(QCC_STRIP_ROWS, span.end - first)};
        weigh_keys(&h, &queries, first == span.begin);
        sum_values(&h, &queries);
    }
}

const QccKernel qcc_kernel_attention = {.name = "attention",
                                        .plan_size = sizeof(Plan),
                                        .pack = pack,
                                        .plan = plan_attention,
                                        .run = run};
