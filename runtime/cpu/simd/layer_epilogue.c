#include "runtime/cpu/layer/epilogue.h"
#include "runtime/cpu/simd/product_cell.h"

/* One call of finish. */
typedef struct {
    const QccEpilogue *e;
    int64_t rows, pitch;
    int64_t at; /* the first channel's index in the tables */
    int width;
    int32_t *sums;
    char *out;
    const char *residual;
} Strip;

/* The tables of a block, which stay in registers where there are enough. */
typedef struct {
    VFloat scale[BLOCK_VECTORS], bias[BLOCK_VECTORS], inverse_scale[BLOCK_VECTORS];
    VFloat residual_scale[BLOCK_VECTORS];
    VInt residual_zero_point[BLOCK_VECTORS];
    VInt zero_point[2];
} Tables;

QCC_INLINE Tables load_tables(const Strip *s) {
    const QccEpilogue *e = s->e;
    Tables t;
    VInt zero_point[BLOCK_VECTORS];
    UNROLLED_FOR (int v = 0; v < BLOCK_VECTORS; v++) {
        int64_t c = s->at + v * LANES;
        t.scale[v] = v_load_float(e->scale + c);
        t.bias[v] = v_load_float(e->bias + c);
        t.inverse_scale[v] = v_load_float(e->inverse_scale + c);
        t.residual_scale[v] = v_load_float(e->residual_scale + c);
        t.residual_zero_point[v] = v_load(e->residual_zero_point + c);
        zero_point[v] = v_load(e->zero_point + c);
    }
    t.zero_point[0] = v_narrow(zero_point[0], zero_point[1]);
    t.zero_point[1] = v_narrow(zero_point[2], zero_point[3]);
    return t;
}

QCC_INLINE VFloat add_u8_residual(const Tables *t, const char *row, int v, VFloat x) {
    VInt centred = v_load_u8_as_i32(row + v * LANES) - t->residual_zero_point[v];
    return v_fma(v_to_float(centred), t->residual_scale[v], x);
}

QCC_INLINE VInt narrow_steps(int vectors, const Tables *t, const VInt steps[BLOCK_VECTORS]) {
    VInt first = v_narrow(steps[0], steps[vectors > 1]);
    if (vectors <= 2)
        return v_narrow_sums(first, t->zero_point[0], first, t->zero_point[0]);
    return v_narrow_sums(first, t->zero_point[0], v_narrow(steps[2], steps[vectors - 1]),
                         t->zero_point[1]);
}

/* The activations that cost too little to be worth a pass of their own. */
QCC_INLINE VFloat activate_cheaply(QccActivation act, VFloat x, VFloat alpha, VFloat beta) {
    if (act == QCC_ACT_LEAKY_RELU) /* for alpha in 0..1 */
        return v_max(x, x * alpha);
    if (act == QCC_ACT_HARD_SWISH)
        return v_min(v_splat(1), v_max(v_splat(0), v_fma(x, alpha, beta))) * x;
    return x;
}

typedef enum { NO_RESIDUAL, RESIDUAL_FIRST, RESIDUAL_LAST } Order;

/* From integer sums to bytes in one pass. */
QCC_INLINE void finish_bounded(int vectors, const Strip *strip, QccActivation act, Order order) {
    Strip s = *strip;
    Tables t = load_tables(&s);
    VInt low = v_load(s.e->low + s.at), high = v_load(s.e->high + s.at);
    VFloat alpha = v_splat(s.e->alpha), beta = v_splat(s.e->beta);
    for (int64_t r = 0; r < s.rows; r++) {
        VInt steps[BLOCK_VECTORS];
        UNROLLED_FOR (int v = 0; v < vectors; v++) {
            VFloat x =
                v_fma(v_to_float(v_load(s.sums + r * BLOCK + v * LANES)), t.scale[v], t.bias[v]);
            if (order == RESIDUAL_FIRST)
                x = add_u8_residual(&t, s.residual + r * s.pitch, v, x);
            x = activate_cheaply(act, x, alpha, beta);
            if (order == RESIDUAL_LAST)
                x = add_u8_residual(&t, s.residual + r * s.pitch, v, x);
            steps[v] = v_round(x * t.inverse_scale[v]);
        }
        VInt bytes = narrow_steps(vectors, &t, steps);
        v_store_part(s.out + r * s.pitch,
                     act == QCC_ACT_CLIP ? v_clamp_u8(bytes, low, high) : bytes, s.width);
    }
}

QCC_INLINE int part_bytes(const Strip *s, int v) {
    return (int)qcc_min(s->width - v * LANES, LANES) * (int)sizeof(float);
}

QCC_INLINE VFloat add_residual(const Strip *s, const Tables *t, QccResidual kind, int64_t r, int v,
                               VFloat x) {
    if (kind == QCC_RESIDUAL_U8)
        return add_u8_residual(t, s->residual + r * s->pitch, v, x);
    if (kind == QCC_RESIDUAL_F32)
        return x + (VFloat)v_load_part((const float *)s->residual + r * s->pitch + v * LANES,
                                       part_bytes(s, v));
    return x;
}

