/* What a head has to beat, and what to tell whoever learned it. */
#include <math.h>

#include "base/number.h"
#include "protocol/questions.h"
#include "protocol/reply.h"
#include "workbench/learn/learn.h"

enum { FEW_LABELS = 5, SHOWN_OPTIONS = 3 };

static void count_labels(size_t *counts, const ln_lesson *l)
{
    memset(counts, 0, l->option_count * sizeof *counts);
    for (const ln_example *e = l->examples; e < l->examples + l->count; e++)
        for (size_t k = 0; k < l->option_count; k++)
            counts[k] += e->accepted[k];
}

/* A sentence encoder's own answer. */
static size_t nearest_option(const ln_lesson *l, const float *state)
{
    double similarities[EL_MAX_OPTIONS] = {0};
    for (size_t k = 0; k < l->option_count; k++)
        for (size_t i = 0; l->descriptions[k] && i < l->width; i++)
            similarities[k] += (double)state[i] * l->descriptions[k][i];
    return el_winner(similarities, l->option_count);
}

void ln_score_start(ln_score *s, const ln_lesson *l, eligo_question_type type)
{
    const bool has_start = l->examples->features.start;
    size_t counts[EL_MAX_OPTIONS], most = 0;
    double right = 0, level_error = 0;
    count_labels(counts, l);
    for (size_t k = 0; k < l->option_count; k++)
        most = el_max(most, counts[k]);
    for (const ln_example *e = l->examples; e < l->examples + l->count; e++) {
        if (has_start) {
            right += e->accepted[el_winner(e->features.start, l->option_count)];
            level_error += ln_level_error(e->features.start, e->accepted, l->option_count);
        } else if (type == ELIGO_CHOICE) {
            right += e->accepted[nearest_option(l, e->features.state)];
        }
    }
    s->labels = l->count;
    s->commonest = (double)most / (double)l->count;
    s->before = has_start || type == ELIGO_CHOICE ? right / (double)l->count : NAN;
    s->level_error_before = has_start && l->is_ordered ? level_error / (double)l->count : NAN;
}

/* Lists the options that have from `min` to `max` labels, and returns their number. */
static size_t list_options(el_buffer *out, const el_question_ref *q, const size_t *counts,
                           size_t min, size_t max)
{
    size_t found = 0;
    el_buffer_cut(out, 0);
    for (size_t k = 0; k < q->option_count; k++) {
        if (counts[k] < min || counts[k] > max)
            continue;
        if (found < SHOWN_OPTIONS)
            el_putf(out, "%s\"%.*s\"", found ? ", " : "", EL_SHOW(el_option_name(q, k)));
        found++;
    }
    if (found > SHOWN_OPTIONS)
        el_putf(out, " and %zu more", found - SHOWN_OPTIONS);
    return found;
}

static void warn_about_options(const ln_lesson *l, const el_question_ref *q,
                               const wb_observer *observer)
{
    size_t counts[EL_MAX_OPTIONS];
    el_buffer names = {0};
    count_labels(counts, l);
    if (list_options(&names, q, counts, 0, 0))
        wb_notice(observer,
                  "\"%.*s\" has no labels for %s; %s, and the accuracy says nothing of those",
                  EL_SHOW(q->id), el_buffer_str(&names).data,
                  l->descriptions ? "they are chosen by their descriptions or names alone"
                                  : "they keep the base's own probabilities");
    if (list_options(&names, q, counts, 1, FEW_LABELS - 1))
        wb_notice(observer,
                  "\"%.*s\" has too few labels for %s, fewer than %d each; about ten an option is "
                  "a good start",
                  EL_SHOW(q->id), el_buffer_str(&names).data, FEW_LABELS);
    el_buffer_free(&names);
}

void ln_warn_about_head(const ln_score *s, const ln_lesson *l, const el_question_ref *q,
                        const wb_observer *observer)
{
    const bool base_leads = s->before >= s->commonest;
    const double rival = base_leads ? s->before : s->commonest;
    warn_about_options(l, q, observer);
    if (s->interval.low > rival)
        return;
    wb_notice(observer, "\"%.*s\" shows no %sgain: the head gets %s%% right, and %s gets %s%%; %s",
              EL_SHOW(q->id), s->after > rival ? "certain " : "",
              el_decimals(100 * s->after, 1).text,
              base_leads ? "the base alone" : "always giving the commonest label",
              el_decimals(100 * rival, 1).text,
              s->after > rival || base_leads ? "more labels may show one"
                                             : "try more labels, or a base that reads better (-m)");
}

static void put_score(el_buffer *out, const ln_score *s)
{
    static const char *const readings[] = {
        [LN_STATE] = "state", [LN_QUESTION] = "question", [LN_BOTH] = "both"};
    el_put(out, "{");
    el_put_member_count(out, "labels", s->labels);
    el_put_member_count(out, "independent_labels", s->independent_labels);
    el_put_member_number(out, "commonest", s->commonest);
    el_put_member_number(out, "before", s->before);
    el_put_member_number(out, "after", s->after);
    el_put_member_number(out, "low", s->interval.low);
    el_put_member_number(out, "high", s->interval.high);
    el_put_member_number(out, "level_error_before", s->level_error_before);
    el_put_member_number(out, "level_error_after", s->level_error_after);
    el_put_member_text(out, "features", readings[s->fit.reading]);
    el_put_member_number(out, "penalty", s->fit.penalty);
    el_put_member_number(out, "temperature", s->fit.temperature);
    el_put(out, "}");
}

void ln_put_outcome(el_buffer *out, const ln_outcome *o, const char *path)
{
    el_put(out, "{");
    el_put_member_text(out, "output", path);
    el_put_member_text(out, "base", o->base.description.name);
    el_put_member_count(out, "cases", o->cases);
    el_put_member_number(out, "seconds", o->seconds);
    el_put(out, ",\"questions\":{");
    for (size_t i = 0; i < eligo_questions_count(o->learned.questions); i++) {
        el_put_json_key(out, el_question_at(o->learned.questions, i).id);
        put_score(out, &o->scores[i]);
    }
    el_put(out, "}}");
}
