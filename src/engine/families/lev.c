/* lev: a choice is asked in two orders, and a noul on a scale of nine points. */
#include "engine/families/letters.h"

#define SYSTEM                                                                                   \
    "You are a System One decision model. You read the Evidence and answer each Criterion by "   \
    "choosing exactly one of the listed options. You never explain. You answer with the single " \
    "option label only."
#define SCALE "0 = certainly no ... 8 = certainly yes"

enum { POINTS = 9 };

/* Its keys are such as "choice:A:small". Mode B is a second head, which llama.cpp leaves out too.
 */
static bool read_temperatures(el_calibration *calibration, const el_json *all, el_error *err)
{
    for (size_t i = 0; i < el_json_size(all, EL_JSON_OBJECT); i++) {
        el_str rest = el_json_key(all, i);
        const el_str type = el_str_next(&rest, ':');
        if (el_str_is(el_str_next(&rest, ':'), "A") &&
            !el_calibrate(calibration, type, rest, el_json_value(all, i), err))
            return false;
    }
    return true;
}

static bool configure(el_model_spec *model, const el_json *decision, el_error *err)
{
    static const el_calibration published = {
        {1.2822, 1.4606, 1.8687}, {[ELIGO_CHOICE] = {[EL_SMALL] = 1.4660, 1.3228, 1.4983}}};
    const el_json *file;
    (void)decision;
    if (!el_checkpoint_json(&model->checkpoint, "calibration.json", &file, err))
        return false;
    if (!file && !el_architecture_setting(&model->checkpoint, "decision.type"))
        model->calibration = published;
    return read_temperatures(&model->calibration, el_json_get(file, "temperatures"), err) &&
           el_use_output_matrix(model, err);
}

static void put_scale(el_buffer *out, const el_question *q)
{
    el_put(out, "# Scale\n" SCALE);
    el_put_given(out, "\nyes: ", q->options[1].description, EL_JSON_SORTED_SPACED);
    el_put_given(out, "\nno: ", q->options[0].description, EL_JSON_SORTED_SPACED);
    el_put(out, "\n\nRespond with only a digit from 0 to 8.");
}

static size_t option_at(const el_question *q, size_t k, bool reversed)
{
    return reversed ? q->option_count - 1 - k : k;
}

static void put_options(el_buffer *out, const el_question *q, const el_codes *codes, bool reversed)
{
    el_put(out, "# Options\n");
    for (size_t k = 0; k < q->option_count; k++) {
        const el_option *option = &q->options[option_at(q, k, reversed)];
        el_putf(out, "%s. ", codes->text[k]);
        if (q->type == ELIGO_SCORE) {
            el_putf(out, "(level %zu of %zu) ", k, q->option_count - 1);
            el_put_content(out, option->description, EL_JSON_SORTED_SPACED);
        } else {
            el_put_str(out, option->key);
            el_put_given(out, ": ", option->description, EL_JSON_SORTED_SPACED);
        }
        el_put(out, "\n");
    }
    el_putf(out, "\nRespond with only the letter of the %s.",
            q->type == ELIGO_SCORE ? "level that best matches" : "best option");
}

/* The scale is read at the letters A to I, although the prompt asks for a digit. */
static bool add_prompt(el_plan *plan, const el_model_spec *model, const el_question *q,
                       bool reversed, el_buffer *text, el_error *err)
{
    const el_codes *codes = model->impl;
    const size_t labels = q->type == ELIGO_NOUL ? POINTS : q->option_count;
    el_range suffix;
    el_put(text, "\n");
    el_put_or(text, q->instructions, EL_JSON_SORTED_SPACED, q->id);
    el_put(text, "\n\n");
    if (q->type == ELIGO_NOUL)
        put_scale(text, q);
    else
        put_options(text, q, codes, reversed);
    el_put(text, "\n" EL_CHAT_CLOSE EL_NO_THINKING);
    for (size_t k = 0; k < labels; k++)
        if (!el_plan_add_label(plan, codes->rows[k],
                               (el_range){q->first_option + option_at(q, k, reversed), 1}, err))
            return false;
    if (!el_end_suffix(&suffix, plan, model, q, text, err) ||
        !el_plan_add_prompt(plan, suffix, (el_range){0},
                            el_temperature(&model->calibration, q, false), err))
        return false;
    if (labels > 1) {
        plan->prompts[plan->prompt_count - 1].question = q;
        memset(plan->probabilities + q->first_option, 0, q->option_count * sizeof(double));
    }
    return true;
}

static bool plan_prompts(el_plan *plan, const el_model_spec *model, const el_request *request,
                         el_buffer *text, el_error *err)
{
    el_put(text, EL_CHAT_OPEN(SYSTEM));
    bool ok = el_check_options(model, request, err) && el_end_system_prefix(plan, model, text, err);
    el_put(text, "# Evidence\n");
    el_put_content(text, request->state, EL_JSON_SORTED_SPACED);
    el_put(text, "\n\n# Criterion");
    ok = ok && el_end_shared_prefix(plan, model, text, err);
    for (const el_question *q = request->questions;
         ok && q < request->questions + request->question_count; q++)
        ok = add_prompt(plan, model, q, false, text, err) &&
             (q->type != ELIGO_CHOICE || q->option_count < 2 ||
              add_prompt(plan, model, q, true, text, err));
    return ok;
}

static bool read_out(const el_readout_context *r, el_error *err)
{
    const el_question *q = r->prompt->question;
    const el_label *labels = r->plan->labels + r->prompt->labels.first;
    double probabilities[EL_MAX_OPTIONS], *all = r->plan->probabilities;
    if (!el_label_probabilities(probabilities, r, err))
        return false;
    for (size_t k = 0; k < r->prompt->labels.count; k++) {
        if (q->type == ELIGO_NOUL)
            all[q->first_option + 1] += probabilities[k] * (double)k / (POINTS - 1);
        else
            all[labels[k].options.first] +=
                q->type == ELIGO_CHOICE ? probabilities[k] / 2 : probabilities[k];
    }
    if (q->type == ELIGO_NOUL)
        all[q->first_option] = 1 - all[q->first_option + 1];
    return true;
}

const el_family *el_lev_family(void)
{
    static const el_family family = {
        .name = "lev",
        .impl_size = sizeof(el_codes),
        .types = {"lev"},
        .marker = "lev_release.json",
        .wording = {"<|im_start|>system\n" SYSTEM, "# Evidence", "# Criterion", SCALE},
        .configure = configure,
        .bind = el_bind_codes,
        .plan = plan_prompts,
        .read_out = read_out};
    return &family;
}