/* Leaves the activation's operands at the start of the sums, with no gaps between rows. */
QCC_INLINE void scale_rows(int vectors, const Strip *strip) {
    Strip s = *strip;
    Tables t = load_tables(&s);
    bool float_sums = s.e->float_sums;
    QccResidual residual = s.e->residual_last ? QCC_RESIDUAL_NONE : s.e->residual;
    for (int64_t r = 0; r < s.rows; r++)
        UNROLLED_FOR (int v = 0; v < vectors; v++) {
            VInt sum = v_load(s.sums + r * BLOCK + v * LANES);
            VFloat x = v_fma(float_sums ? (VFloat)sum : v_to_float(sum), t.scale[v], t.bias[v]);
            v_store(s.sums + (r * vectors + v) * LANES,
                    (VInt)add_residual(&s, &t, residual, r, v, x));
        }
}

static void activate(const QccEpilogue *e, float *values, int64_t vectors) {
    float a = e->alpha, b = e->beta;
    switch (e->act) {
#define LOOP(ID, name, formula)                                                                    \
    case QCC_ACT_##ID:                                                                             \
        for (int64_t i = 0; i < vectors * LANES; i++)                                              \
            values[i] = qcc_activate(QCC_ACT_##ID, values[i], a, b);                               \
        break;
        QCC_ACTIVATIONS(LOOP)
#undef LOOP
    }
}

QCC_INLINE void store_rows(int vectors, const Strip *strip) {
    Strip s = *strip;
    Tables t = load_tables(&s);
    bool quantizes = s.e->quantizes;
    QccResidual residual = s.e->residual_last ? s.e->residual : QCC_RESIDUAL_NONE;
    for (int64_t r = 0; r < s.rows; r++) {
        VInt steps[BLOCK_VECTORS] = {0};
        UNROLLED_FOR (int v = 0; v < vectors; v++) {
            VFloat x = add_residual(&s, &t, residual, r, v,
                                    v_load_float(s.sums + (r * vectors + v) * LANES));
            if (quantizes)
                steps[v] = v_round(v_min(v_splat(256), x * t.inverse_scale[v]));
            else
                v_store_part((float *)s.out + r * s.pitch + v * LANES, (VInt)x, part_bytes(&s, v));
        }
        if (quantizes)
            v_store_part(s.out + r * s.pitch, narrow_steps(vectors, &t, steps), s.width);
    }
}

static void finish_in_passes(const Strip *s) {
    WITH_VECTORS(s->width, scale_rows, s);
    activate(s->e, (float *)s->sums, s->rows * qcc_ceil_div(s->width, LANES));
    WITH_VECTORS(s->width, store_rows, s);
}

#define BOUNDED(name, act, order)                                                                  \
    static void name(const Strip *s) {                                                             \
        WITH_VECTORS(s->width, finish_bounded, s, act, order);                                     \
    }
BOUNDED(finish_clamp, QCC_ACT_CLIP, NO_RESIDUAL)
BOUNDED(finish_add_clamp, QCC_ACT_CLIP, RESIDUAL_FIRST)
BOUNDED(finish_leaky, QCC_ACT_LEAKY_RELU, NO_RESIDUAL)
BOUNDED(finish_leaky_add, QCC_ACT_LEAKY_RELU, RESIDUAL_LAST)
BOUNDED(finish_hard_swish, QCC_ACT_HARD_SWISH, NO_RESIDUAL)

typedef void Finisher(const Strip *s);

static Finisher *pick_finisher(const QccEpilogue *e) {
    if (!e->bounded)
        return finish_in_passes;
    bool clamps = (e->act == QCC_ACT_RELU || e->act == QCC_ACT_CLIP) && !e->residual_last;
    if (clamps || e->act == QCC_ACT_NONE)
        return e->residual ? finish_add_clamp : finish_clamp;
    if (e->act == QCC_ACT_LEAKY_RELU && e->alpha >= 0 && e->alpha <= 1 &&
        (!e->residual || e->residual_last))
        return e->residual ? finish_leaky_add : finish_leaky;
    return e->act == QCC_ACT_HARD_SWISH && !e->residual && isfinite(e->alpha + e->beta)
               ? finish_hard_swish
               : finish_in_passes;
}

static void finish(const QccTarget *target, void *sums, int64_t rows, int64_t first_row,
                   int64_t channel, int width) {
    const QccEpilogue *e = target->epilogue;
    int64_t first = first_row * target->pitch + channel;
    Strip s = {e, rows, target->pitch, e->uniform ? 0 : channel, width, sums};
    s.out = (char *)target->out + first * (e->quantizes ? 1 : 4);
    if (e->residual)
        s.residual =
            (const char *)target->residual + first * (e->residual == QCC_RESIDUAL_U8 ? 1 : 4);
    pick_finisher(e)(&s);
}

const QccEpilogues QCC_SIMD(epilogues) = {finish};
