/* ONNX's Attention and RotaryEmbedding, as the pieces that older exports spell out. */
#include "compiler/import/onnx/onnx.h"

#include <math.h>

enum { QUERY, KEY, VALUE, MASK, PAST_KEY, PAST_VALUE, KEY_LENGTHS };
/* The steps whose scores the fourth output can show. */
enum { RAW, CAPPED, MASKED, PROBABILITIES, STAGE_COUNT };

/* [batch, heads, length, size], from that or from [batch, length, heads * size]. */
static Value *by_head(Importer *im, Value *x, const char *heads_attr) {
    int64_t heads = import_int(im, heads_attr, 0);
    if (x->type.rank == 4)
        return x;
    if (x->type.rank != 3 || heads < 1)
        import_fail(im, "it needs operands of rank 4, or of rank 3 with '%s'", heads_attr);
    const Dim *d = x->type.dim;
    x = lower_reshape(im, x,
                      DIMS(d[0], d[1], dim_of(heads), dim_div(im->arena, d[2], dim_of(heads))));
    return lower_move_axis(im, x, 2, 1);
}

static void result_like_first_operand(Importer *im, Value *y) {
    bool joined = import_input(im, 0)->type.rank == 3;
    import_result(im, 0, joined ? lower_flatten(im, lower_move_axis(im, y, 1, 2), 2, 4) : y);
}

/* The keys or values with their past, which is also a result, and then once for each query head. */
static Value *memory(Importer *im, int index, int past_index, Dim heads) {
    Value *x = by_head(im, import_input(im, index), "kv_num_heads"),
          *past = import_optional(im, past_index);
    x = past ? lower_concat_two(im, past, x, 2) : x;
    import_result(im, index, x);
    const Dim *d = x->type.dim;
    if (dim_equal(d[1], heads))
        return x;
    x = lower_expand(im, lower_unsqueeze(im, x, INTS(2)),
                     DIMS(dim_div(im->arena, heads, d[1]), d[2], d[3]));
    return lower_flatten(im, x, 1, 3);
}

static Value *excluding(Importer *im, Value *bias, Value *allowed) {
    return lower_select(im, allowed, bias ? bias : lower_scalar(im, ELEM_F32, 0),
                        lower_scalar(im, ELEM_F32, -INFINITY));
}

static Value *given_mask(Importer *im, Dim keys) {
    Value *mask = import_optional(im, MASK);
    if (!mask)
        return NULL;
    mask =
        mask->type.elem == ELEM_BOOL ? excluding(im, NULL, mask) : lower_cast(im, mask, ELEM_F32);
    Dim missing = dim_sub(im->arena, keys, mask->type.dim[import_axis(im, -1, mask->type.rank)]);
    if (dim_high(missing) < 0)
        import_fail(im, "its mask is longer than its keys");
    return lower_pad_axis(im, mask, -1, dim_of(0), missing, lower_scalar(im, ELEM_F32, -INFINITY));
}

/* What is added to the scores, or NULL. */
static Value *score_bias(Importer *im, Dim queries, Dim keys) {
    Value *bias = given_mask(im, keys), *key = lower_iota(im, DIMS(keys));
    Value *past = import_optional(im, PAST_KEY), *lengths = import_optional(im, KEY_LENGTHS);
    Value *query = lower_iota(im, DIMS(queries, dim_of(1)));
    if (past) {
        query = lower_binary(im, OP_ADD, query, lower_dim(im, ELEM_I64, past->type.dim[2]));
    } else if (lengths) {
        lengths = lower_align(im, lengths, 0, 4);
        query = lower_binary(im, OP_ADD, query,
                             lower_binary(im, OP_SUB, lengths, lower_dim(im, ELEM_I64, queries)));
        bias = excluding(im, bias, lower_binary(im, OP_LESS, key, lengths));
    }
    int64_t behind = import_int(im, "left_window_size", -1),
            ahead = import_int(im, "right_window_size", -1);
    ahead = import_int(im, "is_causal", 0) ? 0 : ahead;
    if (behind >= 0)
        bias = excluding(im, bias,
                         lower_with_number(im, OP_LESS_EQUAL, lower_binary(im, OP_SUB, query, key),
                                           (double)behind));
    if (ahead >= 0)
        bias = excluding(im, bias,
                         lower_with_number(im, OP_LESS_EQUAL, lower_binary(im, OP_SUB, key, query),
                                           (double)ahead));
    return bias;
}

