#include "ir/ops/elementwise.h"
#include "ir/ops/pixels.h"
#include "qcc/functions.h"
#include "tests/support/trial.h"

typedef struct {
    Opcode op;
    unsigned traits;
} Function;

enum { OP_NONE = OP_RELU };

static const Function functions[] = {
#define ACTIVATION(ID, ...) {(Opcode)OP_##ID, QCC_ON_F32 | QCC_ABSORBS},
#define FUNCTION(ID, name, operands, traits, ...) {OP_##ID, traits},
    QCC_ACTIVATIONS(ACTIVATION) QCC_FUNCTIONS(FUNCTION)};

static bool accepts(Function f, Elem elem) {
    return f.traits & (elem == ELEM_F32    ? QCC_ON_F32
                       : elem == ELEM_BOOL ? QCC_ON_BOOL
                                           : QCC_ON_INTEGER);
}

static Value *apply(Trial *r, Function f, Value *const *in) {
    const OpDesc *desc = op_desc(f.op);
    return build(r->g, f.op, desc->attrs ? &(UnaryAttrs){0.2f, 0.5f} : NULL, desc->inputs, in);
}

static Shape broadcastable(Fixture *t, Shape full) {
    int dropped = random_chance(t, 3) ? (int)random_int(t, 0, full.rank) : 0;
    Shape shape = {full.rank - dropped};
    for (int i = 0; i < shape.rank; i++)
        shape.extents[i] = random_chance(t, 3) ? 1 : full.extents[dropped + i];
    return shape;
}

static void check_random(Fixture *t, Function f, Elem elem, int64_t elements) {
    Trial r = trial_begin(t);
    Shape full = random_shape(t, (int)random_int(t, 0, 5), elements, true);
    Value *in[3] = {0};
    for (int k = 0; k < op_desc(f.op)->inputs; k++) {
        Shape shape = random_chance(t, 2) ? full : broadcastable(t, full);
        Elem own = f.op == OP_SELECT && k == 0 ? ELEM_BOOL : elem;
        in[k] =
            (f.traits & QCC_ABSORBS ? trial_any_input : trial_input)(&r, own, shape_ints(&shape));
    }
    trial_check(&r, trial_quantize_result(&r, apply(&r, f, in)));
}

TEST(every_function_on_every_type) {
    for (int i = 0; i < COUNT(functions); i++)
        for (Elem elem = ELEM_F32; elem <= ELEM_I8; elem++)
            for (int round = 0; accepts(functions[i], elem) && round < (elem == ELEM_F32 ? 6 : 2);
                 round++)
                check_random(t, functions[i], elem, 3000);
}

TEST(large_broadcasts) {
    for (int round = 0; round < 80; round++)
        check_random(t, round % 4 ? (Function){OP_SUB, QCC_ABSORBS} : (Function){OP_SELECT},
                     round % 5 ? ELEM_F32 : ELEM_I32, 100000);
}

/* Each special value against each other, as a column, a row or a third axis. */
static Value *special_values(Trial *r, Elem elem, int operand) {
    static const float reals[] = {0,     -0.0f,  1,        -1,       0.5f,      -2.5f,  3,
                                  -3,    1e-40f, 1e-5f,    88,       -100,      255.5f, 3e9f,
                                  -3e9f, 1e30f,  -FLT_MAX, INFINITY, -INFINITY, NAN};
    static const int64_t wholes[] = {0,  1,         -1,        2,         -7,
                                     64, INT32_MIN, INT32_MAX, INT64_MIN, INT64_MAX};
    int count = elem == ELEM_F32 ? COUNT(reals) : COUNT(wholes);
    Tensor x = tensor_create(r->t->arena, elem, 1 + operand, (int64_t[]){count, 1, 1});
    for (int i = 0; i < count; i++)
        if (elem == ELEM_F32)
            ((float *)x.data)[i] = reals[i];
        else
            tensor_set_int(&x, i, wholes[i]);
    return trial_tensor(r, x);
}

