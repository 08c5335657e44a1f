/* The router's settings in Eligo's own form. */
#include "app/router/routes.h"

enum { MAX_STATE_BYTES = 1 << 20 };

#define ASKING "decider, timeout, media"

static bool read_backend(const rt_reader *r, const el_json *name)
{
    const el_json *given = name + 1;
    rt_backend *b = &r->routes->backends[r->routes->backend_count++];
    const char *url = el_json_str(given).data, *key_variable = NULL;
    *b = (rt_backend){name->text, name->text, .seconds = RT_USUAL_BACKEND_SECONDS};
    return (given->type == EL_JSON_STRING ||
            (el_expect_keys(r->o, given, name->text, "url, model, key_env, timeout") &&
             el_require(r->o, given, "url") && el_take_text(r->o, given, "url", &url) &&
             el_take_text(r->o, given, "model", &b->model) &&
             el_take_text(r->o, given, "key_env", &key_variable) &&
             el_take_number(r->o, given, "timeout", 0.001, RT_LONGEST_SECONDS, &b->seconds))) &&
           rt_add_endpoint(r, b, url, key_variable, given);
}

static bool read_asking(const rt_reader *r, rt_signal *signal, const el_json *given)
{
    *signal = r->usual;
    signal->source = given;
    return el_take_text(r->o, given, "decider", &signal->decider) &&
           el_take_number(r->o, given, "timeout", 0.001, RT_LONGEST_SECONDS, &signal->seconds) &&
           el_take_flag(r->o, given, "media", &signal->media);
}

static bool read_candidates(const rt_reader *r, rt_route *route, const el_json *to)
{
    const bool list = to->type == EL_JSON_ARRAY;
    route->candidate_count = list ? to->count : 1;
    route->candidates = el_config_file_new(r->o, route->candidate_count, sizeof(rt_backend *));
    bool ok = route->candidates &&
              (route->candidate_count || el_config_file_fail(r->o, to, "\"to\" needs a back end"));
    for (size_t i = 0; ok && i < route->candidate_count; i++)
        ok = rt_find_backend(r, &route->candidates[i], list ? &to->items[i] : to);
    return ok;
}

static bool read_route(rt_reader *r, const el_json *given)
{
    el_config_file *o = r->o;
    rt_route *route = &r->routes->routes[r->routes->route_count++];
    const el_json *when = el_json_get(given, "when"), *choose = el_json_get(given, "choose");
    size_t policy = RT_NO_MATCH;
    rt_signal signal;
    *route = (rt_route){
        .rule = el_config_file_new(o, 1, sizeof(rl_rule)), .choice = SIZE_MAX, .source = given};
    if (!route->rule ||
        !el_expect_keys(o, given, "a route", "name, when, to, choose, priority, on_unknown") ||
        !el_require(o, given, "name") || !el_require(o, given, "to") ||
        !el_take_text(o, given, "name", &route->name) ||
        !el_take_number(o, given, "priority", -1e9, 1e9, &route->priority) ||
        !el_take_word(o, given, "on_unknown", RT_POLICIES, &policy) ||
        !read_candidates(r, route, el_json_get(given, "to")))
        return false;
    route->on_unknown = (rt_policy)policy;
    route->rule->kind = RL_AND; /* of nothing, which always holds */
    return (!when ||
            (rl_parse(&route->rule, o, when) && (rl_check(route->rule, &r->routes->asked, o->err) ||
                                                 el_config_file_blame(o, when)))) &&
           (!choose ||
            (el_expect_keys(o, choose, "choose", "instructions, candidates, " ASKING) &&
             read_asking(r, &signal, choose) && rt_add_choice(r, route, choose, signal)));
}

bool rt_read_own(rt_reader *r)
{
    el_config_file *o = r->o;
    const el_json *router = el_json_get(o->root, "router"),
                  *backends = el_json_get(router, "backends");
    const el_json *signals = el_json_get(router, "signals"),
                  *routes = el_json_get(router, "routes"), *usual = el_json_get(router, "default");
    rt_signal signal;
    if (!router)
        return true;
    bool ok = el_expect_keys(o, router, "router",
                             "backends, signals, routes, default, state_bytes, " ASKING) &&
              el_expect(o, backends, EL_JSON_OBJECT, "backends") &&
              (el_json_truthy(backends) ||
               el_config_file_fail(
                   o, router,
                   "the router needs \"backends\", such as \"quick: http://127.0.0.1:8001/v1\"")) &&
              el_expect(o, signals, EL_JSON_OBJECT, "signals") &&
              el_expect(o, routes, EL_JSON_ARRAY, "routes") && read_asking(r, &signal, router) &&
              el_take_count(o, router, "state_bytes", MAX_STATE_BYTES, &r->routes->state_bytes) &&
              rt_make_room(r, backends->count, el_json_size(signals, EL_JSON_OBJECT),
                           el_json_size(routes, EL_JSON_ARRAY));
    if (ok)
        r->usual = signal;
    for (size_t i = 0; ok && i < backends->count; i++)
        ok = read_backend(r, &backends->items[2 * i]);
    for (size_t i = 0; ok && i < el_json_size(signals, EL_JSON_OBJECT); i++) {
        const el_json *given = el_json_value(signals, i);
        ok = el_expect_keys(o, given, "a signal",
                            "type, instructions, criteria, choices, levels, " ASKING) &&
             read_asking(r, &signal, given) &&
             rt_add_signal(r, el_json_key(signals, i).data, given, signal);
    }
    ok = ok && rt_end_signals(r) && (!usual || rt_find_backend(r, &r->routes->usual, usual));
    for (size_t i = 0; ok && i < el_json_size(routes, EL_JSON_ARRAY); i++)
        ok = read_route(r, &routes->items[i]);
    return ok;
}
