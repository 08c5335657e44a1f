/* Which function answers a method and a path. */
#include <assert.h>

#include "app/server/decide.h"
#include "app/server/discovery.h"
#include "app/server/pages.h"

static const sv_page *page_at(const sv_exchange *x, const sv_parameters *parameters)
{
    el_str name = sv_parameter(parameters, "page");
    if (!name.size)
        name = el_str_of(x->server->site->index);
    if (!x->server->settings.playground && !el_str_is(name, "openapi.json"))
        return NULL;
    if (el_str_ends(name, ".html") && !el_str_is(name, x->server->site->index))
        return NULL;
    for (const sv_page *page = sv_pages; page->name; page++)
        if (el_str_is(name, page->name))
            return page;
    return NULL;
}

bool sv_has_page(const sv_exchange *x, const sv_parameters *parameters)
{
    return page_at(x, parameters);
}

bool sv_send_page(sv_exchange *x)
{
    static const struct {
        const char *ending, *type;
    } types[] = {{".html", "text/html; charset=utf-8"},
                 {".css", "text/css; charset=utf-8"},
                 {".js", "text/javascript; charset=utf-8"},
                 {".svg", "image/svg+xml"}};
    const sv_page *page = page_at(x, &x->match.parameters);
    assert(page); /* or the path would not have matched */
    for (size_t i = 0; i < EL_COUNT(types); i++)
        if (el_str_ends(el_str_of(page->name), types[i].ending))
            x->content_type = types[i].type;
    el_put_str(&x->reply, (el_str){(const char *)page->data, page->size});
    return true;
}

static const sv_route routes[] = {
    {SV_POST, "/v1/systemone", .handle = sv_systemone, .has_body = true, .is_decision = true},
    {SV_POST, "/v1/decisions", .handle = sv_decisions, .has_body = true, .is_decision = true},
    {SV_POST, "/v1/systemone/batch", .handle = sv_batch, .has_body = true, .is_decision = true},
    {SV_POST, "/v1/chat/completions", .handle = sv_chat, .has_body = true, .is_decision = true,
     .while_starting = true},
    {SV_POST, "{account...}/ai/run/@cf/cloudflare/{model...}", .handle = sv_cloudflare,
     .label = "/ai/run/@cf/cloudflare/", .dialect = SV_CLOUDFLARE, .has_body = true,
     .is_decision = true},
    {SV_GET, "/v1/models", .handle = sv_list_models},
    {SV_GET, "/models", .handle = sv_list_models},
    {SV_GET, "/v1/systemone/models", .handle = sv_list_models},
    {SV_GET, "/v1/models/{model...}", .handle = sv_retrieve_model, .label = "/v1/models/"},
    {SV_GET, "/api/tags", .handle = sv_ollama_list, .dialect = SV_OLLAMA},
    {SV_GET, "/api/ps", .handle = sv_ollama_loaded, .dialect = SV_OLLAMA},
    {SV_POST, "/api/show", .handle = sv_ollama_show, .dialect = SV_OLLAMA, .has_body = true},
    {SV_GET, "/api/version", .handle = sv_ollama_version, .dialect = SV_OLLAMA},
    {SV_GET, "/props", .handle = sv_props},
    {SV_GET, "/metrics", .handle = sv_report_metrics},
    {SV_GET, "/health", .handle = sv_health, .is_public = true},
    {SV_GET, "/v1/health", .handle = sv_health, .is_public = true},
    {SV_GET, "/health/live", .handle = sv_alive, .is_public = true},
    {SV_GET, "/{page...}", .handle = sv_send_page, .label = "/", .exists = sv_has_page,
     .is_public = true},
};

const sv_site sv_decision_site = {
    .routes = routes, .route_count = EL_COUNT(routes), .index = "index.html"};

bool sv_find_route(sv_exchange *x)
{
    const char *prefix = x->server->settings.prefix;
    if (!el_str_starts(el_str_of(x->path), prefix) || x->path[strlen(prefix)] != '/')
        return true;
    x->path += strlen(prefix);
    /* OpenAI's clients need a base URL that ends in /v1. Others that are given it add their own /v1
     * or /api after that. */
    const el_str path = el_str_of(x->path);
    if (x->server->site == &sv_decision_site &&
        (el_str_starts(path, "/v1/v1/") || el_str_starts(path, "/v1/api/")))
        x->path += strlen("/v1");
    x->route = sv_match_route(&x->match, x->server->site->routes, x->server->site->route_count,
                              x->method, x->path, x);
    if (x->match.dialect != SV_COMMON)
        x->dialect = x->match.dialect;
    /* On any route, a model in the path overrides one in the query string or the body. */
    const el_str model = sv_parameter(&x->match.parameters, "model");
    if (!model.data)
        return true;
    x->model = el_arena_copy(&x->arena, model);
    return x->model || sv_fail_memory(x);
}

unsigned sv_all_methods(void)
{
    unsigned methods = 0;
    for (size_t i = 0; i < EL_COUNT(routes); i++)
        methods |= routes[i].method;
    return methods;
}
