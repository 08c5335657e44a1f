/* /v1/chat/completions: asks the deciders, relays the chat, and reports the routing in headers. */
#include <stdio.h>

#include "app/router/routing.h"
#include "app/server/decide.h"
#include "kit/common/errors.h"

/* If the decider is not loaded, this requests a load and fails without waiting. */
static bool ask(void *context, const char *decider, eligo_request *request, eligo_result **result,
                el_error *err)
{
    sv_server *server = context;
    sv_model *model =
        server->phase == SV_STARTING ? NULL : sv_catalogue_given(&server->pool.catalogue, decider);
    if (!model || !sv_model_pool_acquire_if_loaded(&server->pool, model))
        return el_fail(err, ELIGO_ERR_NOT_FOUND, "the decider is loading");
    eligo_request_set_max_tokens(request, server->settings.max_tokens);
    sv_count_busy(&server->metrics, true);
    const bool ok = eligo_decider_run(model->decider, &request, 1, result) == ELIGO_OK;
    sv_count_busy(&server->metrics, false);
    sv_model_pool_review(&server->pool, model, result, 1);
    sv_model_pool_release(&server->pool, model);
    if (ok)
        sv_count_result(&server->metrics, model->name, *result);
    else
        el_fail_as(err, eligo_result_error(*result));
    return ok;
}

static void add_lists(sv_exchange *x, const rt_routing *r)
{
    static const char *const policies[] = {"no_match", "match", "fail_request"};
    const rt_routes *routes = r->routes;
    el_buffer applied = {0}, matched = {0};
    el_str label;
    for (const rt_route *route = routes->routes;
         route < (r->route ? r->route + 1 : routes->routes + routes->route_count); route++)
        if (r->truths[route - routes->routes] == RL_UNKNOWN)
            el_putf(&applied, "%s%s=%s", applied.size ? "," : "", route->name,
                    policies[route->on_unknown]);
    for (size_t i = 0; i < eligo_questions_count(routes->question_set); i++) {
        const char *name = el_question_at(routes->question_set, i).id.data;
        if (r->faults[i])
            sv_count_labelled(&x->server->metrics, SV_UNKNOWN_SIGNALS, name, NULL);
        if (x->debug && i < routes->signal_count && rt_signal_matches(r, i, &label))
            el_putf(&matched, "%s%s%s%s", matched.size ? "," : "", name, label.size ? ":" : "",
                    label.data);
    }
    sv_add_header(x, "x-vsr-applied-unknown-policy", el_buffer_str(&applied));
    sv_add_header(x, "x-vsr-matched-decision-model", el_buffer_str(&matched));
    el_buffer_free(&applied);
    el_buffer_free(&matched);
}

static void add_headers(sv_exchange *x, const rt_routing *r)
{
    char top_probability[16];
    snprintf(top_probability, sizeof top_probability, "%.4f", r->top_probability);
    sv_add_header(x, "x-vsr-selected-decision", el_str_of(r->route ? r->route->name : ""));
    sv_add_header(x, "x-vsr-selected-recipe", el_str_of(r->routes->recipe));
    sv_pass_header(x, "x-vsr-selected-algorithm",
                   r->route && r->route->choice != SIZE_MAX ? "decision" : "static");
    sv_pass_header(x, "x-vsr-selected-confidence",
                   r->top_probability >= 0 ? top_probability : NULL);
    sv_pass_header(x, "x-eligo-input-cut", r->cut ? "true" : NULL);
    add_lists(x, r);
    el_putf(&x->timing, "decision;dur=%.3f", 1000 * r->total_seconds);
}

/* Each call of a decider is a line. Labels are joined on the id, which alone finds the first. */
static void write_log(sv_exchange *x, const rt_routing *r, bool relayed)
{
    const sv_chat_record chat = {.route = r->route ? r->route->name : NULL,
                                 .backend = relayed ? sv_relay_backend(x) : NULL};
    for (size_t i = 0; i < r->call_count; i++) {
        const rt_call *c = &r->calls[i];
        const bool loading = c->request && !c->result;
        const sv_cause cause = loading ? SV_NOT_READY : sv_cause_of(&c->err);
        sv_log_decision(
            x, (sv_record){.entry = i ? el_question_at(r->routes->question_set, *c->questions).id
                                      : (el_str){0},
                           .request = c->request,
                           .result = c->ok ? c->result : NULL,
                           .status = sv_status_of(cause),
                           .message = c->err.message,
                           .seconds = c->seconds,
                           .chat = &chat});
    }
}

bool sv_chat(sv_exchange *x)
{
    const rt_routes *routes = &x->server->routes;
    const rt_backend *named = rt_backend_named(routes, el_json_str(el_json_get(x->root, "model")));
    x->dialect = SV_OPENAI;
    if (!routes->backend_count)
        return sv_fail(
            x, SV_UNSUPPORTED,
            "this server runs decision models, which write no text; ask them questions at "
            "/v1/systemone or /v1/decisions, or give --config a router");
    x->logged = true; /* a chat about which no decider is asked has no decision */
    sv_pass_header(x, "x-vsr-schema-version", "2");
    if (named)
        return sv_relay_begin(x, &named, 1, "");
    rt_routing r = {.routes = routes, .ask = ask, .context = x->server};
    bool ok = rt_route_chat(&r, x->root, &x->error) || sv_fail_with_error(x);
    if (ok)
        add_headers(x, &r);
    ok = ok &&
         (!r.refused ||
          sv_fail(x, SV_NOT_READY,
                  "the route %s could not be decided, and its on_unknown is fail_request",
                  r.route->name)) &&
         sv_relay_begin(x, r.order, r.order_count, r.route ? r.route->name : "default");
    write_log(x, &r, ok);
    rt_routing_free(&r);
    return ok;
}
