/* The workbench as a library, without the program's commands; and how often JSON is parsed and
 * questions are checked on the way. The linker routes both through here. */
#include <stdio.h>

#include "app/server/log.h"
#include "app/terminal/output.h"
#include "base/file.h"
#include "base/store.h"
#include "protocol/questions.h"
#include "testing.h"
#include "workbench/batch/batch.h"
#include "workbench/eval/asking.h"

enum { ROWS = 20 };

static size_t parses, checks;

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker's names */
#define COUNT_CALLS(name, counter, parameters, arguments)    \
    bool __real_##name parameters, __wrap_##name parameters; \
    bool __wrap_##name parameters                            \
    {                                                        \
        (counter)++;                                         \
        return __real_##name arguments;                      \
    }

COUNT_CALLS(el_json_parse, parses,
            (const el_json **root, el_arena *arena, el_str text, eligo_status status,
             el_error *err),
            (root, arena, text, status, err))
COUNT_CALLS(el_question_set_read, checks,
            (el_question_set * *set, const el_json *given, el_error *err), (set, given, err))
/* NOLINTEND(bugprone-reserved-identifier) */

/* The log says through this that it cannot write. */
void cli_say(const char *format, ...)
{
    fail_msg("%s", format);
}

typedef struct {
    eligo_decider *decider;
    eligo_questions *questions;
    size_t notices;
    uint64_t done;
} fixture;

static void write_file(const char *path, const char *text)
{
    assert_true(el_replace_text(path, el_str_of(text), &(el_error){0}));
}

/* No answer reaches the first stage's threshold, so every request goes through every kind of
 * node. */
static int open_cascade(void **state)
{
    static const char questions[] =
        "{\"team\":{\"type\":\"choice\",\"criteria\":{\"a\":null,\"b\":null}},"
        "\"urgent\":{\"type\":\"noul\"}}";
    static fixture f;
    eligo_options *options = eligo_options_new(NULL);
    el_buffer rows = {0};
    el_put(&rows, "subject,body,team\n");
    for (int i = 0; i < ROWS; i++)
        el_putf(&rows, "order %d,was charged twice,%c\n", i, "ab"[i % 2]);
    write_file("workbench.csv", rows.data);
    el_buffer_free(&rows);
    write_file("workbench.json",
               "{\"format\":\"eligo-calibration\",\"temperatures\":{\"noul\":2}}");
    write_file("workbench.yaml",
               "deciders:\n"
               "  first: {model: ./" TINY_GGUF ", orders: 2, calibration: workbench.json}\n"
               "  both: {cascade: [{decider: first, threshold: 2}, {decider: ./" TINY_CHAT "}]}\n");
    eligo_options_set(options, "config", "workbench.yaml", NULL);
    assert_int_equal(eligo_decider_open(&f.decider, NULL, "both", options, NULL), ELIGO_OK);
    eligo_options_free(options);
    parses = checks = 0;
    assert_int_equal(eligo_questions_parse(&f.questions, questions, strlen(questions), NULL),
                     ELIGO_OK);
    assert_true(parses == 1 && checks == 1);
    *state = &f;
    return 0;
}

static int close_cascade(void **state)
{
    fixture *f = *state;
    eligo_questions_free(f->questions);
    eligo_decider_close(f->decider);
    return 0;
}

static void hear_notice(void *context, const char *message)
{
    ((fixture *)context)->notices += !!strstr(message, "the column \"team\" has a question's name");
}

static void hear_progress(void *context, uint64_t done, double share)
{
    fixture *f = context;
    assert_true(done >= f->done && share >= 0 && share <= 1);
    f->done = done;
}

static wb_observer listen_and_count(fixture *f)
{
    parses = checks = f->notices = f->done = 0;
    return (wb_observer){.notice = hear_notice, .progress = hear_progress, .context = f};
}

