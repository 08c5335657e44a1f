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

static const char *note_path(const char *folder, const char *commit, el_arena *arena)
{
    return el_arena_format(arena, "%s/.no_exist/%s/" EL_USUAL_TYPE ".gguf", folder, commit);
}

bool el_cache_note_type(const char *folder, const char *commit, const char *tag, el_arena *arena,
                        el_error *err)
{
    const char *path = note_path(folder, commit, arena);
    return (path || el_fail_memory(err)) && el_make_parents(path, err) &&
           el_replace_text(path, el_str_of(tag), err);
}

el_name el_cache_name(el_name name, const char *folder, const char *commit, el_arena *arena)
{
    const char *path = name.tag ? NULL : note_path(folder, commit, arena);
    el_buffer tag = {0};
    if (path && el_read_file(&tag, path, 4096, &(el_error){0}) && tag.size)
        name.tag = el_arena_copy(arena, el_buffer_str(&tag));
    el_buffer_free(&tag);
    return name;
}

/* Other programs fetch a repository a file at a time, so a snapshot can hold any part of it. */
static eligo_status try_opening(const el_repo_files *files, const char *path)
{
    size_t tokenizer_files = 0;
    char *json;
    if (el_files_are_adapter(files))
        return ELIGO_OK;
    for (size_t i = 0; i < files->count; i++)
        tokenizer_files += el_str_starts(el_str_of(files->items[i].path), "tokenizer");
    if (!el_gguf_stem(path).size && tokenizer_files < 2)
        return ELIGO_ERR_NOT_FOUND;
    const eligo_status status = eligo_describe(&json, path, NULL, NULL);
    eligo_string_free(json);
    return status;
}

typedef struct {
    el_cached *best;
    uint64_t pulled; /* when the best one was */
    const el_name *name;
    const char *folder, *snapshots;
    el_arena *arena;
} search;

static bool read_snapshot(el_cached *found, const search *s, const char *commit, el_error *err)
{
    const char *folder = el_arena_format(s->arena, "%s/%s", s->snapshots, commit);
    const el_name name = el_cache_name(*s->name, s->folder, commit, s->arena);
    el_repo_files files = {0};
    bool ok = (folder || el_fail_memory(err)) && el_cache_files(&files, folder, s->arena, err);
    if (ok && el_files_choose(&files, &name, &(el_error){0})) {
        found->path = el_files_entry(&files, folder, s->arena);
        ok = found->path || el_fail_memory(err);
        const eligo_status status = ok ? try_opening(&files, found->path) : ELIGO_ERR_MEMORY;
        found->complete = status == ELIGO_OK;
        found->refused = status == ELIGO_ERR_UNSUPPORTED;
        for (size_t i = 0; i < files.count; i++)
            found->bytes += files.items[i].size;
    }
    free(files.items);
    return ok;
}

static bool try_older(void *context, const char *commit, el_error *err)
{
    search *s = context;
    el_cached found = {.older_commit = el_arena_copy(s->arena, el_str_of(commit))};
    if (!(found.older_commit || el_fail_memory(err)) || !read_snapshot(&found, s, commit, err))
        return false;
    const uint64_t pulled = found.complete ? el_path_stamp(found.path).written : 0;
    if (found.complete ? !s->best->complete || pulled > s->pulled : found.path && !s->best->path) {
        *s->best = found;
        s->pulled = pulled;
    }
    return true;
}

bool el_find_cached(el_cached *found, const eligo_hub *hub, const el_name *name, el_arena *arena,
                    el_error *err)
{
    const char *folder = el_cache_folder(hub, name->repository, arena);
    const char *ref = folder ? el_arena_format(arena, "%s/refs/%s", folder, name->revision) : NULL;
    search s = {.best = found,
                .name = name,
                .folder = folder,
                .snapshots = ref ? el_arena_format(arena, "%s/snapshots", folder) : NULL,
                .arena = arena};
    *found = (el_cached){0};
    if (!s.snapshots)
        return el_fail_memory(err);
    el_buffer commit = {0};
    el_error absent;
    const bool has_ref = el_read_file(&commit, ref, 4096, &absent);
    if (!has_ref)
        el_put(&commit, name->revision);
    el_buffer_cut(&commit, strcspn(el_buffer_str(&commit).data, "\r\n"));
    const bool ok = el_buffer_ok(&commit, err) && (!el_is_hash(el_buffer_str(&commit)) ||
                                                   read_snapshot(found, &s, commit.data, err));
    el_buffer_free(&commit);
    /* Pulling one file of a repository can move "main" to a new snapshot that lacks the others. */
    if (!ok || found->complete || found->refused || strcmp(name->revision, "main") != 0)
        return ok;
    if (!el_walk(s.snapshots, false, try_older, &s, err))
        return false;
    if (!has_ref || !found->complete)
        found->older_commit = NULL;
    return true;
}
