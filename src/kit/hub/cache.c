#include "kit/hub/cache.h"

#include <assert.h>
#include <string.h>

#include "base/store.h"

static const char *folder_name(const char *repository, el_arena *arena)
{
    assert(strchr(repository, '/'));
    const int owner = (int)strcspn(repository, "/");
    return el_arena_format(arena, "models--%.*s--%s", owner, repository, repository + owner + 1);
}

const char *el_cache_folder(const eligo_hub *hub, const char *repository, el_arena *arena)
{
    const char *name = folder_name(repository, arena);
    return name ? el_arena_format(arena, "%s/%s", hub->cache, name) : NULL;
}

typedef struct {
    el_repo_files *files;
    const char *folder;
    el_arena *arena;
} listing;

static bool list_file(void *context, const char *relative, el_error *err)
{
    const listing *l = context;
    const char *path = el_arena_format(l->arena, "%s/%s", l->folder, relative);
    uint64_t size;
    if (!path)
        return el_fail_memory(err);
    return el_path_stat(path, &size) != EL_PATH_FILE ||
           el_files_add(l->files,
                        (el_repo_file){.path = path + strlen(l->folder) + 1, .size = size}, err);
}

bool el_cache_files(el_repo_files *files, const char *folder, el_arena *arena, el_error *err)
{
    return el_walk(folder, true, list_file,
                   &(listing){.files = files, .folder = folder, .arena = arena}, err);
}

/* Other programs fetch a repository a file at a time, so a snapshot can hold any part of it. */
static bool is_complete(const el_repo_files *files, const char *path)
{
    size_t tokenizer_files = 0;
    char *json;
    if (el_files_are_adapter(files))
        return true;
    for (size_t i = 0; i < files->count; i++)
        tokenizer_files += el_str_starts(el_str_of(files->items[i].path), "tokenizer");
    if (!el_gguf_stem(path).size && tokenizer_files < 2)
        return false;
    const bool opens = eligo_describe(&json, path, NULL, NULL) == ELIGO_OK;
    eligo_string_free(json);
    return opens;
}

typedef struct {
    el_cached *best;
    const el_name *name;
    const char *snapshots;
    el_arena *arena;
} search;

static bool try_snapshot(void *context, const char *commit, el_error *err)
{
    const search *s = context;
    el_repo_files files = {0};
    el_error absent;
    if (s->best->complete)
        return true;
    const char *folder = el_arena_format(s->arena, "%s/%s", s->snapshots, commit);
    bool ok = (folder || el_fail_memory(err)) && el_cache_files(&files, folder, s->arena, err);
    if (ok && el_files_choose(&files, s->name, &absent)) {
        el_cached found = {.path = el_files_entry(&files, folder, s->arena)};
        ok = found.path || el_fail_memory(err);
        found.complete = ok && is_complete(&files, found.path);
        for (size_t i = 0; i < files.count; i++)
            found.bytes += files.items[i].size;
        if (found.complete || !s->best->path)
            *s->best = found;
    }
    free(files.items);
    return ok;
}

bool el_find_cached(el_cached *found, const eligo_hub *hub, const el_name *name, el_arena *arena,
                    el_error *err)
{
    const char *folder = el_cache_folder(hub, name->repository, arena);
    const char *ref = folder ? el_arena_format(arena, "%s/refs/%s", folder, name->revision) : NULL;
    search s = {.best = found,
                .name = name,
                .snapshots = ref ? el_arena_format(arena, "%s/snapshots", folder) : NULL,
                .arena = arena};
    *found = (el_cached){0};
    if (!s.snapshots)
        return el_fail_memory(err);

    el_buffer commit = {0};
    el_error absent;
    if (!el_read_file(&commit, ref, 4096, &absent))
        el_put(&commit, name->revision);
    el_buffer_cut(&commit, strcspn(el_buffer_str(&commit).data, "\r\n"));
    const bool ok = el_buffer_ok(&commit, err) &&
                    (!el_is_hex(el_buffer_str(&commit), 40) || try_snapshot(&s, commit.data, err));
    el_buffer_free(&commit);

    /* Pulling one file of a repository can move "main" to a new snapshot that lacks the other
     * files, so try the older snapshots too. */
    return ok && (strcmp(name->revision, "main") != 0 ||
                  el_walk(s.snapshots, false, try_snapshot, &s, err));
}
