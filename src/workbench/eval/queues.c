#include "workbench/eval/queues.h"

#include "base/map.h"
#include "protocol/questions.h"
#include "workbench/eval/details.h"

static el_str spelt(const char *queue)
{
    return el_str_of(queue ? queue : EV_NO_QUEUE);
}

bool ev_expect_queue(ev_case *c, const rl_queues *queues, const eligo_questions *questions,
                     const el_json *record, el_str label, el_error *err)
{
    if (!rl_queues_check(queues, questions, err) ||
        !rl_queues_check_record(queues, questions, record, false, err))
        return false;
    if (label.size) {
        c->expected_queue = spelt(rl_queue_named(queues, label));
        return rl_queue_named(queues, label) || el_str_is(label, EV_NO_QUEUE) ||
               el_fail(err, ELIGO_ERR_REQUEST, "the rules have no queue \"%.*s\"", EL_SHOW(label));
    }
    const double **answers = el_new(c->count, sizeof *answers);
    double *certain = el_new(el_option_total(questions), sizeof *certain);
    const bool ok = (answers && certain) || el_fail_memory(err);
    for (size_t i = 0; ok && i < c->count; i++) {
        if (!ev_is_labelled(&c->answers[i]))
            continue;
        double *p = certain + eligo_questions_offset(questions, i);
        p[ev_expected_option(&c->answers[i])] = 1;
        answers[i] = p;
    }
    if (ok && ev_is_scored(c) &&
        rl_queues_next_question(queues, questions, answers, record) == SIZE_MAX)
        c->expected_queue = spelt(rl_queue_for(queues, questions, answers, record));
    free(certain);
    free(answers);
    return ok;
}

bool ev_assign_queue(ev_case *c, const rl_queues *queues, const eligo_questions *questions,
                     const el_json *record, el_error *err)
{
    if (!c->count || !c->answers->p)
        return true;
    const double **answers = el_new(c->count, sizeof *answers);
    if (!answers)
        return el_fail_memory(err);
    for (size_t i = 0; i < c->count; i++)
        answers[i] = c->answers[i].p;
    c->queue = spelt(rl_queue_for(queues, questions, answers, record));
    free(answers);
    return true;
}

/* ---- In a report ---- */

/* Gives a name its place, unless it is empty or there are too many. False when out of memory. */
static bool list_name(el_map *places, el_str *names, el_str name)
{
    const size_t known = places->count;
    if (!name.size || known == EL_MAX_OPTIONS)
        return true;
    names[known] = name;
    return el_map_add(places, name, known) != SIZE_MAX;
}

bool ev_add_queues(ev_report *report, el_error *err)
{
    const ev_run *run = report->run;
    el_str *names = el_arena_new(&report->arena, EL_MAX_OPTIONS, sizeof *names);
    el_map places = {0};
    bool ok = names != NULL;
    for (size_t i = 0; ok && i < run->count; i++)
        ok = !run->cases[i].expected_queue.size ||
             (list_name(&places, names, run->cases[i].expected_queue) &&
              list_name(&places, names, run->cases[i].queue));
    const size_t n = places.count;
    size_t *counts = el_arena_new(&report->arena, n * n, sizeof *counts);
    ev_option_score *scores = el_arena_new(&report->arena, n, sizeof *scores);
    ok = ok && counts && scores;
    for (size_t i = 0; ok && n && i < run->count; i++) {
        const ev_case *c = &run->cases[i];
        const size_t expected = c->expected_queue.size ? el_map_get(&places, c->expected_queue) : n;
        const size_t given = c->queue.size ? el_map_get(&places, c->queue) : n;
        report->queue_cases += c->expected_queue.size > 0;
        report->right_queues += c->queue.size && el_str_equal(c->queue, c->expected_queue);
        if (expected < n)
            scores[expected].labelled++;
        if (expected < n && given < n)
            counts[expected * n + given]++;
    }
    if (ok && n) {
        report->queues = (ev_matrix){.question = el_str_of("(queue)"),
                                     .type = ELIGO_CHOICE,
                                     .options = names,
                                     .option_count = n,
                                     .counts = counts};
        ev_score_options(&report->queues, scores);
    }
    el_map_free(&places);
    return ok || el_fail_memory(err);
}
