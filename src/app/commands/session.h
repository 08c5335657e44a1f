/* What commands that use a model have in common: its flags, the hub, and opening it. */
#ifndef CLI_SESSION_H
#define CLI_SESSION_H

#include "app/commands/args.h"
#include "app/terminal/progress.h"
#include "kit/common/config_file.h"
#include "kit/common/describe.h"

/* The -m flag, and the flags that are passed to the library as options. */
extern const cli_flag cli_model_flags[], cli_option_flags[];

typedef struct {
    const char *model;
    eligo_options *options;
    el_config_file config; /* its root is NULL without --config */
    eligo_hub *hub;
    cli_progress progress;
    eligo_decider *decider; /* NULL until it is opened */
    el_description description;
    el_arena arena;
} cli_session;

/* Checks the flags, and loads nothing. `model` is a name given without -m, or NULL. End the session
 * even after a failure. */
bool cli_session_begin(cli_session *session, const cli_args *args, const char *model,
                       el_error *err);
/* Downloads the model if need be, and gives its path. The caller frees that. */
bool cli_session_locate(const cli_session *session, char **path, eligo_fetch fetch, el_error *err);
/* Sets `description` without loading anything. A model that is missing is downloaded. */
bool cli_session_describe(cli_session *session, el_error *err);
bool cli_session_open(cli_session *session, el_error *err);
/* The same, and opens a second model on the same threads, with none of the first one's options. The
 * caller closes that. */
bool cli_session_open_with(cli_session *session, eligo_decider **second, const char *name,
                           el_error *err);

/* The same for a command that asks one decider one request at a time. It says which flags have no
 * effect then. */
bool cli_session_open_serial(cli_session *session, const cli_args *args, el_error *err);
/* Gives a notice if --config is given, but the model is not among its deciders. */
void cli_session_say_unused_config(const cli_session *session, const cli_args *args);
/* Free the result even after a failure. */
bool cli_session_answer(const cli_session *session, eligo_request *request, eligo_result **result,
                        el_error *err);
void cli_session_end(cli_session *session);

#endif
