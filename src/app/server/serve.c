/* eligo serve */
#include <time.h>

#include "app/commands/commands.h"
#include "app/commands/rules_flag.h"
#include "app/router/unused_flags.h"
#include "app/server/listening.h"
#include "app/server/llama_flags.h"
#include "app/terminal/interrupt.h"
#include "app/terminal/output.h"
#include "base/system.h"

static const double SECONDS_BETWEEN_CHECKS = 0.1, SECONDS_BETWEEN_MODEL_CHECKS = 1;

typedef struct {
    sv_server server;
    cli_session session;
    sv_listening listening;
} serving;

static void say_unused_flags(const serving *s, const cli_args *args)
{
    const sv_catalogue *catalogue = &s->server.pool.catalogue;
    rt_traits all = {0}, first = {0};
    bool has_port = false;
    for (size_t i = 0; i < catalogue->count; i++)
        rt_add_traits(&all, catalogue->models[i].description, args);
    if (catalogue->count)
        rt_add_traits(&first, catalogue->models->description, args);
    for (size_t i = 0; i < s->listening.count; i++)
        has_port |= !s->listening.listeners[i].socket.unix_domain;

    rt_say_unused_flags(args, all, first);
    if (!all.local)
        cli_say_ignored(args, "memory-limit", "no model runs on this machine");
    if (!catalogue->count)
        cli_say_ignored(args, "models-max, idle-unload, max-request-tokens", "no decider is asked");
    if (all.remote && cli_value(args, "max-request-tokens"))
        cli_say("a remote server's tokens cannot be counted, so --max-request-tokens only bounds "
                "its batches, by their size");
    if (s->server.access.key_count)
        cli_say_ignored(args, "allowed-hosts", "a client with a key may use any name");
    if (!has_port)
        cli_say_ignored(args, "port", "the server listens only on Unix sockets");
    cli_say_ignored(args, "json", "the server prints no results");
}

/* A default model that the user has named is loaded now, so that any error in it shows at
 * startup. */
static bool find_models(serving *s, const cli_args *args, el_error *err)
{
    sv_model_pool *pool = &s->server.pool;
    const bool named = cli_value(args, "model") ||
                       !(cli_value(args, "models-dir") || s->server.routes.backend_count);
    if (!sv_catalogue_read(&pool->catalogue, &s->session, args, &s->server.routes, err))
        return false;
    say_unused_flags(s, args);
    sv_model *models = pool->catalogue.models;
    for (size_t i = 0; i < pool->catalogue.count; i++) {
        if (sv_model_pool_check_fit(pool, &models[i], err))
            continue;
        if (!i && named)
            return false;
        cli_say("warning: %s, so requests for it will be refused", err->message);
    }
    if (named && !sv_model_pool_acquire(pool, models, (el_stop){0}, err))
        return false;
    if (named)
        sv_model_pool_release(pool, models);
    sv_model_pool_load_requested(pool, (el_stop){0});
    return true;
}

static bool is_interrupted(void *unused)
{
    (void)unused;
    return cli_interrupted();
}

static void serve_until_interrupted(sv_server *server)
{
    const sv_catalogue *catalogue = &server->pool.catalogue;
    cli_catch_interrupts();
    server->phase = SV_READY;
    if (server->routes.backend_count)
        cli_say("ready, routing chats to %zu back end%s", server->routes.backend_count,
                server->routes.backend_count == 1 ? "" : "s");
    else if (catalogue->count == 1)
        cli_say("ready, with %s", catalogue->models->name);
    else
        cli_say("ready, with %zu models; the default is %s", catalogue->count,
                catalogue->models->name);
    const el_stop stop = {.asked = is_interrupted};
    double model_checked_at = el_now();
    while (!cli_interrupted()) {
        el_sleep(SECONDS_BETWEEN_CHECKS);
        sv_model_pool_load_requested(&server->pool, stop);
        sv_model_pool_unload_idle(&server->pool);
        /* /health rests on the default model, and a load balancer sends no request while it fails.
         */
        if (catalogue->count && el_now() > model_checked_at + SECONDS_BETWEEN_MODEL_CHECKS) {
            sv_model_pool_watch(&server->pool, catalogue->models, stop);
            model_checked_at = el_now();
        }
    }
}

static bool serve(serving *s, const cli_args *args, el_error *err)
{
    sv_server *server = &s->server;
    bool ok = sv_log_open(&server->log, server->settings.log_path, err);
    if (ok) {
        ok = sv_start_listening(&s->listening, server, err) && find_models(s, args, err);
        if (ok)
            serve_until_interrupted(server);
        sv_stop_listening(&s->listening);
    }
    sv_log_close(&server->log);
    return ok;
}

static bool read_routes(serving *s, const cli_args *args, el_error *err)
{
    rt_routes *routes = &s->server.routes;
    if (!rt_routes_read(routes, &s->session.config, s->session.model, err))
        return false;
    if (routes->host && !cli_value(args, "host"))
        s->server.settings.hosts = routes->host;
    if (routes->port && !cli_value(args, "port"))
        s->server.settings.port = (unsigned)routes->port;
    return true;
}

static bool run(const cli_args *args, el_error *err)
{
    serving s = {.server.site = &sv_decision_site};
    el_arena arena = {0};
    bool ok = cli_session_begin(&s.session, args, NULL, err) &&
              sv_read_settings(&s.server.settings, args, &arena, err) &&
              sv_access_read(&s.server.access, args, &arena, err) && read_routes(&s, args, err) &&
              cli_read_rules(&s.server.queues, args, NULL, err);
    if (ok) {
        ok = sv_model_pool_open(&s.server.pool, &s.server.settings, &s.session, err) &&
             serve(&s, args, err);
        sv_model_pool_close(&s.server.pool);
    }
    rl_queues_close(&s.server.queues);
    rt_routes_free(&s.server.routes);
    sv_access_free(&s.server.access);
    cli_session_end(&s.session);
    el_arena_free(&arena);
    return ok;
}

const cli_command cli_serve = {
    .name = "serve",
    .summary = "Answer over HTTP, for System One, OpenAI, Ollama and llama.cpp clients",
    .usage = "[-m MODEL]...",
    .details = "Clients need only its URL, http://127.0.0.1:9931, where there is also a "
               "playground. The command\n"
               "lines of llama-server work unchanged. Ctrl-C or SIGTERM finishes the accepted "
               "requests first.\n\n"
               "  eligo serve -m d3-lite\n"
               "  eligo serve --config router.yaml\n"
               "  eligo serve -hf ggml-org/vllm-d3-mini-GGUF:Q8_0 -b 4096 -ub 4096 --port 8080\n",
    .flags = {sv_flags, cli_rules_flags, cli_option_flags},
    .max_words = 0,
    .run = run,
    .rewrite = sv_rewrite_llama_flags};
