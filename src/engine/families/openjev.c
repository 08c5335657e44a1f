/* OpenJev: a prompt for each question, with no system turn, and 52 letters. */
#include "engine/families/letters.h"
#include "engine/families/vision.h"

#define ORDERED " Rate along the ordered levels below (lowest first)."
#define REQUEST "Answer with the letter of the best option only."

static bool configure(el_model_spec *model, const el_json *decision, el_error *err)
{
    (void)decision;
    if (!el_architecture_setting(&model->checkpoint, "decision.type"))
        model->calibration = (el_calibration){{0.85 * 1.829074, 0.85, 0.85}};
    return el_use_output_matrix(model, err);
}

static bool bind(el_model_spec *model, el_error *err)
{
    return el_bind_letters(model, "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz", err);
}

static void put_question(el_buffer *out, const el_plan *plan, const el_question *q,
                         const el_codes *codes)
{
    const bool noul = q->type == ELIGO_NOUL;
    el_put(out, ": ");
    el_put_or(out, q->instructions, EL_JSON_SPACED, el_str_of(EL_NO_INSTRUCTIONS));
    el_put(out, q->type == ELIGO_SCORE ? ORDERED "\nOptions:\n" : "\nOptions:\n");
    for (size_t k = 0; k < q->option_count; k++) {
        const el_option *option = el_option_in_place(plan, q, k);
        el_putf(out, "[%s] ", codes->text[k]);
        el_put_str(out, noul ? el_str_of(k ? "no" : "yes") : option->key);
        el_put(out, ": ");
        const char *meaning = k ? "The statement is false." : "The statement is true.";
        el_put_or(out, option->description, EL_JSON_SPACED, el_str_of(noul ? meaning : ""));
        el_put(out, "\n");
    }
    el_put(out, "\n" REQUEST EL_CHAT_CLOSE EL_NO_THINKING);
}

static bool plan_prompts(el_plan *plan, const el_model_spec *model, const el_request *request,
                         el_buffer *text, el_error *err)
{
    el_put(text, EL_CONTROL("<|im_start|>") "user\n");
    bool ok = el_check_options(model, request, err) && el_plan_qwen_images(plan, model, text, err);
    el_put(text,
           plan->images.count ? "The screenshot shows the current screen.\nState:\n" : "State:\n");
    el_put_content(text, request->state, EL_JSON_SPACED);
    el_put(text, "\n\nQuestion");
    ok = ok && el_end_shared_prefix(plan, model, text, err);
    for (size_t i = 0; ok && i < request->question_count; i++) {
        const el_question *q = &request->questions[i];
        el_plan_true_first(plan, q);
        put_question(text, plan, q, model->impl);
        ok = el_end_question(plan, model, q, text, err);
    }
    return ok;
}

const el_family *el_openjev_family(void)
{
    static const el_family family = {
        .name = "openjev",
        .impl_size = sizeof(el_codes),
        .types = {"openjev"},
        .marker = "helper/shim.py",
        .wording = {"State:", ORDERED, "The statement is true.", REQUEST},
        .configure = configure,
        .bind = bind,
        .plan = plan_prompts,
        .media = el_qwen_images};
    return &family;
}
