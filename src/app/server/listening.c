#include "app/server/listening.h"

#include <openssl/rand.h>
#include <time.h>

#include "app/terminal/output.h"
#include "base/system.h"

static bool listen_everywhere(sv_listening *s, el_error *err)
{
    sv_settings *settings = &s->server->settings;
    el_str hosts = el_str_of(settings->hosts);
    do {
        if (s->count == SV_MAX_LISTENERS)
            return el_fail(err, ELIGO_ERR_ARGUMENT, "--host takes %d at most", SV_MAX_LISTENERS);
        sv_listener *listener = &s->listeners[s->count++];
        const el_socket *socket = &listener->socket;
        listener->server = s->server;
        if (!el_listen(&listener->socket, el_str_next(&hosts, ','), &settings->port, err) ||
            !sv_http_start(listener, s->server->connections.max_count, err))
            return false;
        if (socket->unix_domain)
            cli_say("listening on %s", socket->name);
        else
            cli_say("listening on http%s://%s%s/", settings->key_pem ? "s" : "", socket->name,
                    settings->prefix);
        if (!socket->loopback && !socket->unix_domain && !s->server->access.key_count)
            cli_say("warning: anyone who can reach %s can use this server; set a key with "
                    "--api-key-file or ELIGO_API_KEY",
                    socket->name);
    } while (hosts.size);
    return true;
}

bool sv_start_listening(sv_listening *s, sv_server *server, el_error *err)
{
    const size_t max_connections = el_prepare_process(
        server->settings.queue_size + SV_SPARE_CONNECTIONS + SV_RESERVED_CONNECTIONS);
    *s = (sv_listening){.server = server};
    server->started = time(NULL);
    sv_metrics_init(&server->metrics);
    sv_relays_init(&server->relays);
    return sv_connections_open(&server->connections, max_connections,
                               (double)server->settings.timeout, err) &&
           (RAND_bytes(server->id_seed, sizeof server->id_seed) == 1 ||
            el_fail(err, ELIGO_ERR_INTERNAL, "the system gives no random numbers")) &&
           listen_everywhere(s, err);
}

void sv_stop_listening(sv_listening *s)
{
    sv_server *server = s->server;
    server->phase = SV_STOPPING;
    for (size_t i = 0; i < s->count; i++)
        sv_http_quiesce(&s->listeners[i]);
    if (server->open_exchanges)
        cli_say("stopping, once the accepted requests are answered; the same signal again stops at "
                "once");
    while (server->open_exchanges)
        el_sleep(0.01);
    for (size_t i = 0; i < s->count; i++)
        sv_http_stop(&s->listeners[i]);
    sv_connections_close(&server->connections);
    sv_metrics_destroy(&server->metrics);
    sv_relays_destroy(&server->relays);
}
