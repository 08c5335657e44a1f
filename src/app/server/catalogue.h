/* The models that the server offers. The list is fixed at startup: no request adds to it. */
#ifndef SV_CATALOGUE_H
#define SV_CATALOGUE_H

#include "app/commands/session.h"
#include "app/router/routes.h"
#include "app/server/model_files.h"

typedef enum { SV_UNLOADED, SV_LOADING, SV_LOADED } sv_model_state;

typedef enum {
    SV_SOUND,
    SV_CHANGED, /* its weights were overwritten, so it takes no users until it is loaded again */
    SV_DAMAGED  /* it failed to load, or its last run failed because of its files */
} sv_model_health;

typedef struct {
    const char *name;
    const char *aliases;    /* its other names, comma-separated */
    const char *repository; /* that it was downloaded from, unless the user has named it; or NULL */
    const char *url;        /* of a remote server without a name: it is accepted, and never shown */
    const char *path;       /* absolute; for a decider that is not a plain model, its name */
    const char *projector, *family, *readout, *base, *calibration;
    const char *given; /* as the command line or the configuration gave it */
    /* A load may replace it. The old one stays in the arena, so it can be read without a lock. */
    _Atomic(const el_description *) description;

    /* Owned by the model pool, and guarded by its lock */
    sv_model_state state;
    sv_model_health health;
    sv_files_stamp files; /* as they were loaded, or else as they were last seen */
    double settles_at;    /* they had changed then, so no load starts before this time */
    bool outdated;        /* they have changed since the description was made */
    eligo_decider *decider;
    size_t users, waiters;
    uint64_t load_count;
    bool evicting; /* it takes no new users, since another model needs its memory */
    double last_used;
    bool load_requested; /* by the router, which does not wait for the load */
    double failed_at;    /* when it last failed to load in the background */
} sv_model;

typedef struct {
    sv_model *models; /* the first is the default */
    size_t count, capacity;
    el_arena arena;
} sv_catalogue;

/* Builds the catalogue from -m, --alias, --models-dir, and the deciders and signals of --config. A
 * named model that is missing is downloaded. Free the catalogue even after a failure. */
bool sv_catalogue_read(sv_catalogue *catalogue, cli_session *session, const cli_args *args,
                       const rt_routes *routes, el_error *err);
void sv_catalogue_free(sv_catalogue *catalogue);

/* The model whose `given` is that name, or NULL. */
sv_model *sv_catalogue_given(const sv_catalogue *catalogue, const char *name);

/* These replace a model's description: by reading its headers again, or with that of its open
 * decider. Only one thread at a time may call them. */
bool sv_describe_again(sv_catalogue *catalogue, sv_model *model, const cli_session *session,
                       el_error *err);
bool sv_describe_as_opened(sv_catalogue *catalogue, sv_model *model, const eligo_decider *decider,
                           el_error *err);

/* The options that a model is opened with. The caller frees them. */
bool sv_options_for(eligo_options **options, const sv_model *model, const eligo_options *common,
                    el_error *err);

#endif
