/* Listing the short names and the cache. */
#include <string.h>

#include "base/json.h"
#include "base/store.h"
#include "kit/common/errors.h"
#include "kit/hub/cache.h"

typedef struct {
    const eligo_hub *hub;
    el_arena arena;
    el_buffer out;
    el_repo_files listed; /* the paths of the models so far */
} lister;

static bool put_model(lister *l, const el_name *name, el_error *err)
{
    el_buffer *out = &l->out;
    el_cached cached;
    if (!el_find_cached(&cached, l->hub, name, &l->arena, err))
        return false;
    if (!name->known && (!cached.complete || el_files_has(&l->listed, cached.path)))
        return true;
    el_put_json_comma(out);
    el_put(out, "{");
    el_put_member_text(out, "name", name->given);
    el_put_member_text(out, "repository", name->repository);
    el_putf(out, ",\"downloaded\":%s", cached.complete ? "true" : "false");
    if (cached.complete) {
        el_put_member_text(out, "path", cached.path);
        el_put_member_count(out, "bytes", cached.bytes);
    }
    if (name->known) {
        el_put_member_count(out, "parameters", name->known->parameters);
        el_put_member_text(out, "licence", name->known->licence);
        el_putf(out, ",\"non_commercial\":%s",
                strstr(name->known->licence, "-NC") ? "true" : "false");
        el_put_member_text(out, "family", name->known->family);
        el_put(out, ",\"inputs\":[\"text\",\"json\"");
        for (el_str rest = el_str_of(name->known->inputs); rest.size;) {
            el_put_json_comma(out);
            el_put_json_string(out, el_str_next(&rest, ' '));
        }
        el_put(out, "]");
        el_put_member_text(out, "note", name->known->note);
    }
    el_put(out, "}");
    return !cached.complete || el_files_add(&l->listed, (el_repo_file){.path = cached.path}, err);
}

/* Lists a cached repository as a model folder, and each GGUF model in it by its file name. */
static bool put_repository(void *context, const char *folder, el_error *err)
{
    lister *l = context;
    const char *owner = folder + strlen("models--");
    const char *gap = el_str_starts(el_str_of(folder), "models--") ? strstr(owner, "--") : NULL;
    if (!gap)
        return true;
    const char *repository =
        el_arena_format(&l->arena, "%.*s/%s", (int)(gap - owner), owner, gap + 2);
    const char *snapshots = el_arena_format(&l->arena, "%s/%s/snapshots", l->hub->cache, folder);
    el_repo_files files = {0};
    el_name name = {.given = repository, .repository = repository, .revision = "main"};
    bool ok = ((repository && snapshots) || el_fail_memory(err)) && put_model(l, &name, err) &&
              el_cache_files(&files, snapshots, &l->arena, err);
    for (size_t i = 0; ok && i < files.count; i++) {
        const el_str stem = el_gguf_stem(files.items[i].path);
        if (!stem.size)
            continue;
        name.given = el_arena_format(&l->arena, "%s:%.*s", repository, (int)stem.size, stem.data);
        name.tag = name.given ? strchr(name.given, ':') + 1 : NULL;
        ok = (name.given || el_fail_memory(err)) && put_model(l, &name, err);
    }
    free(files.items);
    return ok;
}

static bool list(lister *l, char **json, el_error *err)
{
    el_put(&l->out, "{");
    el_put_member_text(&l->out, "cache", l->hub->cache);
    el_put(&l->out, ",\"models\":[");
    for (const el_short_name *s = el_short_names(); s->name; s++) {
        const el_name name = {.given = s->name,
                              .repository = s->repository,
                              .tag = s->tag,
                              .revision = "main",
                              .known = s};
        if (!put_model(l, &name, err))
            return false;
    }
    if (!el_walk(l->hub->cache, false, put_repository, l, err))
        return false;
    el_put(&l->out, "]}");
    return el_buffer_ok(&l->out, err) && el_export_string(json, el_buffer_str(&l->out), err);
}

eligo_status eligo_hub_list(const eligo_hub *hub, char **json, eligo_error **error)
{
    lister l = {.hub = hub};
    el_error err;
    if (json)
        *json = NULL;
    const bool ok = hub && json ? list(&l, json, &err) : el_fail_null(&err);
    free(l.listed.items);
    el_buffer_free(&l.out);
    el_arena_free(&l.arena);
    return ok ? ELIGO_OK : el_export_error(&err, error);
}
