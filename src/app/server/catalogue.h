/* The models that the server offers. The list is settled at start: no request adds to it. */
#ifndef SV_CATALOGUE_H
#define SV_CATALOGUE_H

#include "app/commands/session.h"
#include "app/router/routes.h"
#include "base/json.h"

typedef enum { SV_UNLOADED, SV_LOADING, SV_LOADED } sv_model_state;

typedef struct {
    const char *name;
    const char *aliases; /* its other names, with commas between */
    const char *path;    /* absolute, or the name of a decider that is no plain model */
    const char *projector, *family, *base, *calibration;
    const char *given;   /* the name that it was added by */
    const el_json *info; /* of eligo_decider_describe() */

    /* The roster's, under its lock */
    sv_model_state state;
    eligo_decider *decider;
    size_t users, waiters;
    uint64_t load_count;
    bool evicting; /* it takes no new user, since another model needs its room */
    double last_used;
    bool load_requested; /* by the router, which does not wait for it */
    double failed_at;    /* when it last failed to load for the router */
} sv_model;

typedef struct {
    sv_model *models; /* the first is the default */
    size_t count, capacity;
    el_arena arena;
} sv_catalogue;

/* From -m, --alias, --models-dir, and the deciders and signals of --config. A named model that is
 * missing is downloaded. Free the catalogue even after a failure. */
bool sv_catalogue_read(sv_catalogue *catalogue, cli_session *session, const cli_args *args,
                       const rt_routes *routes, el_error *err);
void sv_catalogue_free(sv_catalogue *catalogue);

/* The model that a request's "model" means, which is "" if there is none. */
sv_model *sv_catalogue_find(const sv_catalogue *catalogue, el_str name);

/* The model that was added by that name, or NULL. */
sv_model *sv_catalogue_given(const sv_catalogue *catalogue, const char *name);

/* The options that a model is opened with. The caller frees them. */
bool sv_options_for(eligo_options **options, const sv_model *model, const eligo_options *common,
                    el_error *err);

#endif
