/* What a family makes of a request: prompts, and how their last rows become probabilities.
 *
 * A prompt is the plan's stem, then a tail, then a path. Its labels are rows of the readout matrix.
 * The softmax over their logits multiplies into the options that each label stands for. */
#ifndef EL_PLAN_H
#define EL_PLAN_H

#include "backends/backend.h"
#include "media/scene.h"
#include "protocol/request.h"
#include "text/tokenizer.h"

typedef struct {
    size_t first, count;
} el_range;

typedef struct {
    size_t row;
    el_range options; /* of el_plan.order */
} el_label;

typedef struct {
    el_range tail, path; /* of el_plan.rest */
    el_range labels;
    double temperature;
} el_prompt;

typedef struct {
    el_tokens stem, rest;
    size_t head; /* the stem's leading tokens that all requests have */
    el_scene scene;
    el_grids
        grids; /* where the stem has the scene's pictures; the engine gives them their sights */
    el_prompt *prompts;
    size_t prompt_count, prompt_capacity;
    el_label *labels;
    size_t label_count, label_capacity;

    /* By the options' places in the request */
    size_t *order;         /* at first 0, 1, 2, ... */
    double *probabilities; /* at first 1 */

    size_t context, input_tokens;
} el_plan;

/* Free the plan even after a failure. */
bool el_plan_init(el_plan *plan, const el_request *request, size_t context, el_error *err);
void el_plan_free(el_plan *plan);

/* Appends the tokens of the scene's next picture to the stem. */
bool el_plan_add_grid(el_plan *plan, el_error *err);

/* What tells apart the pictures whose grids start at this token of the stem. */
const el_digest *el_plan_key_at(const el_plan *plan, size_t token);

/* Fails if the stem and `more` tokens are over the context. `question` is NULL for the stem. */
bool el_plan_check_length(const el_plan *plan, const el_question *question, size_t more,
                          el_error *err);

/* Labels are added first, and the next prompt takes them. A prompt with one label is left out,
 * since its answer is known. */
bool el_plan_add_label(el_plan *plan, size_t row, el_range options, el_error *err);
bool el_plan_add_prompt(el_plan *plan, el_range tail, el_range path, double temperature,
                        el_error *err);

static inline size_t el_prompt_length(const el_plan *plan, const el_prompt *prompt)
{
    return plan->stem.count + prompt->tail.count + prompt->path.count;
}

static inline int32_t el_prompt_token(const el_plan *plan, const el_prompt *prompt, size_t position)
{
    if (position < plan->stem.count)
        return plan->stem.ids[position];
    position -= plan->stem.count;
    return plan->rest
        .ids[position < prompt->tail.count ? prompt->tail.first + position
                                           : prompt->path.first + position - prompt->tail.count];
}

#endif
