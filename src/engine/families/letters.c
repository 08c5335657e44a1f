#include "engine/families/letters.h"

bool el_use_output_matrix(el_model_spec *model, el_error *err)
{
    const el_checkpoint *checkpoint = &model->checkpoint;
    const char *name = checkpoint->gguf ? "output.weight" : "lm_head.weight";
    if (el_find_tensor(checkpoint, "language_model.lm_head.weight")) /* as MLX names it */
        name = "language_model.lm_head.weight";
    const el_json *tied = el_json_get(checkpoint->settings, "tie_word_embeddings");
    model->readout_matrix = model->backbone.embedding;
    if (!el_find_tensor(checkpoint, name) && !el_json_is(tied, EL_JSON_FALSE))
        return true;
    return el_require_tensor(&model->readout_matrix, checkpoint, name, model->backbone.vocabulary,
                             model->backbone.width, err);
}

/* Skips a code that is not a single token. */
static bool add_code(el_model_spec *model, const char text[3], el_error *err)
{
    el_codes *codes = model->impl;
    el_tokens tokens = {0};
    const bool ok = el_tokenize(model->tokenizer, el_str_of(text), &tokens, err);
    if (ok && tokens.count == 1) {
        memcpy(codes->text[codes->count], text, sizeof *codes->text);
        codes->rows[codes->count++] = (size_t)*tokens.ids;
    }
    free(tokens.ids);
    return ok;
}

bool el_bind_letters(el_model_spec *model, const char *letters, el_error *err)
{
    for (size_t i = 0; letters[i]; i++) {
        if (!add_code(model, (char[3]){letters[i]}, err))
            return false;
        if (((el_codes *)model->impl)->count == i)
            return el_fail(err, ELIGO_ERR_UNSUPPORTED, "the letter %c is not a token", letters[i]);
    }
    return true;
}

bool el_bind_codes(el_model_spec *model, el_error *err)
{
    static const char alphabet[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZ";
    const el_codes *codes = model->impl;
    const size_t n = strlen(alphabet);
    bool ok = el_bind_letters(model, alphabet, err);
    for (size_t i = 0; ok && i < n * n && codes->count < EL_MAX_OPTIONS; i++)
        ok = add_code(model, (char[3]){alphabet[i / n], alphabet[i % n]}, err);
    return ok;
}

bool el_check_options(const el_model_spec *model, const el_request *request, el_error *err)
{
    const size_t max_options = ((const el_codes *)model->impl)->count;
    for (const el_question *q = request->questions;
         q < request->questions + request->question_count; q++)
        if (q->option_count > max_options) {
            (void)el_fail_over(err, ELIGO_ERR_REQUEST, max_options,
                               "a model of the %s family takes at most %zu options, but got %zu",
                               model->family->name, max_options, q->option_count);
            return el_blame(err, q, "criteria");
        }
    return true;
}

bool el_check_lettered_options(const el_question *q, el_error *err)
{
    enum { LETTERS = 26 };
    if (q->option_count <= LETTERS)
        return true;
    el_error_set(err, ELIGO_ERR_REQUEST,
                 "a chat model read by letters takes at most 26 options, but got %zu; set the "
                 "readout to names, which takes 255",
                 q->option_count);
    err->limit = LETTERS;
    return el_blame(err, q, "criteria");
}

bool el_end_system_prefix(el_plan *plan, const el_model_spec *model, el_buffer *text, el_error *err)
{
    const bool ok = el_prompt_flush(text, model->tokenizer, &plan->shared_prefix, err);
    plan->system_prefix = plan->shared_prefix.count;
    return ok;
}

bool el_end_shared_prefix(el_plan *plan, const el_model_spec *model, el_buffer *text, el_error *err)
{
    return el_prompt_flush(text, model->tokenizer, &plan->shared_prefix, err) &&
           el_plan_check_length(plan, NULL, 0, err);
}

bool el_end_suffix(el_range *suffix, el_plan *plan, const el_model_spec *model,
                   const el_question *q, el_buffer *text, el_error *err)
{
    suffix->first = plan->suffixes.count;
    if (!el_prompt_flush(text, model->tokenizer, &plan->suffixes, err))
        return false;
    suffix->count = plan->suffixes.count - suffix->first;
    plan->input_tokens += plan->shared_prefix.count + suffix->count;
    return el_plan_check_length(plan, q, suffix->count, err);
}

bool el_end_question(el_plan *plan, const el_model_spec *model, const el_question *q,
                     el_buffer *text, el_error *err)
{
    const el_codes *codes = model->impl;
    el_range suffix;
    for (size_t k = 0; k < q->option_count; k++) {
        if (!el_plan_add_label(plan, codes->rows[k], (el_range){q->first_option + k, 1}, err))
            return false;
        plan->labels[plan->label_count - 1].bias = el_bias(&model->calibration, q, k);
    }
    return el_end_suffix(&suffix, plan, model, q, text, err) &&
           el_plan_add_prompt(plan, suffix, (el_range){0},
                              el_temperature(&model->calibration, q, plan->images.count), err);
}
