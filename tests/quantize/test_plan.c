/* What ends up in 8 bits. Each graph is calibrated on random inputs by the reference evaluator. */
#include "grammar/qir.h"
#include "ir/eval.h"
#include "passes/pass.h"
#include "passes/quantize/statistics.h"
#include "tests/support/test.h"

static Tensor random_input(Fixture *t) {
    Tensor shape = tensor_of_type(&t->g->inputs.items[0]->out[0]->type);
    return random_tensor(t, shape.elem, (Ints){shape.rank, shape.shape});
}

static void observe_run(Fixture *t, Statistics *stats, const Tensor *input) {
    Tensor *values = NEW_ARRAY(t->arena, Tensor, t->g->value_ids);
    FOR_EACH_NODE (n, t->g) {
        const Tensor *in[4] = {0};
        for (int i = 0; i < n->in_count; i++)
            in[i] = n->in[i] ? &values[n->in[i]->id] : NULL;
        if (n->op == OP_OUTPUT)
            continue;
        Tensor *result = &values[n->out[0]->id];
        *result = *input;
        assert_ok(t, n->op == OP_INPUT ||
                         node_eval(t->arena, n, in, &(DimBindings){0}, result, &t->diag));
        statistics_add(stats, n->out[0], (Observation){result, 1});
    }
}

/* Constants that the text fills with 0 become random. */
static void parse(Fixture *t, const char *text) {
    t->g = qir_parse(t->arena, arena_printf(t->arena, "qir 1\n%s", text), NULL, &t->diag);
    assert_ok(t, t->g);
    FOR_EACH_NODE (n, t->g) {
        const Tensor *w = n->out_count ? value_constant(n->out[0]) : NULL;
        for (int64_t i = 0; w && w->elem == ELEM_F32 && i < tensor_elements(w); i++)
            ((float *)w->data)[i] = random_float(t, -1, 1);
    }
}

/* Runs the INT8 passes, and checks the graph and its result after each. */
static void quantize(Fixture *t, const char *text) {
    parse(t, text);
    Statistics *stats = statistics_create(t->arena, t->g->value_ids, false);
    Tensor input, expected[2], actual[2];
    for (int i = 0; i < 30; i++) {
        input = random_input(t);
        observe_run(t, stats, &input);
    }
    statistics_set_ranges(stats, &(Recipe){0}, t->g);
    assert_ok(t, graph_eval(t->arena, t->g, &input, expected, &t->diag));
    for (const Pass *pass = pass_find("choose-scales"); pass < passes + pass_count; pass++) {
        assert_ok(t, pass->run(t->g, &(PassOptions){0}) && graph_verify(t->g, pass->name));
        assert_ok(t, graph_eval(t->arena, t->g, &input, actual, &t->diag));
        for (int i = 0; i < t->g->outputs.count; i++)
            assert_true(sqnr_db(&expected[i], &actual[i]) > 28);
    }
}

/* Each computing node as "name:type of its result". */
static void assert_steps(const Fixture *t, const char *expected) {
    const char *steps = "";
    FOR_EACH_NODE (n, t->g)
        if (n->in_count && n->out_count)
            steps = arena_printf(t->arena, "%s%s%s:%s", steps, *steps ? " " : "", n->desc->name,
                                 elem_names[n->out[0]->type.elem]);
    assert_string_equal(steps, expected);
}

static const Node *find(const Fixture *t, Opcode op) {
    const Node *n = t->g->first;
    while (n->op != op)
        n = node_next(n);
    return n;
}

#define IMAGE "%x = input : f32[1, 4, 4, 8]\n%w = const {value = f32[8, 1, 1, 8] [0]}\n"
#define TOKENS "%x = input : f32[1, 6, 8]\n%w = const {value = f32[8, 8] [0]}\n"

TEST(a_residual_network_is_u8_throughout) {
    quantize(t, IMAGE "%t = transpose %x {perm = [0, 2, 1, 3]}\n"
                      "%a = conv %t, %w {act = relu}\n"
                      "%b = conv %a, %w, none, %a {act = relu}\n"
                      "%p = max_pool %b {kernel = [2, 2]}\n"
                      "%q = avg_pool %p {kernel = [3, 3]}\n"
                      "%y = conv %q, %w\noutput %y\n");
    assert_steps(t, "transpose:u8 conv:u8 conv:u8 max_pool:u8 avg_pool:u8 conv:f32");
    assert_int_equal(find(t, OP_MAX_POOL)->quant->count, 8);
}

