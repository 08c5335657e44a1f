/* Reads the router's settings in vllm-sr's two layouts: under "routing" with signals of the type
 * "decision", and under "recipes" with the type "systemone". */
#include <math.h>

#include "app/router/routes.h"
#include "app/terminal/output.h"
#include "kit/common/config.h"
#include "protocol/questions.h"
#include "workbench/table/names.h"

#define SIGNAL_TYPES "decision, systemone"

static void notice(const rt_reader *r, const el_json *source, const char *what, el_str name,
                   const char *outcome)
{
    (void)el_config_file_fail(r->config, source, "%s\"%.*s\" is not supported, %s", what,
                              EL_SHOW(name), outcome);
    cli_say("warning: %s", r->config->err->message);
}

/* Warns of each member that is set and is not among `keys`. Fails if `object` is not a mapping. */
static bool check_mapping(const rt_reader *r, const el_json *object, const char *what,
                          const char *keys)
{
    for (size_t i = 0; i < el_json_size(object, EL_JSON_OBJECT); i++)
        if (!el_is_listed(NULL, keys, el_json_key(object, i)) &&
            !el_str_is(el_json_key(object, i), "description") &&
            el_json_truthy(el_json_value(object, i)))
            notice(r, &object->items[2 * i], "", el_json_key(object, i), "and is ignored");
    return el_expect(r->config, object, EL_JSON_OBJECT, what);
}

/* The member "systemone" or "decision", which are two names for one thing. */
static const el_json *decision_member(const el_json *object)
{
    return el_json_get(object, el_json_get(object, "systemone") ? "systemone" : "decision");
}

/* ---- Where it listens, and the back ends ---- */

static bool read_listener(const rt_reader *r, const el_json *listeners)
{
    const el_json *first = el_json_at(listeners, 0);
    for (size_t i = 0; i < el_json_size(first, EL_JSON_OBJECT); i++) {
        const el_str key = el_json_key(first, i);
        if (el_str_contains(key, "key") || el_str_contains(key, "auth") ||
            el_str_contains(key, "tls"))
            return el_config_file_fail(
                r->config, &first->items[2 * i],
                "a listener's \"%s\" is not supported, and without it the router would be open; "
                "remove it, and use --api-key-file or --ssl-cert-file",
                key.data);
    }
    if (el_json_at(listeners, 1))
        notice(r, el_json_at(listeners, 1), "more than one of ", el_str_of("listeners"),
               "so the first is used");
    return el_expect(r->config, listeners, EL_JSON_ARRAY, "listeners") &&
           check_mapping(r, first, "a listener", "name, address, port") &&
           el_take_text(r->config, first, "address", &r->routes->host) &&
           el_take_count(r->config, first, "port", 65535, &r->routes->port);
}

static bool read_endpoint(const rt_reader *r, rt_backend *b, const el_json *given)
{
    const char *url = NULL, *endpoint = NULL, *protocol = "http", *key_variable = NULL;
    if (!check_mapping(r, given, "a back end", "name, endpoint, protocol, base_url, api_key_env") ||
        !el_take_text(r->config, given, "base_url", &url) ||
        !el_take_text(r->config, given, "endpoint", &endpoint) ||
        !el_take_text(r->config, given, "protocol", &protocol) ||
        !el_take_text(r->config, given, "api_key_env", &key_variable) ||
        (!url && !el_require(r->config, given, "endpoint")))
        return false;
    if (!url)
        url = strstr(endpoint, "://")
                  ? endpoint
                  : el_arena_format(&r->config->arena, "%s://%s", protocol, endpoint);
    return (url || el_fail_memory(r->config->err)) &&
           rt_add_endpoint(r, b, url, key_variable, given);
}

static bool read_backend(const rt_reader *r, const el_json *given)
{
    const el_json *refs = el_json_get(given, "backend_refs");
    rt_backend b = {.timeout = RT_DEFAULT_BACKEND_TIMEOUT};
    bool ok = check_mapping(r, given, "a model", "name, provider_model_id, backend_refs") &&
              el_require(r->config, given, "name") &&
              el_take_text(r->config, given, "name", &b.name) &&
              el_take_text(r->config, given, "name", &b.model) &&
              el_take_text(r->config, given, "provider_model_id", &b.model) &&
              (!rt_backend_named(r->routes, el_str_of(b.name)) ||
               el_config_file_fail(r->config, given, "two models are named \"%s\"", b.name)) &&
              (el_json_size(refs, EL_JSON_ARRAY) ||
               el_config_file_fail(
                   r->config, given,
                   "a model needs \"backend_refs\", such as [{endpoint: \"127.0.0.1:8001\"}]"));
    for (size_t i = 0; ok && i < refs->count; i++)
        ok = read_endpoint(r, &b, &refs->items[i]);
    if (ok)
        r->routes->backends[r->routes->backend_count++] = b;
    return ok;
}

