/* Prompts in Idefics3's chat format. SmolVLM is small, and was trained on short questions without a
 * system turn, so the wording is short too. It answers with a capital and a full stop:
 *
 *     User:<pictures>Which animal is it?
 *     Options: cat, dog (any breed).
 *     Answer with one of the options.<end_of_utterance>
 *     Assistant: Cat. */
#include "engine/families/idefics3.h"

#include "engine/families/letters.h"
#include "engine/families/name_tree.h"

#define END_OF_TURN EL_CONTROL(EL_IDEFICS3_END_OF_TURN)

/* A choice's name, with spaces for underscores, a score's level, or "yes" or "no". */
static void put_name(el_buffer *out, const el_question *q, size_t i)
{
    if (q->type == ELIGO_NOUL)
        el_put(out, i ? "yes" : "no");
    else if (q->type == ELIGO_SCORE)
        el_put_content(out, q->options[i].description, EL_JSON_SPACED);
    else
        el_put_with_spaces(out, q->options[i].key);
}

static bool has_description(const el_question *q, size_t i)
{
    return q->type != ELIGO_SCORE && el_is_given(q->options[i].description);
}

static void put_option(el_buffer *out, const el_question *q, size_t i)
{
    put_name(out, q, i);
    if (has_description(q, i)) {
        el_put_given(out, " (", q->options[i].description, EL_JSON_SPACED);
        el_put(out, ")");
    }
}

/* The option that is shown in place k: "yes" comes first. */
static size_t option_at(const el_question *q, size_t k)
{
    return q->type == ELIGO_NOUL ? 1 - k : k;
}

static void put_question_for_names(el_buffer *out, const el_question *q)
{
    if (q->type == ELIGO_NOUL && !has_description(q, 0) && !has_description(q, 1)) {
        el_put(out, " Answer yes or no.");
    } else {
        for (size_t k = 0; k < q->option_count; k++) {
            el_put(out, k ? ", " : "\nOptions: ");
            put_option(out, q, option_at(q, k));
        }
        el_put(out, q->type == ELIGO_NOUL ? ".\nAnswer yes or no."
                                          : ".\nAnswer with one of the options.");
    }
    el_put(out, END_OF_TURN "\nAssistant:");
}

static void put_question_for_letters(el_buffer *out, const el_question *q)
{
    el_put(out, "\nChoices:\n");
    for (size_t k = 0; k < q->option_count; k++) {
        el_putf(out, "%c. ", (char)('A' + k));
        put_option(out, q, option_at(q, k));
        el_put(out, "\n");
    }
    el_put(out, "Answer with the letter." END_OF_TURN "\nAssistant: Answer:");
}

static void put_capitalised_name(el_buffer *out, const el_question *q, size_t i)
{
    el_put(out, " ");
    const size_t first = out->size;
    put_name(out, q, i);
    if (out->size > first && out->data[first] >= 'a' && out->data[first] <= 'z')
        out->data[first] = (char)(out->data[first] - 'a' + 'A');
    el_put(out, "." END_OF_TURN);
}

static void put_letter(el_buffer *out, const el_question *q, size_t i)
{
    el_putf(out, " %c" END_OF_TURN, (char)('A' + option_at(q, i)));
}

static bool plan_question(el_plan *plan, const el_model_spec *model, const el_question *q,
                          el_buffer *text, el_error *err)
{
    const bool letters = model->readout == EL_READOUT_LETTERS;
    if (letters && !el_check_lettered_options(q, err))
        return false;
    el_put_or(text, q->instructions, EL_JSON_SPACED, el_str_of(EL_NO_INSTRUCTIONS));
    if (letters)
        put_question_for_letters(text, q);
    else
        put_question_for_names(text, q);
    return el_end_question_by_names(plan, model, q, text,
                                    letters ? put_letter : put_capitalised_name, err);
}

bool el_plan_idefics3_chat(el_plan *plan, const el_model_spec *model, const el_request *request,
                           el_buffer *text, el_error *err)
{
    const bool media = plan->images.count, state = el_is_given(request->state);
    el_put(text, EL_CONTROL("<|im_start|>") "User");
    if (media)
        el_put(text, ":");
    else
        el_put(text, state ? ": " : "");
    bool ok = el_plan_idefics3_images(plan, model, text, err);
    if (state) {
        el_put_content(text, request->state, EL_JSON_SPACED);
        el_put(text, "\nQuestion");
    }
    /* The shared prefix ends after a word or a control token, where no token crosses. */
    ok = ok && el_end_shared_prefix(plan, model, text, err);
    for (size_t j = 0; ok && j < request->question_count; j++) {
        el_put(text, media && !state ? "" : ": ");
        ok = plan_question(plan, model, &request->questions[j], text, err);
    }
    return ok;
}
