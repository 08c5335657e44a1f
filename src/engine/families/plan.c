#include "engine/families/plan.h"

#include <math.h>

bool el_plan_init(el_plan *plan, const el_request *request, size_t context, el_error *err)
{
    *plan = (el_plan){.order = el_new(request->option_count, sizeof *plan->order),
                      .probabilities = el_new(request->option_count, sizeof *plan->probabilities),
                      .question_tokens = el_new(request->question_count, sizeof(el_range)),
                      .option_tokens = el_new(request->option_count, sizeof(el_range)),
                      .context = context};
    if (!plan->question_tokens || !plan->option_tokens || !plan->order || !plan->probabilities)
        return el_fail_memory(err);
    for (size_t i = 0; i < request->option_count; i++) {
        plan->order[i] = i;
        plan->probabilities[i] = 1;
    }
    return true;
}

void el_plan_free(el_plan *plan)
{
    el_scene_free(&plan->scene);
    free(plan->grids.items);
    free(plan->stem.ids);
    free(plan->rest.ids);
    free(plan->prompts);
    free(plan->labels);
    free(plan->question_tokens);
    free(plan->option_tokens);
    free(plan->order);
    free(plan->probabilities);
    *plan = (el_plan){0};
}

bool el_plan_add_grid(el_plan *plan, el_error *err)
{
    el_tokens *stem = &plan->stem;
    const el_size size = plan->scene.pictures[plan->grids.count].size;
    const size_t first = stem->count, end = first + el_tokens_of(size);
    if (!plan->grids.items)
        plan->grids.items = el_new(plan->scene.count, sizeof(el_grid));
    if (!plan->grids.items || !el_reserve(&stem->ids, &stem->capacity, end, sizeof *stem->ids))
        return el_fail_memory(err);
    const size_t position = el_text_position(el_grid_before(plan->grids, first), first);
    plan->grids.items[plan->grids.count++] =
        (el_grid){first, size.height / EL_TOKEN_SIDE, size.width / EL_TOKEN_SIDE, position};
    for (; stem->count < end; stem->count++)
        stem->ids[stem->count] = stem->count == first ? EL_GRID_START : EL_GRID_REST;
    return true;
}

const el_digest *el_plan_key_at(const el_plan *plan, size_t token)
{
    return &plan->scene.pictures[el_grid_before(plan->grids, token) - plan->grids.items].key;
}

bool el_plan_check_length(const el_plan *plan, const el_question *question, size_t more,
                          el_error *err)
{
    if (plan->stem.count + more <= plan->context)
        return true;
    if (question)
        el_error_set(
            err, ELIGO_ERR_TOO_LONG,
            "the prompt has %zu tokens, %zu of them for the state, but the model's context "
            "is %zu; shorten the state or the question",
            plan->stem.count + more, plan->stem.count, plan->context);
    else
        el_error_set(err, ELIGO_ERR_TOO_LONG,
                     "the prompt has %zu tokens before the question, but the model's context is "
                     "%zu; shorten the state",
                     plan->stem.count + more, plan->context);
    err->limit = plan->context;
    return el_blame(err, question, question ? "" : "state");
}

bool el_plan_check_joint_length(const el_plan *plan, size_t length, el_error *err)
{
    return length <= plan->context ||
           el_fail_over(err, ELIGO_ERR_TOO_LONG, plan->context,
                        "the prompt has %zu tokens, with the state and all the questions, but the "
                        "model's context is %zu; shorten the state, or ask fewer at once",
                        length, plan->context);
}

bool el_plan_add_label(el_plan *plan, size_t row, el_range options, el_error *err)
{
    if (!el_reserve(&plan->labels, &plan->label_capacity, plan->label_count + 1, sizeof(el_label)))
        return el_fail_memory(err);
    plan->labels[plan->label_count++] = (el_label){row, options};
    return true;
}

static bool add(el_plan *plan, el_prompt prompt, el_error *err)
{
    if (!el_reserve(&plan->prompts, &plan->prompt_capacity, plan->prompt_count + 1, sizeof prompt))
        return el_fail_memory(err);
    plan->prompts[plan->prompt_count++] = prompt;
    return true;
}

bool el_plan_add_prompt(el_plan *plan, el_range tail, el_range path, double temperature,
                        el_error *err)
{
    const el_range before =
        plan->prompt_count ? plan->prompts[plan->prompt_count - 1].labels : (el_range){0, 0};
    const size_t first = before.first + before.count;
    if (plan->label_count - first < 2) {
        plan->label_count = first;
        return true;
    }
    return add(plan, (el_prompt){tail, path, {first, plan->label_count - first}, temperature, 1},
               err);
}

bool el_plan_add_for_head(el_plan *plan, const el_question *question, el_range tail, size_t from,
                          el_error *err)
{
    const size_t length = plan->stem.count + tail.count;
    plan->input_tokens += length;
    return (question ? el_plan_check_length(plan, question, tail.count, err)
                     : el_plan_check_joint_length(plan, length, err)) &&
           add(plan, (el_prompt){tail, .want = length - from, .question = question}, err);
}

void el_plan_end_option(el_plan *plan, const el_question *q, size_t k, size_t first)
{
    plan->option_tokens[q->first_option + k] =
        (el_range){plan->stem.count + plan->rest.count - first - 1, 1};
}

bool el_plan_add_for_options(el_plan *plan, const el_question *q, size_t first, el_error *err)
{
    return el_plan_add_for_head(plan, q, (el_range){first, plan->rest.count - first},
                                plan->option_tokens[q->first_option].first, err);
}

void el_softmax(double *values, size_t count, double temperature)
{
    double largest = -HUGE_VAL, sum = 0;
    for (size_t i = 0; i < count; i++)
        largest = fmax(largest, values[i]);
    for (size_t i = 0; i < count; i++) {
        values[i] = exp((values[i] - largest) / temperature);
        sum += values[i];
    }
    for (size_t i = 0; i < count; i++)
        values[i] /= sum;
}

void el_plan_true_first(el_plan *plan, const el_question *question)
{
    if (question->type != EL_NOUL)
        return;
    plan->order[question->first_option] = question->first_option + 1;
    plan->order[question->first_option + 1] = question->first_option;
}