/* ---- Signals ---- */

/* Every bound that is given must hold, so of two on one side the stricter counts. */
static bool read_range(const rt_reader *r, rl_range *range, const el_json *predicate)
{
    double gte = -HUGE_VAL, gt = -HUGE_VAL, lte = HUGE_VAL, lt = HUGE_VAL;
    if (el_json_is_nothing(predicate))
        return true;
    if (!el_expect_keys(r->config, predicate, "a predicate", "gte, gt, lte, lt") ||
        !el_take_number(r->config, predicate, "gte", 0, EL_MAX_LEVELS, &gte) ||
        !el_take_number(r->config, predicate, "gt", 0, EL_MAX_LEVELS, &gt) ||
        !el_take_number(r->config, predicate, "lte", 0, EL_MAX_LEVELS, &lte) ||
        !el_take_number(r->config, predicate, "lt", 0, EL_MAX_LEVELS, &lt))
        return false;
    *range = (rl_range){0};
    if (isfinite(fmax(gte, gt))) {
        range->low = fmax(gte, gt);
        range->low_end = gt >= gte ? RL_OPEN : RL_CLOSED;
    }
    if (isfinite(fmin(lte, lt))) {
        range->high = fmin(lte, lt);
        range->high_end = lt <= lte ? RL_OPEN : RL_CLOSED;
    }
    return true;
}

static bool take_milliseconds(const rt_reader *r, const el_json *object, const char *key,
                              double *seconds)
{
    double milliseconds = 1000 * *seconds;
    const bool ok =
        el_take_number(r->config, object, key, 1, 1000.0 * RT_MAX_TIMEOUT, &milliseconds);
    *seconds = milliseconds / 1000;
    return ok;
}

static bool read_signal_options(const rt_reader *r, rt_signal *signal, const el_json *given)
{
    const el_json *deployments = el_config_deciders(r->config->root),
                  *named = el_json_get(given, "deployment");
    *signal = r->defaults;
    signal->source = given;
    if (!el_take_text(r->config, given, "deployment", &signal->decider) ||
        !take_milliseconds(r, given, "timeout_ms", &signal->timeout))
        return false;
    const el_json *deployment = el_json_get(deployments, signal->decider);
    signal->media = el_json_truthy(el_json_get(el_json_get(deployment, "input"), "media"));
    if (named && !deployment &&
        strcmp(signal->decider, "primary") == 0) /* vllm-sr needs no declaration for it */
        signal->decider = r->defaults.decider;
    else if (named && !deployment)
        return el_refuse_name(r->config, named, "deployment", el_list_keys(r->config, deployments));
    return true;
}

static bool read_signal(rt_reader *r, const el_json *given)
{
    const char *name = NULL;
    rt_signal signal;
    return check_mapping(r, given, "a signal",
                         "name, deployment, question, predicate, timeout_ms") &&
           el_require(r->config, given, "name") && el_take_text(r->config, given, "name", &name) &&
           el_require(r->config, given, "question") &&
           check_mapping(r, el_json_get(given, "question"), "a question",
                         "type, instructions, criteria, choices, levels") &&
           read_signal_options(r, &signal, given) &&
           read_range(r, &signal.match, el_json_get(given, "predicate")) &&
           rt_add_signal(r, name, el_json_get(given, "question"), signal);
}

static bool read_catalog(rt_reader *r, const el_json *global)
{
    const el_json *catalog = el_json_get(global, "model_catalog"),
                  *system = el_json_get(catalog, "system"),
                  *deployments = el_json_get(catalog, "deployments");
    bool ok =
        check_mapping(r, global, "global", "model_catalog") &&
        check_mapping(r, catalog, "model_catalog", "deployments, system, signal_timeout_ms") &&
        check_mapping(r, system, "system", "decision_model");
    for (size_t i = 0; ok && i < el_json_size(deployments, EL_JSON_OBJECT); i++) {
        const el_json *d = el_json_value(deployments, i), *device = el_json_get(d, "device");
        ok = check_mapping(
                 r, d, "a deployment",
                 "provider, artifact, revision, endpoint, model, auth, timeout_ms, schema, "
                 "device, input") &&
             check_mapping(r, el_json_get(d, "input"), "input", "media") &&
             check_mapping(r, el_json_get(d, "auth"), "auth", "api_key_env");
        if (device && !el_is_listed(NULL, "cpu, auto", el_json_str(device)))
            notice(r, device, "the device ", el_json_str(device), "so --device decides");
    }
    if (el_json_get(deployments, "primary"))
        r->defaults.decider = "primary";
    rt_signal defaults;
    ok = ok && read_signal_options(r, &defaults, el_json_get(system, "decision_model")) &&
         take_milliseconds(r, catalog, "signal_timeout_ms", &defaults.timeout);
    if (ok)
        r->defaults = defaults;
    return ok;
}

