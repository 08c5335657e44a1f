/* Access control: API keys, CORS origins and allowed Host names. */
#ifndef SV_ACCESS_H
#define SV_ACCESS_H

#include "app/commands/args.h"
#include "base/media/digest.h"

typedef struct {
    el_digest *keys; /* digests only: a key is never kept as text */
    size_t key_count, key_capacity;
    const char *origins, *hosts; /* comma-separated */
} sv_access;

/* Free it even after a failure. */
bool sv_access_read(sv_access *access, const cli_args *args, el_arena *arena, el_error *err);
bool sv_add_key(sv_access *access, el_str key, el_error *err);
void sv_access_free(sv_access *access);

/* These take the values of request headers, or NULL for one that is absent. */

/* Whether either header holds one of the keys, or the server has none. Keys are compared in
 * constant time. */
bool sv_has_key(const sv_access *access, const char *authorization, const char *api_key);

/* Whether --cors-origins lets a page of that origin read our replies. */
bool sv_origin_is_granted(const sv_access *access, const char *origin);

/* Whether the request has no Origin, or comes from a page that this server served. */
bool sv_is_same_origin(const sv_access *access, const char *origin, const char *host);

/* Whether the Host can only mean this machine, or is in --allowed-hosts. This guards against DNS
 * rebinding: if a stranger points a name at 127.0.0.1, a browser takes the stranger's page for one
 * of ours. */
bool sv_host_is_allowed(const sv_access *access, const char *host);

#endif
