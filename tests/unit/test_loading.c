/* A model that loads lets the runtime's other models answer. These check the order of events. */
#include <stdatomic.h>
#include <time.h>

#include "base/pool.h"
#include "base/thread.h"
#include "engine/families/family.h"
#include "testing.h"

/* A request to a loaded model arrives at this moment of another model's load. */
typedef enum { NEVER, AT_THE_FIRST_MATRIX, DURING_THE_VOCABULARY } moment;

static struct {
    _Atomic moment arrival;
    eligo_runtime *runtime;
    eligo_model *loaded;
    el_thread client;
    _Atomic(char *) reply;
    atomic_bool answered_during_the_vocabulary;
    atomic_size_t matrices, matrices_after_the_pass, jobs;
} events;

static void ask(void *model)
{
    events.reply = ask_sample(model);
}

static bool request_waits(void)
{
    return eligo_runtime_count(events.runtime, ELIGO_WAITING);
}

static bool request_is_answered(void)
{
    return events.reply;
}

/* If this is its moment, sends the request and waits for `until`. It gives up after a minute. */
static bool arrive(moment now, bool (*until)(void))
{
    el_error err;
    if (!atomic_compare_exchange_strong(&events.arrival, &now, NEVER) ||
        !el_thread_start(&events.client, ask, events.loaded, &err))
        return false;
    for (int i = 0; i < 60000 && !until(); i++)
        nanosleep(&(struct timespec){.tv_nsec = 1000000}, NULL);
    return until();
}

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker's names */
__typeof__(el_pack_dense) __real_el_pack_dense, __wrap_el_pack_dense;
__typeof__(el_model_spec_load) __real_el_model_spec_load, __wrap_el_model_spec_load;
__typeof__(el_pool_run) __real_el_pool_run, __wrap_el_pool_run;

static el_lock first_matrix; /* holds the other threads back until the request waits */

bool __wrap_el_pack_dense(el_packer *packer, const el_dense *dense, const el_tensor *tensor,
                          size_t first_row, el_error *err)
{
    el_lock_take(&first_matrix);
    arrive(AT_THE_FIRST_MATRIX, request_waits);
    el_lock_drop(&first_matrix);
    events.matrices++;
    events.matrices_after_the_pass += eligo_runtime_count(events.runtime, ELIGO_PASSES) > 0;
    return __real_el_pack_dense(packer, dense, tensor, first_row, err);
}

bool __wrap_el_model_spec_load(el_model_spec *model, el_error *err)
{
    events.answered_during_the_vocabulary = arrive(DURING_THE_VOCABULARY, request_is_answered);
    return __real_el_model_spec_load(model, err);
}

void __wrap_el_pool_run(el_pool *pool, size_t count, el_task_fn *run, void *context)
{
    events.jobs++;
    __real_el_pool_run(pool, count, run, context);
}
/* NOLINTEND(bugprone-reserved-identifier) */

/* Loads a second copy of a model. Both must answer alike, whatever happened meanwhile. */
static void load_beside_another(const char *threads, moment arrival)
{
    eligo_options *options = eligo_options_new(NULL);
    eligo_model *second;
    assert_int_equal(eligo_options_set(options, "threads", threads, NULL), ELIGO_OK);
    assert_int_equal(eligo_options_set(options, "device", "cpu", NULL), ELIGO_OK);
    assert_int_equal(eligo_runtime_open(&events.runtime, options, NULL), ELIGO_OK);
    assert_int_equal(eligo_model_open_on(&events.loaded, events.runtime, TINY_FOLDER, NULL, NULL),
                     ELIGO_OK);
    events.matrices = events.matrices_after_the_pass = events.jobs = 0;
    events.arrival = arrival;
    assert_int_equal(eligo_model_open_on(&second, events.runtime, TINY_FOLDER, NULL, NULL),
                     ELIGO_OK);
    el_thread_join(&events.client);
    if (arrival != NEVER) {
        char *reply = ask_sample(second);
        assert_string_equal(reply, events.reply);
        eligo_string_free(reply);
    }
    eligo_string_free(atomic_exchange(&events.reply, NULL));
    eligo_model_close(second);
    eligo_model_close(events.loaded);
    eligo_runtime_close(events.runtime);
    eligo_options_free(options);
}

static const char *const thread_counts[] = {"1", "3"};

static void a_load_gives_way_between_two_matrices(void **state)
{
    (void)state;
    for (size_t i = 0; i < EL_COUNT(thread_counts); i++) {
        load_beside_another(thread_counts[i], AT_THE_FIRST_MATRIX);
        assert_true(events.matrices > 20);
        assert_in_range(events.matrices - events.matrices_after_the_pass, 1, 3);
    }
}

static void reading_a_vocabulary_holds_nobody_up(void **state)
{
    (void)state;
    for (size_t i = 0; i < EL_COUNT(thread_counts); i++) {
        load_beside_another(thread_counts[i], DURING_THE_VOCABULARY);
        assert_true(events.answered_during_the_vocabulary);
    }
}

static void a_lone_load_has_no_barrier_but_its_end(void **state)
{
    (void)state;
    load_beside_another("3", NEVER);
    assert_int_equal(events.jobs, 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_load_gives_way_between_two_matrices),
                                       cmocka_unit_test(reading_a_vocabulary_holds_nobody_up),
                                       cmocka_unit_test(a_lone_load_has_no_barrier_but_its_end)};
    el_lock_init(&first_matrix);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