/* ---- Decisions ---- */

static bool read_test(const rt_reader *r, rl_rule *rule, const el_json *given)
{
    const char *name = NULL, *label = NULL;
    const el_str type = el_json_str(el_json_get(given, "type"));
    size_t on_error = SIZE_MAX;
    if (!el_require(r->config, given, "type") ||
        !el_take_word(r->config, given, "on_error", "match, no_match", &on_error))
        return false;
    if (on_error == SIZE_MAX)
        rule->on_error = RL_STAYS_UNKNOWN;
    else
        rule->on_error = on_error ? RL_FAILS : RL_MATCHES;
    rule->question = el_str_of("");
    if (!el_is_listed(NULL, SIGNAL_TYPES, type)) {
        notice(r, given, "a condition of the type ", type, "so it is always unknown");
        return true;
    }
    if (!check_mapping(r, given, "a condition", "type, name, label, predicate, on_error") ||
        !el_require(r->config, given, "name") || !el_take_text(r->config, given, "name", &name) ||
        !el_take_text(r->config, given, "label", &label))
        return false;
    rule->question = el_str_of(name);
    rule->label = label ? el_str_of(label) : (el_str){0};
    const size_t signal = tb_question_named(r->routes->question_set, rule->question);
    if (signal != SIZE_MAX)
        rule->range = r->routes->signals[signal].match;
    return read_range(r, &rule->range, el_json_get(given, "predicate")) &&
           (rl_check(rule, r->routes->question_set, false, r->config->err) ||
            el_config_file_blame(r->config, given));
}

static bool read_rule(const rt_reader *r, rl_rule **slot, const el_json *given, bool top)
{
    const el_json *conditions = el_json_get(given, "conditions"),
                  *joiner = el_json_get(given, "operator");
    rl_rule *rule = *slot = el_config_file_new(r->config, 1, sizeof *rule);
    if (!rule || !el_expect(r->config, given, EL_JSON_OBJECT, "a rule"))
        return false;
    if (el_json_get(given, "type") || !(top || joiner || conditions))
        return read_test(r, rule, given);
    const el_str word = el_json_str(joiner);
    if (!joiner || el_str_is_nocase(word, "AND"))
        rule->kind = RL_AND;
    else if (el_str_is_nocase(word, "OR"))
        rule->kind = RL_OR;
    else
        rule->kind = RL_NOT;
    bool ok =
        (rule->kind != RL_NOT || el_str_is_nocase(word, "NOT") ||
         el_refuse_name(r->config, joiner, "operator", "AND, OR, NOT")) &&
        check_mapping(r, given, "a rule",
                      top ? "operator, conditions, on_unknown" : "operator, conditions") &&
        el_expect(r->config, conditions, EL_JSON_ARRAY, "conditions") &&
        (rule->kind != RL_NOT || el_json_size(conditions, EL_JSON_ARRAY) == 1 ||
         el_config_file_fail(r->config, given, "NOT takes one condition; put several under an OR"));
    slot = &rule->first;
    for (size_t i = 0; ok && i < el_json_size(conditions, EL_JSON_ARRAY); i++) {
        ok = read_rule(r, slot, &conditions->items[i], false);
        if (ok)
            slot = &(*slot)->next;
    }
    return ok;
}

static bool read_algorithm(rt_reader *r, rt_route *route, const el_json *algorithm)
{
    const el_str type = el_json_str(el_json_get(algorithm, "type"));
    const el_json *given = decision_member(algorithm);
    rt_signal signal;
    if (el_is_listed(NULL, SIGNAL_TYPES, type))
        return check_mapping(r, given, "the algorithm",
                             "deployment, instructions, candidates, timeout_ms") &&
               read_signal_options(r, &signal, given) && rt_add_choice(r, route, given, signal);
    if (type.size && !el_str_is(type, "static"))
        notice(r, algorithm, "the algorithm ", type, "so the first of modelRefs is used");
    return true;
}

