/* eligo pull */
#include "app/commands/commands.h"
#include "app/commands/session.h"
#include "app/terminal/columns.h"
#include "app/terminal/output.h"

static void view(el_buffer *out, const el_json *result, const void *context)
{
    (void)context;
    cli_put_shown(out, el_str_of(el_member_text(result, "model")), SIZE_MAX);
    el_put(out, " is at ");
    cli_put_shown(out, el_str_of(el_member_text(result, "path")), SIZE_MAX);
    el_put(out, "\n");
}

static bool run(const cli_args *args, el_error *err)
{
    cli_session session;
    el_buffer json = {0};
    char *path = NULL;
    if (!args->word_count)
        return el_fail(err, ELIGO_ERR_ARGUMENT, "name a model; `eligo models` lists some");
    bool ok = cli_session_begin(&session, args, args->words[0], err) &&
              cli_session_locate(&session, &path, ELIGO_FETCH_LATEST, err);
    if (ok) {
        el_put(&json, "{");
        el_put_member_text(&json, "model", session.model);
        el_put_member_text(&json, "path", path);
        el_put(&json, "}");
        ok = el_buffer_ok(&json, err) && cli_print(args, json.data, view, NULL, err);
    }
    eligo_string_free(path);
    el_buffer_free(&json);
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
