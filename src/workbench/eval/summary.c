/* A report in plain words. */
#include "base/number.h"
#include "workbench/eval/details.h"

enum { SUMMARY_SENTENCES = 3, MIN_ANSWERS = 20, MAX_WARNINGS = 8 };

static const double NEARLY_ALWAYS = 0.9;

static el_figure percent(double share)
{
    return el_decimals(100 * share, 1);
}

/* Moves the text to the report's sentences, if there is any. False when out of memory. */
static bool add(ev_report *r, size_t *count, el_buffer *text)
{
    const char *copy = text->failed ? NULL : el_arena_copy(&r->arena, el_buffer_str(text));
    if (copy && text->size && r->warning_count < MAX_WARNINGS) {
        r->sentences[r->summary_count + r->warning_count] = (el_str){copy, text->size};
        ++*count;
    }
    el_buffer_cut(text, 0);
    return copy != NULL;
}

static void put_accuracy(el_buffer *out, const ev_report *r)
{
    const ev_tally *cases = &r->scores.cases;
    const double baseline = r->scores.baseline / cases->count;
    if (baseline < 1 && cases->right <= r->scores.baseline)
        el_put(out, "Do not rely on it. ");
    el_putf(out,
            "%s gets %zu of %zu cases right: %s%%, and on more such cases likely %s%% to %s%%. "
            "Always giving the commonest label gets %s%%",
            r->name, (size_t)cases->right, (size_t)cases->count,
            percent(cases->right / cases->count).text, percent(cases->interval.low).text,
            percent(cases->interval.high).text, percent(baseline).text);
    const bool may_tie = cases->right > r->scores.baseline && cases->interval.low <= baseline;
    el_put(out, may_tie ? ", so these cases do not show that it is better." : ".");
}

static void put_action(el_buffer *out, const ev_report *r)
{
    const ev_operating_point *p = r->points;
    while (p->threshold != r->threshold && p + 1 < r->points + r->point_count)
        p++;
    const el_figure threshold = el_significant(p->threshold, 4);
    if (!p->covered) {
        el_putf(out,
                "No case reaches a probability of %s, so at that threshold a person sees them all.",
                threshold.text);
        return;
    }
    el_putf(out,
            "Acting on the answers that have a probability of %s or more would settle %s%% of the "
            "cases without a person, and get %zu of those %zu wrong: %s%%, and perhaps up to %s%%.",
            threshold.text, percent((double)p->covered / r->scores.cases.count).text, p->wrong,
            p->covered, percent((double)p->wrong / (double)p->covered).text,
            percent(p->error_bound).text);
}

static void put_learned_cases(el_buffer *out, const ev_report *r)
{
    size_t count = 0;
    for (size_t i = 0; i < r->run->count; i++)
        count += r->run->cases[i].was_learned;
    if (count)
        el_putf(out, "%s learned from %zu of these cases, so it will do worse on new ones.",
                r->name, count);
}

/* It must also give the other answers at most half as often as they are right. */
static void put_one_answer(el_buffer *out, const ev_report *r, const ev_matrix *m)
{
    size_t answers = 0, labels = 0, top = 0;
    for (size_t k = 0; k < m->option_count; k++) {
        answers += m->scores[k].given;
        labels += m->scores[k].labelled;
        top = m->scores[k].given > m->scores[top].given ? k : top;
    }
    const double given = (double)m->scores[top].given / (double)answers;
    const double labelled = (double)m->scores[top].labelled / (double)labels;
    if (answers >= MIN_ANSWERS && given >= NEARLY_ALWAYS && labelled < 1 &&
        1 - given <= (1 - labelled) / 2)
        el_putf(out,
                "%s nearly always gives one answer to %.*s: \"%.*s\" in %s%% of the cases, where "
                "%s%% have that label.",
                r->name, EL_SHOW(m->question), EL_SHOW(m->options[top]), percent(given).text,
                percent(labelled).text);
}

bool ev_add_sentences(ev_report *r, el_error *err)
{
    el_buffer text = {0};
    const bool has_labels = r->scores.cases.count > 0;
    r->sentences = el_arena_new(&r->arena, SUMMARY_SENTENCES + MAX_WARNINGS, sizeof *r->sentences);
    if (!r->sentences)
        return el_fail_memory(err);
    if (has_labels)
        put_accuracy(&text, r);
    bool ok = add(r, &r->summary_count, &text);
    if (has_labels)
        put_action(&text, r);
    ok = ok && add(r, &r->summary_count, &text);
    if (r->queue_cases)
        el_putf(&text, "The rules put %zu of %zu cases in the right queue: %s%%.", r->right_queues,
                r->queue_cases, percent((double)r->right_queues / (double)r->queue_cases).text);
    ok = ok && add(r, &r->summary_count, &text);
    put_learned_cases(&text, r);
    ok = ok && add(r, &r->warning_count, &text);
    for (size_t i = 0; ok && i < r->matrix_count; i++) {
        put_one_answer(&text, r, &r->matrices[i]);
        ok = add(r, &r->warning_count, &text);
    }
    el_buffer_free(&text);
    return ok || el_fail_memory(err);
}
