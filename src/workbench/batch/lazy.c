#include "workbench/batch/lazy.h"

#include <math.h>

static bool check_named_questions(const bt_columns *c, const wb_observer *observer, el_error *err)
{
    const size_t count = eligo_questions_count(c->question_set);
    bool *named = el_new(count, sizeof *named);
    if (!named)
        return el_fail_memory(err);
    rl_queues_mark_questions(named, &c->queues, c->question_set);
    el_buffer ids = {0};
    size_t unnamed = 0;
    for (size_t i = 0; i < count; i++) {
        const el_str id = el_question_at(c->question_set, i).id;
        if (!named[i])
            el_putf(&ids, "%s\"%.*s\"", unnamed++ ? ", " : "", EL_SHOW(id));
    }
    const bool ok =
        el_buffer_ok(&ids, err) &&
        (unnamed < count ||
         el_fail(err, ELIGO_ERR_ARGUMENT, "no rule names a question, so --lazy would ask nothing"));
    if (ok && unnamed)
        wb_notice(observer, "--lazy never asks what no rule names: %s", ids.data);
    el_buffer_free(&ids);
    free(named);
    return ok;
}

bool bt_check_lazy_settings(const bt_columns *c, const wb_observer *observer, el_error *err)
{
    if (!c->queues.count)
        return el_fail(err, ELIGO_ERR_ARGUMENT,
                       "--lazy needs --rules, which say what decides a row's queue");
    if (!c->question_set)
        return el_fail(err, ELIGO_ERR_ARGUMENT,
                       "--lazy needs the same questions for all rows, since a whole request gets "
                       "a whole reply; give them with --questions");
    if (c->act >= 0 || c->unsure >= 0)
        return el_fail(err, ELIGO_ERR_ARGUMENT,
                       "--lazy does not go with --act or --unsure, since \"action\" depends on "
                       "every answer; put bounds in the rules instead");
    return check_named_questions(c, observer, err);
}

static bool is_sentence_encoder(const el_description *d)
{
    return d->inner_count ? is_sentence_encoder(d->inner) : d->features != 0;
}

bool bt_check_lazy_decider(const el_description *d, const wb_observer *observer, el_error *err)
{
    const char *reason = NULL;
    if (d->joint)
        reason = "reads its questions together, so each answer depends on the others";
    else if (el_has_stages(d))
        reason = "has a cascade, where a stage that fails on one question answers none of the "
                 "row's others";
    else if (!isnan(el_threshold_of(d)))
        reason = "has a calibration's threshold, and \"action\" depends on every answer";
    if (reason)
        return el_fail(err, ELIGO_ERR_ARGUMENT, "%s %s; run it without --lazy", d->name, reason);
    if (is_sentence_encoder(d))
        wb_notice(
            observer,
            "%s answers all of a row's questions from one pass, so it is faster without --lazy",
            d->name);
    return true;
}
