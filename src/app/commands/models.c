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

static void put_list(el_buffer *out, const el_json *list)
{
    const el_json *models = el_json_get(list, "models");
    el_buffer rows = {0};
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
    cli_put_shown(out, el_str_of(el_member_text(list, "cache")), SIZE_MAX);
    el_put(out, "\n");
}

/* The list is the kit's published JSON, so a pipe gets it as it is. */
static bool print_list(const cli_args *args, const char *json, el_error *err)
{
    el_arena arena = {0};
    el_buffer out = {0};
    const el_json *list;
    if (cli_wants_json(args)) {
        puts(json);
        return true;
    }
    const bool ok = el_json_parse(&list, &arena, el_str_of(json), ELIGO_ERR_INTERNAL, err);
    if (ok)
        put_list(&out, list);
    el_arena_free(&arena);
    return ok && cli_print_text(stdout, &out, err);
}

static bool list_models(const cli_session *session, const cli_args *args, el_error *err)
{
    eligo_error *error = NULL;
    char *json;
    const bool ok = el_check(eligo_hub_list(session->hub, &json, &error), &error, err) &&
                    print_list(args, json, err);
    eligo_string_free(json);
    return ok;
}

static bool remove_model(const cli_session *session, const cli_args *args, el_error *err)
{
    eligo_error *error = NULL;
    el_buffer out = {0};
    uint64_t bytes;
    if (!el_check(eligo_hub_remove(session->hub, session->model, &bytes, &error), &error, err))
        return false;
    if (cli_wants_json(args)) {
        el_put(&out, "{");
        el_put_member_text(&out, "removed", session->model);
        el_put_member_count(&out, "bytes", bytes);
        el_put(&out, "}");
    } else {
        el_put(&out, "Removed ");
        cli_put_shown(&out, el_str_of(session->model), SIZE_MAX);
        el_put(&out, ", which freed ");
        cli_put_bytes(&out, (double)bytes);
    }
    el_put(&out, "\n");
    return cli_print_text(stdout, &out, err);
}

static bool run(const cli_args *args, el_error *err)
{
    const char *unwanted = cli_value(args, "remove");
    cli_session session;
    const bool ok =
        cli_session_begin(&session, args, unwanted, err) &&
        (unwanted ? remove_model(&session, args, err) : list_models(&session, args, err));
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
