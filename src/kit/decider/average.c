/* The mean of a decider's answers over several orders of each choice's options. */
#include <assert.h>
#include <math.h>

#include "kit/common/orders.h"
#include "kit/decider/decider.h"

static bool describe(el_node *node, eligo_decider *d, el_error *err)
{
    el_buffer settings = {0};
    node->description.orders = *(size_t *)node->impl;
    el_put_char(&settings, 'o');
    el_put_char(&settings, (char)node->description.orders);
    return el_set_fingerprint(node, &settings, d, err);
}

/* A joint model reads its questions together, so it gets all of them in every order. */
static bool is_asked(const el_node *node, const el_question_ref *q, size_t order)
{
    return order < el_order_count(q, *(size_t *)node->impl) || node->description.joint;
}

/* NULL if no question has so many orders. */
static eligo_request *reorder(const el_node *node, el_result_builder *builder, size_t order,
                              const eligo_request *request)
{
    const size_t orders = *(size_t *)node->impl;
    bool any = false;
    for (size_t i = 0; i < builder->count; i++) {
        const el_question_ref q = el_question_at(builder->questions, i);
        any |= order < el_order_count(&q, orders);
    }
    if (!any)
        return NULL;
    for (size_t i = 0; i < builder->count; i++) {
        const el_question_ref q = el_question_at(builder->questions, i);
        if (is_asked(node, &q, order))
            el_result_builder_select(builder, i, el_order_start(&q, order, orders));
    }
    return el_result_builder_derive(builder, request);
}

static void add_answers(const el_node *node, el_result_builder *builder, size_t order,
                        const eligo_result *result)
{
    const size_t orders = *(size_t *)node->impl;
    el_result_builder_charge(builder, result);
    for (size_t i = 0, index = 0; i < builder->count; i++) {
        const el_question_ref q = el_question_at(builder->questions, i);
        const double *p = eligo_result_probabilities(result, index, NULL);
        const size_t count = el_order_count(&q, orders), start = el_order_start(&q, order, orders);
        for (size_t k = 0; order < count && k < q.option_count; k++) {
            double *sum = &builder->probabilities[q.first_option + (start + k) % q.option_count];
            *sum = fmin(1, *sum + p[k] / (double)count);
        }
        if (!order)
            el_result_builder_note_stage(builder, i, eligo_result_stage(result, index));
        index += is_asked(node, &q, order);
    }
}

static void run(el_node *node, eligo_request *const *requests, size_t count, eligo_result **results)
{
    el_node *inner = node->inner->node;
    el_round round;
    const bool ok = el_round_begin(&round, requests, count);
    for (size_t order = 0; ok && order < *(size_t *)node->impl; order++) {
        for (size_t i = 0; i < count; i++)
            if (!round.builders[i].failure)
                el_round_add(&round, i, reorder(node, &round.builders[i], order, requests[i]));
        inner->kind->run(inner, round.requests, round.count, round.results);
        for (size_t k = 0; k < round.count; k++) {
            el_result_builder *builder = &round.builders[round.owners[k]];
            if (eligo_result_error(round.results[k])) {
                builder->failure = round.results[k];
                round.results[k] = NULL;
            } else {
                add_answers(node, builder, order, round.results[k]);
            }
        }
        el_round_clear(&round);
    }
    el_round_end(&round, node, requests, count, results);
}

el_node *el_average_node(eligo_decider *d, const char *name, el_node *inner, size_t orders)
{
    static const el_node_kind kind = {.is = EL_AVERAGE, .describe = describe, .run = run};
    assert(orders >= 1 && orders <= EL_MAX_ORDERS); /* describe() hashes it as one byte */
    el_node *node = el_new_node(d, &kind, name, sizeof orders, 1);
    if (node) {
        node->inner->node = inner;
        *(size_t *)node->impl = orders;
    }
    return node;
}
