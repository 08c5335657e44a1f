/* The models that the server offers. The list is settled at start: no request adds to it. */
#ifndef SV_CATALOGUE_H
#define SV_CATALOGUE_H

#include "base/json.h"
#include "cli/session.h"

typedef enum { SV_UNLOADED, SV_LOADING, SV_LOADED } sv_model_state;

typedef struct {
    const char *name;
    const char *aliases; /* its other names, with commas between */
    const char *path;    /* absolute */
    const char *projector, *family, *base;
    const el_json *info; /* of eligo_describe() */
    size_t memory;       /* that it needs, with its tower */

    /* The roster's, under its lock */
    sv_model_state state;
    eligo_decider *decider;
    size_t users, waiters;
    uint64_t loads;
    bool leaving; /* it takes no new user, since another model needs its room */
    double last_used;
} sv_model;

typedef struct {
    sv_model *models; /* the first is the default */
    size_t count, capacity;
    el_arena arena;
} sv_catalogue;

/* From -m, --alias and --models-dir. A named model that is missing is downloaded. Free the
 * catalogue even after a failure. */
bool sv_catalogue_read(sv_catalogue *catalogue, cli_session *session, const cli_args *args,
                       el_error *err);
void sv_catalogue_free(sv_catalogue *catalogue);

/* The model that a request's "model" means, which is "" if there is none. */
sv_model *sv_catalogue_find(const sv_catalogue *catalogue, el_str name);

/* The options that a model is opened with. The caller frees them. */
bool sv_options_for(eligo_options **options, const sv_model *model, const eligo_options *common,
                    el_error *err);

#endif
