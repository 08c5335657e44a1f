#include "workbench/project/answering.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "kit/common/describe.h"
#include "kit/common/errors.h"
#include "kit/common/state.h"
#include "kit/common/wording.h"
#include "protocol/identity.h"
#include "protocol/reply.h"
#include "workbench/outage.h"

typedef struct {
    int64_t id;
    const el_json *record;
    tb_request request;
    /* It is settled once it has one of these two. */
    double *probabilities;
    const char *error;
    const char *input;
    bool was_learned;
} item;

typedef struct {
    pj_answering *answering;
    const pj_version *version;
    item items[PJ_MAX_CHUNK];
    size_t count, values;
    eligo_questions *any_questions;
    el_arena arena;
} chunk;

static bool is_settled(const item *it)
{
    return it->probabilities || it->error;
}

/* An earlier version may have the same decider's answer. */
static void take_earlier(chunk *c, item *it)
{
    pj_database *d = c->answering->database;
    pj_statement *s =
        pj_query(d,
                 "SELECT probabilities, input, learned FROM versions CROSS JOIN answers ON"
                 " version = id WHERE basis = ? AND row = ? AND probabilities NOT NULL",
                 "ii", c->version->basis, it->id);
    if (!pj_step(d, s) || pj_bytes(s, 0).size != c->values * sizeof(double))
        return;
    it->probabilities = el_arena_new(&c->arena, c->values, sizeof(double));
    if (it->probabilities)
        memcpy(it->probabilities, pj_bytes(s, 0).data, c->values * sizeof(double));
    it->input = pj_text(d, s, 1, &c->arena);
    it->was_learned = pj_integer(s, 2);
}

static int64_t take_rows(chunk *c, pj_statement *s)
{
    pj_database *d = c->answering->database;
    int64_t draw = 0;
    while (pj_step(d, s)) {
        item *it = &c->items[c->count++];
        *it = (item){.id = pj_integer(s, 0),
                     .record = pj_json(d, s, 1, &c->arena),
                     .error = pj_text(d, s, 2, &c->arena)};
        draw = pj_integer(s, 3);
        take_earlier(c, it);
    }
    return draw;
}

#define UNANSWERED "NOT EXISTS (SELECT 1 FROM answers WHERE version = ?1 AND answers.row = id)"

/* *cursor is where the next chunk starts. */
static bool find_rows(chunk *c, int64_t *cursor, size_t limit, el_error *err)
{
    const pj_answering *a = c->answering;
    pj_begin(a->database, false);
    take_rows(c, pj_query(a->database,
                          "SELECT id, record, fault, draw FROM labels CROSS JOIN rows ON id = row"
                          " WHERE " UNANSWERED " LIMIT ?2",
                          "ii", c->version->id, (int64_t)limit));
    if (!c->count && !a->labelled_only) {
        const int64_t last =
            take_rows(c, pj_query(a->database,
                                  "SELECT id, record, fault, draw FROM rows WHERE draw >= ?3"
                                  " AND " UNANSWERED " ORDER BY draw LIMIT ?2",
                                  "iii", c->version->id, (int64_t)limit, *cursor));
        *cursor = c->count ? last : INT64_MAX;
    }
    return pj_end(a->database, true, err);
}

static bool set_error(chunk *c, item *it, const char *message, el_error *err)
{
    it->probabilities = NULL;
    it->error = el_arena_copy(&c->arena, el_str_of(message));
    return it->error || el_fail_memory(err);
}

static bool make_request(chunk *c, item *it, el_error *err)
{
    uint64_t input;
    if (!pj_request_of(&it->request, c->version, it->record, err) ||
        !el_hash_input(&input, it->request.request, c->any_questions, err))
        return err->status != ELIGO_ERR_MEMORY && set_error(c, it, err->message, err);
    it->input = el_arena_format(&c->arena, "%016" PRIx64, input);
    return it->input || el_fail_memory(err);
}

/* ---- A log's own replies ---- */

static bool take_reply(chunk *c, item *it, el_error *err)
{
    const el_json *asked = el_json_get(el_json_get(it->record, "request"), "questions");
    eligo_questions *questions = NULL;
    el_wording ours, theirs;
    it->probabilities = el_arena_new(&c->arena, c->values, sizeof(double));
    const bool ok =
        (it->probabilities || el_fail_memory(err)) &&
        el_questions_of_json(&questions, asked, err) &&
        el_wording_of_set(&theirs, questions, err) &&
        el_wording_of_set(&ours, c->version->questions, err) &&
        (!strcmp(ours.text, theirs.text) ||
         el_fail(err, ELIGO_ERR_REQUEST,
                 "it asked other questions; choose a model to ask it again")) &&
        el_read_answers(it->probabilities, questions, el_json_get(it->record, "reply"), err);
    eligo_questions_free(questions);
    return ok || (err->status != ELIGO_ERR_MEMORY && set_error(c, it, err->message, err));
}

/* ---- A decider's answers ---- */

static bool bind_decider(const chunk *c, const eligo_decider *decider, const el_description *actual,
                         el_error *err)
{
    pj_database *d = c->answering->database;
    el_arena arena = {0};
    el_description first;
    pj_begin(d, true);
    pj_run(d, "UPDATE versions SET decider = ? WHERE id = ? AND decider IS NULL", "ti",
           eligo_decider_info(decider), c->version->id);
    pj_statement *s = pj_query(d, "SELECT decider FROM versions WHERE id = ?", "i", c->version->id);
    const el_json *stored = pj_step(d, s) ? pj_json(d, s, 0, &arena) : NULL;
    const bool ok = pj_end(d, true, err) && el_description_of_json(&first, stored, &arena, err) &&
                    (el_check_identity(&first, actual, false, err) ||
                     el_fail(err, ELIGO_ERR_ARGUMENT,
                             "the other rows were answered by a model with %s; start it with the "
                             "same flags as before, or in a new project",
                             err->message));
    el_arena_free(&arena);
    return ok;
}