TEST(special_values_of_every_function) {
    for (int i = 0; i < COUNT(functions); i++)
        for (Elem elem = ELEM_F32; elem <= ELEM_I64; elem++) {
            if (!accepts(functions[i], elem))
                continue;
            Trial r = trial_begin(t);
            Value *in[3] = {0};
            for (int k = 0; k < op_desc(functions[i].op)->inputs; k++)
                in[k] =
                    special_values(&r, functions[i].op == OP_SELECT && !k ? ELEM_BOOL : elem, k);
            trial_check(&r, apply(&r, functions[i], in));
        }
}

TEST(every_cast) {
    for (Elem from = ELEM_F32; from <= ELEM_I8; from++)
        for (Elem to = ELEM_F32; to <= ELEM_I8; to++) {
            Trial r = trial_begin(t);
            trial_check(&r, BUILD(r.g, OP_CAST, &(CastAttrs){to}, special_values(&r, from, 0)));
            r = trial_begin(t);
            trial_check(&r,
                        BUILD(r.g, OP_CAST, &(CastAttrs){to}, trial_input(&r, from, INTS(3, 401))));
        }
}

TEST(quantize_saturates_and_takes_nan) {
    for (int round = 0; round < 8; round++) {
        Trial r = trial_begin(t);
        trial_check(&r, build_quantize(r.g, special_values(&r, ELEM_F32, 0),
                                       random_quant(t, round % 2 ? 20 : 1)));
    }
}

TEST(quantize_of_every_length) {
    for (int channels = 1; channels <= 130; channels++) {
        Trial r = trial_begin(t);
        Value *x = trial_real_input(&r, INTS(channels % 7 == 3 ? 5000 / channels : 1, channels));
        trial_check(&r, build_quantize(r.g, x, random_quant(t, channels)));
    }
}

TEST(dequantize_of_weights) {
    for (int scales = 1; scales <= 37; scales += 36) {
        Trial r = trial_begin(t);
        Tensor w = random_tensor(t, ELEM_I8, INTS(37, 5, 9));
        w.quant = arena_copy(
            t->arena,
            &(Quant){scales, random_quant(t, scales)->scale, NEW_ARRAY(t->arena, uint8_t, scales)},
            sizeof(Quant));
        trial_check(&r, BUILD(r.g, OP_DEQUANTIZE, NULL, build_const(r.g, w)));
    }
}

TEST(pixels_of_each_channel_count) {
    static const float mean[] = {0.485f, 0.456f, 0.406f, 0}, std[] = {0.229f, 0.224f, 0.225f, 1};
    for (int round = 0; round < 16; round++) {
        Trial r = trial_begin(t);
        int channels = 1 + round % QCC_MAX_PIXEL_CHANNELS;
        NormalizePixelsAttrs a = {{channels, mean}, {channels, std}};
        Value *x = trial_input(&r, ELEM_U8, INTS(2, random_int(t, 1, 40), 19, channels));
        trial_check(&r, trial_quantize_result(&r, BUILD(r.g, OP_NORMALIZE_PIXELS, &a, x)));
    }
}

TEST(a_chain_that_works_in_place) {
    for (int round = 0; round < 10; round++) {
        Trial r = trial_begin(t);
        Value *x = trial_real_input(&r, INTS(2, 19, 23, 72)),
              *gate = trial_real_input(&r, INTS(2, 1, 1, 72));
        Value *y = trial_quantize_result(&r, BUILD(r.g, OP_MUL, NULL, gate, x));
        y = trial_quantize_result(&r, BUILD(r.g, OP_ADD, NULL, y, y));
        trial_check(&r, trial_quantize_result(&r, BUILD(r.g, OP_SWISH, NULL, y)));
    }
}

TEST_MAIN(CASE(every_function_on_every_type), CASE(large_broadcasts),
          CASE(special_values_of_every_function), CASE(every_cast),
          CASE(quantize_saturates_and_takes_nan), CASE(quantize_of_every_length),
          CASE(dequantize_of_weights), CASE(pixels_of_each_channel_count),
          CASE(a_chain_that_works_in_place))
