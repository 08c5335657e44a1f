/* What commands that use a model have in common: its flags, the hub, and opening it. */
#ifndef CLI_SESSION_H
#define CLI_SESSION_H

#include "app/commands/args.h"
#include "app/terminal/progress.h"
#include "base/json.h"
#include "kit/common/config_file.h"

/* The -m flag, and the flags that are passed to the library as options. */
extern const cli_flag cli_model_flags[], cli_option_flags[];

typedef struct {
    const char *model;
    eligo_options *options;
    el_config_file config; /* its root is NULL without --config */
    eligo_hub *hub;
    cli_progress progress;
    eligo_decider *decider; /* NULL until it is opened */
    const el_json *info;    /* the decider's description */
    el_arena arena;
} cli_session;

/* Checks the flags, and loads nothing. `model` is a name given without -m, or NULL. End the session
 * even after a failure. */
bool cli_session_begin(cli_session *session, const cli_args *args, const char *model,
                       el_error *err);
/* Downloads the model if need be, and gives its path. The caller frees that. */
bool cli_session_locate(const cli_session *session, char **path, eligo_fetch fetch, el_error *err);
bool cli_session_describe(const cli_session *session, const el_json **info, el_arena *arena,
                          eligo_fetch fetch, el_error *err);
bool cli_session_open(cli_session *session, el_error *err);
/* Free the result even after a failure. */
bool cli_session_answer(const cli_session *session, eligo_request *request, eligo_result **result,
                        el_error *err);
/* The peak bytes that the session's models have held on GPUs. */
double cli_device_memory(const cli_session *session);

void cli_session_end(cli_session *session);

#endif
