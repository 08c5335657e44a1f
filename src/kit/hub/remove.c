/* Deleting a model from the cache, which other programs and other models share. */
#include <string.h>

#include "base/gguf_names.h"
#include "base/store.h"
#include "kit/common/errors.h"
#include "kit/hub/cache.h"
#include "kit/hub/shared_store.h"

typedef struct {
    el_name name;
    el_arena arena;
    const char *folder, *snapshots;
    el_repo_files blobs; /* the targets of the deleted links */
    bool found;
    uint64_t freed;
} removal;

static bool remove_file(removal *r, const char *folder, const char *name, el_error *err)
{
    const char *path = el_arena_format(&r->arena, "%s/%s", folder, name);
    char blob[256];
    uint64_t size;
    if (!path)
        return el_fail_memory(err);
    el_path_stat(path, &size);
    if (!el_link_name(path, blob)) {
        r->freed += size;
        return el_remove(path, err);
    }
    const char *blob_path = el_arena_format(&r->arena, "blobs/%s", blob);
    return (blob_path || el_fail_memory(err)) &&
           el_files_add(&r->blobs, (el_repo_file){.path = blob_path}, err) && el_remove(path, err);
}

/* Several quantisations of a model may share a projector, so it goes only if none of them is
 * left. */
static bool remove_projector(removal *r, const char *folder, const char *name, el_error *err)
{
    el_repo_files left = {0};
    bool needed = false, ok = el_cache_files(&left, folder, &r->arena, err);
    for (size_t i = 0; ok && i < left.count; i++) {
        const char *path = left.items[i].path;
        const el_repo_file *projector =
            el_gguf_stem(path).size ? el_files_projector(&left, path) : NULL;
        needed |= projector && strcmp(projector->path, name) == 0;
    }
    free(left.items);
    return ok && (needed || remove_file(r, folder, name, err));
}

static bool clear_snapshot(void *context, const char *commit, el_error *err)
{
    removal *r = context;
    el_repo_files files = {0};
    el_error absent;
    const char *folder = el_arena_format(&r->arena, "%s/%s", r->snapshots, commit);
    bool ok = (folder || el_fail_memory(err)) && el_cache_files(&files, folder, &r->arena, err);
    const el_name name = el_cache_name(r->name, r->folder, commit, &r->arena);
    if (ok && el_files_choose(&files, &name, &absent)) {
        r->found = true;
        for (const el_repo_file *f = files.items; ok && f < files.items + files.count; f++) {
            if (el_path_is_projector(f->path))
                ok = remove_projector(r, folder, f->path, err);
            else
                ok = remove_file(r, folder, f->path, err);
        }
    }
    free(files.items);
    return ok;
}

static bool keep_linked_blob(void *context, const char *relative, el_error *err)
{
    removal *r = context;
    const char *path = el_arena_format(&r->arena, "%s/%s", r->snapshots, relative);
    char blob[256];
    if (!path)
        return el_fail_memory(err);
    for (size_t i = r->blobs.count; el_link_name(path, blob) && i--;)
        if (el_str_is(el_path_name(r->blobs.items[i].path), blob))
            r->blobs.items[i] = r->blobs.items[--r->blobs.count];
    return true;
}

static bool remove_blob(removal *r, const eligo_hub *hub, const char *relative, el_error *err)
{
    const char *path = el_arena_format(&r->arena, "%s/%s", r->folder, relative);
    char shared[256];
    if (!path)
        return el_fail_memory(err);
    if (!el_link_name(path, shared))
        return remove_file(r, r->folder, relative, err);
    return el_remove(path, err) && el_sweep_shared_blob(&r->freed, hub, shared, &r->arena, err);
}

/* Once no snapshot is left, the refs and partial downloads are orphans. */
static bool remove_leftover(void *context, const char *relative, el_error *err)
{
    removal *r = context;
    const el_str name = el_str_of(relative);
    const bool partial = el_str_ends(name, ".incomplete");
    r->found |= partial;
    return !(partial || el_str_starts(name, "refs/") || el_str_starts(name, ".no_exist/") ||
             el_str_starts(name, "trees/")) ||
           remove_file(r, r->folder, relative, err);
}

static bool remove_model(removal *r, const eligo_hub *hub, const char *model, el_error *err)
{
    if (!el_name_parse(&r->name, model, &r->arena, err))
        return false;
    if (!r->name.repository)
        return el_fail(err, ELIGO_ERR_ARGUMENT,
                       "%s is a file or folder of your own; only downloads are removed", model);
    if (strcmp(r->name.revision, "main") != 0)
        return el_fail(err, ELIGO_ERR_ARGUMENT,
                       "%s: a model is removed in all its revisions; name it without the @", model);
    r->folder = el_cache_folder(hub, r->name.repository, &r->arena);
    r->snapshots = r->folder ? el_arena_format(&r->arena, "%s/snapshots", r->folder) : NULL;
    bool ok = (r->snapshots || el_fail_memory(err)) &&
              el_walk(r->snapshots, false, clear_snapshot, r, err) &&
              el_walk(r->snapshots, true, keep_linked_blob, r, err);
    for (size_t i = 0; ok && i < r->blobs.count; i++)
        ok = remove_blob(r, hub, r->blobs.items[i].path, err);
    if (!ok)
        return false;
    el_prune(r->snapshots);
    if (el_path_stat(r->snapshots, NULL) == EL_PATH_MISSING) {
        ok = el_walk(r->folder, true, remove_leftover, r, err);
        el_prune(r->folder);
    }
    return ok && (r->found || el_fail(err, ELIGO_ERR_NOT_FOUND, "%s is not downloaded", model));
}

eligo_status eligo_hub_remove(const eligo_hub *hub, const char *model, uint64_t *bytes,
                              eligo_error **error)
{
    removal r = {0};
    el_error err;
    const bool ok = hub && model ? remove_model(&r, hub, model, &err) : el_fail_null(&err);
    if (bytes)
        *bytes = r.freed;
    free(r.blobs.items);
    el_arena_free(&r.arena);
    return ok ? ELIGO_OK : el_export_error(&err, error);
}
