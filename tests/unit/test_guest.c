/* The library is a guest in its host's process. tests/packaging/test_libraries.py checks its
 * symbols. */
#include <fenv.h>
#include <float.h>
#include <locale.h>
#include <pthread.h>
#include <time.h>

#include "testing.h"

static char *usual_reply(void)
{
    eligo_model *model = open_model(TINY_FOLDER, "2");
    char *reply = ask_sample(model);
    eligo_model_close(model);
    return reply;
}

static void a_locale_with_decimal_commas_changes_nothing(void **state)
{
    char *wanted = usual_reply();
    (void)state;
    if (!setlocale(LC_ALL, "de_DE.UTF-8")) {
        eligo_string_free(wanted);
        skip();
        return;
    }
    assert_string_equal(localeconv()->decimal_point, ",");
    char *got = usual_reply();
    setlocale(LC_ALL, "C");
    assert_string_equal(got, wanted);
    eligo_string_free(got);
    eligo_string_free(wanted);
}

static void the_floating_point_mode_is_neither_used_nor_changed(void **state)
{
    volatile float smallest = FLT_MIN;
    char *wanted = usual_reply();
    (void)state;
    fesetround(FE_UPWARD);
    feenableexcept(FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW);
    char *got = usual_reply();
    const int rounding = fegetround();
    const bool has_denormals = smallest / 2 > 0;
    fesetenv(FE_DFL_ENV);
    assert_int_equal(rounding, FE_UPWARD);
    assert_true(has_denormals);
    assert_string_equal(got, wanted);
    eligo_string_free(got);
    eligo_string_free(wanted);
}

static void *ask_in_thread(void *model)
{
    char *reply;
    eligo_ask(model, SAMPLE_REQUEST, strlen(SAMPLE_REQUEST), &reply, NULL);
    return reply;
}

static void threads_share_a_model(void **state)
{
    eligo_model *model = open_model(TINY_FOLDER, "3");
    char *wanted = usual_reply();
    pthread_t threads[8];
    (void)state;
    for (size_t i = 0; i < 8; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, ask_in_thread, model), 0);
    for (size_t i = 0; i < 8; i++) {
        void *got;
        pthread_join(threads[i], &got);
        assert_string_equal(got, wanted);
        eligo_string_free(got);
    }
    eligo_string_free(wanted);
    eligo_model_close(model);
}

/* A spinning thread would use all of any interval, however slow the machine is. */
static void an_idle_model_uses_no_cpu(void **state)
{
    eligo_model *model = open_model(TINY_FOLDER, "4");
    clock_t used = CLOCKS_PER_SEC;
    (void)state;
    eligo_string_free(ask_sample(model));
    for (int tries = 0; tries < 20 && used > CLOCKS_PER_SEC / 1000; tries++) {
        const clock_t before = clock();
        nanosleep(&(struct timespec){0, 200000000}, NULL);
        used = clock() - before;
    }
    assert_in_range(used, 0, CLOCKS_PER_SEC / 1000);
    eligo_model_close(model);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_locale_with_decimal_commas_changes_nothing),
        cmocka_unit_test(the_floating_point_mode_is_neither_used_nor_changed),
        cmocka_unit_test(threads_share_a_model), cmocka_unit_test(an_idle_model_uses_no_cpu)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