TEST(a_concat_and_its_slice_only_copy) {
    quantize(t, IMAGE "%a = conv %x, %w {act = relu}\n"
                      "%b = conv %a, %w\n"
                      "%c = concat %a, %b {axis = 3}\n"
                      "%s = slice %c {starts = [0, 0, 0, 4], sizes = [1, 4, 4, 8], "
                      "steps = [1, 1, 1, 1]}\n"
                      "%y = conv %s, %w\noutput %y\n");
    assert_steps(t, "quantize:u8 conv:u8 conv:u8 concat:u8 slice:u8 conv:f32");
    const Node *concat = find(t, OP_CONCAT);
    for (int c = 0; c < 16; c++) {
        const Quant *from = concat->in[c / 8]->type.quant;
        assert_true(concat->quant->scale[c] == from->scale[c % 8]);
        assert_int_equal(concat->quant->zero_point[c], from->zero_point[c % 8]);
    }
}

TEST(a_value_whose_channels_get_lost_has_one_scale) {
    quantize(t, IMAGE "%a = conv %x, %w\n"
                      "%t = transpose %a {perm = [0, 3, 1, 2]}\n"
                      "%r = reshape %t {shape = [1, 4, 4, 8]}\n"
                      "%y = conv %r, %w\noutput %y\n");
    assert_steps(t, "quantize:u8 conv:u8 transpose:u8 reshape:u8 conv:f32");
    assert_int_equal(find(t, OP_CONV)->quant->count, 1);
}

TEST(an_output_stays_float_beside_its_int8_reader) {
    quantize(t, IMAGE "%a = conv %x, %w\n"
                      "%s = sigmoid %a\n"
                      "%y = conv %a, %w\noutput %s\noutput %y\n");
    assert_steps(t, "quantize:u8 conv:f32 quantize:u8 sigmoid:f32 conv:f32");
}

TEST(a_transformers_residual_stream_stays_float) {
    quantize(t, TOKENS "%n = layer_norm %x {epsilon = 1e-05}\n"
                       "%q = linear %n, %w\n"
                       "%v = linear %n, %w\n"
                       "%a = attention %q, %q, %v {heads = 2, scale = 0.2}\n"
                       "%r = linear %a, %w, none, %x\n"
                       "%m = layer_norm %r {epsilon = 1e-05}\n"
                       "%h = linear %m, %w {act = gelu}\n"
                       "%s = linear %h, %w, none, %m\n"
                       "%y = layer_norm %s {epsilon = 1e-05}\noutput %y\n");
    assert_steps(t, "layer_norm:u8 linear:u8 linear:u8 attention:u8 linear:f32 layer_norm:f32 "
                    "quantize:u8 linear:u8 linear:f32 layer_norm:f32");
    assert_int_equal(find(t, OP_ATTENTION)->in[0]->type.quant->count, 1);
    assert_int_equal(find(t, OP_ATTENTION)->in[2]->type.quant->count, 8);
}

TEST(a_gate_stays_float) {
    quantize(t, IMAGE "%a = conv %x, %w {act = relu}\n"
                      "%p = avg_pool %a {kernel = [4, 4]}\n"
                      "%g = conv %p, %w {act = sigmoid}\n"
                      "%m = mul %a, %g\n"
                      "%y = conv %m, %w\noutput %y\n");
    assert_steps(t, "quantize:u8 conv:u8 avg_pool:u8 conv:f32 mul:u8 conv:f32");
}

TEST(a_layer_with_a_reason_stays_float) {
    quantize(t, IMAGE "%a = conv %x, %w\n"
                      "%b = conv %a, %w float \"asked for\"\n"
                      "%y = conv %b, %w\noutput %y\n");
    assert_steps(t, "quantize:u8 conv:f32 conv:u8 conv:f32");
    assert_int_equal(value_only_user(find(t, OP_CONV)->out[0])->in[1]->type.elem, ELEM_F32);
}

TEST(only_large_tables_become_i8) {
    quantize(t, "%i = input : i64[7]\n"
                "%large = const {value = f32[1024, 16] [0]}\n"
                "%small = const {value = f32[20, 16] [0]}\n"
                "%a = gather %large, %i\n"
                "%b = gather %small, %i\noutput %a\noutput %b\n");
    assert_int_equal(t->g->outputs.items[0]->in[0]->def->in[0]->type.elem, ELEM_I8);
    assert_int_equal(t->g->outputs.items[1]->in[0]->def->in[0]->type.elem, ELEM_F32);
}

TEST_MAIN(CASE(a_residual_network_is_u8_throughout), CASE(a_concat_and_its_slice_only_copy),
          CASE(a_value_whose_channels_get_lost_has_one_scale),
          CASE(an_output_stays_float_beside_its_int8_reader),
          CASE(a_transformers_residual_stream_stays_float), CASE(a_gate_stays_float),
          CASE(a_layer_with_a_reason_stays_float), CASE(only_large_tables_become_i8))