static void a_batch_through_a_cascade_parses_nothing(void **state)
{
    fixture *f = *state;
    const bt_settings settings = {.input = "workbench.csv",
                                  .output = "workbench-sorted.csv",
                                  .mapping.question_set = f->questions,
                                  .act = -1,
                                  .unsure = -1};
    bt_batch *batch;
    bt_summary summary;
    el_buffer sorted = {0};
    el_error err;
    assert_true(el_remove(settings.output, &err)); /* or its receipt is read */
    assert_true(bt_open(&batch, &settings, listen_and_count(f), &err));
    assert_true(bt_run(&summary, batch, f->decider, &err));
    assert_true(summary.rows == ROWS && summary.failed == 0);
    assert_int_equal(summary.tally->counts[0].count + summary.tally->counts[1].count, ROWS);
    bt_close(batch);
    assert_int_equal(parses + checks, 0);
    assert_true(f->notices == 1 && f->done > 0);
    assert_true(el_read_file(&sorted, settings.output, 1 << 20, &err));
    assert_non_null(strstr(sorted.data, "urgent_stage"));
    assert_non_null(strstr(sorted.data, "tiny-llama"));
    el_buffer_free(&sorted);
}

static void an_evaluation_parses_nothing_and_equals_its_file(void **state)
{
    fixture *f = *state;
    const ev_suite_settings cases = {.path = "workbench.csv", .mapping.question_set = f->questions};
    const ev_asking_settings settings = {
        .decider = f->decider, .orders = 2, .saving.output = "workbench-results.jsonl"};
    ev_suite suite;
    ev_run run = {0}, stored = {0};
    el_error err;
    assert_true(
        el_remove(settings.saving.output, &err)); /* or it is read, to see if it was edited */
    assert_true(ev_suite_open(&suite, &cases, listen_and_count(f), &err));
    assert_true(parses == 1 && checks == 1); /* the fixed question that inputs are hashed with */
    parses = checks = 0;
    assert_true(ev_ask_suite(&run, &suite, settings, &err));
    ev_suite_close(&suite);
    assert_int_equal(parses + checks, 0);
    assert_int_equal(f->done, ROWS - 1);

    assert_true(ev_read_file(&stored, settings.saving.output, &err));
    assert_true(run.count == ROWS && stored.count == ROWS);
    for (size_t i = 0; i < ROWS; i++) {
        const ev_answer *a = run.cases[i].answers, *b = stored.cases[i].answers;
        assert_string_equal(run.cases[i].state.data, stored.cases[i].state.data);
        assert_memory_equal(a->p, b->p, 2 * sizeof(double));
        assert_true(a->pick == b->pick && a->orders == 1 && ev_has_label(a, i % 2, EV_EXPECTED));
    }
    assert_string_equal(run.decider.fingerprint, stored.decider.fingerprint);
    ev_run_free(&run);
    ev_run_free(&stored);
}

static void the_log_parses_nothing(void **state)
{
    fixture *f = *state;
    eligo_request *request;
    eligo_result *result;
    el_buffer line = {0};
    sv_log log;
    el_error err;
    assert_int_equal(eligo_request_parse(&request, SAMPLE_REQUEST, strlen(SAMPLE_REQUEST), NULL),
                     ELIGO_OK);
    (void)remove("workbench.log");
    parses = checks = 0;
    assert_int_equal(eligo_decider_run(f->decider, &request, 1, &result), ELIGO_OK);
    assert_true(sv_log_open(&log, "workbench.log", &err));
    assert_true(sv_log_write(&log, &(sv_record){.id = "1", .request = request, .result = result}));
    sv_log_close(&log);
    assert_int_equal(parses + checks, 0);
    assert_true(el_read_file(&line, "workbench.log", 1 << 20, &err));
    assert_non_null(strstr(line.data, eligo_result_json(result)));
    assert_non_null(strstr(line.data, "\"total\":12.5},\"questions\":{\"team\""));
    el_buffer_free(&line);
    eligo_result_free(result);
    eligo_request_free(request);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_batch_through_a_cascade_parses_nothing),
        cmocka_unit_test(an_evaluation_parses_nothing_and_equals_its_file),
        cmocka_unit_test(the_log_parses_nothing)};
    return cmocka_run_group_tests(tests, open_cascade, close_cascade);
}
