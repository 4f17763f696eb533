/* Seeded networks as an importer would give them: every pass must keep their results. */
#include "ir/ops/elementwise.h"
#include "ir/ops/movement.h"
#include "ir/ops/product.h"
#include "ir/ops/reduction.h"
#include "ir/ops/structure.h"
#include "tests/support/rewrites.h"

enum { GRAPHS = 300, STEPS = 14 };

/* Adds nodes to a channels-first  "x\n".  "other\n" is any earlier value. */
typedef Value *(*Step)(Fixture *t, Value *x, Value *other);

static int64_t channels(const Value *x) {
    return x->type.dim[1].value;
}

static Value *weights(Fixture *t, Ints shape) {
    return build_const(t->g, random_tensor(t, ELEM_F32, shape));
}

static Value *wrapped(Fixture *t, Opcode op, const void *attrs, int count, Value **in) {
    in[0] = BUILD(t->g, OP_TRANSPOSE, &(TransposeAttrs){INTS(0, 2, 3, 1)}, in[0]);
    return BUILD(t->g, OP_TRANSPOSE, &(TransposeAttrs){INTS(0, 3, 1, 2)},
                 build(t->g, op, attrs, count, in));
}

static Value *convolve(Fixture *t, Value *x, Value *other) {
    int64_t size = random_int(t, 0, 2) ? 1 : 3, stride = random_int(t, 0, 3) ? 1 : 2;
    int64_t groups = channels(x) % 2 || channels(other) % 2 ? 1 : random_int(t, 1, 2);
    Dims pad = DIMS(dim_of(size / 2), dim_of(size / 2));
    LayerAttrs attrs = {{INTS(stride, stride), {0}, pad, pad}, groups};
    Value *w = weights(t, INTS(channels(other), size, size, channels(x) / groups));
    Value *bias = random_int(t, 0, 1) ? weights(t, INTS(channels(other))) : NULL;
    return wrapped(t, OP_CONV, &attrs, 3, (Value *[]){x, w, bias});
}

static Value *normalise(Fixture *t, Value *x, Value *other) {
    (void)other;
    Value *in[5] = {x};
    for (int i = 1; i < COUNT(in); i++)
        in[i] = weights(t, INTS(channels(x)));
    return wrapped(t, OP_BATCH_NORM, &(BatchNormAttrs){2}, COUNT(in), in);
}

static Value *pool(Fixture *t, Value *x, Value *other) {
    (void)other;
    PoolAttrs attrs = {INTS(2, 2), {.pad_after = DIMS(dim_of(1), dim_of(1))}};
    return wrapped(t, random_int(t, 0, 1) ? OP_MAX_POOL : OP_AVG_POOL, &attrs, 1, &x);
}

static Value *activate(Fixture *t, Value *x, Value *other) {
    (void)other;
    static const Opcode ops[] = {OP_RELU, OP_SIGMOID, OP_TANH, OP_LEAKY_RELU, OP_GELU, OP_ABS};
    Opcode op = ops[random_int(t, 0, COUNT(ops) - 1)];
    Value *y = BUILD(t->g, op, &(UnaryAttrs){op == OP_LEAKY_RELU ? random_float(t, -1, 1) : 0}, x);
    return random_int(t, 0, 3) ? y : BUILD(t->g, OP_MUL, NULL, x, y);
}

static Value *combine(Fixture *t, Value *x, Value *other) {
    static const Opcode ops[] = {OP_ADD, OP_ADD, OP_SUB, OP_MUL, OP_MAX};
    if (!type_same_shape(&x->type, &other->type) || x == other || random_int(t, 0, 2) == 0)
        other = weights(t, INTS(random_int(t, 0, 2) ? channels(x) : 1, 1, 1));
    Opcode op = ops[random_int(t, 0, COUNT(ops) - 1)];
    return random_int(t, 0, 1) ? BUILD(t->g, op, NULL, x, other) : BUILD(t->g, op, NULL, other, x);
}

static Value *concatenate(Fixture *t, Value *x, Value *other) {
    bool fits = dim_equal(x->type.dim[2], other->type.dim[2]) &&
                dim_equal(x->type.dim[3], other->type.dim[3]);
    return channels(x) > 16 ? x : BUILD(t->g, OP_CONCAT, &(AxisAttrs){1}, x, fits ? other : x);
}

static Value *split(Fixture *t, Value *x, Value *other) {
    (void)other;
    int64_t size = random_int(t, 1, channels(x));
    return build_slice(t->g, x, 1, dim_of(random_int(t, 0, channels(x) - size)), dim_of(size));
}

