/* Shared by the nodes that build their results from other results: their info, the result builder,
 * and rounds of derived requests. */
#include <assert.h>
#include <inttypes.h>

#include "kit/common/errors.h"
#include "kit/decider/decider.h"

static double number_of(const el_json *info, const char *key)
{
    double number;
    return el_json_double(el_json_get(info, key), &number) ? number : 0;
}

/* A model that two stages share is counted twice. */
static void put_sum(el_buffer *out, const el_node *node, const char *key)
{
    double sum = 0;
    for (size_t i = 0; i < node->inner_count; i++)
        sum += number_of(node->inner[i].node->info, key);
    el_put_member_count(out, key, (uint64_t)sum);
}

static void put_any(el_buffer *out, const el_node *node, const char *key)
{
    bool any = false;
    for (size_t i = 0; i < node->inner_count; i++)
        any |= el_json_truthy(el_json_get(node->inner[i].node->info, key));
    el_putf(out, ",\"%s\":%s", key, any ? "true" : "false");
}

void el_describe_over(el_buffer *out, const el_node *node, el_str settings)
{
    static const char identity_keys[][12] = {"identity", "family", "readout"};
    uint64_t identity = el_hash(EL_HASH_START, settings.data, settings.size);
    const el_json *inputs = NULL;
    el_put(out, ",\"over\":[");
    for (size_t i = 0; i < node->inner_count; i++) {
        const el_json *info = node->inner[i].node->info,
                      *inner_inputs = el_json_get(info, "inputs");
        for (size_t m = 0; m < EL_COUNT(identity_keys); m++) {
            const el_str value = el_json_str(el_json_get(info, identity_keys[m]));
            identity = el_hash(identity, value.data, value.size + 1);
        }
        if (el_json_size(inner_inputs, EL_JSON_ARRAY) > el_json_size(inputs, EL_JSON_ARRAY))
            inputs = inner_inputs;
        el_put_json_comma(out);
        el_put(out, node->inner[i].node->info_text);
    }
    el_putf(out, "],\"identity\":\"%016" PRIx64 "\"", identity);
    el_put_member_json(out, el_str_of("inputs"), inputs);
    put_any(out, node, "joint");
    put_any(out, node, "remote");
    put_sum(out, node, "memory_bytes");
    put_sum(out, node, "tower_bytes");
    put_sum(out, node, "gpu_bytes");
    put_sum(out, node, "file_bytes");
}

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

eligo_request *el_result_builder_derive(el_result_builder *builder, const eligo_request *from)
{
    eligo_questions *selection;
    eligo_request *derived = NULL;
    eligo_error *error = NULL;
    eligo_status status =
        eligo_questions_select(&selection, builder->questions, builder->selected,
                               builder->first_options, builder->selected_count, &error);
    if (status == ELIGO_OK)
        status = eligo_request_derive_for(&derived, from, selection, &error);
    check_status(builder, status, &error);
    eligo_questions_free(selection);
    builder->selected_count = 0;
    return derived;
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
