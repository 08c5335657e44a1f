#include "workbench/batch/columns.h"

#include <math.h>

#include "protocol/reply.h"
#include "workbench/table/names.h"

static const char *const actions[] = {"act", "review", "unsure"};

static const char *const answerers[] = {[BT_TEACHER] = "teacher",
                                        [BT_STUDENT] = "student",
                                        [BT_MODEL] = "model",
                                        [BT_PERSON] = "person"};

static const char *action_for(const bt_columns *c, const eligo_questions *questions,
                              double top_probability)
{
    if (top_probability >= c->act &&
        (!c->calibrated || !isinf(eligo_decider_threshold(c->calibrated, questions))))
        return actions[0];
    return top_probability >= c->unsure ? actions[1] : actions[2];
}

static el_str or_nothing(const char *text)
{
    return text ? el_str_of(text) : (el_str){0};
}

static void add_answer(tb_writer *w, const bt_columns *c, const el_question_ref *q, const double *p,
                       const char *stage)
{
    const size_t winner = p ? el_winner(p, q->option_count) : 0;
    tb_add_text(w, q->id, "", p ? el_option_name(q, winner) : (el_str){0});
    tb_add_number(w, q->id, "_probability", p ? p[winner] : NAN);
    if (q->type == ELIGO_SCORE)
        tb_add_number(w, q->id, "_score", p ? el_expected_level(p, q->option_count) : NAN);
    for (size_t k = 0; c->all_probabilities && k < q->option_count; k++) {
        el_buffer ending = {0};
        el_putf(&ending, ":%s", el_option_name(q, k).data);
        tb_add_number(w, q->id, el_buffer_str(&ending).data, p ? p[k] : NAN);
        w->text.failed |= ending.failed;
        el_buffer_free(&ending);
    }
    if (c->stages)
        tb_add_text(w, q->id, "_stage", or_nothing(stage));
}

static void add_counted(tb_writer *w, bt_tally *tally, const char *name, const char *label,
                        const char *value)
{
    tb_add_text(w, el_str_of(name), "", or_nothing(value));
    if (value)
        bt_count(tally, el_str_of(label), el_str_of(value), 1);
}

static const char *queue_of(const bt_columns *c, const eligo_questions *questions,
                            const bt_answer *answer, const el_json *record)
{
    if (!answer || answer->queue)
        return answer ? answer->queue : NULL;
    return rl_queue_for(&c->queues, questions, answer->probabilities, record);
}

void bt_add_columns(tb_writer *w, bt_tally *tally, const bt_columns *c,
                    const eligo_request *request, const el_json *record, const bt_answer *answer,
                    const char *fault)
{
    const eligo_questions *question_set =
        c->question_set ? c->question_set : eligo_request_question_set(request);
    double top_probability = 1; /* of the least sure answer */
    if (!c->question_set)
        tb_add_json(w, "reply", answer ? answer->reply : NULL);
    for (size_t i = 0; i < eligo_questions_count(question_set); i++) {
        const el_question_ref q = el_question_at(question_set, i);
        const double *p = answer ? answer->probabilities[i] : NULL;
        const char *stage = answer && answer->stages ? answer->stages[i] : NULL;
        if (c->question_set)
            add_answer(w, c, &q, p, stage);
        else if (c->stages)
            tb_add_text(w, q.id, "_stage", or_nothing(stage));
        if (!p)
            continue;
        const size_t winner = el_winner(p, q.option_count);
        bt_count(tally, q.id, el_option_name(&q, winner), 1);
        top_probability = fmin(top_probability, p[winner]);
    }
    if (c->act >= 0)
        add_counted(w, tally, "action", "(action)",
                    answer ? action_for(c, question_set, top_probability) : NULL);
    if (c->queues.count)
        add_counted(w, tally, "queue", "(queue)", queue_of(c, question_set, answer, record));
    if (c->names_answerer)
        add_counted(w, tally, "answered_by", BT_ANSWERED_BY,
                    answer ? answerers[answer->answerer] : NULL);
    if (c->stages)
        tb_add_text(w, el_str_of("fallback"), "", or_nothing(answer ? answer->fallback : NULL));
    tb_add_text(w, el_str_of("error"), "", or_nothing(fault));
    tb_end_row(w);
}

void bt_list_answers(bt_tally *tally, const bt_columns *c)
{
    for (size_t i = 0; i < eligo_questions_count(c->question_set); i++) {
        const el_question_ref q = el_question_at(c->question_set, i);
        for (size_t k = 0; k < q.option_count; k++)
            bt_count(tally, q.id, el_option_name(&q, k), 0);
    }
    for (size_t i = 0; c->act >= 0 && i < (c->unsure >= 0 ? 3 : 2); i++)
        bt_count(tally, el_str_of("(action)"), el_str_of(actions[i]), 0);
    for (size_t i = 0; i < c->queues.count; i++)
        bt_count(tally, el_str_of("(queue)"), el_str_of(c->queues.queues[i].name), 0);
    for (size_t i = 0; c->names_answerer && i <= BT_STUDENT; i++)
        bt_count(tally, el_str_of(BT_ANSWERED_BY), el_str_of(answerers[i]), 0);
}
