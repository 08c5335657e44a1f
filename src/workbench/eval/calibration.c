#include "workbench/eval/calibration.h"

#include "base/number.h"
#include "workbench/eval/figures.h"

enum { MIN_FITTED_CASES = 10, SHOWN_DIGITS = 6 };

static void fit_temperatures(ev_calibration *c, const ev_split *split)
{
    static const double unchanged[EV_QUESTION_TYPES] = {1, 1, 1};
    const ev_case *const *held_out = split->cases + split->fitted;
    c->fitted_cases = split->fitted;
    for (eligo_question_type type = ELIGO_NOUL; type <= ELIGO_SCORE; type++)
        c->temperatures[type] =
            ev_fit_temperature(split->cases, split->fitted, type, &c->fitted_answers[type]);
    c->held_out_cases = split->held_out;
    c->log_loss_before = ev_tempered_loss(held_out, split->held_out, unchanged);
    c->log_loss_after = ev_tempered_loss(held_out, split->held_out, c->temperatures);
}

/* Says why no threshold holds, and how many cases would do if more can help. c->bound is the most
 * promising candidate. */
static bool refuse_threshold(const ev_calibration *c, el_error *err)
{
    const ev_bound *b = &c->bound;
    const double max_error = c->settings.max_error, confidence = c->settings.confidence;
    const el_figure error_percent = el_significant(100 * max_error, SHOWN_DIGITS);
    const el_figure confidence_percent = el_significant(100 * confidence, SHOWN_DIGITS);
    const el_figure threshold = el_significant(b->threshold, SHOWN_DIGITS);
    const size_t cases = c->run->count;

    const size_t min_cases = ev_cases_needed(0, max_error, confidence);
    if (c->held_out_cases < min_cases)
        return el_fail(
            err, ELIGO_ERR_REQUEST,
            "%zu independent cases are held out, of %zu; to show an error rate of %s%% with %s%% "
            "confidence takes %zu even if none is wrong, so label at least %zu cases",
            c->held_out_cases, cases, error_percent.text, confidence_percent.text, min_cases,
            el_div_up(min_cases * cases, el_max(c->held_out_cases, 1)));

    const double observed_rate = b->covered ? (double)b->errors / (double)b->covered : 0;
    const size_t needed = ev_cases_needed(observed_rate, max_error, confidence);
    if (!needed)
        return el_fail(err, ELIGO_ERR_UNSUPPORTED,
                       "no threshold keeps errors under %s%%: at the most promising, %s, %zu of "
                       "%zu held-out cases are wrong",
                       error_percent.text, threshold.text, b->errors, b->covered);
    return el_fail(err, ELIGO_ERR_REQUEST,
                   "there are too few cases to show an error rate of %s%% with %s%% confidence: at "
                   "the most promising threshold, %s, %zu of %zu held-out cases are wrong; at that "
                   "rate, label about %zu cases",
                   error_percent.text, confidence_percent.text, threshold.text, b->errors,
                   b->covered, el_div_up(needed * cases, el_max(b->covered, 1)));
}

static bool find_threshold(ev_calibration *c, const ev_split *split, el_error *err)
{
    bool found;
    if (!ev_find_threshold(&c->bound, &found, split, c->temperatures, c->settings.max_error,
                           c->settings.confidence, err))
        return false;
    if (!found)
        return refuse_threshold(c, err);
    c->error_bound = ev_upper_bound(c->bound.errors, c->bound.covered, c->settings.confidence);
    return true;
}

bool ev_calibrate(ev_calibration *c, const ev_run *run, const ev_calibration_settings *settings,
                  el_error *err)
{
    ev_split split;
    *c = (ev_calibration){.run = run, .settings = *settings};
    if (!ev_split_run(&split, run, err))
        return false;
    fit_temperatures(c, &split);
    bool ok = true;
    if (settings->wants_threshold)
        ok = find_threshold(c, &split, err);
    else if (split.fitted < MIN_FITTED_CASES)
        ok = el_fail(err, ELIGO_ERR_REQUEST,
                     "%zu cases are too few to fit a temperature; label at least %d", run->count,
                     2 * MIN_FITTED_CASES);
    free(split.cases);
    return ok;
}
