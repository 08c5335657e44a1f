/* The threshold of `batch --agree`, against tables whose true losses are known. */
#include "base/random.h"
#include "testing.h"
#include "workbench/agree/certificate.h"
#include "workbench/agree/survey.h"

enum { ROWS = 4000, SAMPLE = 300, TRIALS = 4000 };

static double uniform(uint64_t seed, uint64_t number)
{
    return (double)(el_random(seed, number) >> 11) * 0x1p-53;
}

/* The share of the trials in which more than a twentieth of the rows are losses. */
static double broken_share(const ag_point *table, double confidence)
{
    const ag_promise promise = {.share = 0.95, .confidence = confidence};
    size_t broken = 0;
    for (uint64_t trial = 0; trial < TRIALS; trial++) {
        ag_pick picks[SAMPLE];
        ag_point sample[SAMPLE];
        size_t losses = 0;
        ag_draw(picks, SAMPLE, ROWS, el_random(1, trial));
        for (size_t i = 0; i < SAMPLE; i++)
            sample[i] = table[picks[i].number];
        const double threshold = ag_certify(promise, sample, SAMPLE).threshold;
        for (size_t i = 0; i < ROWS; i++)
            losses += table[i].differs && table[i].confidence > threshold;
        broken += 20 * losses > ROWS;
    }
    return (double)broken / TRIALS;
}

static void the_promise_holds_and_is_not_far_too_strict(void **state)
{
    static ag_point table[ROWS];
    (void)state;
    for (size_t i = 0; i < ROWS; i++) /* sorted, as a table may be */
        table[i] = (ag_point){.confidence = (double)(i + 1) / ROWS,
                              .differs = 2 * uniform(2, i) > 1 + (double)i / ROWS};
    assert_true(broken_share(table, 0.95) <= 0.05);
    assert_true(broken_share(table, 0.95) > 0.01);
    assert_true(broken_share(table, 0.8) <= 0.2);
    assert_true(broken_share(table, 0.8) > 0.1);
}

static void it_holds_for_a_student_that_is_surest_when_wrong_or_always_as_sure(void **state)
{
    static ag_point table[ROWS];
    (void)state;
    for (size_t i = 0; i < ROWS; i++)
        table[i] = (ag_point){.confidence = (double)(i + 1) / ROWS, .differs = i > ROWS / 2};
    assert_true(broken_share(table, 0.95) <= 0.05);
    for (size_t i = 0; i < ROWS; i++)
        table[i] = (ag_point){.confidence = 1, .differs = i <= ROWS / 20};
    assert_true(broken_share(table, 0.95) <= 0.05);
}

static void a_sample_too_small_to_show_anything_accepts_no_row(void **state)
{
    ag_point sample[59];
    const ag_promise promise = {.share = 0.95, .confidence = 0.95};
    (void)state;
    for (size_t i = 0; i < EL_COUNT(sample); i++)
        sample[i] = (ag_point){.confidence = 1};
    assert_int_equal(ag_certify(promise, sample, 58).accepted, 0); /* 0.95^58 is over 0.05 */
    assert_int_equal(ag_certify(promise, sample, 59).accepted, 59);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_promise_holds_and_is_not_far_too_strict),
        cmocka_unit_test(it_holds_for_a_student_that_is_surest_when_wrong_or_always_as_sure),
        cmocka_unit_test(a_sample_too_small_to_show_anything_accepts_no_row)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
