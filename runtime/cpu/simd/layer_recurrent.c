#include "runtime/cpu/layer/recurrent.h"
#include "runtime/cpu/simd/lanes.h"
#include "runtime/cpu/simd/product_cell.h"

static float quantize(const float *state, int64_t size, void *cells) {
    float scale = qcc_symmetric_scale(state, size), inverse = 1 / scale;
    for (int64_t u = 0; u < size; u++)
        ((Int8Element *)cells)[u] = qcc_quantize(state[u], inverse, 128);
    return scale;
}

static void scale(void *sums, int64_t count, const float *weight_scale, float state_scale) {
    for (int64_t i = 0; i < count; i += LANES) {
        VFloat sum = v_to_float(v_load((int32_t *)sums + i));
        v_store((int32_t *)sums + i, (VInt)(sum * (v_load_float(weight_scale + i) * state_scale)));
    }
}

/* The mask tells the compiler that no scalar remainder is needed. */
QCC_INLINE int64_t units(const QccRecurrentStep *s) {
    return s->size & -QCC_SUM_LANES;
}

QCC_INLINE float gate_sum(const QccRecurrentStep *s, int gate, int64_t u) {
    return s->input_share[gate * s->size + u] + s->state_share[gate * s->size + u];
}

static void lstm(const QccRecurrentStep *step) {
    QccRecurrentStep s = *step;
    FOR_EACH_ELEMENT (u, units(&s)) {
        float input = qcc_sigmoid(fmaf(s.extra[u], s.cell[u], gate_sum(&s, 0, u)));
        float forget = qcc_sigmoid(fmaf(s.extra[s.size + u], s.cell[u], gate_sum(&s, 1, u)));
        s.cell[u] = fmaf(forget, s.cell[u], input * qcc_tanh(gate_sum(&s, 2, u)));
    }
    FOR_EACH_ELEMENT (u, units(&s)) {
        float output = qcc_sigmoid(fmaf(s.extra[2 * s.size + u], s.cell[u], gate_sum(&s, 3, u)));
        s.hidden[u] = output * qcc_tanh(s.cell[u]);
    }
}

static void gru_reset(const QccRecurrentStep *step) {
    QccRecurrentStep s = *step;
    FOR_EACH_ELEMENT (u, units(&s)) {
        s.cell[u] = qcc_sigmoid(gate_sum(&s, 1, u)) * s.hidden[u];
    }
}

static void gru(const QccRecurrentStep *step, bool reset_first) {
    QccRecurrentStep s = *step;
    float least_reset = reset_first ? 1 : 0;
    FOR_EACH_ELEMENT (u, units(&s)) {
        float reset = qcc_clip(qcc_sigmoid(gate_sum(&s, 1, u)), least_reset, 1);
        float share = s.state_share[2 * s.size + u] + s.extra[u];
        float candidate = qcc_tanh(fmaf(reset, share, s.input_share[2 * s.size + u]));
        s.hidden[u] = fmaf(qcc_sigmoid(gate_sum(&s, 0, u)), s.hidden[u] - candidate, candidate);
    }
}

const QccRecurrent QCC_SIMD(recurrent) = {quantize, scale, lstm, gru_reset, gru};
