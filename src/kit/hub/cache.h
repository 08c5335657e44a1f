/* Hugging Face's cache. A repository's folder, models--OWNER--NAME, holds:
 *
 *     blobs/HASH                 a file's content; HASH.incomplete while it is downloaded
 *     snapshots/COMMIT/PATH      a link to the blob
 *     refs/REVISION              the commit that a branch or tag stood for
 *     .no_exist/COMMIT/PATH      says that the repository has no such file
 *
 * Whoever downloads a blob holds a lock on .locks/models--OWNER--NAME/HASH.lock. */
#ifndef EL_HUB_CACHE_H
#define EL_HUB_CACHE_H

#include "kit/hub/files.h"
#include "kit/hub/hub.h"

/* "models--OWNER--NAME" with the cache's path before it. NULL when out of memory. */
const char *el_cache_folder(const eligo_hub *hub, const char *repository, el_arena *arena);

/* Adds the files below a folder, skipping dangling links. */
bool el_cache_files(el_repo_files *files, const char *folder, el_arena *arena, el_error *err);

/* A snapshot cannot tell which files its repository lacks, so a pull notes which type a name
 * without one stands for. el_cache_name() gives the name that type, if there is such a note. */
bool el_cache_note_type(const char *folder, const char *commit, const char *tag, el_arena *arena,
                        el_error *err);
el_name el_cache_name(el_name name, const char *folder, const char *commit, el_arena *arena);

typedef struct {
    const char *path; /* NULL if the cache has nothing of the model */
    uint64_t bytes;
    bool complete;            /* all its files are there, and its headers can be read */
    bool refused;             /* they can be read, but Eligo cannot run it */
    const char *older_commit; /* if it is not from the revision that was asked for */
} el_cached;

/* Finds a model in the cache, preferring a complete snapshot to a partial one. If that of "main"
 * lacks its files, it is the one that was pulled last of those that have them. */
bool el_find_cached(el_cached *found, const eligo_hub *hub, const el_name *name, el_arena *arena,
                    el_error *err);

#endif
