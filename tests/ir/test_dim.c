#include "tests/support/test.h"

TEST(a_stack_of_strides_stays_flat) {
    Arena *a = t->arena;
    Dim h = dim_symbol(a, "h");
    for (int i = 0; i < 5; i++)
        h = dim_ceil_div(a, h, dim_of(2));
    assert_string_equal(dim_text(a, h), "div(h + 31, 32)");
}

TEST(division_cancels_whole_factors) {
    Arena *a = t->arena;
    Dim n = dim_symbol(a, "n"), w = dim_add(a, dim_symbol(a, "w"), dim_of(-1));
    Dim product = dim_mul(a, dim_mul(a, n, dim_of(12)), w);
    assert_string_equal(dim_text(a, dim_div(a, product, dim_mul(a, w, dim_of(4)))), "3*n");
}

TEST(bounds_decide_min_and_max) {
    Arena *a = t->arena;
    Dim n = dim_symbol(a, "n");
    assert_true(dim_equal(dim_min(a, n, dim_of(INT64_MAX)), n));
    assert_true(dim_equal(dim_max(a, n, dim_of(0)), n));
    assert_string_equal(dim_text(a, dim_min(a, dim_of(512), n)), "min(n, 512)");
}

TEST(overflow_and_division_by_zero_are_invalid) {
    Arena *a = t->arena;
    assert_false(dim_is_valid(dim_mul(a, dim_of(INT64_MAX), dim_of(2))));
    assert_false(dim_is_valid(dim_add(a, dim_div(a, dim_symbol(a, "n"), dim_of(0)), dim_of(1))));
}

typedef struct {
    Dim dim;
    int64_t value;
} Expression;

static Expression random_expression(Fixture *t, const DimBindings *symbols, int depth) {
    Arena *a = t->arena;
    if (!depth) {
        int64_t pick = random_int(t, -5, 9);
        const DimBinding *s = &symbols->items[pick & 1];
        return random_int(t, 0, 1) ? (Expression){dim_of(pick), pick}
                                   : (Expression){dim_symbol(a, s->name), s->value.value};
    }
    Expression x = random_expression(t, symbols, depth - 1);
    Expression y = random_expression(t, symbols, (int)random_int(t, 0, depth - 1));
    int64_t op = random_int(t, 0, 6);
    if (op >= 5 && y.value) {
        int64_t q = x.value / y.value;
        q -= q * y.value != x.value && (x.value < 0) != (y.value < 0);
        return (Expression){dim_div(a, x.dim, y.dim), q};
    }
    const Expression choices[] = {
        {dim_add(a, x.dim, y.dim), x.value + y.value},
        {dim_sub(a, x.dim, y.dim), x.value - y.value},
        {dim_mul(a, x.dim, y.dim), x.value * y.value},
        {dim_min(a, x.dim, y.dim), x.value < y.value ? x.value : y.value},
        {dim_max(a, x.dim, y.dim), x.value > y.value ? x.value : y.value},
    };
    return choices[op % 5];
}

TEST(simplification_keeps_values_and_bounds) {
    for (int round = 0; round < 20000; round++) {
        fixture_reset(t);
        DimBinding items[] = {{"n", dim_of(random_int(t, 1, 40))},
                              {"w", dim_of(random_int(t, 1, 40))}};
        DimBindings symbols = {items, 2, 2};
        Expression e = random_expression(t, &symbols, 3);
        if (!dim_is(dim_substitute(t->arena, e.dim, &symbols), e.value))
            fail_msg("%s is not %ld", dim_text(t->arena, e.dim), (long)e.value);
        assert_true(dim_low(e.dim) <= e.value && e.value <= dim_high(e.dim));
    }
}

TEST_MAIN(CASE(a_stack_of_strides_stays_flat), CASE(division_cancels_whole_factors),
          CASE(bounds_decide_min_and_max), CASE(overflow_and_division_by_zero_are_invalid),
          CASE(simplification_keeps_values_and_bounds))
