/* Choosing a head's settings by cross-validation. For each set of features, the penalty falls until
 * the held-out log loss stops improving. Each fit starts from the one before it. */
#include "workbench/learn/lesson.h"

#include <math.h>

#include "protocol/questions.h"
#include "protocol/reply.h"
#include "workbench/learn/design.h"

static const double FIRST_PENALTY = 1, PENALTY_STEP = 4;
static const double MIN_TEMPERATURE = 0.02, MAX_TEMPERATURE = 50;
enum { PENALTIES = 7, READINGS = 3, TEMPERATURE_STEPS = 16 };

typedef struct {
    ln_fit settings;
    double loss[LN_FOLDS], right[LN_FOLDS], level_error[LN_FOLDS];
} trial;

typedef struct {
    ln_design design;
    trial trials[READINGS * PENALTIES];
    size_t count;
    float *logits; /* of each row, from the fit that held it out */
    double *folds,
        *best_mean; /* parameters: of each fold's fit, and their mean in the best trial */
    uint64_t *fits;
    const wb_observer *observer;
} search;

double ln_level_error(const double *p, const bool *accepted, size_t count)
{
    double distance = INFINITY;
    for (size_t k = 0; k < count; k++)
        if (accepted[k])
            distance = fmin(distance, fabs(el_expected_level(p, count) - (double)k));
    return distance;
}

static void held_out_answer(double *p, const search *s, size_t example, double temperature,
                            const double *start)
{
    const ln_problem *problem = &s->design.problem;
    const float *logits = s->logits + s->design.places[example].row * problem->stride;
    for (size_t k = 0; k < problem->option_count; k++)
        p[k] = logits[k] / temperature;
    el_finish_head(p, problem->option_count, problem->taught, start);
}

/* As in Platt scaling, a label counts as a little less than certain. Otherwise a few examples
 * without a mistake would make every answer certain. */
static double held_out_loss(double by_fold[LN_FOLDS], const search *s, double temperature,
                            bool with_picked)
{
    const ln_lesson *l = s->design.lesson;
    const double doubt = 1 / ((double)l->count + 2);
    double total = 0, p[EL_MAX_OPTIONS];
    memset(by_fold, 0, LN_FOLDS * sizeof *by_fold);
    for (size_t i = 0; i < l->count; i++) {
        double right = 1e-300, wrong = 1e-300;
        if (l->examples[i].is_picked && !with_picked)
            continue;
        held_out_answer(p, s, i, temperature, NULL);
        for (size_t k = 0; k < l->option_count; k++)
            *(l->examples[i].accepted[k] ? &right : &wrong) += p[k];
        const double loss = -(1 - doubt) * log(right) - doubt * log(wrong);
        by_fold[s->design.places[i].fold] += loss;
        total += loss;
    }
    return total;
}

/* Golden-section search, on its logarithm. */
static double fit_temperature(const search *s, bool with_picked)
{
    const double ratio = (sqrt(5) - 1) / 2;
    double unused[LN_FOLDS], far = log(MIN_TEMPERATURE), near = log(MAX_TEMPERATURE);
    double best = far + ratio * (near - far),
           best_loss = held_out_loss(unused, s, exp(best), with_picked);
    for (int step = 0; step < TEMPERATURE_STEPS; step++) {
        const double tried = far + near - best,
                     loss = held_out_loss(unused, s, exp(tried), with_picked);
        if (loss < best_loss) {
            near = best;
            best = tried;
            best_loss = loss;
        } else {
            far = near;
            near = tried;
        }
    }
    return exp(best);
}

static void score(trial *t, const search *s)
{
    const ln_lesson *l = s->design.lesson;
    double p[EL_MAX_OPTIONS];
    size_t picked = 0;
    for (size_t i = 0; i < l->count; i++)
        picked += l->examples[i].is_picked;
    t->settings.temperature = fit_temperature(s, true);
    held_out_loss(t->loss, s, t->settings.temperature, true);
    if (picked && picked < l->count)
        t->settings.temperature = fit_temperature(s, false);
    for (size_t i = 0; i < l->count; i++) {
        const ln_example *e = &l->examples[i];
        const size_t fold = s->design.places[i].fold;
        held_out_answer(p, s, i, t->settings.temperature, e->features.start);
        t->right[fold] += e->accepted[el_winner(p, l->option_count)];
        t->level_error[fold] += l->is_ordered ? ln_level_error(p, e->accepted, l->option_count) : 0;
    }
}

