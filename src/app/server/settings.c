#include "app/server/settings.h"

#include <string.h>

#include "base/file.h"
#include "base/number.h"
#include "base/system.h"

enum { MAX_SECONDS = 365 * 24 * 3600 };

const cli_flag sv_flags[] = {
    {"model", CLI_ONE_VALUE, "MODEL", "one to serve; the first is the default", 'm', true},
    {"alias", CLI_ONE_VALUE, "NAME[,NAME]", "what clients call it; one for each -m, in order", 'a',
     true},
    {"models-dir", CLI_ONE_VALUE, "FOLDER", "serve the GGUF files and model folders in it too"},
    {"memory-limit", CLI_ONE_VALUE, "BYTES",
     "for loaded models, GPUs aside; by default 90% of the machine's"},
    {"models-max", CLI_ONE_VALUE, "N", "the most that are loaded at once"},
    {"idle-unload", CLI_ONE_VALUE, "SECONDS", "unload a model that is unused for so long"},
    {"host", CLI_ONE_VALUE, "HOST[,HOST]", "127.0.0.1 by default; NAME.sock is a Unix socket"},
    {"port", CLI_ONE_VALUE, "N", "9931 by default; 0 picks a free one"},
    {"api-prefix", CLI_ONE_VALUE, "/PATH", "in front of every route"},
    {"api-key", CLI_ONE_VALUE, "KEY[,KEY]", "that clients must send; or set ELIGO_API_KEY",
     .repeats = true},
    {"api-key-file", CLI_ONE_VALUE, "FILE", "the same, one to a line"},
    {"cors-origins", CLI_ONE_VALUE, "ORIGIN[,ORIGIN]", "web pages that may call it, or *"},
    {"allowed-hosts", CLI_ONE_VALUE, "NAME[,NAME]", "names by which a proxy reaches it, or *"},
    {"ssl-cert-file", CLI_ONE_VALUE, "FILE", "serve HTTPS, with this PEM certificate"},
    {"ssl-key-file", CLI_ONE_VALUE, "FILE", "and this key"},
    {"timeout", CLI_ONE_VALUE, "SECONDS", "for an idle or slow connection; 60 by default"},
    {"queue-size", CLI_ONE_VALUE, "N", "requests held at once; 256 by default"},
    {"queue-bytes", CLI_ONE_VALUE, "BYTES", "in their bodies; 256M by default"},
    {"max-request-tokens", CLI_ONE_VALUE, "N", "in all of a request's prompts; 2000000 by default"},
    {"log-decisions", CLI_ONE_VALUE, "FILE", "append each request and reply as a JSON line"},
    {"no-playground", CLI_SWITCH, "", "serve no page at /"},
    {NULL}};

static bool read_bytes(size_t *bytes, const cli_args *args, const char *name, el_error *err)
{
    const char *text = cli_value(args, name);
    return !text || (el_parse_bytes(el_str_of(text), bytes) && *bytes) ||
           el_fail(err, ELIGO_ERR_ARGUMENT,
                   "--%s cannot be \"%.100s\"; it takes a number of bytes, such as 512M or 8G",
                   name, text);
}

static bool read_address(sv_settings *s, const cli_args *args, el_arena *arena, el_error *err)
{
    const char *port = cli_value(args, "port"), *prefix = cli_value(args, "api-prefix");
    uint64_t number = 9931;
    if (port && (!el_parse_unsigned(el_str_of(port), &number) || number > 65535))
        return el_fail(err, ELIGO_ERR_ARGUMENT, "--port cannot be \"%.100s\"; it takes 0 to 65535",
                       port);
    s->port = (unsigned)number;
    s->hosts = cli_value(args, "host") ? cli_value(args, "host") : "127.0.0.1";
    el_str bare = el_str_of(prefix ? prefix + strspn(prefix, "/") : "");
    while (el_str_ends(bare, "/"))
        bare.size--;
    s->prefix = el_arena_format(arena, "%s%.*s", bare.size ? "/" : "", (int)bare.size, bare.data);
    return s->prefix || el_fail_memory(err);
}

static bool read_pem(const char **pem, const char *path, el_arena *arena, el_error *err)
{
    el_buffer text = {0};
    const bool ok = el_read_file(&text, path, 1 << 20, err) || el_fail_input(err);
    *pem = ok ? el_arena_copy(arena, el_buffer_str(&text)) : NULL;
    el_buffer_free(&text);
    return ok && (*pem || el_fail_memory(err));
}

static bool read_tls(sv_settings *s, const cli_args *args, el_arena *arena, el_error *err)
{
    const char *certificate = cli_value(args, "ssl-cert-file"),
               *key = cli_value(args, "ssl-key-file");
    if (!certificate != !key)
        return el_fail(err, ELIGO_ERR_ARGUMENT,
                       "TLS needs both --ssl-cert-file and --ssl-key-file");
    return !key || (read_pem(&s->certificate_pem, certificate, arena, err) &&
                    read_pem(&s->key_pem, key, arena, err));
}

bool sv_read_settings(sv_settings *s, const cli_args *args, el_arena *arena, el_error *err)
{
    *s = (sv_settings){.playground = !cli_value(args, "no-playground"),
                       .timeout = 60,
                       .queue_size = 256,
                       .queue_bytes = 256 << 20,
                       .max_tokens = 2000000,
                       .memory_limit = el_total_memory() / 10 * 9,
                       .max_loaded = SIZE_MAX,
                       .log_path = cli_value(args, "log-decisions")};
    return read_address(s, args, arena, err) && read_tls(s, args, arena, err) &&
           cli_count(&s->timeout, args, "timeout", MAX_SECONDS, err) &&
           cli_count(&s->idle_seconds, args, "idle-unload", MAX_SECONDS, err) &&
           cli_count(&s->queue_size, args, "queue-size", 10000, err) &&
           cli_count(&s->max_loaded, args, "models-max", 10000, err) &&
           cli_count(&s->max_tokens, args, "max-request-tokens", (size_t)1 << 40, err) &&
           read_bytes(&s->queue_bytes, args, "queue-bytes", err) &&
           read_bytes(&s->memory_limit, args, "memory-limit", err);
}
