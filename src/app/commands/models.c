/* eligo models */
#include "app/commands/commands.h"
#include "app/commands/session.h"
#include "app/terminal/columns.h"
#include "app/terminal/output.h"
#include "kit/common/errors.h"

static const cli_flag flags[] = {
    {"remove", CLI_ONE_VALUE, "MODEL", "delete a downloaded model's files"}, {NULL}};

/* Leaves out "json", which every model accepts. */
static void put_inputs(el_buffer *out, const el_json *inputs)
{
    for (size_t i = 0; el_json_at(inputs, i); i++)
        if (!el_str_is(el_json_str(el_json_at(inputs, i)), "json"))
            el_putf(out, "%s%s", i ? ", " : "", el_json_str(el_json_at(inputs, i)).data);
}

static void view_list(el_buffer *out, const el_json *result, const void *context)
{
    const el_json *models = el_json_get(result, "models");
    el_buffer rows = {0};
    (void)context;
    el_put(&rows, "NAME\tPARAMETERS\tON DISK\tINPUTS\tLICENCE\tNOTE\n");
    for (size_t i = 0; i < el_json_size(models, EL_JSON_ARRAY); i++) {
        const el_json *model = el_json_at(models, i);
        cli_put_shown(&rows, el_str_of(el_member_text(model, "name")), SIZE_MAX);
        el_put(&rows, "\t");
        if (el_json_get(model, "parameters"))
            el_putf(&rows, "%.2f B", el_member_number(model, "parameters") / 1e9);
        el_put(&rows, el_json_get(model, "bytes") ? "\t" : "\t-");
        if (el_json_get(model, "bytes"))
            cli_put_bytes(&rows, el_member_number(model, "bytes"));
        el_put(&rows, "\t");
        put_inputs(&rows, el_json_get(model, "inputs"));
        el_putf(&rows, "\t%s%s\t%s\n", el_member_text(model, "licence"),
                el_json_truthy(el_json_get(model, "non_commercial")) ? ", non-commercial" : "",
                el_member_text(model, "note"));
    }
    cli_put_columns(out, &rows, "lrrlll");
    el_put(out, "\nDownloads are in ");
    cli_put_shown(out, el_str_of(el_member_text(result, "cache")), SIZE_MAX);
    el_put(out, "\n");
}

static void view_removal(el_buffer *out, const el_json *result, const void *context)
{
    (void)context;
    el_put(out, "Removed ");
    cli_put_shown(out, el_str_of(el_member_text(result, "removed")), SIZE_MAX);
    el_put(out, ", which freed ");
    cli_put_bytes(out, el_member_number(result, "bytes"));
    el_put(out, "\n");
}

static bool list(const cli_session *session, const cli_args *args, el_error *err)
{
    eligo_error *error = NULL;
    char *json;
    const bool ok = el_check(eligo_hub_list(session->hub, &json, &error), &error, err) &&
                    cli_print(args, json, view_list, NULL, err);
    eligo_string_free(json);
    return ok;
}

static bool remove_model(const cli_session *session, const cli_args *args, el_error *err)
{
    eligo_error *error = NULL;
    el_buffer json = {0};
    uint64_t bytes;
    if (!el_check(eligo_hub_remove(session->hub, session->model, &bytes, &error), &error, err))
        return false;
    el_put(&json, "{");
    el_put_member_text(&json, "removed", session->model);
    el_put_member_count(&json, "bytes", bytes);
    el_put(&json, "}");
    const bool ok = el_buffer_ok(&json, err) && cli_print(args, json.data, view_removal, NULL, err);
    el_buffer_free(&json);
    return ok;
}

static bool run(const cli_args *args, el_error *err)
{
    const char *unwanted = cli_value(args, "remove");
    cli_session session;
    const bool ok = cli_session_begin(&session, args, unwanted, err) &&
                    (unwanted ? remove_model(&session, args, err) : list(&session, args, err));
    cli_session_end(&session);
    return ok;
}

const cli_command cli_models = {
    .name = "models",
    .summary = "List the short names and the downloaded models, or remove one",
    .usage = "[--remove MODEL]",
    .details =
        "Other programs share the cache. Removing a model deletes only the files that it uses.\n",
    .flags = {flags},
    .run = run,
};
