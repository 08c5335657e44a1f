/* Deciders by name. */
#include "hub/hub.h"

struct eligo_decider {
    eligo_model *model;
};

static eligo_status open_local(eligo_decider *decider, eligo_runtime *runtime, const eligo_hub *hub,
                               const char *given, const eligo_options *options, eligo_error **error)
{
    el_arena arena = {0};
    el_error err;
    eligo_options *own = NULL;
    const char *path;
    eligo_status status;
    if (el_hub_resolve(&path, &own, hub, given, options, ELIGO_FETCH_MISSING, &arena, &err))
        status = eligo_model_open_on(&decider->model, runtime, path, own, error);
    else
        status = el_error_export(&err, error);
    if (status == ELIGO_OK && !eligo_options_get(options, "readout") &&
        eligo_options_get(own, "readout"))
        el_hub_notice(hub,
                      "%s is a chat model, read by the options' names: it is shown no "
                      "descriptions, so the names must speak for themselves",
                      given);
    eligo_options_free(own);
    el_arena_free(&arena);
    return status;
}

eligo_status eligo_decider_open_on(eligo_decider **decider, eligo_runtime *runtime,
                                   const eligo_hub *hub, const char *name,
                                   const eligo_options *options, eligo_error **error)
{
    el_error err;
    eligo_hub *own = NULL;
    eligo_decider *made = decider && name ? el_new(1, sizeof *made) : NULL;
    if (decider)
        *decider = NULL;
    if (!made) {
        (void)(decider && name ? el_fail_memory(&err) : el_fail_null(&err));
        return el_error_export(&err, error);
    }
    eligo_status status = hub ? ELIGO_OK : eligo_hub_open(&own, error);
    if (status == ELIGO_OK)
        status = open_local(made, runtime, hub ? hub : own, name, options, error);
    eligo_hub_close(own);
    if (status == ELIGO_OK)
        *decider = made;
    else
        free(made);
    return status;
}

eligo_status eligo_decider_open(eligo_decider **decider, const eligo_hub *hub, const char *name,
                                const eligo_options *options, eligo_error **error)
{
    eligo_runtime *runtime;
    if (decider)
        *decider = NULL;
    /* The runtime comes first, so that a wrong option shows before a long download. */
    eligo_status status = eligo_runtime_open(&runtime, options, error);
    if (status == ELIGO_OK)
        status = eligo_decider_open_on(decider, runtime, hub, name, options, error);
    eligo_runtime_close(runtime);
    return status;
}

eligo_status eligo_decider_ask(eligo_decider *decider, const char *request, size_t length,
                               char **reply, eligo_error **error)
{
    return eligo_ask(eligo_decider_model(decider), request, length, reply, error);
}

eligo_status eligo_decider_run(eligo_decider *decider, eligo_request *const *requests, size_t count,
                               eligo_result **results)
{
    return eligo_run(eligo_decider_model(decider), requests, count, results);
}

eligo_model *eligo_decider_model(const eligo_decider *decider)
{
    return decider ? decider->model : NULL;
}

void eligo_decider_close(eligo_decider *decider)
{
    eligo_model_close(eligo_decider_model(decider));
    free(decider);
}
