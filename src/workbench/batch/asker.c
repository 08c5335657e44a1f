#include "workbench/batch/asker.h"

#include <assert.h>

#include "kit/common/errors.h"
#include "workbench/batch/twins.h"

#define ALL_QUESTIONS SIZE_MAX

static bool select_questions(eligo_questions **out, const bt_asker *a, const size_t *indices,
                             size_t count, el_error *err)
{
    eligo_error *error = NULL;
    return el_check(eligo_questions_select(out, a->questions, indices, NULL, count, &error), &error,
                    err);
}

static bool select_distinct(bt_asker *a, size_t count, el_error *err)
{
    size_t *indices = el_new(count, sizeof *indices), distinct = 0;
    a->place = el_new(count, sizeof *a->place);
    bool ok = (indices && a->place) || el_fail_memory(err);
    for (size_t i = 0; ok && i < count; i++) {
        const bool is_first = a->first_twin[i] == i;
        a->place[i] = is_first ? distinct : a->place[a->first_twin[i]];
        if (is_first)
            indices[distinct++] = i;
    }
    ok = ok && select_questions(&a->distinct, a, indices, distinct, err);
    free(indices);
    return ok;
}

/* A question that no rule names stays empty, even if it has a twin that is asked. */
static bool open_lazily(bt_asker *a, size_t count, const el_description *decider, el_error *err)
{
    bool *named = el_new(count, sizeof *named);
    a->alone = el_new(count, sizeof(eligo_questions *));
    bool ok = (named && a->alone) || el_fail_memory(err);
    if (ok)
        rl_queues_mark_questions(named, a->lazy_for, a->questions);
    ok = ok && bt_find_twins(a->first_twin, a->questions, named, decider, err);
    for (size_t i = 0; ok && i < count; i++)
        ok = !named[i] || select_questions(&a->alone[i], a, &i, 1, err);
    free(named);
    return ok;
}

bool bt_asker_open(bt_asker *a, const el_description *decider, el_error *err)
{
    const size_t count = eligo_questions_count(a->questions);
    if (!a->questions)
        return true;
    a->first_twin = el_new(count, sizeof *a->first_twin);
    if (!a->first_twin)
        return el_fail_memory(err);
    if (a->lazy_for)
        return open_lazily(a, count, decider, err);
    return bt_find_twins(a->first_twin, a->questions, NULL, decider, err) &&
           select_distinct(a, count, err);
}

void bt_asker_close(bt_asker *a)
{
    for (size_t i = 0; a->alone && i < eligo_questions_count(a->questions); i++)
        eligo_questions_free(a->alone[i]);
    eligo_questions_free(a->distinct);
    free(a->alone);
    free(a->place);
    free(a->first_twin);
}

/* ---- Rounds ---- */

/* One call of the decider, so that its requests share passes. */
typedef struct {
    const bt_asked_row *rows[BT_MAX_ROWS];
    size_t questions[BT_MAX_ROWS]; /* the first twin that each is asked, or ALL_QUESTIONS */
    size_t count;
} round_of_rows;

static void add_to_round(round_of_rows *r, const bt_asked_row *row, size_t question)
{
    r->rows[r->count] = row;
    r->questions[r->count++] = question;
}

static bool derive(eligo_request **out, const bt_asker *a, const eligo_request *from,
                   size_t question, el_error *err)
{
    const eligo_questions *asked = eligo_request_question_set(from);
    eligo_error *error = NULL;
    if (a->questions)
        asked = question == ALL_QUESTIONS ? a->distinct : a->alone[question];
    return el_check(eligo_request_derive_for(out, from, asked, &error), &error, err);
}

static bool take_result(const bt_asker *a, const bt_asked_row *row, size_t question,
                        const eligo_result *result, el_error *err)
{
    bt_answer *answer = row->answer;
    bool ok = bt_answer_take_outcome(answer, result, !a->questions, err);
    for (size_t i = 0; ok && answer->status == ELIGO_OK && i < answer->count; i++) {
        const el_question_ref q = el_question_at(eligo_request_question_set(row->request), i);
        if (question == ALL_QUESTIONS)
            ok = bt_answer_take(answer, &q, result, a->place ? a->place[i] : i, err);
        else if (question == a->first_twin[i])
            ok = bt_answer_take(answer, &q, result, 0, err);
    }
    return ok;
}

static bool run_round(const bt_asker *a, const round_of_rows *r, el_error *err)
{
    eligo_request *requests[BT_MAX_ROWS] = {0};
    eligo_result *results[BT_MAX_ROWS] = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < r->count; i++)
        ok = derive(&requests[i], a, r->rows[i]->request, r->questions[i], err);
    if (ok && r->count)
        eligo_decider_run(a->decider, requests, r->count, results);
    for (size_t i = 0; i < r->count; i++) {
        ok = ok && take_result(a, r->rows[i], r->questions[i], results[i], err);
        eligo_result_free(results[i]);
        eligo_request_free(requests[i]);
    }
    return ok;
}

/* Each round asks every row whose queue is still open the next question that the rules need. */
static bool ask_lazily(const bt_asker *a, const bt_asked_row *rows, size_t count, el_error *err)
{
    round_of_rows r;
    do {
        r.count = 0;
        for (const bt_asked_row *row = rows; row < rows + count; row++) {
            if (row->answer->status != ELIGO_OK)
                continue;
            const size_t next = rl_queues_next_question(a->lazy_for, a->questions,
                                                        row->answer->probabilities, row->record);
            if (next != SIZE_MAX)
                add_to_round(&r, row, a->first_twin[next]);
        }
        if (!run_round(a, &r, err))
            return false;
    } while (r.count);
    return true;
}

bool bt_ask(const bt_asker *a, const bt_asked_row *rows, size_t count, el_error *err)
{
    assert(count <= BT_MAX_ROWS);
    for (size_t i = 0; i < count; i++)
        if (!bt_answer_begin(rows[i].answer, eligo_request_question_set(rows[i].request), err))
            return false;
    if (a->lazy_for)
        return ask_lazily(a, rows, count, err);
    round_of_rows r = {.count = 0};
    for (size_t i = 0; i < count; i++)
        add_to_round(&r, &rows[i], ALL_QUESTIONS);
    return run_round(a, &r, err);
}

size_t bt_count_twins(const bt_asker *a, const bt_answer *answer)
{
    size_t count = 0;
    for (size_t i = 0; a->first_twin && i < answer->count; i++)
        count += answer->probabilities[i] && a->first_twin[i] != i;
    return count;
}
