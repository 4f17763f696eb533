#include "runtime/cpu/layer/winograd.h"
#include "runtime/cpu/simd/vector.h"

enum { IN = QCC_WINOGRAD_IN, OUT = QCC_WINOGRAD_OUT, SHORTS = 2 * LANES };

/* 24 times the usual matrix, but the last row 6 times: output_line repays the 4. */
QCC_INLINE void weight_line(VShort a, VShort b, VShort c, VShort *to, int step) {
    VShort even = a + c, far = a + 4 * c;
    to[0] = 6 * a;
    to[step] = -4 * (even + b);
    to[2 * step] = -4 * (even - b);
    to[3 * step] = far + 2 * b;
    to[4 * step] = far - 2 * b;
    to[5 * step] = 6 * c;
}

static void transform_weights(const int16_t *const *from, int64_t count, int16_t *to,
                              int64_t tap_stride) {
    for (int64_t i = 0; i < count; i += SHORTS) {
        VShort w[9], tall[IN * 3], taps[IN];
        UNROLLED_FOR (int k = 0; k < 9; k++)
            w[k] = (VShort)v_load(from[k] + i);
        UNROLLED_FOR (int x = 0; x < 3; x++)
            weight_line(w[x], w[3 + x], w[6 + x], tall + x, 3);
        UNROLLED_FOR (int y = 0; y < IN; y++) {
            weight_line(tall[3 * y], tall[3 * y + 1], tall[3 * y + 2], taps, 1);
            UNROLLED_FOR (int x = 0; x < IN; x++)
                v_store(to + (y * IN + x) * tap_stride + i, (VInt)taps[x]);
        }
    }
}

QCC_INLINE void input_line(const VShort d[IN], VShort *to, int step) {
    VShort even = d[4] - 4 * d[2], odd = d[3] - 4 * d[1];
    VShort near_even = d[4] - d[2], near_odd = 2 * (d[3] - d[1]);
    to[0] = 4 * (d[0] - d[2]) + near_even;
    to[step] = even + odd;
    to[2 * step] = even - odd;
    to[3 * step] = near_even + near_odd;
    to[4 * step] = near_even - near_odd;
    to[5 * step] = d[5] - d[3] - 2 * near_odd;
}

static void transform_input(const uint8_t *const *pixels, int64_t channels, int16_t *to,
                            int64_t tap_stride) {
    for (int64_t c = 0; c < channels; c += SHORTS) {
        VShort line[IN], half[IN * IN];
        UNROLLED_FOR (int x = 0; x < IN; x++) {
            UNROLLED_FOR (int y = 0; y < IN; y++)
                line[y] = v_load_u8_as_i16(pixels[y * IN + x] + c);
            input_line(line, half + x, IN);
        }
        int16_t *tap = to + c;
        UNROLLED_FOR (int y = 0; y < IN; y++) {
            input_line(half + y * IN, line, 1);
            UNROLLED_FOR (int x = 0; x < IN; x++, tap += tap_stride)
                v_store(tap, (VInt)line[x]);
        }
    }
}

QCC_INLINE void output_line(const VUint m[IN], VUint *to, int step) {
    VUint near_sum = m[1] + m[2], near_gap = m[1] - m[2], far_sum = m[3] + m[4],
          far_gap = m[3] - m[4];
    to[0] = m[0] + near_sum + far_sum;
    to[step] = near_gap + 2 * far_gap;
    to[2 * step] = near_sum + 4 * far_sum;
    to[3 * step] = near_gap + 4 * (2 * far_gap + m[5]);
}

static void transform_output(const int32_t *taps, int width, int32_t *to, int64_t row_stride) {
    /* Opaque, or gcc turns one multiply into a chain of shifts. 9 times it is 1 modulo 2^32. */
    static const volatile uint32_t inverse_of_9 = 954437177;
    VUint ninth = (VUint){0} + inverse_of_9;
    for (int c = 0; c < width; c += LANES) {
        VUint line[IN], half[OUT * IN];
        UNROLLED_FOR (int x = 0; x < IN; x++) {
            UNROLLED_FOR (int y = 0; y < IN; y++)
                line[y] = (VUint)v_load(taps + (y * IN + x) * BLOCK + c);
            output_line(line, half + x, IN);
        }
        UNROLLED_FOR (int y = 0; y < OUT; y++) {
            output_line(half + y * IN, line, 1);
            UNROLLED_FOR (int x = 0; x < OUT; x++)
                v_store(to + y * row_stride + x * BLOCK + c, (VInt)(line[x] * ninth) >> 6);
        }
    }
}

const QccWinograd QCC_SIMD(winograd) = {transform_weights, transform_input, transform_output};
