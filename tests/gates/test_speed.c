/* The speed gate's decisions, on simulated times. */
#include "compiler/gates/speed.h"
#include "tests/support/test.h"

#include <math.h>

TEST(the_interval_is_the_sign_tests) {
    /* From the binomial table: how many to drop from each end. */
    static const struct {
        int count, dropped;
        double confidence;
    } rows[] = {{8, 0, 0.99}, {12, 1, 0.99}, {24, 5, 0.99}, {48, 14, 0.99}, {20, 5, 0.95}};
    for (int i = 0; i < COUNT(rows); i++) {
        Numbers numbers = {0};
        for (int k = rows[i].count - 1; k >= 0; k--)
            LIST_PUSH(t->arena, &numbers, k);
        Change change = change_of_median(&numbers, rows[i].confidence);
        assert_true(2 * change.value == rows[i].count - 1);
        assert_int_equal(change.low, rows[i].dropped);
        assert_int_equal(change.high, rows[i].count - 1 - rows[i].dropped);
    }
    assert_true(isinf(change_of_median(&(Numbers){(double[7]){0}, 7}, 0.99).high));
}

typedef struct {
    Fixture *t;
    double ratio, noise; /* a round is off by up to that factor either way */
    double upsets;       /* the share of rounds in which one side takes twice as long */
} Machine;

static bool simulate_round(void *context, int round, double *ratio) {
    (void)round;
    const Machine *m = context;
    *ratio = m->ratio * pow(m->noise, random_float(m->t, -1, 1));
    if (random_float(m->t, 0, 1) < m->upsets)
        *ratio *= random_int(m->t, 0, 1) ? 2 : 0.5;
    return true;
}

enum { TRIALS = 500 };

static int count_verdicts(Machine m, Verdict verdict) {
    int count = 0;
    for (int i = 0; i < TRIALS; i++) {
        SpeedComparison c;
        assert_true(speed_judge(m.t->arena, simulate_round, &m, 0.05, &c));
        count += c.verdict == verdict;
    }
    return count;
}

TEST(a_busy_machine_neither_hides_a_slowdown_nor_makes_one) {
    assert_int_equal(count_verdicts((Machine){t, 1, 1.08, 0.2}, VERDICT_PASSED), TRIALS);
    assert_int_equal(count_verdicts((Machine){t, 1.15, 1.08, 0.2}, VERDICT_FAILED), TRIALS);
    assert_int_equal(count_verdicts((Machine){t, 1.03, 1.01}, VERDICT_PASSED), TRIALS);
    assert_int_equal(count_verdicts((Machine){t, 1.07, 1.01}, VERDICT_FAILED), TRIALS);
    assert_int_equal(count_verdicts((Machine){t, 0.5, 1.01}, VERDICT_PASSED), TRIALS);
}

TEST(overwhelming_noise_is_inconclusive) {
    assert_in_range(count_verdicts((Machine){t, 1, 2}, VERDICT_FAILED), 0, TRIALS / 50);
    assert_in_range(count_verdicts((Machine){t, 1, 2}, VERDICT_INCONCLUSIVE), TRIALS / 10,
                    TRIALS / 2);
}

TEST(only_doubt_takes_more_rounds) {
    SpeedComparison clear, doubtful;
    speed_judge(t->arena, simulate_round, &(Machine){t, 1, 1.01}, 0.05, &clear);
    speed_judge(t->arena, simulate_round, &(Machine){t, 1.05, 1.2}, 0.05, &doubtful);
    assert_int_equal(clear.rounds, 12);
    assert_int_equal(doubtful.rounds, 48);
}

TEST(the_cause_is_what_adds_the_most_time) {
    const StepTimes int8 = {"conv (int8 direct)", 100, .ms = 1}, none = {0};
    const struct {
        StepTimes now, before;
        Cause cause;
    } rows[] = {
        {{"conv (f32 direct)", 100, .ms = 4}, int8, CAUSE_FLOAT},
        {{"conv (int8 direct)", 200, .ms = 2}, int8, CAUSE_MORE_WORK},
        {int8, none, CAUSE_MORE_WORK},
        {{"transpose", 0, .ms = 1}, none, CAUSE_OTHER_STEPS},
        {{"conv (int8 direct)", 100, .ms = 2}, int8, CAUSE_SAME_STEPS},
    };
    for (int i = 0; i < COUNT(rows); i++) {
        SpeedComparison c = {0};
        LIST_PUSH(t->arena, &c.layers, (LayerTimes){"a", {rows[i].now, rows[i].before}});
        LIST_PUSH(t->arena, &c.layers, (LayerTimes){"b", {{int8.steps, 100, .ms = 1.1}, int8}});
        assert_int_equal(speed_main_cause(&c), rows[i].cause);
    }
}

TEST_MAIN(CASE(the_interval_is_the_sign_tests),
          CASE(a_busy_machine_neither_hides_a_slowdown_nor_makes_one),
          CASE(overwhelming_noise_is_inconclusive), CASE(only_doubt_takes_more_rounds),
          CASE(the_cause_is_what_adds_the_most_time))
