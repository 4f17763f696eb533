#include "tests/support/test.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#ifdef __SANITIZE_ADDRESS__
/* gcc 12's leak checker can misjudge the thread-local block of a library from dlopen, and crash. */
const char *__asan_default_options(void) {
    return "intercept_tls_get_addr=0";
}
#endif

int fixture_setup(void **state) {
    Fixture *t = calloc(1, sizeof *t);
    if (t)
        fixture_reset(t);
    *state = t;
    return !t;
}

int fixture_teardown(void **state) {
    arena_free(((Fixture *)*state)->arena);
    free(*state);
    return 0;
}

void fixture_reset(Fixture *t) {
    arena_free(t->arena);
    t->arena = arena_create();
    t->diag = (Diag){0};
    t->g = graph_create(t->arena, &t->diag);
}

void assert_error_has(const Fixture *t, const char *text) {
    if (!strstr(t->diag.last_error, text))
        fail_msg("expected \"%s\" in the error \"%s\"", text, t->diag.last_error);
}

static uint32_t random_bits(Fixture *t) {
    t->random = t->random * 6364136223846793005U + 1442695040888963407U;
    return (uint32_t)(t->random >> 32);
}

int64_t random_int(Fixture *t, int64_t low, int64_t high) {
    return low + (int64_t)((uint64_t)random_bits(t) * (uint64_t)(high - low + 1) >> 32);
}

float random_float(Fixture *t, float low, float high) {
    return low + (high - low) * (float)(random_bits(t) >> 8) * 0x1p-24f;
}

Tensor random_tensor(Fixture *t, Elem elem, Ints shape) {
    static const int ranges[][2] = {[ELEM_I32] = {-9, 9},
                                    [ELEM_I64] = {-9, 9},
                                    [ELEM_BOOL] = {0, 1},
                                    [ELEM_U8] = {0, 255},
                                    [ELEM_I8] = {-127, 127}};
    Tensor tensor = tensor_create(t->arena, elem, shape.count, shape.items);
    for (int64_t i = 0, count = tensor_elements(&tensor); i < count; i++)
        if (elem == ELEM_F32)
            ((float *)tensor.data)[i] = random_float(t, -1, 1);
        else
            tensor_set_int(&tensor, i, random_int(t, ranges[elem][0], ranges[elem][1]));
    return tensor;
}

const Quant *random_quant(Fixture *t, int count) {
    float *scale = NEW_ARRAY(t->arena, float, count);
    uint8_t *zero_point = NEW_ARRAY(t->arena, uint8_t, count);
    for (int c = 0; c < count; c++) {
        scale[c] = random_float(t, 0.005f, 0.012f);
        zero_point[c] = (uint8_t)random_int(t, 0, 255);
    }
    return arena_copy(t->arena, &(Quant){count, scale, zero_point}, sizeof(Quant));
}

Value *input_like(Fixture *t, const char *name, const Tensor *tensor) {
    Type type = tensor_type(tensor);
    return build_input(t->g, name, &type);
}

double sqnr_db(const Tensor *expected, const Tensor *actual) {
    assert_int_equal(expected->elem, actual->elem);
    assert_int_equal(expected->rank, actual->rank);
    for (int i = 0; i < expected->rank; i++)
        assert_int_equal(expected->shape[i], actual->shape[i]);
    double signal = 0, noise = 0;
    for (int64_t i = 0, count = tensor_elements(expected); i < count; i++) {
        double want = tensor_get(expected, i), got = tensor_get(actual, i);
        signal += isfinite(want) ? want * want : 0;
        noise += want == got || (isnan(want) && isnan(got)) ? 0 : (want - got) * (want - got);
    }
    if (noise == 0)
        return INFINITY;
    return isfinite(noise) ? 10 * log10(signal / noise) : -INFINITY;
}
