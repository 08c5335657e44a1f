/* What the readers of the two file formats share. */
#include "app/router/routes.h"

#include "kit/common/config.h"
#include "kit/common/transfer.h"
#include "protocol/questions.h"

enum { DEFAULT_STATE_BYTES = 4000, DEFAULT_SIGNAL_TIMEOUT = 2 };

const rt_backend *rt_backend_named(const rt_routes *routes, el_str name)
{
    for (size_t i = 0; i < routes->backend_count; i++)
        if (el_str_is(name, routes->backends[i].name))
            return &routes->backends[i];
    return NULL;
}

bool rt_allocate(rt_reader *r, size_t backends, size_t signals, size_t routes)
{
    rt_routes *t = r->routes;
    t->backends = el_config_file_new(r->config, backends, sizeof *t->backends);
    t->signals = el_config_file_new(r->config, signals + routes, sizeof *t->signals);
    t->used = el_config_file_new(r->config, signals + routes, sizeof *t->used);
    t->routes = el_config_file_new(r->config, routes, sizeof *t->routes);
    r->questions = el_config_file_new(r->config, signals + routes, 2 * sizeof *r->questions);
    return t->backends && t->signals && t->used && t->routes && r->questions;
}

bool rt_add_endpoint(const rt_reader *r, rt_backend *backend, const char *base,
                     const char *key_variable, const el_json *source)
{
    el_config_file *config = r->config;
    const char *path = el_url_part(base, CURLUPART_PATH, &config->arena);
    el_str start = {base, strcspn(base, "?")};
    const char *query = base + start.size;
    rt_endpoint **slot = &backend->endpoints;
    if (!path || el_url_part(base, CURLUPART_USER, &config->arena))
        return el_config_file_fail(
            config, source,
            "a back end's URL must be like http://127.0.0.1:8001/v1, with no password in it");
    while (*slot)
        slot = &(*slot)->next;
    while (el_str_ends(start, "/"))
        start.size--;
    const char *route = "/chat/completions";
    if (el_str_ends(start, "/chat/completions"))
        route = "";
    else if (strcmp(path, "/") == 0)
        route = "/v1/chat/completions";
    rt_endpoint *e = *slot = el_config_file_new(config, 1, sizeof *e);
    if (e)
        e->url =
            el_arena_format(&config->arena, "%.*s%s%s", (int)start.size, start.data, route, query);
    if (!e || !e->url)
        return el_fail_memory(config->err);
    if (key_variable && !el_key_from(&e->key, key_variable, &config->arena, config->err))
        return el_config_file_blame(config, source);
    /* The name is not shown, since the user may have put the key itself there. */
    return !key_variable || e->key ||
           el_config_file_fail(
               config, source,
               "the environment variable that is named for the key of %s is not set",
               backend->name);
}

bool rt_add_signal(rt_reader *r, const char *name, const el_json *question, rt_signal signal)
{
    const size_t given = el_json_size(question, EL_JSON_OBJECT);
    el_json *members = el_config_file_new(r->config, 2 * given, sizeof *members);
    size_t count = 0;
    if (!members)
        return false;
    for (size_t i = 0; i < given; i++)
        if (el_is_listed(NULL, "type, instructions, criteria, choices, levels",
                         el_json_key(question, i)))
            memcpy(&members[2 * count++], &question->items[2 * i], 2 * sizeof *members);
    el_json *added = &r->questions[2 * r->question_count];
    added[0] = el_json_of_text(name);
    added[1] = el_json_of_members(members, count);
    if (!el_check_question(added, r->config->err))
        return el_config_file_blame(r->config, signal.source);
    r->routes->signals[r->question_count++] = signal;
    return true;
}

static bool make_question_set(rt_reader *r)
{
    const el_json questions = el_json_of_members(r->questions, r->question_count);
    if (eligo_questions_count(r->routes->question_set) == r->question_count)
        return true;
    eligo_questions_free(r->routes->question_set);
    return el_questions_of_json(&r->routes->question_set, &questions, r->config->err) ||
           el_config_file_blame(r->config, NULL);
}

