#include "engine/families/plan.h"

#include <assert.h>
#include <math.h>

bool el_plan_init(el_plan *plan, const el_request *request, size_t context, el_error *err)
{
    *plan = (el_plan){.order = el_new(request->option_count, sizeof *plan->order),
                      .probabilities = el_new(request->option_count, sizeof *plan->probabilities),
                      .question_tokens = el_new(request->question_count, sizeof(el_range)),
                      .option_tokens = el_new(request->option_count, sizeof(el_range)),
                      .shared_prefix.context = context,
                      .suffixes.context = context,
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
    el_image_list_free(&plan->images);
    free(plan->grids.items);
    free(plan->shared_prefix.ids);
    free(plan->suffixes.ids);
    free(plan->prompts);
    free(plan->labels);
    free(plan->question_tokens);
    free(plan->option_tokens);
    free(plan->features);
    free(plan->order);
    free(plan->probabilities);
    *plan = (el_plan){0};
}

bool el_plan_add_grid(el_plan *plan, el_error *err)
{
    el_tokens *shared_prefix = &plan->shared_prefix;
    assert(plan->grids.count < plan->images.count);
    const el_picture *picture = &plan->images.pictures[plan->grids.count];
    const size_t first = shared_prefix->count, end = first + el_picture_tokens(picture);
    if (!plan->grids.items)
        plan->grids.items = el_new(plan->images.count, sizeof(el_grid));
    if (!plan->grids.items ||
        !el_reserve(&shared_prefix->ids, &shared_prefix->capacity, end, sizeof *shared_prefix->ids))
        return el_fail_memory(err);
    const size_t position = el_text_position(el_grid_before(plan->grids, first), first);
    plan->grids.items[plan->grids.count++] = (el_grid){.first = first,
                                                       .rows = picture->grid.height,
                                                       .columns = picture->grid.width,
                                                       .position = position};
    for (; shared_prefix->count < end; shared_prefix->count++)
        shared_prefix->ids[shared_prefix->count] =
            shared_prefix->count == first ? EL_GRID_START : EL_GRID_REST;
    return true;
}

const el_digest *el_plan_key_at(const el_plan *plan, size_t token)
{
    return &plan->images.pictures[el_grid_before(plan->grids, token) - plan->grids.items].key;
}

bool el_plan_check_length(const el_plan *plan, const el_question *question, size_t more,
                          el_error *err)
{
    if (plan->shared_prefix.count + more <= plan->context)
        return true;
    if (question)
        el_error_set(
            err, ELIGO_ERR_TOO_LONG,
            "the prompt has %zu tokens, %zu of them for the state, but the model's context "
            "is %zu; shorten the state or the question",
            plan->shared_prefix.count + more, plan->shared_prefix.count, plan->context);
    else
        el_error_set(err, ELIGO_ERR_TOO_LONG,
                     "the prompt has %zu tokens before the question, but the model's context is "
                     "%zu; shorten the state",
                     plan->shared_prefix.count + more, plan->context);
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
    plan->labels[plan->label_count++] = (el_label){.row = row, .options = options};
    return true;
}

bool el_plan_add(el_plan *plan, el_prompt prompt, el_error *err)
{
    if (!el_reserve(&plan->prompts, &plan->prompt_capacity, plan->prompt_count + 1, sizeof prompt))
        return el_fail_memory(err);
    plan->prompts[plan->prompt_count++] = prompt;
    return true;
}

bool el_plan_add_prompt(el_plan *plan, el_range suffix, el_range path, double temperature,
                        el_error *err)
{
    const el_range before =
        plan->prompt_count ? plan->prompts[plan->prompt_count - 1].labels : (el_range){0, 0};
    const size_t first = before.first + before.count;
    if (plan->label_count - first < 2) {
        plan->label_count = first;
        return true;
    }
    const el_prompt prompt = {.suffix = suffix,
                              .path = path,
                              .labels = {first, plan->label_count - first},
                              .temperature = temperature,
                              .want = 1};
    return el_plan_add(plan, prompt, err);
}

bool el_plan_add_for_head(el_plan *plan, const el_question *question, el_range suffix, size_t from,
                          el_error *err)
{
    const size_t length = plan->shared_prefix.count + suffix.count;
    plan->input_tokens += length;
    return (question ? el_plan_check_length(plan, question, suffix.count, err)
                     : el_plan_check_joint_length(plan, length, err)) &&
           el_plan_add(plan,
                       (el_prompt){.suffix = suffix, .want = length - from, .question = question},
                       err);
}

void el_plan_end_option(el_plan *plan, const el_question *q, size_t k, size_t first)
{
    plan->option_tokens[q->first_option + k] =
        (el_range){plan->shared_prefix.count + plan->suffixes.count - first - 1, 1};
}

bool el_plan_add_for_options(el_plan *plan, const el_question *q, size_t first, el_error *err)
{
    return el_plan_add_for_head(plan, q, (el_range){first, plan->suffixes.count - first},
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
    if (question->type != ELIGO_NOUL)
        return;
    plan->order[question->first_option] = question->first_option + 1;
    plan->order[question->first_option + 1] = question->first_option;
}
