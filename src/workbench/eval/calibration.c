#include "workbench/eval/calibration.h"

#include "base/buffer.h"
#include "base/number.h"
#include "workbench/eval/figures.h"

enum {
    MIN_FITTED_CASES = 10,
    MIN_CASES_FOR_ADVICE = 30, /* fewer say too little about the rate of errors at a threshold */
    SHOWN_DIGITS = 6
};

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

/* Finds the lowest error rate above the wanted one that these cases do show, in per cent: to a
 * tenth below 10, and whole above. It is 100 if they show none. */
static bool find_rate_shown(double *percent, ev_bound *bound, const ev_calibration *c,
                            const ev_split *split, el_error *err)
{
    enum { TENTHS = 100, STEPS = TENTHS + 90 };
    *percent = 100;
    for (size_t low = 0, high = STEPS; high - low > 1;) {
        const size_t step = (low + high) / 2;
        const double tried = step < TENTHS ? (double)step / 10 : (double)(step - TENTHS + 10);
        ev_bound at;
        bool found = false;
        if (tried / 100 > c->settings.max_error &&
            !ev_find_threshold(&at, &found, split, c->temperatures, tried / 100,
                               c->settings.confidence, err))
            return false;
        if (found) {
            *percent = tried;
            *bound = at;
            high = step;
        } else {
            low = step;
        }
    }
    return true;
}

/* Says why no threshold holds, and how many cases would do if there is ground to say so. c->bound
 * is the most promising candidate. Returns the status to fail with. */
static eligo_status put_cause(el_buffer *out, const ev_calibration *c)
{
    const ev_bound *b = &c->bound;
    const double max_error = c->settings.max_error, confidence = c->settings.confidence;
    const el_figure error_percent = el_significant(100 * max_error, SHOWN_DIGITS);
    const el_figure confidence_percent = el_significant(100 * confidence, SHOWN_DIGITS);
    const size_t samples = c->fitted_cases + c->held_out_cases;
    const size_t min_cases = ev_cases_needed(0, max_error, confidence);
    if (c->held_out_cases < min_cases) {
        el_putf(out,
                "%zu independent cases are held out, of %zu; to show an error rate of %s%% with "
                "%s%% confidence takes %zu even if none is wrong, so label at least %zu cases%s",
                c->held_out_cases, c->run->count, error_percent.text, confidence_percent.text,
                min_cases, 2 * min_cases, samples < c->run->count ? " that are independent" : "");
        return ELIGO_ERR_REQUEST;
    }
    const double observed_rate = b->covered ? (double)b->errors / (double)b->covered : 0;
    const size_t needed = ev_cases_needed(observed_rate, max_error, confidence);
    if (needed || b->covered < MIN_CASES_FOR_ADVICE)
        el_putf(out, "these cases do not show an error rate of %s%% with %s%% confidence",
                error_percent.text, confidence_percent.text);
    else
        el_putf(out, "no threshold keeps errors under %s%%", error_percent.text);
    if (b->covered >= MIN_CASES_FOR_ADVICE) {
        el_putf(out, ": at the most promising threshold, %s, %zu of %zu held-out cases are wrong",
                el_significant(b->threshold, SHOWN_DIGITS).text, b->errors, b->covered);
        if (needed)
            el_putf(out, "; at that rate, label about %zu cases",
                    el_div_up(needed * samples, b->covered));
    }
    return needed ? ELIGO_ERR_REQUEST : ELIGO_ERR_UNSUPPORTED;
}

static bool refuse_threshold(const ev_calibration *c, const ev_split *split, el_error *err)
{
    el_buffer text = {0};
    ev_bound bound = {0};
    double percent;
    if (!find_rate_shown(&percent, &bound, c, split, err))
        return false;
    const eligo_status status = put_cause(&text, c);
    if (percent < 100)
        el_putf(&text, ". They do show --max-error %s%%, which acts on %zu of the %zu held out",
                el_significant(percent, SHOWN_DIGITS).text, bound.covered, c->held_out_cases);
    if (el_buffer_ok(&text, err))
        el_error_set(err, status, "%s", text.data);
    el_buffer_free(&text);
    return false;
}

static bool find_threshold(ev_calibration *c, const ev_split *split, el_error *err)
{
    bool found;
    if (!ev_find_threshold(&c->bound, &found, split, c->temperatures, c->settings.max_error,
                           c->settings.confidence, err))
        return false;
    if (!found)
        return refuse_threshold(c, split, err);
    c->error_bound = ev_upper_bound(c->bound.errors, c->bound.covered, c->settings.confidence);
    return true;
}

bool ev_calibrate(ev_calibration *c, const ev_run *run, const ev_calibration_settings *settings,
                  const wb_observer *observer, el_error *err)
{
    ev_split split;
    *c = (ev_calibration){.run = run, .settings = *settings};
    if (run->decider.kind == EL_CALIBRATED)
        return el_fail(err, ELIGO_ERR_ARGUMENT,
                       "%s was run with a calibration already; run `eligo eval` without it",
                       run->name);
    if (!ev_check_complete(run, err) || !ev_split_run(&split, run, err))
        return false;
    fit_temperatures(c, &split);
    bool ok = true;
    if (settings->wants_threshold)
        ok = find_threshold(c, &split, err);
    else if (split.fitted < MIN_FITTED_CASES)
        ok = el_fail(err, ELIGO_ERR_REQUEST,
                     "%zu independent cases are too few to fit a temperature; label at least %d",
                     split.fitted + split.held_out, 2 * MIN_FITTED_CASES);
    free(split.cases);
    return ok &&
           ev_find_fitted_questions(&c->questions, run, settings->wants_threshold, observer, err);
}

void ev_calibration_free(ev_calibration *c)
{
    ev_fitted_questions_free(&c->questions);
}
