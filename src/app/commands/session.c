#include "app/commands/session.h"

#include "app/terminal/output.h"
#include "base/system.h"
#include "kit/common/config.h"
#include "kit/common/errors.h"

const cli_flag cli_model_flags[] = {
    {"model", CLI_ONE_VALUE, "MODEL",
     "a model or a server's URL; by default $ELIGO_MODEL, else d3-lite", .letter = 'm'},
    {NULL}};

const cli_flag cli_option_flags[] = {
    {"threads", CLI_ONE_VALUE, "N", "by default, the cores that the process may use",
     .letter = 't'},
    {"precision", CLI_ONE_VALUE, "int8|bf16|f32", "the arithmetic; int8 by default"},
    {"isa", CLI_ONE_VALUE, "NAME", "scalar, avx2, avxvnni, avx512 or neon; by default the best"},
    {"device", CLI_ONE_VALUE, "auto|cpu|gpu|NAME",
     "auto takes a GPU that has room; `eligo info` has the names"},
    {"cache-size", CLI_ONE_VALUE, "BYTES",
     "for prefixes and pictures; 256M by default, 0 for none"},
    {"confidence", CLI_ONE_VALUE, "standard|entropy", "the formula for \"confidence\""},
    {"readout", CLI_ONE_VALUE, "letters|names", "how an ordinary chat model is read"},
    {"family", CLI_ONE_VALUE, "NAME", "such as tev1, for a model whose files do not say"},
    {"base", CLI_ONE_VALUE, "FOLDER",
     "what a LoRA adapter is merged into; by default the one it names"},
    {"mmproj", CLI_ONE_VALUE, "FILE", "the vision projector; by default the one beside the model"},
    {"max-pixels", CLI_ONE_VALUE, "N|WxH", "shrink images and frames further, for speed"},
    {"context", CLI_ONE_VALUE, "N", "the most tokens in a prompt; it can raise Laya's budget"},
    {"config", CLI_ONE_VALUE, "FILE", "a YAML file that names deciders, such as cascades"},
    {"calibration", CLI_ONE_VALUE, "FILE", "apply what `eligo calibrate` wrote"},
    {"concurrency", CLI_ONE_VALUE, "N", "requests that a remote server gets at once; 4 by default"},
    {NULL}};

static bool read_options(cli_session *session, const cli_args *args, el_error *err)
{
    eligo_error *error = NULL;
    session->options = eligo_options_new(NULL);
    if (!session->options)
        return el_fail_memory(err);
    for (const cli_flag *flag = cli_option_flags; flag->name; flag++) {
        const char *value = cli_value(args, flag->name);
        if (value &&
            !el_check(eligo_options_set(session->options, flag->name, value, &error), &error, err))
            return el_fail(err, err->status, "--%s", err->message);
    }
    return true;
}

/* Checks only the top-level keys: the kit validates the deciders, and the router its own section.
 * The first decider is the default model. */
static bool read_config(cli_session *session, const char *path, el_error *err)
{
    el_config_file *config = &session->config;
    if (!path)
        return true;
    if (!el_config_file_open(config, path, err))
        return false;
    cli_say_if_legacy(path, config->is_legacy);
    const el_json *deciders = el_json_get(config->root, "deciders");
    if (!session->model && el_json_size(deciders, EL_JSON_OBJECT))
        session->model = el_json_key(deciders, 0).data;
    return el_is_vllm_config(config->root) ||
           el_expect_keys(config, config->root, "the file", "version, deciders, router");
}

bool cli_session_begin(cli_session *session, const cli_args *args, const char *model, el_error *err)
{
    const char *flagged = cli_value(args, "model");
    eligo_error *error = NULL;
    *session = (cli_session){.model = model ? model : flagged};
    if (model && flagged)
        return el_fail(err, ELIGO_ERR_ARGUMENT, "the model is given twice, with -m and without");
    if (!read_options(session, args, err) || !read_config(session, cli_value(args, "config"), err))
        return false;
    if (!session->model)
        session->model = el_environment(&session->arena, "ELIGO_MODEL");
    if (!session->model)
        session->model = "d3-lite";
    if (!el_check(eligo_hub_open(&session->hub, &error), &error, err))
        return false;
    eligo_hub_on_progress(session->hub, cli_show_progress, &session->progress);
    eligo_hub_on_notice(session->hub, cli_notice, NULL);
    return true;
}

bool cli_session_locate(const cli_session *session, char **path, eligo_fetch fetch, el_error *err)
{
    eligo_error *error = NULL;
    return el_check(eligo_hub_locate(session->hub, path, session->model, fetch, &error), &error,
                    err);
}

bool cli_session_describe(cli_session *s, el_error *err)
{
    return el_inspect_decider(&s->description, s->hub, s->model, s->options, ELIGO_FETCH_MISSING,
                              &s->arena, err);
}

bool cli_session_open(cli_session *s, el_error *err)
{
    eligo_error *error = NULL;
    return el_check(eligo_decider_open(&s->decider, s->hub, s->model, s->options, &error), &error,
                    err) &&
           el_description_of_decider(&s->description, s->decider, &s->arena, err);
}

bool cli_session_open_with(cli_session *s, eligo_decider **second, const char *name, el_error *err)
{
    eligo_runtime *runtime;
    eligo_error *error = NULL;
    const bool ok =
        el_check(eligo_runtime_open(&runtime, s->options, &error), &error, err) &&
        el_check(eligo_decider_open_on(second, runtime, s->hub, name, NULL, &error), &error, err) &&
        el_check(eligo_decider_open_on(&s->decider, runtime, s->hub, s->model, s->options, &error),
                 &error, err) &&
        el_description_of_decider(&s->description, s->decider, &s->arena, err);
    eligo_runtime_close(runtime);
    return ok;
}

void cli_session_say_unused_config(const cli_session *session, const cli_args *args)
{
    if (!el_json_get(el_config_deciders(session->config.root), session->model))
        cli_say_ignored(args, "config", "the model is none of its deciders");
}

bool cli_session_open_serial(cli_session *session, const cli_args *args, el_error *err)
{
    if (!cli_session_open(session, err))
        return false;
    cli_session_say_unused_config(session, args);
    if (session->description.remote) /* otherwise the kit has said so */
        cli_say_ignored(args, "concurrency", "this command sends one request at a time");
    return true;
}

bool cli_session_answer(const cli_session *session, eligo_request *request, eligo_result **result,
                        el_error *err)
{
    if (eligo_decider_run(session->decider, &request, 1, result) == ELIGO_OK)
        return true;
    return el_fail_as(err, eligo_result_error(*result));
}

void cli_session_end(cli_session *session)
{
    eligo_decider_close(session->decider);
    el_arena_free(&session->arena);
    el_config_file_close(&session->config);
    eligo_hub_close(session->hub);
    eligo_options_free(session->options);
}
