/* eligo info */
#include <string.h>

#include "app/commands/commands.h"
#include "app/commands/session.h"
#include "app/commands/verify.h"
#include "app/terminal/columns.h"
#include "app/terminal/output.h"
#include "kit/common/errors.h"

static void put_member(el_buffer *rows, el_str key, const el_json *value)
{
    const bool bytes = el_str_ends(key, "_bytes") || el_str_ends(key, "_size");
    double number;
    if (el_str_ends(key, "_bytes"))
        key.size -= strlen("_bytes");
    for (size_t i = 0; i < key.size; i++)
        el_put_char(rows, (char)(key.data[i] == '_' ? ' ' : key.data[i]));
    el_put(rows, "\t");
    if (bytes && el_json_double(value, &number))
        cli_put_bytes(rows, number);
    else if (value->type != EL_JSON_ARRAY)
        cli_put_value(rows, value, SIZE_MAX);
    for (size_t i = 0; i < el_json_size(value, EL_JSON_ARRAY); i++) {
        const el_json *name = el_json_get(&value->items[i], "name");
        el_put(rows, i ? ", " : "");
        cli_put_value(rows, name ? name : &value->items[i], SIZE_MAX);
    }
    el_put(rows, "\n");
}

static void put_members(el_buffer *rows, const el_json *object)
{
    for (size_t i = 0; i < object->count; i++) {
        if (el_json_is(el_json_value(object, i), EL_JSON_OBJECT))
            put_members(rows, el_json_value(object, i));
        else
            put_member(rows, el_json_key(object, i), el_json_value(object, i));
    }
}

static void put_info(el_buffer *out, const el_json *result)
{
    el_buffer rows = {0};
    put_members(&rows, result);
    const el_json *devices = el_json_get(el_json_get(result, "runtime"), "devices");
    for (size_t i = 1; i < el_json_size(devices, EL_JSON_ARRAY); i++) {
        const el_json *d = el_json_at(devices, i);
        el_putf(&rows, "  %s\t%s, %s; ", el_member_text(d, "name"),
                el_member_text(d, "description"), el_member_text(d, "kind"));
        cli_put_bytes(&rows, el_member_number(d, "free_bytes"));
        el_put(&rows, " free\n");
    }
    cli_put_columns(out, &rows, "ll");
}

/* A terminal shows whatever members the libraries publish, so this reads their JSON. */
static bool print_info(const cli_args *args, el_buffer *json, el_error *err)
{
    el_arena arena = {0};
    el_buffer text = {0};
    const el_json *info;
    el_put(json, "\n");
    if (cli_wants_json(args))
        return cli_print_text(stdout, json, err);
    const bool ok = el_buffer_ok(json, err) &&
                    el_json_parse(&info, &arena, el_buffer_str(json), ELIGO_ERR_INTERNAL, err);
    if (ok)
        put_info(&text, info);
    el_arena_free(&arena);
    return ok && cli_print_text(stdout, &text, err);
}

/* Writes the model's JSON without the closing brace, so that the caller can add members. */
static bool describe_model(el_buffer *out, const cli_session *s, el_error *err)
{
    eligo_error *error = NULL;
    char *json;
    if (!el_check(
            eligo_decider_describe(&json, s->hub, s->model, s->options, ELIGO_FETCH_NEVER, &error),
            &error, err))
        return false;
    el_put_str(out, (el_str){json, strlen(json) - 1});
    eligo_string_free(json);
    return true;
}

static void say_ignored(const cli_session *session, const cli_args *args, bool named)
{
    if (named) {
        cli_say_ignored(args, "confidence", "it is no part of a description");
        cli_session_say_unused_config(session, args);
    } else {
        cli_say_ignored(
            args,
            "precision, confidence, readout, family, base, mmproj, max-pixels, context, config, "
            "calibration, concurrency",
            "no model is named");
    }
}

static bool verify(const cli_args *args, el_error *err)
{
    cli_session session;
    const bool ok =
        cli_session_begin(&session, args, args->word_count ? args->words[0] : NULL, err) &&
        cli_verify(&session, args, err);
    cli_session_end(&session);
    return ok;
}

static bool run(const cli_args *args, el_error *err)
{
    if (cli_value(args, "verify"))
        return verify(args, err);
    cli_say_ignored(args, "answers, as", "--verify is not given");
    const bool named = args->word_count || cli_value(args, "model");
    eligo_error *error = NULL;
    eligo_runtime *runtime = NULL;
    el_buffer json = {0};
    cli_session session;
    el_put(&json, named ? "" : "{");
    bool ok = cli_session_begin(&session, args, args->word_count ? args->words[0] : NULL, err) &&
              el_check(eligo_runtime_open(&runtime, session.options, &error), &error, err) &&
              (!named || describe_model(&json, &session, err));
    if (ok) {
        say_ignored(&session, args, named);
        el_put_member_text(&json, "version", eligo_version());
        el_putf(&json, ",\"runtime\":%s}", eligo_runtime_info(runtime));
        ok = print_info(args, &json, err);
    }
    el_buffer_free(&json);
    eligo_runtime_close(runtime);
    cli_session_end(&session);
    return ok;
}

const cli_command cli_info = {
    .name = "info",
    .summary = "Describe a model without loading it, and this machine",
    .usage = "[MODEL]",
    .details = "It reads the model's headers, and downloads nothing. \"memory\" is "
               "an estimate for prompts of\n"
               "up to 2,048 tokens at the chosen precision.\n\n"
               "With --verify it downloads and runs the model, and ends with status 1 if an answer "
               "differs.\n",
    .flags = {cli_verify_flags, cli_model_flags, cli_option_flags},
    .max_words = 1,
    .run = run,
};
