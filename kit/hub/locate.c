/* From a model's name to its path. */
#include "hub/cache.h"
#include "hub/pull.h"

static bool refuse_absent(const eligo_hub *hub, const el_name *name, el_error *err)
{
    if (hub->offline)
        return el_fail(err, ELIGO_ERR_NOT_FOUND,
                       "%s is not in %s, and HF_HUB_OFFLINE forbids downloading it", name->given,
                       hub->cache);
    return el_fail(err, ELIGO_ERR_NOT_FOUND, "%s is not downloaded; run `eligo pull %s`",
                   name->given, name->given);
}

bool el_hub_locate(const char **path, const eligo_hub *hub, const el_name *name, eligo_fetch fetch,
                   el_arena *arena, el_error *err)
{
    el_cached cached;
    *path = name->given;
    if (!name->repository)
        return true;
    if (!el_find_cached(&cached, hub, name, arena, err))
        return false;
    *path = cached.path;
    /* Of a model that is not whole, opening it says best what is wrong. */
    if (hub->offline || fetch == ELIGO_FETCH_NEVER || (fetch != ELIGO_FETCH_LATEST && cached.whole))
        return cached.path || refuse_absent(hub, name, err);
    if (el_pull(path, hub, name, fetch == ELIGO_FETCH_LATEST, arena, err))
        return true;
    *path = cached.path;
    return cached.path && fetch != ELIGO_FETCH_LATEST && err->status == ELIGO_ERR_NETWORK;
}

eligo_status eligo_hub_locate(const eligo_hub *hub, char **path, const char *model,
                              eligo_fetch fetch, eligo_error **error)
{
    el_arena arena = {0};
    el_error err;
    el_name name;
    const char *found = NULL;
    bool ok = ((hub && path && model) || el_fail_null(&err)) &&
              el_name_parse(&name, model, &arena, &err) &&
              el_hub_locate(&found, hub, &name, fetch, &arena, &err);
    if (path)
        *path = ok ? el_copy(el_str_of(found)) : NULL;
    ok = ok && (*path || el_fail_memory(&err));
    el_arena_free(&arena);
    return ok ? ELIGO_OK : el_error_export(&err, error);
}

static bool set_default(eligo_options *options, const char *key, const char *value)
{
    return !value || eligo_options_get(options, key) ||
           eligo_options_set(options, key, value, NULL) != ELIGO_ERR_MEMORY;
}

bool el_options_for(eligo_options **options, const el_name *name, const eligo_options *given,
                    el_error *err)
{
    *options = eligo_options_new(given);
    /* A snapshot's folder is named after its commit, which would tell a client nothing. */
    return (*options && set_default(*options, "name", name->repository ? name->given : NULL) &&
            set_default(*options, "readout", name->known ? name->known->readout : NULL)) ||
           el_fail_memory(err);
}

eligo_status eligo_hub_describe(const eligo_hub *hub, char **json, const char *model,
                                const eligo_options *options, eligo_error **error)
{
    el_arena arena = {0};
    el_error err;
    el_name name;
    eligo_options *own = NULL;
    const char *path;
    if (json)
        *json = NULL;
    const bool ok = ((hub && model) || el_fail_null(&err)) &&
                    el_name_parse(&name, model, &arena, &err) &&
                    el_hub_locate(&path, hub, &name, ELIGO_FETCH_NEVER, &arena, &err) &&
                    el_options_for(&own, &name, options, &err);
    const eligo_status status =
        ok ? eligo_describe(json, path, own, error) : el_error_export(&err, error);
    eligo_options_free(own);
    el_arena_free(&arena);
    return status;
}
