/* An ordinary chat model as a decider. It is read at the start of its answer, with thinking
 * switched off: by the letter of a listed option, or by an option's name. This file has the wording
 * for ChatML, and idefics3.c that for SmolVLM. */
#include "engine/families/idefics3.h"
#include "engine/families/letters.h"
#include "engine/families/name_tree.h"
#include "engine/families/vision.h"

typedef struct {
    el_codes codes;
    bool idefics3; /* its chat format, which otherwise is ChatML */
    bool thinks;
} chat;

static bool recognises(el_checkpoint *checkpoint, const el_json *decision)
{
    if (checkpoint->gguf)
        return !el_architecture_setting(checkpoint, "decision.type");
    const el_str class =
        el_json_str(el_json_at(el_json_get(checkpoint->settings, "architectures"), 0));
    return !decision &&
           (el_str_ends(class, "ForCausalLM") || el_str_ends(class, "ForConditionalGeneration"));
}

/* Empty if the model has none. */
static bool read_template(el_str *template, el_checkpoint *checkpoint, el_error *err)
{
    const char *text;
    const el_json *processor, *tokenizer;
    if (!el_checkpoint_text(checkpoint, "chat_template.jinja", &text, err) ||
        !el_checkpoint_json(checkpoint, "chat_template.json", &processor, err) ||
        !el_checkpoint_json(checkpoint, "tokenizer_config.json", &tokenizer, err))
        return false;
    const el_json *stored = checkpoint->gguf
                                ? el_json_get(checkpoint->settings, "tokenizer.chat_template")
                                : el_json_get(tokenizer, "chat_template");
    if (!stored)
        stored = el_json_get(processor, "chat_template");
    *template = text ? el_str_of(text) : el_json_str(stored);
    return true;
}

static bool configure(el_model_spec *model, const el_json *decision, el_error *err)
{
    chat *impl = model->impl;
    const el_str type = el_json_str(el_json_get(model->checkpoint.settings, "model_type"));
    el_str template;
    (void)decision;
    if (!read_template(&template, &model->checkpoint, err))
        return false;
    impl->idefics3 = template.size ? el_str_contains(template, EL_IDEFICS3_END_OF_TURN)
                                   : el_str_is(type, "idefics3");
    if (model->readout == EL_READOUT_DEFAULT)
        model->readout = impl->idefics3 ? EL_READOUT_NAMES : EL_READOUT_LETTERS;
    return el_use_output_matrix(model, err);
}

static bool bind(el_model_spec *model, el_error *err)
{
    chat *impl = model->impl;
    el_str template;
    if (!read_template(&template, &model->checkpoint, err))
        return false;
    if (el_control_token(model->tokenizer, el_str_of("<|im_start|>")) < 0 ||
        (template.size && !el_str_contains(template, "<|im_start|>")))
        return el_fail(err, ELIGO_ERR_UNSUPPORTED,
                       "the chat template is not supported, only ChatML and SmolVLM's, which "
                       "start with <|im_start|>");
    impl->thinks = el_control_token(model->tokenizer, el_str_of("<think>")) >= 0 &&
                   (!template.size || el_str_contains(template, "enable_thinking"));
    return el_bind_letters(model, "ABCDEFGHIJKLMNOPQRSTUVWXYZ", err);
}

static bool adjust_media(el_model_spec *model, el_checkpoint *tower, el_error *err)
{
    const chat *impl = model->impl;
    if (model->tower->architecture != (impl->idefics3 ? el_idefics3_tower() : el_qwen_tower()))
        return el_fail(err, ELIGO_ERR_UNSUPPORTED,
                       "a tower of the type %s does not go with the model's chat template",
                       model->tower->architecture->name);
    return !impl->idefics3 || el_idefics3_read_media(model, tower, err);
}

static void put_close(el_buffer *out, const chat *impl)
{
    el_put(out, impl->thinks ? EL_CHAT_CLOSE EL_NO_THINKING : EL_CHAT_CLOSE);
}

/* ---- By letters ---- */

static void put_lettered(el_buffer *out, const el_question *q, size_t i)
{
    const el_json *description = q->options[i].description;
    if (q->type == ELIGO_NOUL) {
        el_put(out, i ? "yes: " : "no: ");
        el_put_or(out, description, EL_JSON_INDENTED,
                  el_str_of(i ? "The statement is true." : "The statement is false."));
    } else if (q->type == ELIGO_SCORE) {
        el_putf(out, "(level %zu of %zu) ", i, q->option_count - 1);
        el_put_content(out, description, EL_JSON_INDENTED);
    } else {
        el_put_str(out, q->options[i].key);
        el_put_given(out, ": ", description, EL_JSON_INDENTED);
    }
}

