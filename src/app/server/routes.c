/* Which function answers a path. */
#include <assert.h>

#include "app/server/decide.h"
#include "app/server/discovery.h"
#include "app/server/pages.h"

static const sv_page *page_at(const sv_exchange *x)
{
    const char *name = x->path[1] ? x->path + 1 : "index.html";
    for (const sv_page *page = sv_pages; page->name; page++)
        if (strcmp(page->name, name) == 0 &&
            (x->server->settings.playground || strcmp(name, "openapi.json") == 0))
            return page;
    return NULL;
}

static bool send_page(sv_exchange *x)
{
    static const struct {
        const char *ending, *type;
    } types[] = {{".html", "text/html; charset=utf-8"},
                 {".css", "text/css; charset=utf-8"},
                 {".js", "text/javascript; charset=utf-8"},
                 {".svg", "image/svg+xml"}};
    const sv_page *page = page_at(x);
    assert(page); /* sv_find_route() has found it */
    for (size_t i = 0; i < EL_COUNT(types); i++)
        if (el_str_ends(el_str_of(page->name), types[i].ending))
            x->content_type = types[i].type;
    el_put_str(&x->reply, (el_str){(const char *)page->data, page->size});
    return true;
}

static const sv_route routes[] = {
    {.path = "/v1/systemone", .handle = sv_systemone, .is_decision = true},
    {.path = "/v1/decisions", .handle = sv_decisions, .is_decision = true},
    {.path = "/v1/systemone/batch", .handle = sv_batch, .is_decision = true},
    {.path = "/v1/chat/completions",
     .handle = sv_chat,
     .is_decision = true,
     .while_starting = true},
    {.path = "/v1/models", .handle = sv_list_models},
    {.path = "/models", .handle = sv_list_models},
    {.path = "/v1/systemone/models", .handle = sv_list_models},
    {.path = "/props", .handle = sv_props},
    {.path = "/metrics", .handle = sv_report_metrics},
    {.path = "/health", .handle = sv_health, .is_public = true},
    {.path = "/v1/health", .handle = sv_health, .is_public = true},
    {.path = "/health/live", .handle = sv_alive, .is_public = true}};

void sv_find_route(sv_exchange *x)
{
    static const sv_route cloudflare = {
        .path = "/ai/run/@cf/cloudflare/", .handle = sv_cloudflare, .is_decision = true};
    static const sv_route page = {.path = "/", .handle = send_page, .is_public = true};
    const char *prefix = x->server->settings.prefix;
    if (!el_str_starts(el_str_of(x->path), prefix) || x->path[strlen(prefix)] != '/')
        return;
    x->path += strlen(prefix);
    el_str path = el_str_of(x->path);
    path.size -= el_str_ends(path, "/");
    for (size_t i = 0; i < EL_COUNT(routes); i++)
        if (el_str_is(path, routes[i].path))
            x->route = &routes[i];
    const char *run = strstr(x->path, cloudflare.path); /* an account's path may precede it */
    if (run) {
        x->route = &cloudflare;
        x->model = run + strlen(cloudflare.path);
        x->dialect = SV_CLOUDFLARE;
    } else if (!x->route && page_at(x)) {
        x->route = &page;
    }
}
