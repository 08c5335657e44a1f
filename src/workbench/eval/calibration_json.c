/* The calibration file, which kit/decider/calibrated.c reads. */
#include "protocol/identity.h"
#include "workbench/eval/calibration.h"

enum { VERSION = 2 };

static void put_fit(el_buffer *out, const ev_calibration *c)
{
    el_put(out, ",\"fit\":{");
    el_put_member_count(out, "cases", c->fitted_cases);
    for (eligo_question_type type = ELIGO_NOUL; type <= ELIGO_SCORE; type++)
        el_put_member_count(out, el_question_type_name(type), c->fitted_answers[type]);
    el_put(out, "},\"temperatures\":{");
    for (eligo_question_type type = ELIGO_NOUL; type <= ELIGO_SCORE; type++)
        el_put_member_number(out, el_question_type_name(type), c->temperatures[type]);
    el_put(out, "}");
}

static void put_held_out(el_buffer *out, const ev_calibration *c)
{
    el_put(out, ",\"held_out\":{");
    el_put_member_count(out, "cases", c->held_out_cases);
    el_put_member_number(out, "log_loss_before", c->log_loss_before);
    el_put_member_number(out, "log_loss_after", c->log_loss_after);
    if (c->settings.wants_threshold) {
        el_put_member_count(out, "covered", c->bound.covered);
        el_put_member_count(out, "errors", c->bound.errors);
        el_put_member_number(out, "error_bound", c->error_bound);
    }
    el_put(out, "}");
}

static void put_questions(el_buffer *out, const ev_fitted_questions *f)
{
    el_put(out, ",\"questions\":[");
    for (size_t i = 0; i < f->count; i++) {
        el_put(out, i ? ",{" : "{");
        el_put_member_str(out, "id", f->questions[i]->id);
        el_put_member_str(out, "wording", f->questions[i]->wording);
        el_put(out, "}");
    }
    el_put(out, "],\"question_sets\":[");
    for (size_t i = 0; i < f->set_count; i++) {
        el_put_json_comma(out);
        el_put_json_string(out, f->sets[i]);
    }
    el_put(out, "]");
}

void ev_put_calibration(el_buffer *out, const ev_calibration *c)
{
    el_putf(out, "{\"format\":\"eligo-calibration\",\"version\":%d", VERSION);
    el_put(out, ",\"decider\":");
    el_put_identity(out, &c->run->decider);
    el_put_member_text(out, "suite", c->run->suite);
    if (c->questions.count)
        put_questions(out, &c->questions);
    put_fit(out, c);
    put_held_out(out, c);
    if (c->settings.wants_threshold) {
        el_put_member_number(out, "threshold", c->bound.threshold);
        el_put_member_number(out, "max_error", c->settings.max_error);
        el_put_member_number(out, "confidence", c->settings.confidence);
    }
    el_put(out, "}");
}