static bool read_decision(rt_reader *r, const el_json *given)
{
    const el_json *refs = el_json_get(given, "modelRefs"), *rules = el_json_get(given, "rules");
    rt_route *route = &r->routes->routes[r->routes->route_count++];
    size_t policy = RT_NO_MATCH;
    *route = (rt_route){
        .candidate_count = el_json_size(refs, EL_JSON_ARRAY), .choice = SIZE_MAX, .source = given};
    route->candidates = el_config_file_new(r->config, route->candidate_count, sizeof(rt_backend *));
    bool ok =
        route->candidates &&
        check_mapping(r, given, "a decision", "name, priority, rules, modelRefs, algorithm") &&
        el_require(r->config, given, "name") && el_require(r->config, given, "rules") &&
        el_take_text(r->config, given, "name", &route->name) &&
        el_take_number(r->config, given, "priority", -1e9, 1e9, &route->priority) &&
        (route->candidate_count ||
         el_config_file_fail(r->config, given,
                             "a decision needs \"modelRefs\", such as [{model: quick}]")) &&
        el_take_word(r->config, rules, "on_unknown", RT_POLICIES, &policy) &&
        read_rule(r, &route->rule, rules, true);
    route->on_unknown = (rt_policy)policy;
    for (size_t i = 0; ok && i < route->candidate_count; i++)
        ok = check_mapping(r, &refs->items[i], "a model", "model") &&
             el_require(r->config, &refs->items[i], "model") &&
             rt_find_backend(r, &route->candidates[i], el_json_get(&refs->items[i], "model"));
    return ok && read_algorithm(r, route, el_json_get(given, "algorithm"));
}

/* ---- The file ---- */

static const el_json *find_recipe(const rt_reader *r, const el_json *recipes)
{
    const el_json *found = el_json_at(recipes, 0);
    for (size_t i = 0; i < el_json_size(recipes, EL_JSON_ARRAY); i++)
        if (strcmp(el_member_text(&recipes->items[i], "name"), "default") == 0)
            found = &recipes->items[i];
    for (size_t i = 0; i < el_json_size(recipes, EL_JSON_ARRAY); i++)
        if (&recipes->items[i] != found)
            notice(r, &recipes->items[i], "a second recipe, ",
                   el_json_str(el_json_get(&recipes->items[i], "name")), "and is ignored");
    if (*el_member_text(found, "name"))
        r->routes->recipe = el_member_text(found, "name");
    return found;
}

bool rt_read_vllm(rt_reader *r)
{
    el_config_file *config = r->config;
    const el_json *providers = el_json_get(config->root, "providers"),
                  *models = el_json_get(providers, "models"),
                  *defaults = el_json_get(providers, "defaults");
    const el_json *recipe = find_recipe(r, el_json_get(config->root, "recipes")),
                  *routing = recipe ? recipe : el_json_get(config->root, "routing");
    const el_json *signals = decision_member(el_json_get(routing, "signals")),
                  *decisions = el_json_get(routing, "decisions");
    bool ok =
        check_mapping(r, config->root, "the file",
                      recipe ? "version, listeners, providers, global, recipes"
                             : "version, listeners, providers, global, routing") &&
        read_listener(r, el_json_get(config->root, "listeners")) &&
        check_mapping(r, providers, "providers", "defaults, models") &&
        check_mapping(r, defaults, "defaults", "model") &&
        (el_json_size(models, EL_JSON_ARRAY) ||
         el_config_file_fail(config, providers, "providers.models must list the back ends")) &&
        read_catalog(r, el_json_get(config->root, "global")) &&
        check_mapping(r, routing, "routing", "name, modelCards, signals, decisions") &&
        check_mapping(r, el_json_get(routing, "signals"), "signals", SIGNAL_TYPES) &&
        el_expect(config, signals, EL_JSON_ARRAY, "the signals") &&
        el_expect(config, decisions, EL_JSON_ARRAY, "decisions") &&
        rt_allocate(r, models->count, el_json_size(signals, EL_JSON_ARRAY),
                    el_json_size(decisions, EL_JSON_ARRAY));
    for (size_t i = 0; ok && i < models->count; i++)
        ok = read_backend(r, &models->items[i]);
    for (size_t i = 0; ok && i < el_json_size(signals, EL_JSON_ARRAY); i++)
        ok = read_signal(r, &signals->items[i]);
    ok = ok && rt_end_signals(r) &&
         (!el_json_get(defaults, "model") ||
          rt_find_backend(r, &r->routes->default_backend, el_json_get(defaults, "model")));
    for (size_t i = 0; ok && i < el_json_size(decisions, EL_JSON_ARRAY); i++)
        ok = read_decision(r, &decisions->items[i]);
    return ok;
}
