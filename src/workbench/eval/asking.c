#include "workbench/eval/asking.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <time.h>

#include "base/base64.h"
#include "base/file.h"
#include "base/map.h"
#include "base/system.h"
#include "kit/common/describe.h"
#include "kit/common/errors.h"
#include "kit/common/orders.h"
#include "protocol/identity.h"
#include "protocol/reply.h"
#include "workbench/eval/queues.h"
#include "workbench/outage.h"

typedef struct {
    ev_run *run;
    const ev_suite *suite;
    eligo_decider *decider;
    size_t orders;
    ev_saver saver;
    size_t last_answered; /* a case's index, or SIZE_MAX */
    bool warned_of_calibration;
    tb_warned warned;
    el_map wordings; /* of the sets of questions that the run has recorded */
} asking;

/* ---- Outages ---- */

static bool is_decider_answering(const asking *a, const eligo_request *failed)
{
    ev_task probe = {0};
    const bool ok = a->last_answered == SIZE_MAX ||
                    ev_task_of(&probe, a->suite, a->last_answered, &(el_error){0});
    const bool answers = ok && wb_is_answering(a->decider, &a->run->decider, probe.request.request,
                                               eligo_request_question_set(failed));
    ev_task_free(&probe);
    return answers;
}

/* Sets run->outage unless the result is an answer, or a failure of this request's own. A suspect
 * failure is its own if it recurs between two requests that are answered. The caller frees the
 * result. */
static eligo_result *run_request(const asking *a, eligo_request *request, double *seconds)
{
    for (size_t tries = 1;; tries++) {
        eligo_result *result;
        const double start = el_now();
        const eligo_status status = eligo_decider_run(a->decider, &request, 1, &result);
        *seconds = el_now() - start;
        const wb_outcome outcome = wb_outcome_of(status, &a->run->decider);
        if (outcome == WB_OUTAGE || (outcome == WB_SUSPECT && !is_decider_answering(a, request)))
            el_fail_as(&a->run->outage, eligo_result_error(result));
        if (outcome == WB_SETTLED || a->run->outage.status || tries == 2)
            return result;
        eligo_result_free(result);
    }
}

/* ---- One case ---- */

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
 * scored and timed. An order that is refused is left uncounted. */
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
    if (request)
        result = run_request(a, request, &(double){0});
    if (result && !eligo_result_error(result))
        count_changes(a, t, order, result);
    eligo_result_free(result);
    eligo_request_free(request);
    eligo_questions_free(rotated);
    return ok;
}

static void warn_about_request(asking *a, const ev_task *t)
{
    const char *caveat =
        a->warned_of_calibration ? NULL : eligo_decider_caveat(a->decider, t->question_set);
    if (caveat)
        wb_notice(&a->suite->observer, "%s", caveat);
    a->warned_of_calibration |= caveat != NULL;
    tb_warn_about_request(&a->warned, &t->request, !a->suite->mapping.question_set,
                          a->run->decider.remote, &a->suite->observer);
}