bool rt_end_signals(rt_reader *r)
{
    r->routes->signal_count = r->question_count;
    return make_question_set(r);
}

bool rt_find_backend(const rt_reader *r, const rt_backend **backend, const el_json *name)
{
    el_buffer names = {0};
    *backend = rt_backend_named(r->routes, el_json_str(name));
    for (size_t i = 0; i < r->routes->backend_count; i++)
        el_putf(&names, "%s%s", i ? ", " : "", r->routes->backends[i].name);
    const bool ok =
        *backend || el_refuse_name(r->config, name, "back end", el_buffer_str(&names).data);
    el_buffer_free(&names);
    return ok;
}

static el_json or_null(const el_json *value)
{
    return value ? *value : (el_json){.type = EL_JSON_NULL};
}

bool rt_add_choice(rt_reader *r, rt_route *route, const el_json *given, rt_signal signal)
{
    const el_json *described = el_json_get(given, "candidates");
    const char *name = el_arena_format(&r->config->arena, "%s (choice)", route->name);
    el_json *options = el_config_file_new(r->config, route->candidate_count, 2 * sizeof *options);
    size_t known = 0;
    if (!name || !options)
        return el_fail_memory(r->config->err);
    for (size_t i = 0; i < route->candidate_count; i++) {
        const el_json *description = el_json_get(described, route->candidates[i]->name);
        options[2 * i] = el_json_of_text(route->candidates[i]->name);
        options[2 * i + 1] = or_null(description);
        known += description != NULL;
    }
    const el_json members[] = {
        el_json_of_text("type"),         el_json_of_text("choice"),
        el_json_of_text("instructions"), or_null(el_json_get(given, "instructions")),
        el_json_of_text("criteria"),     el_json_of_members(options, route->candidate_count)};
    const el_json question = el_json_of_members(members, EL_COUNT(members) / 2);
    route->choice = r->question_count;
    r->routes->used[route->choice] = true;
    return (route->candidate_count > 1 ||
            el_config_file_fail(r->config, given, "a choice needs two or more candidates")) &&
           el_expect(r->config, described, EL_JSON_OBJECT, "candidates") &&
           (known == el_json_size(described, EL_JSON_OBJECT) ||
            el_config_file_fail(
                r->config, described,
                "this describes a back end that is none of the route's candidates")) &&
           rt_add_signal(r, name, &question, signal);
}

/* Sorts the routes by priority, keeping the file's order among equals. Also refuses duplicate
 * names, marks the questions that rules use, and picks the default back end. */
static bool sort_routes(rt_routes *t, const el_config_file *config)
{
    for (size_t i = 0; i < t->route_count; i++) {
        const rt_route route = t->routes[i];
        size_t index = i;
        for (size_t k = 0; k < i; k++)
            if (strcmp(t->routes[k].name, route.name) == 0)
                return el_config_file_fail(config, route.source, "two routes are named \"%s\"",
                                           route.name);
        for (; index && t->routes[index - 1].priority < route.priority; index--)
            t->routes[index] = t->routes[index - 1];
        t->routes[index] = route;
        rl_mark_questions(t->used, route.rule, t->question_set);
    }
    if (!t->default_backend)
        t->default_backend = t->backends;
    return true;
}

bool rt_routes_read(rt_routes *routes, el_config_file *config, const char *decider, el_error *err)
{
    rt_reader r = {.routes = routes,
                   .config = config,
                   .defaults = {.decider = decider, .timeout = DEFAULT_SIGNAL_TIMEOUT}};
    *routes = (rt_routes){.state_bytes = DEFAULT_STATE_BYTES, .recipe = "default"};
    config->err = err;
    if (!config->root)
        return true;
    bool ok = el_is_vllm_config(config->root) ? rt_read_vllm(&r) : rt_read_native(&r);
    ok = ok && sort_routes(routes, config) && make_question_set(&r);
    return ok;
}

void rt_routes_free(rt_routes *routes)
{
    eligo_questions_free(routes->question_set);
}
