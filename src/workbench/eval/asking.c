#include "workbench/eval/asking.h"

#include <math.h>
#include <string.h>

#include "app/terminal/output.h"
#include "base/store.h"
#include "base/system.h"
#include "kit/common/errors.h"
#include "kit/common/orders.h"
#include "protocol/reply.h"

enum { MAX_OUTAGES = 3 };

const cli_flag ev_asking_flags[] = {
    {"labels", CLI_ONE_VALUE, "FILE",
     "for a decision log: a CSV file with \"id\" and a column per question"},
    {"orders", CLI_ONE_VALUE, "N", "ask each choice in so many orders, and count the changes"},
    {NULL}};

typedef struct {
    ev_run *run;
    const ev_suite *suite;
    const cli_session *session;
    size_t orders;
    el_output output;
    el_buffer line;
    size_t outages; /* consecutive network errors */
    el_error outage;
} asking;

static bool save_line(asking *a, el_error *err)
{
    const bool ok = el_buffer_ok(&a->line, err) &&
                    (a->output.descriptor < 0 ||
                     el_output_write(&a->output, a->line.data, a->line.size, err)) &&
                    ev_read_line(a->run, el_buffer_str(&a->line), err);
    el_buffer_cut(&a->line, 0);
    return ok;
}

static el_str copy_text(ev_task *t, const char *text)
{
    if (!text)
        return el_str_of("");
    const char *copy = el_arena_copy(&t->arena, el_str_of(text));
    return el_str_of(copy ? copy : "out of memory");
}

static void set_probabilities(ev_task *t, double *probabilities, ev_rules rules)
{
    for (size_t i = 0; i < t->result.count; i++) {
        ev_answer *answer = &t->result.answers[i];
        answer->p = probabilities + el_question_at(t->question_set, i).first_option;
        answer->pick = ev_pick(answer, answer->p, rules);
    }
}

static void count_changes(const asking *a, ev_task *t, size_t order, const eligo_result *result)
{
    for (size_t i = 0; i < eligo_result_question_count(result); i++) {
        const el_question_ref q = el_question_at(t->question_set, i);
        const double *shown = eligo_result_probabilities(result, i, NULL);
        ev_answer *answer = &t->result.answers[i];
        double p[EL_MAX_OPTIONS];
        if (order >= el_order_count(&q, a->orders))
            continue;
        for (size_t k = 0; k < q.option_count; k++)
            p[(el_order_start(&q, order, a->orders) + k) % q.option_count] = shown[k];
        answer->orders++;
        answer->changes += ev_pick(answer, p, a->suite->rules) != answer->pick;
    }
}

/* Asks the case again with its options rotated, and counts the answers that change. Only order 0 is
 * scored and timed. An order that fails is left uncounted. */
static bool ask_in_order(const asking *a, ev_task *t, size_t order, el_error *err)
{
    const size_t count = t->result.count;
    size_t *first_options = el_arena_new(&t->arena, count, sizeof *first_options);
    eligo_questions *rotated = NULL;
    eligo_request *request = NULL;
    eligo_result *result = NULL;
    eligo_error *error = NULL;
    bool any = false;
    if (!first_options)
        return el_fail_memory(err);
    for (size_t i = 0; i < count; i++) {
        const el_question_ref q = el_question_at(t->question_set, i);
        any |= order < el_order_count(&q, a->orders);
        first_options[i] = el_order_start(&q, order, a->orders);
    }
    if (!any)
        return true;
    const bool ok =
        el_check(
            eligo_questions_select(&rotated, t->question_set, NULL, first_options, count, &error),
            &error, err) &&
        el_check(eligo_request_derive_for(&request, t->request.request, rotated, &error), &error,
                 err);
    if (request && eligo_decider_run(a->session->decider, &request, 1, &result) == ELIGO_OK)
        count_changes(a, t, order, result);
    eligo_result_free(result);
    eligo_request_free(request);
    eligo_questions_free(rotated);
    return ok;
}

