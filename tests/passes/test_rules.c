/* The rule language. The built-in rules are tested with their passes. */
#include "grammar/qir.h"
#include "ir/print.h"
#include "passes/rules/rules.h"
#include "tests/support/test.h"

static Graph *graph_of(Fixture *t, const char *lines) {
    const char *text = arena_printf(t->arena, "qir 1\n%%x = input : f32[n, 3, 4]\n%s", lines);
    Graph *g = qir_parse(t->arena, text, NULL, &t->diag);
    assert_ok(t, g);
    return g;
}

static bool apply(Fixture *t, Graph *g, const char *text, int *rewrites) {
    const RuleSet *rules = rules_parse(t->arena, "my.rules", text, &t->diag);
    assert_ok(t, rules);
    return rules_apply(g, rules, rewrites);
}

/* Both graphs start with the input %x. A NULL `after` means that nothing changes. */
static void check(Fixture *t, const char *rules, const char *before, const char *after) {
    Graph *g = graph_of(t, before);
    assert_ok(t, apply(t, g, rules, NULL) && graph_verify(g, "rules"));
    assert_string_equal(graph_text(t->arena, g),
                        graph_text(t->arena, graph_of(t, after ? after : before)));
}

TEST(attributes_are_captured_and_computed) {
    check(t,
          "rules 1 rule merge: (transpose (transpose x perm=p) perm=q)\n"
          "    => (transpose x perm=compose(p, q))",
          "%a = transpose %x {perm = [1, 0, 2]} from \"a\"\n"
          "%b = transpose %a {perm = [0, 2, 1]} from \"b\"\n"
          "%y = transpose %b {perm = [0, 2, 1]} named \"t\" range [0] to [1] from \"c\"\noutput %y",
          "%y = transpose %x {perm = [1, 0, 2]} named \"t\" range [0] to [1] "
          "from \"a\", \"b\", \"c\"\noutput %y");
}

TEST(a_repeated_variable_is_one_value_in_either_order) {
    const char *rule = "rule swish: (mul x (sigmoid x)) => (swish x)";
    const char *after = "%y = swish %x\noutput %y";
    check(t, rule, "%s = sigmoid %x\n%y = mul %x, %s\noutput %y", after);
    check(t, rule, "%s = sigmoid %x\n%y = mul %s, %x\noutput %y", after);
    check(t, rule, "%s = sigmoid %x\n%r = relu %x\n%y = mul %r, %s\noutput %y", NULL);
    check(t, "rule r: (sub x (neg x)) => (add x x)", "%s = neg %x\n%y = sub %s, %x\noutput %y",
          NULL);
}

TEST(a_failed_guard_tries_the_other_order) {
    check(t, "rule r: (mul (mul a c) d) if is_scalar(c) => (mul a {scalar(c) * scalar(d)})",
          "%c = const {value = f32[] [2]}\n%d = const {value = f32[4] [1.5]}\n"
          "%a = mul %c, %x\n%y = mul %d, %a\noutput %y",
          "%c = const {value = f32[] [3]}\n%y = mul %x, %c\noutput %y");
}

static int literal_rewrites(Fixture *t, const char *literal, const char *tensor) {
    int rewrites = 0;
    Graph *g = graph_of(
        t,
        arena_printf(t->arena, "%%c = const {value = %s}\n%%y = mul %%x, %%c\noutput %%y", tensor));
    const char *rule = arena_printf(t->arena, "rule r: (mul x %s:c) => (div x c)", literal);
    assert_ok(t, apply(t, g, rule, &rewrites));
    return rewrites;
}

TEST(numbers_match_uniform_constants_that_keep_the_shape) {
    assert_int_equal(literal_rewrites(t, "-2", "f32[1, 3, 1] [-2]"), 1);
    assert_int_equal(literal_rewrites(t, "-inf", "f32[] [-inf]"), 1);
    assert_int_equal(literal_rewrites(t, "0.7978845608", "f32[] [0.797885]"), 1);
    assert_int_equal(literal_rewrites(t, "0.7978845608", "f32[] [0.7979]"), 0);
    assert_int_equal(literal_rewrites(t, "1", "f32[] [1.0000001]"), 0);
    assert_int_equal(literal_rewrites(t, "1", "f32[4] [1, 1, 1, 2]"), 0);
    assert_int_equal(literal_rewrites(t, "1", "f32[1, 1, 1, 1] [1]"), 0);
    assert_int_equal(literal_rewrites(t, "1", "f32[5, 1, 1] [1]"), 0);
}

TEST(new_numbers_take_the_type_beside_them) {
    const char *before = "%i = input : i32[2]\n%y = neg %i\noutput %y";
    check(t, "rule r: (neg x) => (sub 0 x)", before,
          "%i = input : i32[2]\n%c = const {value = i32[] [0]}\n%y = sub %c, %i\noutput %y");
    check(t, "rule r: (neg x) => (sub 0.5 (abs x))", before, NULL);
}