static bool ask(asking *a, ev_task *t, double *probabilities, el_error *err)
{
    warn_about_request(a, t);
    eligo_result *result = run_request(a, t->request.request, &t->result.seconds);
    const eligo_error *error = eligo_result_error(result);
    /* A refusal comes at once, and would flatter the latency. */
    if (error && eligo_error_status(error) != ELIGO_ERR_DEADLINE)
        t->result.seconds = NAN;
    t->result.tokens = eligo_result_measure(result, ELIGO_INPUT_TOKENS);
    t->result.error = copy_text(t, error ? eligo_error_message(error) : NULL);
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
    for (size_t order = 1; order < a->orders && !a->run->outage.status; order++)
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

/* The first case with a set of questions keeps their words. */
static bool record_questions(asking *a, ev_task *t, el_error *err)
{
    const size_t known = a->wordings.count;
    eligo_error *error = NULL;
    char *json;
    if (!t->question_set)
        return true;
    if (el_map_add(&a->wordings, t->result.questions, 0) == SIZE_MAX)
        return el_fail_memory(err);
    if (a->wordings.count == known)
        return true;
    if (!el_check(eligo_questions_json(t->question_set, &json, &error), &error, err))
        return false;
    t->result.asked = (el_str){el_arena_copy(&t->arena, el_str_of(json)), strlen(json)};
    eligo_string_free(json);
    return t->result.asked.data || el_fail_memory(err);
}

/* A report can do without it. */
static void record_picture(ev_task *t)
{
    enum { PIXELS = 160 * 160 };
    eligo_medium *medium = eligo_request_medium(t->request.request, 0);
    el_buffer encoded = {0};
    char *webp;
    size_t size;
    if (!medium || t->result.error.size || ev_is_right(&t->result) ||
        eligo_medium_preview(&webp, &size, medium, PIXELS, NULL) != ELIGO_OK)
        return;
    el_put_base64(&encoded, (el_str){webp, size});
    const char *copy = encoded.failed ? NULL : el_arena_copy(&t->arena, el_buffer_str(&encoded));
    t->result.picture = (el_str){copy, copy ? encoded.size : 0};
    el_buffer_free(&encoded);
    eligo_string_free(webp);
}

static bool keep_case(asking *a, ev_task *t, el_error *err)
{
    t->result.was_learned = eligo_decider_has_learned(a->decider, t->request.request);
    record_picture(t);
    return (!a->suite->queues.count ||
            ev_assign_queue(&t->result, &a->suite->queues, t->question_set, t->columns, err)) &&
           record_questions(a, t, err) && ev_save_case(&a->saver, &t->result, err) &&
           ev_add_case(a->run, &t->result, err);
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
    if (ok && !t.result.error.size)
        a->last_answered = index;
    if (ok && counted && !a->run->outage.status)
        ok = keep_case(a, &t, err);
    ev_task_free(&t);
    return ok;
}

/* ---- The run ---- */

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

static bool bind_run(const asking *a, el_error *err)
{
    ev_run *run = a->run;
    const uint64_t hashes[EV_BOUND_PARTS] = {[EV_BOUND_CASES] = a->suite->hash,
                                             [EV_BOUND_ORDERS] = el_max(a->orders, 1),
                                             [EV_BOUND_DECIDER] = el_identity(&run->decider)};
    for (ev_bound_part part = 0; part < EV_BOUND_PARTS; part++) {
        const char *text = el_arena_format(&run->arena, "%" PRIx64, hashes[part]);
        if (!text)
            return el_fail_memory(err);
        run->binding[part] = el_str_of(text);
    }
    return true;
}

/* NULL when out of memory. */
static const char *today(el_arena *arena)
{
    struct tm parts;
    char text[32];
    el_utc(&parts, time(NULL));
    strftime(text, sizeof text, "%Y-%m-%d", &parts);
    return el_arena_copy(arena, el_str_of(text));
}

static bool describe_run(const asking *a, el_error *err)
{
    ev_run *run = a->run;
    run->rules = a->suite->rules;
    run->suite = el_arena_copy(&run->arena, el_path_name(a->suite->table.name));
    run->date = today(&run->arena);
    if (!run->suite || !run->date)
        return el_fail_memory(err);
    if (!(a->decider ? describe_decider(run, a->decider, err) : describe_log(run, a->suite, err)))
        return false;
    run->name = run->decider.name;
    return bind_run(a, err);
}

/* The first request pays for paging in the weights, so a case is asked once more before any is
 * timed. After a resume it is the longest one so far, which brings back its peak of memory. */
static bool warm_up(asking *a, el_error *err)
{
    size_t longest = 0;
    for (size_t i = 0; i < a->run->count; i++)
        if (a->run->cases[i].tokens > a->run->cases[longest].tokens)
            longest = i;
    return do_case(a, longest, false, err);
}

static bool ask_the_rest(asking *a, el_error *err)
{
    ev_run *run = a->run;
    const size_t total = a->suite->count;
    const bool local = a->decider && !run->decider.remote;
    for (size_t i = 0; i < run->count; i++) {
        if (i == total || !el_str_is(run->cases[i].id, a->suite->records[i].id))
            return el_fail(err, ELIGO_ERR_ARGUMENT,
                           "%s was edited, so it cannot be resumed; delete it to start again",
                           a->saver.partial);
        if (!run->cases[i].error.size)
            a->last_answered = i;
        if (run->cases[i].asked.size &&
            el_map_add(&a->wordings, run->cases[i].questions, 0) == SIZE_MAX)
            return el_fail_memory(err);
    }
    bool ok = !local || warm_up(a, err);
    while (ok && run->count < total && !run->outage.status) {
        wb_progress(&a->suite->observer, run->count, (double)run->count / (double)total);
        ok = wb_go_on(&a->suite->observer, err) && do_case(a, run->count, true, err);
    }
    run->peak_memory = local ? (double)el_peak_memory() : NAN;
    run->device_memory = local ? el_device_memory(a->decider) : NAN;
    run->not_attempted = total - run->count;
    return ok && ev_link_cases(run, err);
}

bool ev_ask_suite(ev_run *run, const ev_suite *suite, ev_asking_settings settings, el_error *err)
{
    asking a = {.run = run,
                .suite = suite,
                .decider = settings.decider,
                .orders = settings.orders,
                .last_answered = SIZE_MAX};
    if (!describe_run(&a, err))
        return false;
    const bool ok = ev_saver_open(&a.saver, run, settings.saving, &suite->observer, err) &&
                    (run->ended || ask_the_rest(&a, err)) && ev_saver_end(&a.saver, err);
    ev_saver_close(&a.saver);
    el_map_free(&a.wordings);
    return ok;
}