static Value *pad(Fixture *t, Value *x, Value *other) {
    (void)other;
    Dim before[4] = {0}, after[4] = {0};
    before[random_int(t, 1, 3)] = after[random_int(t, 2, 3)] = dim_of(1);
    return BUILD(t->g, OP_PAD, (&(PadAttrs){{4, before}, {4, after}}), x);
}

static Value *excite(Fixture *t, Value *x, Value *other) {
    (void)other;
    Value *mean = BUILD(t->g, OP_REDUCE_MEAN, &(ReduceAttrs){INTS(random_int(t, 1, 2), 3)}, x);
    return BUILD(t->g, OP_MUL, NULL, x, BUILD(t->g, OP_SIGMOID, NULL, mean));
}

/* Splits the channels in two axes, mixes all but the batch axis, and joins them anyhow. */
static Value *rearrange(Fixture *t, Value *x, Value *other) {
    (void)other;
    Arena *arena = t->arena;
    const Dim *d = x->type.dim;
    int64_t groups = channels(x) % 2 ? 1 : 2, kind = random_int(t, 0, 3);
    Dim rest = dim_of(channels(x) / groups);
    const Ints perms[] = {INTS(0, 2, 1, 3, 4), INTS(0, 2, 3, 4, 1), INTS(0, 1, 2, 4, 3),
                          INTS(0, 4, 2, 1, 3)};
    const Dims shapes[] = {type_shape(&x->type),
                           DIMS(d[0], rest, d[2], dim_mul(arena, d[3], dim_of(groups))),
                           DIMS(d[0], d[1], d[3], d[2]), type_shape(&x->type)};
    Value *v = build_reshape(t->g, x, DIMS(d[0], dim_of(groups), rest, d[2], d[3]));
    return build_reshape(t->g, build_transpose(t->g, v, perms[kind]), shapes[kind]);
}

static Value *round_trip(Fixture *t, Value *x, Value *other) {
    (void)other;
    return BUILD(t->g, OP_DEQUANTIZE, NULL, build_quantize(t->g, x, random_quant(t, 1)));
}

static const Step steps[] = {convolve, convolve, convolve,  normalise, pool,        activate,
                             activate, combine,  combine,   combine,   concatenate, split,
                             pad,      excite,   rearrange, round_trip};

/* Rounding to 8 bits would magnify a last bit, so only graphs that are not run have it. */
static void build_network(Fixture *t, bool runnable) {
    bool symbolic = random_int(t, 0, 1);
    Type image = {ELEM_F32,
                  4,
                  {dim_of(random_int(t, 1, 2)), dim_of(4),
                   symbolic ? dim_symbol(t->arena, "h") : dim_of(4), dim_of(5)}};
    Value *values[STEPS + 1] = {build_input(t->g, "x", &image)};
    for (int i = 0; i < STEPS; i++) {
        Step step = steps[random_int(t, 0, COUNT(steps) - 1 - runnable)];
        values[i + 1] = step(t, values[i], values[random_int(t, i > 3 ? i - 3 : 0, i)]);
        assert_ok(t, values[i + 1]);
    }
    build_output(t->g, "last", values[STEPS]);
    Value *inner = values[random_int(t, 0, STEPS)];
    build_output(t->g, "inner",
                 runnable
                     ? inner
                     : BUILD(t->g, OP_OPAQUE, (&(OpaqueAttrs){"Odd", "unknown", 1}), inner, NULL));
}

static const char *const pipelines[] = {"fold-constants",
                                        "layout",
                                        "fold-batch-norm",
                                        "simplify",
                                        "fuse",
                                        FLOAT_PASSES,
                                        "fuse simplify fold-batch-norm layout fuse layout"};

static void check_networks(Fixture *t, bool runnable) {
    for (int i = 0; i < GRAPHS; i++) {
        fixture_reset(t);
        build_network(t, runnable);
        for (int k = 0; k < COUNT(pipelines); k++) {
            Graph *g = graph_copy(t->arena, t->g);
            run_passes(t, g, pipelines[k], NULL);
            if (runnable)
                assert_same_results(t, t->g, g);
            else
                assert_int_equal(g->outputs.items[1]->in[0]->def->op, OP_OPAQUE);
        }
    }
}

TEST(results_stay) {
    check_networks(t, true);
}

TEST(opaque_and_quantized_nodes_survive) {
    check_networks(t, false);
}

TEST_MAIN(CASE(results_stay), CASE(opaque_and_quantized_nodes_survive))
