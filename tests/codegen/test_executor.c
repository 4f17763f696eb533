#include "codegen/executor.h"
#include "codegen/schedule.h"
#include "grammar/qir.h"
#include "ir/ops/movement.h"
#include "tests/support/kernel_check.h"

#include <string.h>

static void parse(Fixture *t, const char *text) {
    t->g = qir_parse(t->arena, arena_printf(t->arena, "qir 1\n%s", text), NULL, &t->diag);
    assert_ok(t, t->g);
}

TEST(outputs_may_be_inputs_constants_and_each_other) {
    parse(t, "%x = input : f32[n, 6]\n"
             "%unread = input : f32[n]\n"
             "%c = const {value = f32[2] [1, 2]}\n"
             "%none = const {value = f32[0] []}\n"
             "%flat = reshape %x {shape = [6*n]}\n"
             "%y = relu %x\n"
             "%view = reshape %y {shape = [2*n, 3]}\n"
             "%z = neg %y\n"
             "output %x\noutput %c\noutput %none\noutput %flat\noutput %view\noutput %y\n"
             "output %y {name = \"again\"}\noutput %z\n");
    assert_kernels_match(
        t, (Tensor[]){random_tensor(t, ELEM_F32, INTS(3, 6)), random_tensor(t, ELEM_F32, INTS(3))});
}

TEST(a_layer_is_packed_for_its_weight_whatever_its_input_is_guessed_to_be) {
    parse(t, "%x = input : f32[n, c]\n"
             "%more = concat %x, %x {axis = 1}\n"
             "!in = scales [0.01] zero_points [100]\n"
             "%q = quantize %more : u8[n, 2*c] !in\n"
             "!filters = scales [0.5, 0.25]\n"
             "%w = const {value = i8[2, 2] !filters [-127, -114, 127, -2]}\n"
             "%y = linear %q, %w\n"
             "output %y\n");
    assert_kernels_match(t, (Tensor[]){random_tensor(t, ELEM_F32, INTS(5, 1))});
}

TEST(hundreds_of_results_may_be_live_at_once) {
    Tensor x = random_tensor(t, ELEM_F32, INTS(20));
    Value *sum = input_like(t, "x", &x), *terms[400];
    for (int round = 0; round < 2; round++) {
        for (int i = 0; i < COUNT(terms); i++) {
            Value *wide = BUILD(t->g, OP_CONCAT, &(AxisAttrs){0}, sum, i ? terms[i - 1] : sum);
            terms[i] = build_slice(t->g, wide, 0, dim_of(random_int(t, 0, 20)), dim_of(20));
        }
        for (int i = 0; i < COUNT(terms); i++)
            sum = BUILD(t->g, OP_ADD, NULL, sum, terms[i * 7 % COUNT(terms)]);
    }
    build_output(t->g, "y", sum);
    assert_kernels_match(t, &x);
}

static const char counted[] = "%x = input : f32[n]\n"
                              "%y = relu %x\n"
                              "%at = non_zero %y {count = \"found\"}\n"
                              "%picked = gather %x, %at\n"
                              "%small = less %picked, %half\n"
                              "%again = non_zero %small {count = \"few\"}\n"
                              "output %picked\noutput %again\n";

static void parse_counted(Fixture *t) {
    parse(t, arena_printf(t->arena, "%%half = const {value = f32[] [0.5]}\n%s", counted));
}

TEST(one_count_may_bound_another) {
    parse_counted(t);
    for (int64_t n = 1; n < 40; n += 3)
        assert_kernels_match(t, (Tensor[]){random_tensor(t, ELEM_F32, INTS(n))});
    assert_kernels_match(t, (Tensor[]){tensor_create(t->arena, ELEM_F32, 1, (int64_t[]){5})});
}

typedef struct {
    Arena *arena;
    const char *text;
} Log;

static void log_value(void *context, const Value *v, const Tensor *tensor) {
    Log *log = context;
    Type type = tensor_type(tensor);
    log->text = arena_printf(log->arena, "%s%s %s %g; ", log->text, v->def->desc->name,
                             type_text(log->arena, &type), tensor_get(tensor, 0));
}

TEST(the_watch_sees_each_value_in_its_true_shape) {
    parse_counted(t);
    Log log = {t->arena, ""};
    Executor *executor =
        executor_create(t->g, &(ExecutorOptions){2, .watch = log_value, .context = &log}, &t->diag);
    Tensor in = {ELEM_F32, 1, {3}, .data = (float[]){-1, 2, 0.25f}}, out[2];
    assert_ok(t, executor && executor_run(executor, t->arena, &in, out, &t->diag));
    assert_string_equal(log.text, "input f32[3] -1; relu f32[3] 0; non_zero i64[2, 1] 1; "
                                  "gather f32[2, 1] 2; less bool[2, 1] 0; non_zero i64[1, 2] 1; ");
    in.elem = ELEM_I32;
    assert_false(executor_run(executor, t->arena, &in, out, &t->diag));
    assert_error_has(t, "input 'x' is i32, but must be f32");
    executor_free(executor);
}

TEST(only_what_is_read_is_stored_and_scales_once) {
    parse(t, "%x = input : f32[n, h, 2]\n"
             "%unread = const {value = f32[1000] [1]}\n"
             "!a = scales [0.5, 0.25]\n"
             "!b = scales [0.5, 0.25]\n"
             "%p = quantize %x : u8[n, h, 2] !a\n"
             "%q = add %p, %p : u8[n, h, 2] !b\n"
             "%y = dequantize %q\n"
             "output %y\n");
    DimBindings typical = {(DimBinding[]){{"h", dim_of(7)}}, 1};
    const Schedule *s = schedule_graph(t->arena, t->g, &typical, &t->diag);
    assert_ok(t, s);
    assert_int_equal(s->program.scales_count, 1);
    assert_int_equal(s->program.weights_size, 3 * QCC_ALIGNMENT);
    assert_int_equal(s->program.exprs[0].a, 1);
    assert_int_equal(s->program.exprs[1].a, 7);
}

TEST(what_cannot_run_is_named) {
    parse(t, "%x = input : f32[2]\n"
             "%y = opaque %x {op = \"Mystery\", results = 1} from \"block/mystery\"\n"
             "output %y\n");
    assert_null(schedule_graph(t->arena, t->g, NULL, &t->diag));
    assert_error_has(t, "block/mystery");
    parse(t, "%x = input : f32[1]\n"
             "%y = expand %x {shape = [count(lost, 9)]} from \"tile\"\n"
             "output %y\n");
    assert_null(schedule_graph(t->arena, t->g, NULL, &t->diag));
    assert_error_has(t, "'tile': needs the size 'lost'");
}

TEST_MAIN(CASE(outputs_may_be_inputs_constants_and_each_other),
          CASE(a_layer_is_packed_for_its_weight_whatever_its_input_is_guessed_to_be),
          CASE(hundreds_of_results_may_be_live_at_once), CASE(one_count_may_bound_another),
          CASE(the_watch_sees_each_value_in_its_true_shape),
          CASE(only_what_is_read_is_stored_and_scales_once), CASE(what_cannot_run_is_named))
