/* The Hugging Face hub client: its settings, and the functions that the rest of the kit calls. */
#ifndef EL_HUB_H
#define EL_HUB_H

#include "eligo_kit.h"
#include "kit/hub/names.h"

struct eligo_hub {
    el_arena arena;
    const char *cache;
    const char *endpoint; /* with no slash at the end */
    const char *token;    /* NULL if there is none */
    bool offline, no_links;
    eligo_progress_fn *progress;
    eligo_notice_fn *notice;
    void *progress_context, *notice_context;
};

void el_hub_notice(const eligo_hub *hub, const char *format, ...) EL_PRINTF(2, 3);

/* Resolves a model's name to its path, in `arena`. *options is a copy of `given`, plus the defaults
 * that the name and the files imply, such as an adapter's base model. The caller frees the options,
 * even after a failure. */
bool el_hub_resolve(const char **path, eligo_options **options, const eligo_hub *hub,
                    const char *model, const eligo_options *given, eligo_fetch fetch,
                    el_arena *arena, el_error *err);

#endif
