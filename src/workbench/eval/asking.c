#include "workbench/eval/asking.h"

#include <math.h>
#include <string.h>

#include "base/store.h"
#include "base/system.h"
#include "kit/common/describe.h"
#include "kit/common/errors.h"
#include "kit/common/orders.h"
#include "protocol/reply.h"

enum { MAX_OUTAGES = 3 };

typedef struct {
    ev_run *run;
    const ev_suite *suite;
    eligo_decider *decider;
    size_t orders;
    el_output output;
    el_buffer line;
    size_t outages; /* consecutive network errors */
} asking;

static bool save_line(asking *a, el_error *err)
{
    const bool ok =
        el_buffer_ok(&a->line, err) &&
        (a->output.descriptor < 0 || el_output_write(&a->output, a->line.data, a->line.size, err));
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
    if (request && eligo_decider_run(a->decider, &request, 1, &result) == ELIGO_OK)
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
    eligo_decider_run(a->decider, &t->request.request, 1, &result);
    const eligo_error *error = eligo_result_error(result);
    /* A refusal comes at once, and would flatter the latency. */
    t->result.seconds =
        !error || eligo_error_status(error) == ELIGO_ERR_DEADLINE ? el_now() - start : NAN;
    t->result.tokens = eligo_result_measure(result, ELIGO_INPUT_TOKENS);
    t->result.error = copy_text(t, error ? eligo_error_message(error) : NULL);
    a->outages = eligo_error_status(error) == ELIGO_ERR_NETWORK ? a->outages + 1 : 0;
    if (a->outages)
        el_fail_as(&a->run->outage, error);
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
    if (ok && a->decider && t.request.request)
        ok = ask(a, &t, probabilities, err);
    else if (ok)
        take_logged(&t, probabilities);
    if (ok && counted) {
        ev_put_case(&a->line, &t.result);
        ok = save_line(a, err) && ev_add_case(a->run, &t.result, err);
    }
    ev_task_free(&t);
    return ok;
}

/* A log's decider is named after the first reply's model. */
static bool describe_log(ev_run *run, const ev_suite *suite, el_error *err)
{
    const char *name = "";
    el_buffer json = {0};
    for (size_t i = 0; !*name && i < suite->count; i++)
        name = el_member_text(el_json_get(suite->records[i].record, "reply"), "model");
    run->decider = (el_description){
        .kind = EL_OTHER_KIND, .name = el_arena_copy(&run->arena, el_str_of(*name ? name : "log"))};
    el_put(&json, "{\"kind\":\"log\"");
    el_put_member_text(&json, "name", *name ? name : "log");
    el_put(&json, "}");
    run->decider_json = json.failed ? NULL : el_arena_copy(&run->arena, el_buffer_str(&json));
    el_buffer_free(&json);
    return (run->decider.name && run->decider_json) || el_fail_memory(err);
}

static bool describe_decider(ev_run *run, const eligo_decider *decider, el_error *err)
{
    run->decider_json = el_arena_copy(&run->arena, el_str_of(eligo_decider_info(decider)));
    return (run->decider_json || el_fail_memory(err)) &&
           el_description_of_decider(&run->decider, decider, &run->arena, err);
}

static bool begin(asking *a, const char *output, el_error *err)
{
    ev_run *run = a->run;
    run->rules = a->suite->rules;
    run->suite = el_arena_copy(&run->arena, el_path_name(a->suite->table.name));
    if (!run->suite)
        return el_fail_memory(err);
    if (!(a->decider ? describe_decider(run, a->decider, err) : describe_log(run, a->suite, err)))
        return false;
    run->name = run->decider.name;
    ev_put_header(&a->line, run);
    return (!output || (el_make_parents(output, err) && el_output_open(&a->output, output, err) &&
                        (!a->output.size || el_output_cut(&a->output, 0, err)))) &&
           save_line(a, err);
}

bool ev_ask_suite(ev_run *run, const ev_suite *suite, ev_asking_settings settings, el_error *err)
{
    asking a = {.run = run,
                .suite = suite,
                .decider = settings.decider,
                .orders = settings.orders,
                .output.descriptor = -1};
    size_t done = 0;
    bool ok = begin(&a, settings.output, err);
    const bool local = a.decider && !run->decider.remote;
    /* The first request pays for paging in the weights, so the first case is also asked as a
     * warm-up. */
    ok = ok && (!local || do_case(&a, 0, false, err));
    for (; ok && done < suite->count && a.outages < MAX_OUTAGES; done++) {
        wb_progress(&suite->observer, done, (double)done / (double)suite->count);
        ok = do_case(&a, done, true, err);
    }
    run->ended = true;
    run->peak_memory = local ? (double)el_peak_memory() : NAN;
    run->device_memory = local ? el_device_memory(a.decider) : NAN;
    run->not_attempted = suite->count - done;
    ev_put_end(&a.line, run);
    ok = ok && save_line(&a, err);
    el_output_close(&a.output);
    el_buffer_free(&a.line);
    return ok;
}
