#include "engine/runtime/limits.h"

enum { MAX_BYTES_A_TOKEN = 32, USUAL_BYTES_A_TOKEN = 8 };

typedef struct {
    size_t total, longest;
    const el_question *longest_question; /* NULL if the state is the longest */
} text_sizes;

static size_t size_of(const el_question *q)
{
    size_t size = el_json_text_size(q->instructions, true);
    for (size_t i = 0; i < q->option_count; i++)
        size += q->options[i].key.size + el_json_text_size(q->options[i].description, true);
    return size;
}

static text_sizes measure(const el_request *request)
{
    const size_t state = el_json_text_size(request->state, true);
    text_sizes sizes = {.total = state, .longest = state};
    for (const el_question *q = request->questions;
         q < request->questions + request->question_count; q++) {
        const size_t size = size_of(q);
        sizes.total += size;
        if (size > sizes.longest) {
            sizes.longest = size;
            sizes.longest_question = q;
        }
    }
    return sizes;
}

static bool blame_longest(text_sizes sizes, el_error *err)
{
    return el_blame(err, sizes.longest_question, sizes.longest_question ? "" : "state");
}

bool el_check_text_sizes(const eligo_request *request, const el_model_spec *model, el_error *err)
{
    const text_sizes sizes = measure(&request->request);
    const size_t context = model->context, limit = request->max_tokens;
    if (sizes.longest / MAX_BYTES_A_TOKEN > context) {
        (void)el_fail_over(err, ELIGO_ERR_TOO_LONG, context,
                           "it has %zu bytes, which is over %d for each of the %zu tokens of the "
                           "model's context; shorten the %s",
                           sizes.longest, MAX_BYTES_A_TOKEN, context,
                           sizes.longest_question ? "question" : "state");
        return blame_longest(sizes, err);
    }
    if (model->joint && sizes.total / MAX_BYTES_A_TOKEN > context)
        return el_fail_over(
            err, ELIGO_ERR_TOO_LONG, context,
            "the state and all the questions have %zu bytes, which is over %d for each of the %zu "
            "tokens of the model's context; shorten the state, or ask fewer at once",
            sizes.total, MAX_BYTES_A_TOKEN, context);
    return !limit || sizes.total / USUAL_BYTES_A_TOKEN <= limit ||
           el_fail_over(err, ELIGO_ERR_TOO_LONG, limit,
                        "the request has %zu bytes of text, which is over %d for each of the %zu "
                        "tokens that a request may have; split it",
                        sizes.total, USUAL_BYTES_A_TOKEN, limit);
}

bool el_blame_long_text(const eligo_request *request, el_error *err)
{
    return strcmp(err->field, EL_SOME_TEXT) == 0 && blame_longest(measure(&request->request), err);
}

bool el_check_token_count(const eligo_request *request, const el_plan *plan, el_error *err)
{
    const size_t limit = request->max_tokens;
    size_t total = 0;
    for (size_t i = 0; i < plan->prompt_count; i++)
        total += el_prompt_length(plan, &plan->prompts[i]);
    return !limit || total <= limit ||
           el_fail_over(
               err, ELIGO_ERR_TOO_LONG, limit,
               "the request's prompts have %zu tokens together, and the limit is %zu; each "
               "question reads the whole state, so ask fewer at once",
               total, limit);
}
