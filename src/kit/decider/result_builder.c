/* Shared by the nodes that build their results from other results: the result builder, and rounds
 * of derived requests. */
#include <assert.h>

#include "kit/common/errors.h"
#include "kit/decider/decider.h"

void el_result_builder_fail(el_result_builder *builder, const el_error *err)
{
    if (!builder->failure)
        builder->failure = eligo_result_new_failure(err->status, err->message);
}

static bool check_status(el_result_builder *builder, eligo_status status, eligo_error *const *error)
{
    el_error err;
    if (!el_check(status, error, &err))
        el_result_builder_fail(builder, &err);
    return status == ELIGO_OK;
}

static void *check_allocation(el_result_builder *builder, void *allocated)
{
    if (!allocated)
        el_result_builder_fail(builder, &(el_error)EL_OUT_OF_MEMORY);
    return allocated;
}

static void *allocate(el_result_builder *builder, size_t count, size_t size)
{
    return check_allocation(builder, el_arena_new(&builder->arena, count, size));
}

bool el_result_builder_begin(el_result_builder *builder, const eligo_request *request)
{
    el_error err;
    if (!request) {
        (void)el_fail_null(&err);
        el_result_builder_fail(builder, &err);
        return false;
    }
    builder->questions = eligo_request_question_set(request);
    builder->count = eligo_questions_count(builder->questions);
    builder->probabilities = allocate(builder, el_option_total(builder->questions), sizeof(double));
    builder->stages = allocate(builder, builder->count, sizeof(char *));
    builder->selected = allocate(builder, builder->count, sizeof(size_t));
    builder->first_options = allocate(builder, builder->count, sizeof(size_t));
    return !builder->failure;
}

void el_result_builder_charge(el_result_builder *builder, const eligo_result *result)
{
    for (eligo_measure m = 0; m < EL_COUNT(builder->measures); m++)
        builder->measures[m] += eligo_result_measure(result, m);
    if (eligo_result_fallback(result) && !builder->fallback)
        builder->fallback = check_allocation(
            builder, el_arena_copy(&builder->arena, el_str_of(eligo_result_fallback(result))));
}

void el_result_builder_note_stage(el_result_builder *builder, size_t question, const char *stage)
{
    assert(question < builder->count);
    if (stage)
        builder->stages[question] =
            check_allocation(builder, el_arena_copy(&builder->arena, el_str_of(stage)));
}

void el_result_builder_select(el_result_builder *builder, size_t question, size_t first_option)
{
    assert(builder->selected_count < builder->count);
    builder->selected[builder->selected_count] = question;
    builder->first_options[builder->selected_count++] = first_option;
}

eligo_request *el_result_builder_derive_among(el_result_builder *builder, const eligo_request *from,
                                              const eligo_questions *questions)
{
    eligo_questions *selection = NULL;
    eligo_request *derived = NULL;
    eligo_error *error = NULL;
    eligo_status status = ELIGO_OK;
    if (builder->selected_count)
        status = eligo_questions_select(&selection, questions, builder->selected,
                                        builder->first_options, builder->selected_count, &error);
    if (status == ELIGO_OK)
        status =
            eligo_request_derive_for(&derived, from, selection ? selection : questions, &error);
    check_status(builder, status, &error);
    eligo_questions_free(selection);
    builder->selected_count = 0;
    return derived;
}

eligo_request *el_result_builder_derive(el_result_builder *builder, const eligo_request *from)
{
    assert(builder->selected_count > 0);
    return el_result_builder_derive_among(builder, from, builder->questions);
}

eligo_result *el_result_builder_end(el_result_builder *builder, const el_node *node,
                                    const eligo_request *request)
{
    eligo_result *result = builder->failure;
    if (!result) {
        result = eligo_result_new(request, builder->probabilities,
                                  (size_t)builder->measures[ELIGO_INPUT_TOKENS], node->options);
        for (eligo_measure m = 0; m < EL_COUNT(builder->measures); m++)
            eligo_result_set_measure(result, m, builder->measures[m]);
        for (size_t i = 0; i < builder->count; i++)
            eligo_result_set_stage(result, i, builder->stages[i]);
        eligo_result_set_fallback(result, builder->fallback);
    }
    el_arena_free(&builder->arena);
    return result;
}

bool el_round_begin(el_round *round, eligo_request *const *requests, size_t count)
{
    *round = (el_round){.owners = el_new(count, sizeof(size_t)),
                        .requests = el_new(count, sizeof(eligo_request *)),
                        .results = el_new(count, sizeof(eligo_result *))};
    if (round->owners && round->requests && round->results)
        round->builders = el_new(count, sizeof(el_result_builder));
    for (size_t i = 0; round->builders && i < count; i++)
        el_result_builder_begin(&round->builders[i], requests[i]);
    return round->builders;
}

void el_round_add(el_round *round, size_t owner, eligo_request *derived)
{
    if (!derived)
        return;
    round->owners[round->count] = owner;
    round->requests[round->count++] = derived;
}

void el_round_clear(el_round *round)
{
    for (; round->count; round->count--) {
        eligo_result_free(round->results[round->count - 1]);
        eligo_request_free(round->requests[round->count - 1]);
    }
}

void el_round_end(el_round *round, const el_node *node, eligo_request *const *requests,
                  size_t count, eligo_result **results)
{
    assert(round->count == 0); /* el_round_clear() has freed the derived requests */
    for (size_t i = 0; i < count; i++)
        results[i] = round->builders ? el_result_builder_end(&round->builders[i], node, requests[i])
                                     : eligo_result_new_failure(ELIGO_ERR_MEMORY, "out of memory");
    free(round->builders);
    free(round->owners);
    free(round->requests);
    free(round->results);
}
