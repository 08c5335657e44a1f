/* Liquid d1, on LFM2: a prompt for each question. An option's logit is the largest among the
 * spellings of its label. */
#include "engine/families/d1.h"

#include "engine/families/letters.h"

#define CODE_ONLY "Reply with the option code only."
#define YES_OR_NO "Reply with yes or no only."
#define DIGIT_ONLY "Reply with a single digit 0-"

static bool recognises(el_checkpoint *checkpoint, const el_json *decision)
{
    (void)decision;
    return el_str_ends(
        el_json_str(el_json_get(el_json_get(checkpoint->settings, "auto_map"), "AutoModel")),
        ".D1Model");
}

static bool configure(el_model_spec *model, const el_json *decision, el_error *err)
{
    (void)decision;
    return el_use_output_matrix(model, err);
}

static void put_choice(el_buffer *out, const el_question *q, const el_d1_code *codes)
{
    el_put(out, "\n\nOptions:");
    for (size_t k = 0; k < q->option_count; k++) {
        const el_option *option = &q->options[k];
        el_putf(out, "\n%s ", codes[k].text);
        if (el_json_truthy(option->description))
            el_put_content(out, option->description, EL_JSON_SPACED);
        else
            el_put_with_spaces(out, option->key);
    }
    el_put(out, "\n\n" CODE_ONLY);
}

static void put_noul(el_buffer *out, const el_question *q)
{
    const el_json *meanings[] = {q->options[1].description, q->options[0].description};
    for (size_t k = 0;
         k < 2 && !(el_json_is_nothing(meanings[0]) && el_json_is_nothing(meanings[1])); k++) {
        el_put(out, k ? "\nNo: " : "\nYes: ");
        if (el_json_is_nothing(meanings[k]))
            el_put(out, "None");
        else
            el_put_content(out, meanings[k], EL_JSON_SPACED);
    }
    el_put(out, "\n\n" YES_OR_NO);
}

static void put_score(el_buffer *out, const el_question *q)
{
    el_put(out, "\n");
    for (size_t k = 0; k < q->option_count; k++) {
        el_putf(out, "\n%zu ", k);
        el_put_content(out, q->options[k].description, EL_JSON_SPACED);
    }
    el_putf(out, "\n\n" DIGIT_ONLY "%zu only.", q->option_count - 1);
}

static bool plan_question(el_plan *plan, const el_model_spec *model, const el_question *q,
                          el_buffer *text, el_error *err)
{
    el_d1_code codes[EL_MAX_OPTIONS];
    el_range suffix;
    if (!el_d1_add_labels(plan, codes, model, q, err))
        return false;
    el_put_or(text, q->instructions, EL_JSON_SPACED, el_str_of(EL_NO_INSTRUCTIONS));
    if (q->type == ELIGO_CHOICE)
        put_choice(text, q, codes);
    else if (q->type == ELIGO_NOUL)
        put_noul(text, q);
    else
        put_score(text, q);
    el_put(text, EL_CHAT_CLOSE);
    return el_end_suffix(&suffix, plan, model, q, text, err) &&
           el_plan_add_prompt(plan, suffix, (el_range){0},
                              el_temperature(&model->calibration, q, plan->images.count), err);
}

static bool plan_prompts(el_plan *plan, const el_model_spec *model, const el_request *request,
                         el_buffer *text, el_error *err)
{
    const bool stated = !el_json_is_nothing(request->state), empty = !stated && !plan->images.count;
    el_put(text, EL_CONTROL("<|startoftext|>") EL_CONTROL("<|im_start|>") "user");
    el_put(text, empty ? "" : "\n");
    bool ok = el_d1_plan_images(plan, model, text, err);
    if (stated) {
        el_put_content(text, request->state, EL_JSON_INDENTED);
        el_put(text, "\n\n\nQUESTION");
    }
    ok = ok && el_end_shared_prefix(plan, model, text, err);
    for (size_t i = 0; ok && i < request->question_count; i++) {
        if (stated)
            el_put(text, ":\n");
        else
            el_put(text, empty ? "\n" : "");
        ok = plan_question(plan, model, &request->questions[i], text, err);
    }
    return ok;
}

const el_family *el_d1_family(void)
{
    static const el_family family = {.name = "d1",
                                     .backbones = "lfm2",
                                     .types = {"lfm2-d1"},
                                     .recognises = recognises,
                                     .wording = {"QUESTION:", CODE_ONLY, YES_OR_NO, DIGIT_ONLY},
                                     .configure = configure,
                                     .plan = plan_prompts,
                                     .media = el_d1_media,
                                     .adjust_media = el_d1_adjust_media};
    return &family;
}
