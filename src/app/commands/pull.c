/* eligo pull */
#include "app/commands/commands.h"
#include "app/commands/session.h"
#include "app/terminal/columns.h"
#include "app/terminal/output.h"

static bool print_location(const cli_args *args, const char *model, const char *path, el_error *err)
{
    el_buffer out = {0};
    if (cli_wants_json(args)) {
        el_put(&out, "{");
        el_put_member_text(&out, "model", model);
        el_put_member_text(&out, "path", path);
        el_put(&out, "}");
    } else {
        cli_put_shown(&out, el_str_of(model), SIZE_MAX);
        el_put(&out, " is at ");
        cli_put_shown(&out, el_str_of(path), SIZE_MAX);
    }
    el_put(&out, "\n");
    return cli_print_text(stdout, &out, err);
}

static bool run(const cli_args *args, el_error *err)
{
    cli_session session;
    char *path = NULL;
    if (!args->word_count)
        return el_fail(err, ELIGO_ERR_ARGUMENT, "name a model; `eligo models` lists some");
    const bool ok = cli_session_begin(&session, args, args->words[0], err) &&
                    cli_session_locate(&session, &path, ELIGO_FETCH_LATEST, err) &&
                    print_location(args, session.model, path, err);
    eligo_string_free(path);
    cli_session_end(&session);
    return ok;
}

const cli_command cli_pull = {
    .name = "pull",
    .summary = "Download a model, or update and check one",
    .usage = "MODEL",
    .details =
        "MODEL is a short name (d3-lite, d3-mini:Q4_K_M) or a Hugging Face repository, "
        "and may end in\n"
        "@REVISION. Files go to Hugging Face's own cache, and an interrupted download resumes.\n"
        "HF_HOME, HF_HUB_CACHE, HF_ENDPOINT, HF_TOKEN and HF_HUB_OFFLINE apply.\n",
    .max_words = 1,
    .run = run,
};