static double loss_without(const trial *t, size_t left_out)
{
    double sum = 0;
    for (size_t fold = 0; fold < LN_FOLDS; fold++)
        sum += fold == left_out ? 0 : t->loss[fold];
    return sum;
}

static const trial *best_without(const search *s, size_t left_out)
{
    const trial *best = s->trials;
    for (const trial *t = s->trials; t < s->trials + s->count; t++)
        if (loss_without(t, left_out) < loss_without(best, left_out))
            best = t;
    return best;
}

static bool regress(search *s, double *parameters, double penalty, size_t held_out, el_error *err)
{
    wb_progress(s->observer, (*s->fits)++, -1);
    return wb_go_on(s->observer, err) &&
           ln_regress(parameters, s->logits, &s->design.problem, penalty, held_out, err);
}

static bool try_settings(search *s, ln_fit settings, el_error *err)
{
    const size_t count = ln_parameter_count(&s->design.problem);
    trial *t = &s->trials[s->count++];
    t->settings = settings;
    for (size_t fold = 0; fold < LN_FOLDS; fold++)
        if (!regress(s, s->folds + fold * count, settings.penalty, fold, err))
            return false;
    score(t, s);
    if (best_without(s, LN_NO_FOLD) != t)
        return true;
    memset(s->best_mean, 0, count * sizeof *s->best_mean);
    for (size_t i = 0; i < LN_FOLDS * count; i++)
        s->best_mean[i % count] += s->folds[i] / LN_FOLDS;
    return true;
}

static bool try_reading(search *s, ln_reading reading, el_error *err)
{
    ln_fit settings = {.reading = reading, .penalty = FIRST_PENALTY};
    ln_design_read(&s->design, reading);
    memset(s->folds, 0, LN_FOLDS * ln_parameter_count(&s->design.problem) * sizeof *s->folds);
    for (size_t step = 0; step < PENALTIES; step++) {
        if (!try_settings(s, settings, err))
            return false;
        const trial *last = &s->trials[s->count - 1];
        if (step && loss_without(last, LN_NO_FOLD) >= loss_without(last - 1, LN_NO_FOLD))
            break;
        settings.penalty /= PENALTY_STEP;
    }
    return true;
}

static bool choose_and_fit(el_learned_head *head, ln_fit *fit, search *s, el_error *err)
{
    const ln_problem *p = &s->design.problem;
    const ln_reading widest = p->offsets ? LN_BOTH : LN_STATE;
    ln_design_read(&s->design, widest);
    s->logits = el_arena_new(&s->design.arena, p->row_count, p->stride * sizeof(float));
    s->folds = el_arena_new(&s->design.arena, ln_parameter_count(p), LN_FOLDS * sizeof(double));
    s->best_mean = el_arena_new(&s->design.arena, ln_parameter_count(p), sizeof(double));
    if (!s->logits || !s->folds || !s->best_mean)
        return el_fail_memory(err);
    for (ln_reading reading = LN_STATE; reading <= widest; reading++)
        if (!try_reading(s, reading, err))
            return false;
    *fit = best_without(s, LN_NO_FOLD)->settings;
    for (size_t fold = 0; fold < LN_FOLDS; fold++) {
        fit->right += best_without(s, fold)->right[fold];
        fit->level_error += best_without(s, fold)->level_error[fold];
    }
    ln_design_read(&s->design, fit->reading);
    if (!regress(s, s->best_mean, fit->penalty, LN_NO_FOLD, err))
        return false;
    ln_design_head(head, &s->design, s->best_mean, fit->temperature);
    return true;
}

bool ln_fit_head(el_learned_head *head, ln_fit *fit, const ln_lesson *lesson, el_pool *pool,
                 uint64_t *fits, const wb_observer *observer, el_error *err)
{
    search s = {.observer = observer};
    s.fits = fits;
    el_pool_acquire(pool);
    const bool ok = ln_design_open(&s.design, head->taught, lesson, pool, err) &&
                    choose_and_fit(head, fit, &s, err);
    el_pool_release(pool);
    ln_design_free(&s.design);
    return ok;
}