TEST(what_a_pattern_leaves_out_must_be_absent) {
    const char *plain = "%w = const {value = f32[4, 4] [1]}\n%y = linear %x, %w\noutput %y";
    const char *active =
        "%w = const {value = f32[4, 4] [1]}\n%y = linear %x, %w {act = relu}\noutput %y";
    const char *biased = "%w = const {value = f32[4, 4] [1]}\n%b = const {value = f32[4] [1]}\n"
                         "%y = linear %x, %w, %b\noutput %y";
    const char *gone = "output %x {name = \"y\"}";
    check(t, "rule r: (linear x w) => x", plain, gone);
    check(t, "rule r: (linear x w) => x", active, NULL);
    check(t, "rule r: (linear x w) => x", biased, NULL);
    check(t, "rule r: (linear x w none) => x", biased, NULL);
    check(t, "rule r: (linear x _ _ act=_) => x", active, gone);
    check(t, "rule r: (linear x w act=swish) => x", active, NULL);
    check(t, "rule r: (linear x w b) => (linear x w b act=relu)", plain, active);
    check(t, "rule r: (linear x w b) if present(b) => x", plain, NULL);
}

static bool holds(Fixture *t, const char *guard) {
    int rewrites = 0;
    Graph *g = graph_of(t, "%c = const {value = f32[3, 1] [0.5]}\n%a = add %x, %c\n"
                           "%b = clip %a {alpha = 0.1, beta = 6}\n%y = add %b, %a\noutput %y");
    const char *rule = "rule r: (clip (add x c):a alpha=low beta=6):y if is_const(c) and (%s) => a";
    assert_ok(t, apply(t, g, arena_printf(t->arena, rule, guard), &rewrites));
    return rewrites;
}

TEST(guards_are_true_false_or_without_answer) {
    static const char *const truths[] = {
        "same_type(x, y) and same_shape(a, x) and not same_shape(c, x)",
        "broadcasts_to(c, x) and not broadcasts_to(x, c)",
        "one_use(y) and not one_use(a)",
        "is_scalar(c) and not is_scalar(x) and scalar(c) == 1 / 2",
        "is_f32(x) and not is_quantized(x) and elem_of(x) == \"f32\"",
        "rank(x) == 3 and last_axis(c) == 1 and elements(c) == 3",
        "shape_of(c) == [3, 1] and shape_of(x)[-1] == 4 and length(shape_of(x)) == 3",
        "shape_of(x) == shape_of(y) and shape_of(x)[0] >= 1 and shape_of(x)[0] != 0",
        "compose([1, 2, 0], [0, 2, 1]) == [1, 0, 2]",
        "is_identity([0, 1]) and not is_identity([1])",
        "low == 0.1 and low <= 0.1 and low >= 0.1 and not low > 0.1 and -low < 0",
        "1 + 2 * 3 - 4 == 3 and min(1, 2.5) == 1 and max(1, 2) == 2 and sqrt(9) == 3",
        "x != y and (true or scalar(x) == 1) and not (false and scalar(x) == 1)",
    };
    static const char *const unanswered[] = {"scalar(x) == 1", "shape_of(x)[0] == 2",
                                             "shape_of(x)[0] < 5", "shape_of(x)[3] > 0",
                                             "1 / 0 > 0"};
    for (int i = 0; i < COUNT(truths); i++)
        if (!holds(t, truths[i]) || holds(t, arena_printf(t->arena, "not (%s)", truths[i])))
            fail_msg("%s", truths[i]);
    for (int i = 0; i < COUNT(unanswered); i++)
        if (holds(t, unanswered[i]) || holds(t, arena_printf(t->arena, "not %s", unanswered[i])))
            fail_msg("%s", unanswered[i]);
}

TEST(a_rewrite_keeps_shape_and_scales) {
    check(t, "rule r: (transpose x perm=p) => (neg (abs x))",
          "%y = transpose %x {perm = [0, 2, 1]}\noutput %y", NULL);
    const char *rule = "rule r: (quantize (dequantize x)) => x";
    const char *start =
        "!a = scales [0.5]\n!b = scales [0.5] zero_points [1]\n%q = quantize %x !a\n";
    const char *pair =
        "%s%%d = dequantize %%q\n%%r = quantize %%d %s\n%%y = dequantize %%r\noutput %%y";
    check(t, rule, arena_printf(t->arena, pair, start, "!b"), NULL);
    check(t, rule, arena_printf(t->arena, pair, start, "!a"),
          arena_printf(t->arena, "%s%%y = dequantize %%q\noutput %%y", start));
}

