#include "app/router/routing.h"

#include <math.h>

#include "app/router/chat.h"
#include "base/system.h"
#include "kit/common/errors.h"
#include "protocol/refusal.h"
#include "protocol/reply.h"

static void make_call(void *context)
{
    rt_call *c = context;
    const rt_routes *routes = c->routing->routes;
    const double start = el_now();
    double limit = 0;
    el_buffer json = {0};
    eligo_questions *questions = NULL;
    eligo_error *error = NULL;
    el_putf(&json, "{\"state\":%s%s}", c->state.data, c->first->media ? c->media.data : "");
    for (size_t i = 0; i < c->count; i++)
        limit = fmax(limit, routes->signals[c->questions[i]].timeout);
    c->ok = el_buffer_ok(&json, &c->err) &&
            el_check(eligo_questions_select(&questions, routes->question_set, c->questions, NULL,
                                            c->count, &error),
                     &error, &c->err) &&
            el_check(eligo_request_parse_for(&c->request, questions, json.data, json.size, NULL,
                                             NULL, 0, &error),
                     &error, &c->err);
    eligo_questions_free(questions);
    if (!c->routing->ignore_timeouts)
        eligo_request_set_deadline(c->request, start + limit - el_now());
    c->ok = c->ok && c->routing->ask(c->routing->context, c->first->decider, c->request, &c->result,
                                     &c->err);
    c->seconds = el_now() - start;
    el_buffer_free(&json);
}

static bool take_answers(rt_routing *r, const rt_call *c)
{
    for (size_t i = 0; i < c->count; i++) {
        const size_t q = c->questions[i];
        const bool late = !r->ignore_timeouts && c->seconds > r->routes->signals[q].timeout;
        size_t count;
        const double *p = eligo_result_probabilities(c->result, i, &count);
        double *kept = c->ok && !late ? el_arena_new(&r->arena, count, sizeof *kept) : NULL;
        r->seconds[q] = c->seconds;
        r->answers[q] = kept ? memcpy(kept, p, count * sizeof *p) : NULL;
        r->faults[q] = NULL;
        if (late)
            r->faults[q] = "the decider was late";
        else if (!c->ok)
            r->faults[q] = el_arena_copy(&r->arena, el_str_of(c->err.message));
        if (!kept && !r->faults[q])
            return false;
    }
    return true;
}

/* Asks those of the questions in [first, end) that are used. Each decider's call has its own
 * thread, so they run in parallel. */
static bool ask(rt_routing *r, size_t first, size_t end, el_str state, el_str media)
{
    rt_call *calls = r->calls + r->call_count;
    size_t count = 0;
    bool ok = true;
    for (size_t q = first; ok && q < end; q++) {
        const rt_signal *s = &r->routes->signals[q];
        rt_call *c = calls;
        if (!r->routes->used[q])
            continue;
        while (c < calls + count &&
               (strcmp(c->first->decider, s->decider) != 0 || c->first->media != s->media))
            c++;
        if (c == calls + count)
            calls[count++] =
                (rt_call){.routing = r,
                          .first = s,
                          .questions = el_arena_new(&r->arena, end - q, sizeof(size_t)),
                          .state = state,
                          .media = media};
        ok = c->questions != NULL;
        if (ok)
            c->questions[c->count++] = q;
    }
    /* This thread makes the first call itself, and any whose thread cannot start. */
    for (size_t i = count; ok && i--;)
        if (!i || !el_thread_start(&calls[i].thread, make_call, &calls[i], &calls[i].err))
            make_call(&calls[i]);
    if (ok)
        r->call_count += count;
    for (size_t i = 0; i < count; i++) {
        el_thread_join(&calls[i].thread);
        ok = ok && take_answers(r, &calls[i]);
    }
    return ok;
}

