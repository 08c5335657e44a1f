#include "app/watch/timeline.h"

#include <math.h>

#include "app/commands/rules_flag.h"
#include "app/terminal/answers.h"
#include "app/terminal/columns.h"
#include "app/terminal/output.h"
#include "kit/common/decision.h"
#include "protocol/reply.h"

enum { BAR_CELLS = 8, NAME_CELLS = 12, COLUMN_CELLS = BAR_CELLS + NAME_CELLS + 6, LINE_CELLS = 72 };

static void put_time(el_buffer *out, double seconds, bool tenths)
{
    const long minutes = (long)(seconds / 60);
    el_putf(out, "%02ld:%0*.*f", minutes, tenths ? 4 : 2, tenths, seconds - 60 * (double)minutes);
}

static void put_heading(el_buffer *out, const eligo_questions *questions, int time_cells)
{
    const size_t count = eligo_questions_count(questions);
    for (size_t i = 0; i < count; i++) {
        const el_question_ref q = el_question_at(questions, i);
        const size_t start = out->size;
        if (cli_put_question(out, &q, COLUMN_CELLS, LINE_CELLS))
            el_put(out, "\n");
        else
            el_buffer_cut(out, start); /* the column's title says as much */
    }
    el_putf(out, "\n%-*s", time_cells, "TIME");
    for (size_t i = 0; i < count; i++) {
        el_put(out, "  ");
        cli_put_padded(out, el_question_at(questions, i).id, COLUMN_CELLS);
    }
    el_put(out, "  LAG\n");
}

/* A noul's bar is the probability of yes, and a score's is its position on the scale, so that
 * either can be followed down the page. A choice's is the probability of the winning option. */
static void put_answer(el_buffer *out, const eligo_result *result, size_t index)
{
    const el_question_ref q = el_question_at(eligo_result_question_set(result), index);
    const double *p = eligo_result_probabilities(result, index, NULL);
    const size_t winner = el_winner(p, q.option_count);
    double bar = q.type == ELIGO_NOUL ? p[1] : p[winner];
    el_buffer name = {0};
    if (q.type == ELIGO_SCORE)
        cli_put_description(&name, &q, winner, NAME_CELLS);
    else
        el_put_str(&name, el_option_name(&q, winner));
    if (q.type == ELIGO_SCORE && q.option_count > 1)
        bar = el_expected_level(p, q.option_count) / (double)(q.option_count - 1);
    el_put(out, "  ");
    cli_put_bar(out, bar, BAR_CELLS);
    el_putf(out, " %3.0f%% ", 100 * p[winner]);
    cli_put_padded(out, el_buffer_str(&name), NAME_CELLS);
    el_buffer_free(&name);
}

/* Names the stage of each answer, or only once if it gave them all. */
static void put_stages(el_buffer *out, const eligo_result *result)
{
    const char *first = eligo_result_stage(result, 0);
    size_t shown = first != NULL;
    for (size_t i = 1; first && eligo_result_stage(result, i); i++)
        if (strcmp(eligo_result_stage(result, i), first) != 0)
            shown = eligo_result_question_count(result);
    for (size_t i = 0; i < shown; i++) {
        el_put(out, i ? "/" : ", by ");
        cli_put_shown(out, el_str_of(eligo_result_stage(result, i)), COLUMN_CELLS);
    }
    if (eligo_result_fallback(result))
        el_put(out, ", a stage failed");
}

void watch_put_row(el_buffer *out, const watch_look *look, bool tenths)
{
    el_buffer time = {0};
    put_time(&time, look->from, tenths);
    el_put(&time, "-");
    put_time(&time, look->to, tenths);
    if (look->number == 1)
        put_heading(out, eligo_result_question_set(look->result), (int)time.size);
    el_put_str(out, el_buffer_str(&time));
    el_buffer_free(&time);
    for (size_t i = 0; i < eligo_result_question_count(look->result); i++)
        put_answer(out, look->result, i);
    el_putf(out, "  %.1f s", look->lag);
    if (look->skipped > 0)
        el_putf(out, ", skipped %.1f s", look->skipped);
    put_stages(out, look->result);
    const char *action = el_action_of(look->decider, look->result);
    if (action)
        el_putf(out, ", %s", action);
    if (look->has_rules) {
        el_put(out, ", queue ");
        cli_put_shown(out, el_str_of(look->queue ? look->queue : "(none)"), LINE_CELLS);
    }
    el_put(out, "\n");
}

static void put_seconds(el_buffer *out, const char *key, double seconds)
{
    el_put_member_double(out, key, round(1000 * seconds) / 1000);
}

void watch_put_json(el_buffer *out, const watch_look *look)
{
    el_put(out, "{");
    el_put_member_count(out, "look", look->number);
    put_seconds(out, "from", look->from);
    put_seconds(out, "to", look->to);
    put_seconds(out, "skipped", look->skipped);
    put_seconds(out, "lag", look->lag);
    put_seconds(out, "seconds", look->seconds);
    el_put_member_count(out, "encoded",
                        (uint64_t)eligo_result_measure(look->result, ELIGO_ENCODED_PICTURES));
    el_put(out, ",");
    el_put_decision(out, look->decider, look->result);
    if (look->has_rules)
        cli_put_queue_member(out, look->queue);
    el_put(out, "}\n");
}
