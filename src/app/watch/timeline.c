#include "app/watch/timeline.h"

#include "app/terminal/columns.h"
#include "app/terminal/output.h"

enum { BAR_CELLS = 8, NAME_CELLS = 12, COLUMN_CELLS = BAR_CELLS + NAME_CELLS + 6, LINE_CELLS = 72 };

static void put_time(el_buffer *out, double seconds, bool tenths)
{
    const long minutes = (long)(seconds / 60);
    el_putf(out, "%02ld:%0*.*f", minutes, tenths ? 4 : 2, tenths, seconds - 60 * (double)minutes);
}

static void put_heading(el_buffer *out, const el_json *questions, int time_cells)
{
    for (size_t i = 0; i < questions->count; i++) {
        const el_json *instructions = el_json_get(el_json_value(questions, i), "instructions");
        if (!el_json_truthy(instructions))
            continue;
        cli_put_shown(out, el_json_key(questions, i), COLUMN_CELLS);
        el_put(out, ": ");
        cli_put_value(out, instructions, LINE_CELLS);
        el_put(out, "\n");
    }
    el_putf(out, "\n%-*s", time_cells, "TIME");
    for (size_t i = 0; i < questions->count; i++) {
        el_put(out, "  ");
        cli_put_padded(out, el_json_key(questions, i), COLUMN_CELLS);
    }
    el_put(out, "  LAG\n");
}

/* A noul's bar is the probability of yes, and a score's is its position on the scale, so that
 * either can be followed down the page. A choice's is the probability of the winning option. */
static void put_answer(el_buffer *out, const el_json *answer)
{
    const el_json *probabilities = el_json_get(answer, "probabilities"),
                  *legend = el_json_get(answer, "legend");
    double bar = el_member_number(answer, "noul"), best = 0;
    if (!probabilities)
        best = bar > 0.5 ? bar : 1 - bar;
    el_buffer name = {0};
    el_put(&name, bar > 0.5 ? "yes" : "no");
    for (size_t i = 0; i < el_json_size(probabilities, EL_JSON_OBJECT); i++) {
        double p;
        if (!el_json_double(el_json_value(probabilities, i), &p) || p <= best)
            continue;
        bar = best = p;
        el_buffer_cut(&name, 0);
        cli_put_value(&name, legend ? el_json_value(legend, i) : &probabilities->items[2 * i],
                      NAME_CELLS);
    }
    if (legend && legend->count > 1)
        bar = el_member_number(answer, "score") / (legend->count - 1);
    el_put(out, "  ");
    cli_put_bar(out, bar, BAR_CELLS);
    el_putf(out, " %3.0f%% ", 100 * best);
    cli_put_padded(out, el_buffer_str(&name), NAME_CELLS);
    el_buffer_free(&name);
}

void watch_put_row(el_buffer *out, const el_json *look, const void *timeline)
{
    const watch_timeline *t = timeline;
    const el_json *answers = el_json_get(look, "answers");
    el_buffer time = {0};
    put_time(&time, el_member_number(look, "from"), t->tenths);
    el_put(&time, "-");
    put_time(&time, el_member_number(look, "to"), t->tenths);
    if (el_member_number(look, "look") == 1)
        put_heading(out, t->questions, (int)time.size);
    el_put_str(out, el_buffer_str(&time));
    el_buffer_free(&time);
    for (size_t i = 0; i < el_json_size(answers, EL_JSON_OBJECT); i++)
        put_answer(out, el_json_value(answers, i));
    el_putf(out, "  %.1f s", el_member_number(look, "lag"));
    if (el_member_number(look, "skipped") > 0)
        el_putf(out, ", skipped %.1f s", el_member_number(look, "skipped"));
    el_put(out, "\n");
}