static void match_route(rt_routing *r)
{
    for (size_t i = 0; i < r->routes->route_count; i++) {
        const rt_route *route = &r->routes->routes[i];
        r->truths[i] = rl_evaluate(route->rule, r->routes->question_set, r->answers, NULL);
        if (!r->route && (r->truths[i] == RL_TRUE ||
                          (r->truths[i] == RL_UNKNOWN && route->on_unknown != RT_NO_MATCH))) {
            r->route = route;
            r->refused = r->truths[i] == RL_UNKNOWN && route->on_unknown == RT_FAIL_REQUEST;
        }
    }
}

/* Orders the back ends to try: the chosen candidate, and then the route's others in their order. A
 * chat that matched a route never falls back to a back end outside it. */
static bool set_order(rt_routing *r)
{
    const rt_route *route = r->route;
    const double *p = route && route->choice != SIZE_MAX ? r->answers[route->choice] : NULL;
    r->order_count = route ? route->candidate_count : 1;
    r->order = el_arena_new(&r->arena, r->order_count, sizeof(rt_backend *));
    const size_t chosen = p ? el_winner(p, r->order_count) : 0;
    r->top_probability = p ? p[chosen] : -1;
    if (!r->order)
        return false;
    r->order[0] = route ? route->candidates[chosen] : r->routes->default_backend;
    for (size_t i = 0, next = 1; route && i < route->candidate_count; i++)
        if (i != chosen)
            r->order[next++] = route->candidates[i];
    return true;
}

bool rt_route_chat(rt_routing *r, const el_json *chat, el_error *err)
{
    const rt_routes *routes = r->routes;
    const el_json *messages = el_json_get(chat, "messages");
    const size_t count = eligo_questions_count(routes->question_set);
    const double start = el_now();
    el_buffer state = {0}, media = {0};
    bool wants_media = false;
    if (!el_json_size(messages, EL_JSON_ARRAY))
        return el_refuse(
            err, NULL, "messages", "must be an array with at least one message, but got %s",
            el_json_is(messages, EL_JSON_ARRAY) ? "an empty one" : el_json_kind(messages));
    r->answers = el_arena_new(&r->arena, count, sizeof *r->answers);
    r->faults = el_arena_new(&r->arena, count, sizeof *r->faults);
    r->seconds = el_arena_new(&r->arena, count, sizeof *r->seconds);
    r->calls = el_arena_new(&r->arena, count, sizeof *r->calls);
    r->truths = el_arena_new(&r->arena, routes->route_count, sizeof *r->truths);
    r->cut = rt_put_state(&state, messages, routes->state_bytes) && count;
    for (size_t i = 0; i < count; i++)
        wants_media |= routes->signals[i].media;
    if (wants_media)
        rt_put_media(&media, messages);
    bool ok = r->answers && r->faults && r->seconds && r->calls && r->truths && !state.failed &&
              !media.failed &&
              ask(r, 0, routes->signal_count, el_buffer_str(&state), el_buffer_str(&media));
    if (ok)
        match_route(r);
    if (ok && r->route && !r->refused && r->route->choice != SIZE_MAX)
        ok = ask(r, r->route->choice, r->route->choice + 1, el_buffer_str(&state),
                 el_buffer_str(&media));
    el_buffer_free(&state);
    el_buffer_free(&media);
    r->total_seconds = el_now() - start;
    return (ok && set_order(r)) || el_fail_memory(err);
}

void rt_routing_free(rt_routing *r)
{
    for (size_t i = 0; i < r->call_count; i++) {
        eligo_result_free(r->calls[i].result);
        eligo_request_free(r->calls[i].request);
    }
    el_arena_free(&r->arena);
}

bool rt_signal_matches(const rt_routing *r, size_t signal, el_str *label)
{
    const el_question_ref q = el_question_at(r->routes->question_set, signal);
    const rl_rule test = {
        .kind = RL_TEST, .question = q.id, .range = r->routes->signals[signal].match};
    const double *p = r->answers[signal];
    *label = p && q.type == ELIGO_CHOICE ? el_option_key(&q, el_winner(p, q.option_count))
                                         : el_str_of("");
    return (q.type != ELIGO_SCORE || test.range.low_end || test.range.high_end) &&
           rl_evaluate(&test, r->routes->question_set, r->answers, NULL) == RL_TRUE;
}