static Value *raw_scores(Importer *im, Value *q, Value *k) {
    Dim size = q->type.dim[3];
    if (!import_attr(im, "scale") && !dim_is_constant(size))
        import_refuse(im, "the size of a head is free; pin it with --input-shape");
    float scale = import_float(im, "scale", 1 / sqrtf((float)size.value));
    return lower_with_number(im, OP_MUL, lower_matmul(im, q, k, false, true), scale);
}

static Value *capped(Importer *im, Value *scores) {
    float cap = import_float(im, "softcap", 0);
    if (!(cap > 0))
        return scores;
    return lower_with_number(
        im, OP_MUL, lower_unary(im, OP_TANH, lower_with_number(im, OP_DIV, scores, cap)), cap);
}

static Value *zero_where(Importer *im, Value *condition, Value *x) {
    return condition ? lower_select(im, condition, lower_scalar(im, ELEM_F32, 0), x) : x;
}

static void attention(Importer *im) {
    import_attr(im, "softmax_precision");
    Value *q = by_head(im, import_input(im, QUERY), "q_num_heads");
    Value *k = memory(im, KEY, PAST_KEY, q->type.dim[1]),
          *v = memory(im, VALUE, PAST_VALUE, q->type.dim[1]);
    Value *bias = score_bias(im, q->type.dim[2], k->type.dim[2]), *stages[STAGE_COUNT];
    stages[RAW] = raw_scores(im, q, k);
    stages[CAPPED] = capped(im, stages[RAW]);
    stages[MASKED] = bias ? lower_binary(im, OP_ADD, stages[CAPPED], bias) : stages[CAPPED];
    /* A query that may see no key gives zeros. It is unmasked meanwhile, so that no NaN arises. */
    Value *blind = NULL, *scores = stages[CAPPED];
    if (bias) {
        blind = lower_with_number(im, OP_EQUAL,
                                  lower_reduce(im, OP_REDUCE_MAX, bias, INTS(-1), true), -INFINITY);
        scores = lower_binary(im, OP_ADD, scores, zero_where(im, blind, bias));
    }
    Value *weights = lower_softmax(im, OP_SOFTMAX, scores, -1);
    stages[PROBABILITIES] = zero_where(im, blind, weights);
    result_like_first_operand(im,
                              zero_where(im, blind, lower_matmul(im, weights, v, false, false)));
    int64_t shown = import_int(im, "qk_matmul_output_mode", RAW);
    if (shown >= 0 && shown < STAGE_COUNT)
        import_result(im, 3, stages[shown]);
}

static Value *angle_table(Importer *im, int index, Dim half) {
    Value *table = import_input(im, index), *positions = import_optional(im, 3);
    table = positions ? lower_gather(im, table, positions, 0) : table;
    return lower_unsqueeze(im, lower_take(im, table, -1, dim_of(0), half, 1), INTS(1));
}

static void rotary_embedding(Importer *im) {
    Value *x = by_head(im, import_input(im, 0), "num_heads");
    int64_t given = import_int(im, "rotary_embedding_dim", 0);
    bool interleaved = import_int(im, "interleaved", 0);
    Dim size = given ? dim_of(given) : x->type.dim[3], half = dim_div(im->arena, size, dim_of(2));
    Value *a = lower_take(im, x, 3, dim_of(0), half, interleaved ? 2 : 1);
    Value *b = lower_take(im, x, 3, interleaved ? dim_of(1) : half, half, interleaved ? 2 : 1);
    Value *cosine = angle_table(im, 1, half), *sine = angle_table(im, 2, half);
    Value *terms[] = {a, b, a, b};
    for (int i = 0; i < COUNT(terms); i++)
        terms[i] = lower_binary(im, OP_MUL, terms[i], i == 0 || i == 3 ? cosine : sine);
    Value *turned[] = {lower_binary(im, OP_SUB, terms[0], terms[1]),
                       lower_binary(im, OP_ADD, terms[2], terms[3])};
    Value *y = lower_flatten(im, lower_stack(im, (Values){turned, 2}, interleaved ? 4 : 3), 3, 5);
    Dim rest = dim_sub(im->arena, x->type.dim[3], size);
    result_like_first_operand(
        im, dim_is(rest, 0) ? y : lower_concat_two(im, y, lower_take(im, x, 3, size, rest, 1), 3));
}

const ImportRow onnx_attention_rows[] = {
    {"Attention", attention},
    {"RotaryEmbedding", rotary_embedding},
    {0},
};
