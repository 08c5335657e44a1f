/* Asking the hub what a repository holds. */
#ifndef EL_REMOTE_H
#define EL_REMOTE_H

#include "kit/hub/files.h"
#include "kit/hub/http.h"

/* The commit that the name's revision stands for, and its files. Strings go into `arena`. Hashes
 * and paths are checked, so they are safe to join to a folder. */
bool el_remote_files(el_repo_files *files, const char **commit, el_http *http, const eligo_hub *hub,
                     const el_name *name, el_arena *arena, el_error *err);

#endif
