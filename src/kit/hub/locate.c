/* From a model's name to its path. */
#include "base/file.h"
#include "base/json.h"
#include "kit/common/errors.h"
#include "kit/hub/cache.h"
#include "kit/hub/pull.h"

static bool refuse_absent(const eligo_hub *hub, const el_name *name, el_error *err)
{
    if (hub->offline)
        return el_fail(err, ELIGO_ERR_NOT_FOUND,
                       "%s is not in %s, and HF_HUB_OFFLINE forbids downloading it", name->given,
                       hub->cache);
    return el_fail(err, ELIGO_ERR_NOT_FOUND, "%s is not downloaded; run `eligo pull %s`",
                   name->given, name->given);
}

static bool locate(const char **path, const eligo_hub *hub, const el_name *name, eligo_fetch fetch,
                   el_purpose purpose, el_arena *arena, el_error *err)
{
    el_cached cached;
    *path = name->given;
    if (!name->repository)
        return true;
    if (!el_find_cached(&cached, hub, name, arena, err))
        return false;
    *path = cached.path;
    if (cached.older_commit && fetch == ELIGO_FETCH_MISSING)
        el_hub_notice(hub,
                      "%s is taken at the revision %.12s, since the cache lacks it in the latest; "
                      "`eligo pull %s` gets that",
                      name->given, cached.older_commit, name->given);
    /* An incomplete model is returned too: opening it gives the best error message. */
    if (hub->offline || fetch == ELIGO_FETCH_NEVER ||
        (fetch != ELIGO_FETCH_LATEST && cached.complete))
        return cached.path || refuse_absent(hub, name, err);
    if (el_pull(path, hub, name, fetch == ELIGO_FETCH_LATEST, purpose, arena, err))
        return true;
    if (cached.complete && err->status == ELIGO_ERR_UNSUPPORTED)
        el_hub_notice(hub, "%s stays at the revision that was pulled before", name->given);
    *path = cached.path;
    return cached.path && fetch != ELIGO_FETCH_LATEST && err->status == ELIGO_ERR_NETWORK;
}

/* A string member of a JSON file, or NULL if either is missing. Errors are ignored here, since
 * opening the model reports them. */
static const char *member_of(const char *folder, const char *file, const char *key, el_arena *arena)
{
    const char *path = el_arena_format(arena, "%s/%s", folder, file);
    const el_json *json = NULL;
    el_buffer text = {0};
    el_error ignored;
    const bool ok = path && el_path_is_regular(path) &&
                    el_read_file(&text, path, 16 << 20, &ignored) &&
                    el_json_parse(&json, arena, el_buffer_str(&text), ELIGO_ERR_FORMAT, &ignored);
    el_buffer_free(&text);
    const el_json *value = ok ? el_json_get(json, key) : NULL;
    return value && value->type == EL_JSON_STRING && value->count ? value->text : NULL;
}

static bool has_file(const char *folder, const char *file, el_arena *arena)
{
    const char *path = el_arena_format(arena, "%s/%s", folder, file);
    return path && el_path_stat(path, NULL) == EL_PATH_FILE;
}

/* Locates a LoRA adapter's base model, at the revision that it was trained on. Leaves *path alone
 * if the folder is not an adapter. */
static bool locate_base(const char **path, const char *folder, const eligo_hub *hub,
                        eligo_fetch fetch, el_arena *arena, el_error *err)
{
    static const char revision_sources[][2][24] = {{"adapter_config.json", "revision"},
                                                   {"training_config.json", "base_revision"},
                                                   {"schema_config.json", "revision"}};
    const char *base = member_of(folder, "adapter_config.json", "base_model_name_or_path", arena),
               *revision = NULL;
    el_name name;
    if (!base || has_file(folder, "model.safetensors", arena) ||
        has_file(folder, "model.safetensors.index.json", arena))
        return true;
    for (size_t i = 0; i < EL_COUNT(revision_sources) && !revision; i++)
        revision = member_of(folder, revision_sources[i][0], revision_sources[i][1], arena);
    if (revision && !has_file(base, "config.json", arena))
        base = el_arena_format(arena, "%s@%s", base, revision);
    return ((base || el_fail_memory(err)) && el_name_parse(&name, base, arena, err) &&
            locate(path, hub, &name, fetch, (el_purpose){.as_base = true}, arena, err)) ||
           el_fail_in(err, "the adapter's base model");
}

static bool set_default(eligo_options *options, const char *key, const char *value)
{
    return !value || eligo_options_get(options, key) ||
           eligo_options_set(options, key, value, NULL) != ELIGO_ERR_MEMORY;
}

/* A copy of `given`, with what the name implies. A snapshot's folder is named after its commit,
 * which would tell a client nothing. */
static bool options_for(eligo_options **options, const el_name *name, const eligo_options *given,
                        el_error *err)
{
    *options = eligo_options_new(given);
    return (*options && set_default(*options, "name", name->repository ? name->given : NULL) &&
            (!name->known || (set_default(*options, "readout", name->known->readout) &&
                              set_default(*options, "family", name->known->family)))) ||
           el_fail_memory(err);
}

eligo_status eligo_hub_locate(const eligo_hub *hub, char **path, const char *model,
                              eligo_fetch fetch, eligo_error **error)
{
    el_arena arena = {0};
    el_error err;
    el_name name;
    eligo_options *options = NULL;
    const char *found = NULL, *base;
    bool ok = ((hub && path && model) || el_fail_null(&err)) &&
              el_name_parse(&name, model, &arena, &err) &&
              options_for(&options, &name, NULL, &err) &&
              locate(&found, hub, &name, fetch, (el_purpose){.options = options}, &arena, &err) &&
              (!name.repository || locate_base(&base, found, hub, fetch, &arena, &err));
    if (path)
        *path = NULL;
    ok = ok && el_export_string(path, el_str_of(found), &err);
    eligo_options_free(options);
    el_arena_free(&arena);
    return ok ? ELIGO_OK : el_export_error(&err, error);
}

bool el_hub_resolve(const char **path, eligo_options **options, const eligo_hub *hub,
                    const char *model, const eligo_options *given, eligo_fetch fetch,
                    el_arena *arena, el_error *err)
{
    const char *base = NULL;
    el_name name;
    *options = NULL;
    return el_name_parse(&name, model, arena, err) && options_for(options, &name, given, err) &&
           locate(path, hub, &name, fetch, (el_purpose){.options = *options}, arena, err) &&
           (eligo_options_get(given, "base") ||
            locate_base(&base, *path, hub, fetch, arena, err)) &&
           (set_default(*options, "base", base) || el_fail_memory(err));
}