static bool take_result(chunk *c, item *it, const eligo_result *result, eligo_decider *decider,
                        const el_description *description, el_error *err)
{
    const eligo_questions *questions = c->version->questions;
    const eligo_error *error = eligo_result_error(result);
    if (error) {
        const wb_outcome outcome = wb_outcome_of(eligo_error_status(error), description);
        const bool is_own =
            outcome == WB_SETTLED ||
            (outcome == WB_SUSPECT && wb_is_answering(decider, description, NULL, questions));
        return is_own ? set_error(c, it, eligo_error_message(error), err) : el_fail_as(err, error);
    }
    it->probabilities = el_arena_new(&c->arena, c->values, sizeof(double));
    for (size_t i = 0, count; it->probabilities && i < eligo_questions_count(questions); i++) {
        const double *p = eligo_result_probabilities(result, i, &count);
        memcpy(it->probabilities + eligo_questions_offset(questions, i), p, count * sizeof *p);
    }
    it->was_learned = eligo_decider_has_learned(decider, it->request.request);
    return it->probabilities || el_fail_memory(err);
}

static bool ask(chunk *c, item *const *asked, size_t count, el_error *err)
{
    const pj_answering *a = c->answering;
    eligo_request *requests[PJ_MAX_CHUNK];
    eligo_result *results[PJ_MAX_CHUNK];
    eligo_decider *decider;
    el_description description;
    if (!a->open(&decider, c->version, a->observer->context, err) ||
        !el_description_of_decider(&description, decider, &c->arena, err) ||
        !bind_decider(c, decider, &description, err))
        return false;
    if (eligo_decider_caveat(decider, c->version->questions))
        wb_notice(a->observer, "%s", eligo_decider_caveat(decider, c->version->questions));
    for (size_t i = 0; i < count; i++)
        requests[i] = asked[i]->request.request;
    eligo_decider_run(decider, requests, count, results);
    bool ok = true;
    for (size_t i = 0; i < count; i++) {
        ok = ok && take_result(c, asked[i], results[i], decider, &description, err);
        eligo_result_free(results[i]);
    }
    return ok;
}

static bool answer(chunk *c, el_error *err)
{
    item *asked[PJ_MAX_CHUNK];
    size_t count = 0;
    for (item *it = c->items; it < c->items + c->count; it++) {
        if (!is_settled(it) && !make_request(c, it, err))
            return false;
        if (!is_settled(it) && !c->version->recipe.model && !take_reply(c, it, err))
            return false;
        asked[count] = it;
        count += !is_settled(it);
    }
    return !count || ask(c, asked, count, err);
}

/* ---- Storing ---- */

/* The probabilities are stored as the decider gave them, and the rest as calibrated. */
static bool store(chunk *c, item *it, el_error *err)
{
    const pj_version *v = c->version;
    const size_t count = eligo_questions_count(v->questions);
    const el_json *columns = pj_content_of(it->record, v->input.kind);
    double *p = el_arena_new(&c->arena, c->values, sizeof *p);
    const double **answers = el_arena_new(&c->arena, count, sizeof *answers);
    unsigned char *winners = el_arena_new(&c->arena, count, 1);
    const char *queue = NULL;
    if (!p || !answers || !winners)
        return el_fail_memory(err);
    if (it->probabilities &&
        !rl_queues_check_record(&v->queues, v->questions, columns, false, err)) {
        it->probabilities = NULL;
        if (!set_error(c, it, err->message, err))
            return false;
    }
    double top = it->probabilities ? 1 : 2; /* which puts failed rows after all others */
    if (it->probabilities) {
        memcpy(p, it->probabilities, c->values * sizeof *p);
        pj_calibrate(p, v);
        for (size_t i = 0; i < count; i++) {
            const el_question_ref q = el_question_at(v->questions, i);
            answers[i] = p + q.first_option;
            winners[i] = (unsigned char)el_winner(answers[i], q.option_count);
            top = fmin(top, answers[i][winners[i]]);
        }
        queue = rl_queue_for(&v->queues, v->questions, answers, columns);
    }
    pj_run(
        c->answering->database, "INSERT OR IGNORE INTO answers VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
        "iidbtttib", v->id, it->id, top,
        it->probabilities ? (el_str){(const char *)winners, count} : (el_str){0}, queue, it->error,
        it->input, (int64_t)it->was_learned,
        (el_str){(const char *)it->probabilities, it->probabilities ? c->values * sizeof *p : 0});
    return true;
}

bool pj_answer_some(size_t *count, pj_answering *a, size_t limit, el_error *err)
{
    chunk *c = el_new(1, sizeof *c);
    int64_t cursor = a->cursor;
    *count = 0;
    if (!c)
        return el_fail_memory(err);
    c->answering = a;
    c->version = a->version;
    c->values = el_option_total(a->version->questions);
    bool ok = el_any_questions(&c->any_questions, err) &&
              find_rows(c, &cursor, el_min(limit, PJ_MAX_CHUNK), err) && answer(c, err);
    if (ok && c->count) {
        pj_begin(a->database, true);
        for (size_t i = 0; ok && i < c->count; i++)
            ok = store(c, &c->items[i], err);
        ok = pj_end(a->database, ok, err);
    }
    if (ok) {
        a->cursor = cursor;
        *count = c->count;
    }
    for (size_t i = 0; i < c->count; i++)
        tb_request_free(&c->items[i].request);
    eligo_questions_free(c->any_questions);
    el_arena_free(&c->arena);
    free(c);
    return ok;
}
