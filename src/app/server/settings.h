/* How the server is set up. */
#ifndef SV_SETTINGS_H
#define SV_SETTINGS_H

#include "app/commands/args.h"

enum {
    SV_MAX_BODY = 48 << 20, /* as it is sent, and again once it is decompressed */
    SV_MAX_VALUES = 500000, /* in its JSON */
    SV_MAX_ENTRIES = 10000, /* of a batch */
    SV_MAX_PARTS = 1024,
    SV_SPARE_CONNECTIONS = 512 /* beyond those that the queue can hold */
};

extern const cli_flag sv_flags[];

typedef struct {
    const char *hosts; /* comma-separated */
    unsigned port;
    const char *prefix; /* of every route, such as "/api", or "" */
    bool playground;
    const char *key_pem, *certificate_pem; /* NULL without TLS */
    size_t timeout;                        /* seconds */
    size_t queue_size, queue_bytes, max_tokens;
    size_t memory_limit, max_loaded;
    size_t idle_seconds; /* 0 to keep models loaded */
    const char *log_path;
} sv_settings;

/* The settings' strings point into the arguments or into `arena`. */
bool sv_read_settings(sv_settings *settings, const cli_args *args, el_arena *arena, el_error *err);

#endif
