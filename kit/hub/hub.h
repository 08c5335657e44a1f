/* The hub's settings, and what its parts offer one another. */
#ifndef EL_HUB_H
#define EL_HUB_H

#include "eligo_kit.h"
#include "hub/names.h"

struct eligo_hub {
    el_arena arena;
    const char *cache;
    const char *endpoint; /* with no slash at the end */
    const char *token;    /* NULL if there is none */
    bool offline;
    eligo_progress_fn *progress;
    eligo_notice_fn *notice;
    void *progress_context, *notice_context;
};

void el_hub_notice(const eligo_hub *hub, const char *format, ...) EL_PRINTF(2, 3);

/* The path of a named model, in `arena`. */
bool el_hub_locate(const char **path, const eligo_hub *hub, const el_name *name, eligo_fetch fetch,
                   el_arena *arena, el_error *err);

/* A copy of `given` with the defaults that the name implies. The caller frees it. */
bool el_options_for(eligo_options **options, const el_name *name, const eligo_options *given,
                    el_error *err);

#endif
