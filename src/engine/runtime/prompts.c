/* What a model reads, for people to see. */
#include <stdlib.h>

#include "base/system.h"
#include "engine/runtime/engine.h"
#include "engine/runtime/error.h"

const char *eligo_model_caveat(const eligo_model *model, const eligo_questions *questions)
{
    const char *caveat = NULL;
    if (!model || !questions || !model->spec.family->caveat)
        return NULL;
    const el_question_set *set = el_question_set_of(questions);
    for (size_t i = 0; i < set->count && !caveat; i++)
        caveat = model->spec.family->caveat(&model->spec, &set->questions[i]);
    return caveat;
}

static const char *question_of(const el_plan *plan, const el_prompt *prompt,
                               const el_request *request)
{
    if (!prompt->labels.count)
        return prompt->question ? prompt->question->id.data : NULL;
    const el_question *q = request->questions;
    while (plan->labels[prompt->labels.first].options.first >= q->first_option + q->option_count)
        q++;
    return q->id.data;
}

/* A prompt that reads a name may end within a character. */
static void end_at_character(el_buffer *text)
{
    const size_t valid = el_utf8_valid_size(el_buffer_str(text));
    if (valid == text->size)
        return;
    el_buffer_cut(text, valid);
    el_put_code_point(text, 0xFFFD);
}

static void put_prompt(el_buffer *text, int32_t *tokens, const el_plan *plan,
                       const el_prompt *prompt, const el_tokenizer *tokenizer)
{
    el_put(text, "");
    for (size_t i = 0; i < el_prompt_length(plan, prompt); i++) {
        tokens[i] = el_prompt_token(plan, prompt, i);
        const el_grid *grid = tokens[i] == EL_GRID_START ? el_grid_before(plan->grids, i) : NULL;
        if (tokens[i] >= 0)
            el_put_token(text, tokenizer, tokens[i]);
        else if (grid)
            el_putf(text, "[a picture of %zu x %zu tokens]", grid->columns, grid->rows);
    }
    end_at_character(text);
}

static bool give_prompts(const eligo_model *model, const eligo_request *request,
                         eligo_prompt_fn *take, void *context, el_error *err)
{
    el_plan plan;
    bool ok = el_plan_only(&plan, model, request, false, (el_stop){0}, err);
    for (size_t i = 0; ok && i < plan.prompt_count; i++) {
        const el_prompt *prompt = &plan.prompts[i];
        const size_t count = el_prompt_length(&plan, prompt);
        int32_t *tokens = el_new(count, sizeof *tokens);
        el_buffer text = {0};
        if (tokens)
            put_prompt(&text, tokens, &plan, prompt, model->spec.tokenizer);
        ok = (tokens || el_fail_memory(err)) && el_buffer_ok(&text, err);
        if (ok)
            take(context, question_of(&plan, prompt, &request->request), text.data, text.size,
                 tokens, count);
        el_buffer_free(&text);
        free(tokens);
    }
    el_end_plan(&plan, model);
    return ok;
}

eligo_status eligo_model_prompts(const eligo_model *model, const eligo_request *request,
                                 eligo_prompt_fn *take, void *context, eligo_error **error)
{
    el_error err;
    fenv_t host;
    el_float_enter(&host);
    const bool ok = model && request && take ? give_prompts(model, request, take, context, &err)
                                             : el_fail_null(&err);
    el_float_leave(&host);
    return ok ? ELIGO_OK : el_error_export(&err, error);
}
