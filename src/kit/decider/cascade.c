/* A cascade: each stage gets the questions whose answers so far are below their stage's
 * threshold. */
#include "base/number.h"
#include "kit/decider/decider.h"

static bool describe(el_node *node, eligo_decider *d, el_error *err)
{
    double *thresholds = el_config_file_new(&d->config, node->inner_count, sizeof *thresholds);
    el_buffer settings = {0};
    if (!thresholds)
        return false;
    for (size_t i = 0; i + 1 < node->inner_count; i++) {
        thresholds[i] = node->inner[i].threshold;
        el_put(&settings, i ? "," : "");
        el_put_double(&settings, thresholds[i]);
    }
    el_put(&settings, "]");
    node->description.stage_thresholds = thresholds;
    return el_set_fingerprint(node, &settings, d, err);
}

/* Whether the question has no answer yet, or only one below its stage's threshold. */
static bool is_undecided(const el_node *node, const el_result_builder *builder, size_t question,
                         const size_t *answered_by)
{
    const el_question_ref q = el_question_at(builder->questions, question);
    const double *p = builder->probabilities + q.first_option;
    return !answered_by[question] ||
           p[el_winner(p, q.option_count)] < node->inner[answered_by[question] - 1].threshold;
}

static bool is_joint(const el_stage *stage)
{
    return stage->node->description.joint;
}

static eligo_request *request_for_stage(const el_node *node, size_t stage,
                                        el_result_builder *builder, const size_t *answered_by,
                                        const eligo_request *request)
{
    bool any = false;
    for (size_t i = 0; i < builder->count; i++)
        any |= is_undecided(node, builder, i, answered_by);
    if (!any)
        return NULL;
    for (size_t i = 0; i < builder->count; i++)
        if (is_joint(&node->inner[stage]) || is_undecided(node, builder, i, answered_by))
            el_result_builder_select(builder, i, 0);
    return el_result_builder_derive(builder, request);
}

static void take_answers(const el_node *node, size_t stage, el_result_builder *builder,
                         size_t *answered_by, const eligo_result *result)
{
    el_result_builder_charge(builder, result);
    for (size_t i = 0, index = 0; i < builder->count; i++) {
        const bool undecided = is_undecided(node, builder, i, answered_by);
        if (undecided) {
            size_t count;
            const double *p = eligo_result_probabilities(result, index, &count);
            const char *inner_stage = eligo_result_stage(result, index);
            memcpy(builder->probabilities + eligo_questions_offset(builder->questions, i), p,
                   count * sizeof *p);
            el_result_builder_note_stage(builder, i,
                                         inner_stage ? inner_stage : node->inner[stage].node->name);
            answered_by[i] = stage + 1;
        }
        index += undecided || is_joint(&node->inner[stage]);
    }
}

/* The request fails only if it is cancelled, or if no stage is left to answer it. */
static void take_failure(const el_node *node, size_t stage, el_result_builder *builder,
                         bool answered, eligo_result **result)
{
    const eligo_error *error = eligo_result_error(*result);
    if (eligo_error_status(error) == ELIGO_ERR_CANCELLED ||
        (!answered && stage + 1 == node->inner_count)) {
        builder->failure = *result;
        *result = NULL;
        return;
    }
    builder->fallback = el_arena_format(
        &builder->arena, "%s%s%s: %s", builder->fallback ? builder->fallback : "",
        builder->fallback ? "; " : "", node->inner[stage].node->name, eligo_error_message(error));
    if (!builder->fallback)
        el_result_builder_fail(builder, &(el_error)EL_OUT_OF_MEMORY);
}

static void run_stage(const el_node *node, size_t stage, el_round *round, size_t **answered_by)
{
    el_run_stage(&node->inner[stage], round->requests, round->count, round->results);
    for (size_t k = 0; k < round->count; k++) {
        const size_t i = round->owners[k];
        if (eligo_result_error(round->results[k]))
            take_failure(node, stage, &round->builders[i], *answered_by[i], &round->results[k]);
        else
            take_answers(node, stage, &round->builders[i], answered_by[i], round->results[k]);
    }
    el_round_clear(round);
}

static void run(el_node *node, eligo_request *const *requests, size_t count, eligo_result **results)
{
    el_round round = {0};
    size_t **answered_by = el_new(count, sizeof *answered_by); /* each question's stage, from 1 */
    const bool ok = answered_by && el_round_begin(&round, requests, count);
    for (size_t i = 0; ok && i < count; i++) {
        el_result_builder *builder = &round.builders[i];
        answered_by[i] = el_arena_new(&builder->arena, builder->count, sizeof(size_t));
        if (!answered_by[i])
            el_result_builder_fail(builder, &(el_error)EL_OUT_OF_MEMORY);
    }
    for (size_t stage = 0; ok && stage < node->inner_count; stage++) {
        for (size_t i = 0; i < count; i++)
            if (answered_by[i] && !round.builders[i].failure)
                el_round_add(&round, i,
                             request_for_stage(node, stage, &round.builders[i], answered_by[i],
                                               requests[i]));
        if (round.count)
            run_stage(node, stage, &round, answered_by);
    }
    el_round_end(&round, node, requests, count, results);
    free(answered_by);
}

el_node *el_cascade_node(eligo_decider *d, const char *name, size_t stages)
{
    static const el_node_kind kind = {.is = EL_CASCADE, .describe = describe, .run = run};
    return el_new_node(d, &kind, name, 0, stages);
}
