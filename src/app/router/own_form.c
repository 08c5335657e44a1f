/* Reads the router's settings in Eligo's own file format. */
#include "app/router/routes.h"

enum { MAX_STATE_BYTES = 1 << 20 };

#define SIGNAL_OPTIONS "decider, timeout, media"

static bool read_backend(const rt_reader *r, const el_json *name)
{
    const el_json *given = name + 1;
    rt_backend *b = &r->routes->backends[r->routes->backend_count++];
    const char *url = el_json_str(given).data, *key_variable = NULL;
    *b = (rt_backend){
        .name = name->text, .model = name->text, .timeout = RT_DEFAULT_BACKEND_TIMEOUT};
    return (given->type == EL_JSON_STRING ||
            (el_expect_keys(r->config, given, name->text, "url, model, key_env, timeout") &&
             el_require(r->config, given, "url") && el_take_text(r->config, given, "url", &url) &&
             el_take_text(r->config, given, "model", &b->model) &&
             el_take_text(r->config, given, "key_env", &key_variable) &&
             el_take_number(r->config, given, "timeout", 0.001, RT_MAX_TIMEOUT, &b->timeout))) &&
           rt_add_endpoint(r, b, url, key_variable, given);
}

static bool read_signal_options(const rt_reader *r, rt_signal *signal, const el_json *given)
{
    *signal = r->defaults;
    signal->source = given;
    return el_take_text(r->config, given, "decider", &signal->decider) &&
           el_take_number(r->config, given, "timeout", 0.001, RT_MAX_TIMEOUT, &signal->timeout) &&
           el_take_flag(r->config, given, "media", &signal->media);
}

static bool read_candidates(const rt_reader *r, rt_route *route, const el_json *to)
{
    const bool list = to->type == EL_JSON_ARRAY;
    route->candidate_count = list ? to->count : 1;
    route->candidates = el_config_file_new(r->config, route->candidate_count, sizeof(rt_backend *));
    bool ok = route->candidates && (route->candidate_count ||
                                    el_config_file_fail(r->config, to, "\"to\" needs a back end"));
    for (size_t i = 0; ok && i < route->candidate_count; i++)
        ok = rt_find_backend(r, &route->candidates[i], list ? &to->items[i] : to);
    return ok;
}

static bool read_route(rt_reader *r, const el_json *given)
{
    el_config_file *config = r->config;
    rt_route *route = &r->routes->routes[r->routes->route_count++];
    const el_json *when = el_json_get(given, "when"), *choose = el_json_get(given, "choose");
    size_t policy = RT_NO_MATCH;
    rt_signal signal;
    *route = (rt_route){.rule = el_config_file_new(config, 1, sizeof(rl_rule)),
                        .choice = SIZE_MAX,
                        .source = given};
    if (!route->rule ||
        !el_expect_keys(config, given, "a route", "name, when, to, choose, priority, on_unknown") ||
        !el_require(config, given, "name") || !el_require(config, given, "to") ||
        !el_take_text(config, given, "name", &route->name) ||
        !el_take_number(config, given, "priority", -1e9, 1e9, &route->priority) ||
        !el_take_word(config, given, "on_unknown", RT_POLICIES, &policy) ||
        !read_candidates(r, route, el_json_get(given, "to")))
        return false;
    route->on_unknown = (rt_policy)policy;
    route->rule->kind = RL_AND; /* an empty AND is always true */
    return (!when || (rl_parse(&route->rule, config, when) &&
                      (rl_check(route->rule, r->routes->question_set, false, config->err) ||
                       el_config_file_blame(config, when)))) &&
           (!choose ||
            (el_expect_keys(config, choose, "choose",
                            "instructions, candidates, " SIGNAL_OPTIONS) &&
             read_signal_options(r, &signal, choose) && rt_add_choice(r, route, choose, signal)));
}

bool rt_read_native(rt_reader *r)
{
    el_config_file *config = r->config;
    const el_json *router = el_json_get(config->root, "router"),
                  *backends = el_json_get(router, "backends");
    const el_json *signals = el_json_get(router, "signals"),
                  *routes = el_json_get(router, "routes"),
                  *default_name = el_json_get(router, "default");
    rt_signal signal;
    if (!router)
        return true;
    bool ok =
        el_expect_keys(config, router, "router",
                       "backends, signals, routes, default, state_bytes, " SIGNAL_OPTIONS) &&
        el_expect(config, backends, EL_JSON_OBJECT, "backends") &&
        (el_json_truthy(backends) ||
         el_config_file_fail(
             config, router,
             "the router needs \"backends\", such as \"quick: http://127.0.0.1:8001/v1\"")) &&
        el_expect(config, signals, EL_JSON_OBJECT, "signals") &&
        el_expect(config, routes, EL_JSON_ARRAY, "routes") &&
        read_signal_options(r, &signal, router) &&
        el_take_count(config, router, "state_bytes", MAX_STATE_BYTES, &r->routes->state_bytes) &&
        rt_allocate(r, backends->count, el_json_size(signals, EL_JSON_OBJECT),
                    el_json_size(routes, EL_JSON_ARRAY));
    if (ok)
        r->defaults = signal;
    for (size_t i = 0; ok && i < backends->count; i++)
        ok = read_backend(r, &backends->items[2 * i]);
    for (size_t i = 0; ok && i < el_json_size(signals, EL_JSON_OBJECT); i++) {
        const el_json *given = el_json_value(signals, i);
        ok = el_expect_keys(config, given, "a signal",
                            "type, instructions, criteria, choices, levels, " SIGNAL_OPTIONS) &&
             read_signal_options(r, &signal, given) &&
             rt_add_signal(r, el_json_key(signals, i).data, given, signal);
    }
    ok = ok && rt_end_signals(r) &&
         (!default_name || rt_find_backend(r, &r->routes->default_backend, default_name));
    for (size_t i = 0; ok && i < el_json_size(routes, EL_JSON_ARRAY); i++)
        ok = read_route(r, &routes->items[i]);
    return ok;
}