static bool plan_letters(el_plan *plan, const el_model_spec *model, const el_question *q,
                         el_buffer *text, el_error *err)
{
    const chat *impl = model->impl;
    el_range suffix;
    if (!el_check_lettered_options(q, err))
        return false;
    el_put(text, "# Criterion\n");
    el_put_or(text, q->instructions, EL_JSON_INDENTED, el_str_of(EL_NO_INSTRUCTIONS));
    el_put(text, "\n\n# Options\n");
    for (size_t letter = 0; letter < q->option_count; letter++) {
        const size_t i = q->type == ELIGO_NOUL ? 1 - letter : letter; /* yes comes first */
        el_putf(text, "%c. ", (char)('A' + letter));
        put_lettered(text, q, i);
        el_put(text, "\n");
        if (!el_plan_add_label(plan, impl->codes.rows[letter], (el_range){q->first_option + i, 1},
                               err))
            return false;
    }
    el_putf(text, "\nRespond with only the letter of the %s.",
            q->type == ELIGO_SCORE ? "level that best matches" : "best option");
    put_close(text, impl);
    return el_end_suffix(&suffix, plan, model, q, text, err) &&
           el_plan_add_prompt(plan, suffix, (el_range){0}, 1, err);
}

/* ---- By names ---- */

static void put_name(el_buffer *out, const el_question *q, size_t i)
{
    el_put(out, " ");
    if (q->type == ELIGO_SCORE)
        el_put_content(out, q->options[i].description, EL_JSON_SPACED);
    else if (q->type == ELIGO_CHOICE)
        el_put_str(out, q->options[i].key);
    else
        el_put(out, i ? "Yes" : "No");
    el_put(out, EL_CONTROL("<|im_end|>"));
}

static bool plan_names(el_plan *plan, const el_model_spec *model, const el_question *q,
                       el_buffer *text, el_error *err)
{
    el_put(text, ": ");
    el_put_or(text, q->instructions, EL_JSON_SPACED, el_str_of(EL_NO_INSTRUCTIONS));
    put_close(text, model->impl);
    el_put(text, "Answer:");
    return el_end_question_by_names(plan, model, q, text, put_name, err);
}

/* ---- Either ---- */

static bool plan_prompts(el_plan *plan, const el_model_spec *model, const el_request *request,
                         el_buffer *text, el_error *err)
{
    const chat *impl = model->impl;
    const bool names = model->readout == EL_READOUT_NAMES;
    if (impl->idefics3)
        return el_plan_idefics3_chat(plan, model, request, text, err);
    el_put(text, names ? EL_CHAT_OPEN("You read the text and answer the question about it.")
                       : EL_CHAT_OPEN("You are a System One decision model. You read the State and "
                                      "answer each Question by choosing exactly one of the listed "
                                      "options. You never explain. You answer with the single "
                                      "option label only."));
    if (!el_end_system_prefix(plan, model, text, err) ||
        !el_plan_qwen_images(plan, model, text, err))
        return false;

    /* The prompt for letters is defined as two texts. The one for names is a single text, which is
     * cut after a word, where no token crosses. */
    if (!plan->images.count || el_is_given(request->state)) {
        el_put(text, names ? "Text:\n" : "# Evidence\n");
        el_put_content(text, request->state, names ? EL_JSON_SPACED : EL_JSON_INDENTED);
        el_put(text, "\n\n");
    }
    el_put(text, names ? "Question" : "");
    bool ok = el_end_shared_prefix(plan, model, text, err);
    for (size_t j = 0; ok && j < request->question_count; j++)
        ok = (names ? plan_names : plan_letters)(plan, model, &request->questions[j], text, err);
    return ok;
}

const el_family *el_chat_family(void)
{
    static const el_family family = {.name = "chat",
                                     .impl_size = sizeof(chat),
                                     .recognises = recognises,
                                     .configure = configure,
                                     .bind = bind,
                                     .plan = plan_prompts,
                                     .media = el_qwen_media,
                                     .adjust_media = adjust_media};
    return &family;
}
