/* Who may call: keys, origins and hosts. */
#ifndef SV_ACCESS_H
#define SV_ACCESS_H

#include "app/commands/args.h"
#include "base/media/digest.h"

typedef struct {
    el_digest *keys; /* which are never kept as text */
    size_t key_count, key_capacity;
    const char *origins, *hosts; /* with commas between */
} sv_access;

/* Free it even after a failure. */
bool sv_access_read(sv_access *access, const cli_args *args, el_arena *arena, el_error *err);
void sv_access_free(sv_access *access);

/* Each takes the values of headers, or NULL for one that is absent. */

/* The time that it takes says nothing of the keys. */
bool sv_has_key(const sv_access *access, const char *authorization, const char *api_key);

/* Whether a page of that origin may read our replies. */
bool sv_origin_is_granted(const sv_access *access, const char *origin);

/* Whether the request comes from no page, or from one of ours. */
bool sv_is_same_origin(const sv_access *access, const char *origin, const char *host);

/* Whether the name can only be this machine, or is allowed. A stranger's name that has been pointed
 * at 127.0.0.1 makes the stranger's page one of ours, as far as a browser can tell. */
bool sv_host_is_allowed(const sv_access *access, const char *host);

#endif