static bool ask(asking *a, ev_task *t, double *probabilities, el_error *err)
{
    eligo_result *result;
    const double start = el_now();
    eligo_decider_run(a->session->decider, &t->request.request, 1, &result);
    const eligo_error *error = eligo_result_error(result);
    /* A refusal comes at once, and would flatter the latency. */
    t->result.seconds =
        !error || eligo_error_status(error) == ELIGO_ERR_DEADLINE ? el_now() - start : NAN;
    t->result.tokens = eligo_result_measure(result, ELIGO_INPUT_TOKENS);
    t->result.error = copy_text(t, error ? eligo_error_message(error) : NULL);
    a->outages = eligo_error_status(error) == ELIGO_ERR_NETWORK ? a->outages + 1 : 0;
    if (a->outages)
        el_fail_as(&a->outage, error);
    for (size_t i = 0; !error && i < t->result.count; i++) {
        memcpy(probabilities + el_question_at(t->question_set, i).first_option,
               eligo_result_probabilities(result, i, NULL),
               t->result.answers[i].count * sizeof *probabilities);
        t->result.answers[i].stage = copy_text(t, eligo_result_stage(result, i));
    }
    eligo_result_free(result);
    if (t->result.error.size)
        return true;
    set_probabilities(t, probabilities, a->suite->rules);
    for (size_t order = 1; order < a->orders; order++)
        if (!ask_in_order(a, t, order, err))
            return false;
    return true;
}

static void take_logged(ev_task *t, double *probabilities)
{
    const el_json *reply = el_json_get(t->record, "reply");
    el_error err;
    t->result.seconds = reply ? el_member_number_or_nan(t->record, "seconds") : NAN;
    t->result.tokens = el_member_number(el_json_get(reply, "usage"), "input_tokens");
    if (!reply || !t->question_set)
        t->result.error =
            copy_text(t, *el_member_text(el_json_get(t->record, "error"), "message")
                             ? el_member_text(el_json_get(t->record, "error"), "message")
                             : "it has no reply");
    else if (el_read_answers(probabilities, t->question_set, reply, &err))
        set_probabilities(t, probabilities, EV_NATIVE);
    else
        t->result.error = copy_text(t, err.message);
}

static bool do_case(asking *a, size_t index, bool counted, el_error *err)
{
    ev_task t;
    bool ok = ev_task_of(&t, a->suite, index, err);
    double *probabilities = NULL;
    if (ok) {
        probabilities =
            el_arena_new(&t.arena, el_option_total(t.question_set), sizeof *probabilities);
        ok = probabilities || el_fail_memory(err);
    }
    if (ok && a->session && t.request.request)
        ok = ask(a, &t, probabilities, err);
    else if (ok)
        take_logged(&t, probabilities);
    if (ok && counted)
        ev_put_case(&a->line, &t.result);
    ev_task_free(&t);
    return ok && save_line(a, err);
}

/* A log's decider is named after the first reply's model. */
static bool put_header(asking *a, el_error *err)
{
    el_buffer info = {0};
    bool ok = true;
    el_put(&info, a->session ? eligo_decider_info(a->session->decider) : "");
    for (size_t i = 0; ok && !info.size && i < a->suite->count; i++) {
        ev_task t;
        ok = ev_task_of(&t, a->suite, i, err);
        const char *model = el_member_text(el_json_get(t.record, "reply"), "model");
        if (*model || i + 1 == a->suite->count) {
            el_put(&info, "{\"kind\":\"log\"");
            el_put_member_text(&info, "name", *model ? model : "log");
            el_put(&info, "}");
        }
        ev_task_free(&t);
    }
    ok = ok && el_buffer_ok(&info, err);
    if (ok)
        ev_put_header(&a->line, info.data, el_path_name(a->suite->table.name).data,
                      a->suite->rules);
    el_buffer_free(&info);
    return ok && save_line(a, err);
}

bool ev_ask_suite(ev_run *run, const ev_suite *suite, const cli_session *session, size_t orders,
                  const char *output, el_error *err)
{
    asking a = {
        .run = run, .suite = suite, .session = session, .orders = orders, .output.descriptor = -1};
    const bool local = session && !el_json_truthy(el_json_get(session->info, "remote"));
    cli_progress progress = {0};
    size_t done = 0;
    /* The first request pays for paging in the weights, so the first case is also asked as a
     * warm-up. */
    bool ok = (!output || (el_make_parents(output, err) && el_output_open(&a.output, output, err) &&
                           (!a.output.size || el_output_cut(&a.output, 0, err)))) &&
              put_header(&a, err) && (!local || do_case(&a, 0, false, err));
    for (; ok && done < suite->count && a.outages < MAX_OUTAGES; done++) {
        cli_show_count(&progress, "cases", done, (double)done / (double)suite->count);
        ok = do_case(&a, done, true, err);
    }
    cli_end_count(&progress);
    ev_put_end(&a.line, local ? (double)el_peak_memory() : NAN,
               local ? cli_device_memory(session) : NAN, suite->count - done);
    ok = ok && save_line(&a, err);
    if (ok && done < suite->count)
        *err = a.outage;
    el_output_close(&a.output);
    el_buffer_free(&a.line);
    return ok;
}
