/* Finding out that a model cannot run before its weights are downloaded. */
#ifndef EL_PREFLIGHT_H
#define EL_PREFLIGHT_H

#include "eligo.h"
#include "kit/hub/files.h"

/* What a model is wanted for. */
typedef struct {
    const eligo_options *options; /* may be NULL */
    bool as_base;                 /* of an adapter */
} el_purpose;

/* Whether only the start of the file is needed. */
bool el_has_header(const el_repo_file *file);

/* As eligo_check_headers(), on copies in the new folder `scratch`, which it removes. sources[i] has
 * file i, or if that has a header, at least its first `start` bytes. */
bool el_preflight(const el_repo_files *files, const char *const *sources, uint64_t start,
                  const char *scratch, el_purpose purpose, el_arena *arena, el_error *err);

#endif
