#include "cli/session.h"

#include <string.h>

#include "cli/output.h"

const cli_flag cli_model_flags[] = {
    {"model", CLI_ONE_VALUE, "MODEL", "the model; by default $ELIGO_MODEL, else d3-lite", 'm'},
    {NULL}};

const cli_flag cli_option_flags[] = {
    {"threads", CLI_ONE_VALUE, "N", "by default, the cores that the process may use", 't'},
    {"precision", CLI_ONE_VALUE, "int8|bf16|f32", "the arithmetic; int8 by default"},
    {"isa", CLI_ONE_VALUE, "NAME", "scalar, avx2, avxvnni, avx512 or neon; by default the best"},
    {"device", CLI_ONE_VALUE, "auto|cpu|gpu", "where it runs"},
    {"cache-size", CLI_ONE_VALUE, "BYTES",
     "for prefixes and pictures; 256M by default, 0 for none"},
    {"confidence", CLI_ONE_VALUE, "standard|entropy", "the formula for \"confidence\""},
    {"readout", CLI_ONE_VALUE, "letters|names", "how an ordinary chat model is read"},
    {"family", CLI_ONE_VALUE, "NAME", "such as tev1, for a model whose files do not say"},
    {"base", CLI_ONE_VALUE, "FOLDER",
     "what a LoRA adapter is merged into; by default the one it names"},
    {"mmproj", CLI_ONE_VALUE, "FILE", "the vision projector; by default the one beside the model"},
    {"max-pixels", CLI_ONE_VALUE, "N|WxH", "shrink images and frames further, for speed"},
    {NULL}};

static void show_notice(void *context, const char *message)
{
    (void)context;
    cli_say("%s", message);
}

static bool read_options(cli_session *session, const cli_args *args, el_error *err)
{
    eligo_error *error = NULL;
    session->options = eligo_options_new(NULL);
    if (!session->options)
        return el_fail_memory(err);
    for (const cli_flag *flag = cli_option_flags; flag->name; flag++) {
        const char *value = cli_value(args, flag->name);
        if (value &&
            !cli_took(eligo_options_set(session->options, flag->name, value, &error), &error, err))
            return el_fail(err, err->status, "--%s", err->message);
    }
    return true;
}

bool cli_session_begin(cli_session *session, const cli_args *args, const char *model, el_error *err)
{
    const char *flagged = cli_value(args, "model"), *usual = getenv("ELIGO_MODEL");
    eligo_error *error = NULL;
    *session = (cli_session){.model = model ? model : flagged};
    if (model && flagged)
        return el_fail(err, ELIGO_ERR_ARGUMENT, "the model is given twice, with -m and without");
    if (!session->model)
        session->model = usual && *usual ? usual : "d3-lite";
    if (!read_options(session, args, err) ||
        !cli_took(eligo_hub_open(&session->hub, &error), &error, err))
        return false;
    eligo_hub_on_progress(session->hub, cli_show_progress, &session->progress);
    eligo_hub_on_notice(session->hub, show_notice, NULL);
    return true;
}

bool cli_session_locate(const cli_session *session, char **path, eligo_fetch fetch, el_error *err)
{
    eligo_error *error = NULL;
    return cli_took(eligo_hub_locate(session->hub, path, session->model, fetch, &error), &error,
                    err);
}

bool cli_session_open(cli_session *s, el_error *err)
{
    eligo_error *error = NULL;
    return cli_took(eligo_decider_open(&s->decider, s->hub, s->model, s->options, &error), &error,
                    err);
}

bool cli_session_answer(const cli_session *session, eligo_request *request, eligo_result **result,
                        el_error *err)
{
    if (eligo_decider_run(session->decider, &request, 1, result) == ELIGO_OK)
        return true;
    *err = *eligo_result_error(*result);
    return false;
}

void cli_session_end(cli_session *session)
{
    eligo_decider_close(session->decider);
    eligo_hub_close(session->hub);
    eligo_options_free(session->options);
}