TEST(a_value_that_loses_a_use_is_looked_at_again) {
    check(t, "rule a: (abs (neg x):n) if one_use(n) => (abs x) rule b: (exp (neg x)) => (tanh x)",
          "%n = neg %x\n%y = abs %n\n%z = exp %n\noutput %y\noutput %z",
          "%y = abs %x\n%z = tanh %x\noutput %y\noutput %z");
}

TEST(a_long_chain_takes_a_rewrite_for_each_node) {
    enum { LENGTH = 50000 };
    Value *v = build_input(t->g, "x", &(Type){ELEM_F32});
    for (int i = 0; i < LENGTH; i++)
        v = BUILD(t->g, OP_RELU, NULL, v);
    build_output(t->g, "y", v);
    int rewrites = 0;
    assert_ok(t, apply(t, t->g, "rule r: (relu (relu x)) => (relu x)", &rewrites));
    assert_int_equal(rewrites, LENGTH - 1);
    assert_ptr_equal(t->g->first->next->next, t->g->last);
}

TEST(loops_and_invalid_replacements_name_the_rule) {
    const char *graph = "%a = exp %x\n%y = neg %a from \"minus\"\noutput %y";
    assert_false(apply(t, graph_of(t, graph),
                       "rule once: (exp x) => (tanh x)\nrule there: (neg x) => (abs x)\n"
                       "rule back: (abs x) => (neg x)",
                       NULL));
    assert_error_has(t, "with 'there' (my.rules:2:6), 'back' (my.rules:3:6)");
    assert_false(apply(t, graph_of(t, graph), "rule grow: (neg x) => (neg (neg x))", NULL));
    assert_error_has(t, "'grow'");
    assert_false(apply(t, graph_of(t, graph), "rule bad: (neg x) => (transpose x perm=[0])", NULL));
    assert_error_has(t, "my.rules:1:6: rule 'bad' cannot replace neg 'minus': transpose");
}

TEST(mistakes_are_found_when_reading) {
    static const char *const cases[][2] = {
        {"rules 2", "1:7: this is version 2 of the rule language"},
        {"rule r:\n  (rleu x) => x", "2:4: unknown operator 'rleu'"},
        {"rule r: (relu x y) => x", "relu does not take 2 operands"},
        {"rule r: (relu x size=1) => x", "1:17: relu has no attribute 'size'"},
        {"rule r: (clip x beta=1 beta=2) => x", "'beta' is given twice"},
        {"rule r: (relu x) => y", "1:21: 'y' is not a variable"},
        {"rule r: (relu x):y => (abs y)", "cannot use 'y', which it replaces"},
        {"rule r: (relu x) if big(x) => x", "unknown function 'big'"},
        {"rule r: (relu x) if rank(x, x) => x", "rank does not take 2 arguments"},
        {"rule r: (relu x) if rank(x) => x", "expected true or false, but this is a number"},
        {"rule r: (relu x) if x == 1 => x", "expected a value of the graph"},
        {"rule r: (relu x) => (transpose x perm=1)", "expected a list"},
        {"rule r: (linear x w act=rleu) => x", "'rleu' is not a choice of act"},
        {"rule r: (linear x w) => (linear x w act=rleu)", "'rleu' is not a choice of act"},
        {"rule r: (clip a beta=a) => a", "'a' already names an attribute"},
        {"rule r: (relu x) => (output x)", "cannot use output nodes"},
        {"rule r: (abs x) => x rule r: (neg x) => x", "already a rule named 'r'"},
        {"rule r: (relu x) x", "1:18: syntax error"},
        {"rule r: (relu x) => $", "1:21: unexpected character '$'"},
    };
    for (int i = 0; i < COUNT(cases); i++) {
        assert_null(rules_parse(t->arena, "my.rules", cases[i][0], &t->diag));
        assert_error_has(t, cases[i][1]);
    }
    assert_null(rules_builtin(t->arena, "absent", &t->diag));
    assert_error_has(t, "no built-in rules named 'absent'");
}

TEST_MAIN(CASE(attributes_are_captured_and_computed),
          CASE(a_repeated_variable_is_one_value_in_either_order),
          CASE(a_failed_guard_tries_the_other_order),
          CASE(numbers_match_uniform_constants_that_keep_the_shape),
          CASE(new_numbers_take_the_type_beside_them),
          CASE(what_a_pattern_leaves_out_must_be_absent),
          CASE(guards_are_true_false_or_without_answer), CASE(a_rewrite_keeps_shape_and_scales),
          CASE(a_value_that_loses_a_use_is_looked_at_again),
          CASE(a_long_chain_takes_a_rewrite_for_each_node),
          CASE(loops_and_invalid_replacements_name_the_rule), CASE(mistakes_are_found_when_reading))
