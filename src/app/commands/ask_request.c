#include "app/commands/ask_request.h"

#include <stdio.h>
#include <string.h>

#include "app/terminal/output.h"
#include "base/encoding.h"
#include "base/file.h"
#include "base/system.h"
#include "eligo_kit.h"
#include "kit/common/errors.h"
#include "protocol/request.h"

const cli_flag cli_state_flags[] = {
    {"state", CLI_ONE_VALUE, "TEXT", "what the questions are about", .letter = 's'},
    {"state-file", CLI_ONE_VALUE, "FILE", "the same from a text file, or from a .json file"},
    {NULL}};

const cli_flag cli_question_flags[] = {
    {"noul", CLI_ONE_VALUE, "QUESTION", "a question with the answer yes or no", .repeats = true},
    {"choice", CLI_MANY_VALUES, "QUESTION OPTION...", "an OPTION is NAME or NAME=DESCRIPTION",
     .repeats = true},
    {"score", CLI_MANY_VALUES, "QUESTION LEVEL...", "a scale, lowest level first", .repeats = true},
    {"questions", CLI_ONE_VALUE, "FILE", "a request's \"questions\", as JSON or YAML",
     .letter = 'q'},
    {NULL}};

const cli_flag cli_media_flags[] = {
    {"image", CLI_ONE_VALUE, "FILE", "a PNG, JPEG or WebP photo", .repeats = true},
    {"video", CLI_ONE_VALUE, "FILE", "an MP4, WebM, MOV or MKV clip", .repeats = true},
    {NULL}};

typedef struct {
    eligo_medium **items;
    size_t count;
} media;

static bool is_question(const cli_flag *flag)
{
    return !strcmp(flag->name, "noul") || !strcmp(flag->name, "choice") ||
           !strcmp(flag->name, "score");
}

static bool is_among(const cli_flag *flag, const cli_flag *list)
{
    for (const cli_flag *listed = list; listed->name; listed++)
        if (listed == flag)
            return true;
    return false;
}

static bool is_part_of_request(const cli_flag *flag)
{
    return is_among(flag, cli_state_flags) || is_among(flag, cli_question_flags);
}

bool cli_has_questions(const cli_args *args)
{
    for (const cli_given *given = args->flags; given < args->flags + args->flag_count; given++)
        if (is_among(given->flag, cli_question_flags))
            return true;
    return false;
}

static bool put_document(el_buffer *out, const char *path, el_error *err)
{
    eligo_error *error = NULL;
    char *json;
    if (!el_check(eligo_read_document(&json, path, &error), &error, err))
        return el_fail_input(err);
    el_put(out, json);
    eligo_string_free(json);
    return true;
}

/* The protocol ignores unknown members, but in a file that a person wrote they are probably
 * mistakes. */
static void warn_of_unknown_keys(const el_json *questions)
{
    for (size_t q = 0; q < el_json_size(questions, EL_JSON_OBJECT); q++) {
        const el_json *question = el_json_value(questions, q);
        const bool score = el_str_is(el_json_str(el_json_get(question, "type")), "score");
        for (size_t i = 0; i < question->count; i++) {
            const el_str key = el_json_key(question, i);
            if (!el_str_is(key, "type") && !el_str_is(key, "instructions") &&
                !el_str_is(key, "criteria") && !el_str_is(key, score ? "levels" : "choices"))
                cli_say("questions.%.*s: \"%.*s\" is ignored; a question has type, instructions "
                        "and criteria",
                        EL_SHOW(el_json_key(questions, q)), EL_SHOW(key));
        }
    }
}

static bool parse(cli_request *r, media m, el_error *err)
{
    const el_str json = el_buffer_str(&r->json);
    eligo_error *error = NULL;
    const el_json *root;
    if (!el_buffer_ok(&r->json, err) ||
        !el_check(eligo_request_parse_with(&r->parsed, json.data, json.size, m.items, NULL, m.count,
                                           &error),
                  &error, err) ||
        !el_json_parse(&root, &r->arena, json, ELIGO_ERR_REQUEST, err))
        return false;
    r->questions = el_json_get(root, "questions");
    warn_of_unknown_keys(r->questions);
    return true;
}

static bool read_file(cli_request *request, const char *path, media m, el_error *err)
{
    return put_document(&request->json, path, err) &&
           (parse(request, m, err) || el_fail_in(err, "%s", el_input_name(path)));
}

bool cli_read_request_file(cli_request *request, const char *path, el_error *err)
{
    return read_file(request, path, (media){0}, err);
}

/* ---- From flags ---- */

/* Converts line endings to \n and strips trailing whitespace, which depend on the editor and should
 * not change the answer. */
static el_str normalize_lines(el_buffer *text)
{
    size_t size = 0;
    for (size_t at = 0; at < text->size; at++) {
        if (text->data[at] != '\r')
            text->data[size++] = text->data[at];
        else if (text->data[at + 1] != '\n')
            text->data[size++] = '\n';
    }
    while (size && text->data[size - 1] && strchr(" \t\n", text->data[size - 1]))
        size--;
    el_buffer_cut(text, size);
    return el_buffer_str(text);
}

bool cli_put_state_file(el_buffer *out, const char *path, el_error *err)
{
    if (el_path_has_ending(path, ".json"))
        return put_document(out, path, err);
    el_buffer text = {0};
    const bool ok = el_read_text(&text, path, EL_MAX_REQUEST_BYTES, err) &&
                    (normalize_lines(&text).size ||
                     el_fail(err, ELIGO_ERR_ARGUMENT, "there is no state, since %s is empty",
                             el_input_name(path)));
    if (ok)
        el_put_json_string(out, el_buffer_str(&text));
    el_buffer_free(&text);
    return ok || el_fail_input(err);
}

static bool put_state(el_buffer *out, const cli_args *args, bool has_media, el_error *err)
{
    const char *text = cli_value(args, "state"), *path = cli_value(args, "state-file");
    if (text && path)
        return el_fail(err, ELIGO_ERR_ARGUMENT, "give either --state or --state-file, not both");
    if (text) {
        el_put_json_string(out, el_str_of(text));
        return true;
    }
    if (!path && has_media) {
        el_put(out, "null");
        return true;
    }
    if (!path && el_is_terminal(stdin))
        return el_fail(
            err, ELIGO_ERR_ARGUMENT,
            "there is no state; give --state TEXT or --state-file FILE, or pipe text in");
    return cli_put_state_file(out, path ? path : "-", err);
}

static void put_option(el_buffer *out, const char *option)
{
    const size_t name = strcspn(option, "=");
    el_put_json_key(out, (el_str){option, name});
    if (option[name])
        el_put_json_string(out, el_str_of(option + name + 1));
    else
        el_put(out, "null");
}

static bool put_question(el_buffer *out, const cli_given *given, el_error *err)
{
    const char *type = given->flag->name;
    const bool choice = strcmp(type, "choice") == 0;
    el_put(out, "{");
    el_put_member_text(out, "type", type);
    el_put_member_text(out, "instructions", given->values[0]);
    if (given->flag->arity == CLI_MANY_VALUES) {
        if (given->count < 3)
            return el_fail(err, ELIGO_ERR_ARGUMENT,
                           "--%s takes a question and then two or more %s, each as a word of its "
                           "own: --%s %s",
                           type, choice ? "options" : "levels", type,
                           choice ? "\"Which team?\" billing support" : "\"How bad?\" mild severe");
        el_put(out, choice ? ",\"criteria\":{" : ",\"criteria\":[");
        for (size_t i = 1; i < given->count; i++) {
            el_put(out, !choice && i > 1 ? "," : "");
            if (choice)
                put_option(out, given->values[i]);
            else
                el_put_json_string(out, el_str_of(given->values[i]));
        }
        el_put(out, choice ? "}" : "]");
    }
    el_put(out, "}");
    return true;
}

static bool put_questions(el_buffer *out, const cli_args *args, el_error *err)
{
    const char *path = cli_value(args, "questions");
    size_t count = 0;
    el_put(out, path ? "" : "{");
    for (const cli_given *given = args->flags; given < args->flags + args->flag_count; given++) {
        char id[24];
        if (!is_question(given->flag))
            continue;
        if (path)
            return el_fail(err, ELIGO_ERR_ARGUMENT, "give either --questions or --%s, not both",
                           given->flag->name);
        snprintf(id, sizeof id, "q%zu", ++count);
        el_put_json_key(out, el_str_of(id));
        if (!put_question(out, given, err))
            return false;
    }
    if (path)
        return put_document(out, path, err);
    el_put(out, "}");
    return count || el_fail(err, ELIGO_ERR_ARGUMENT,
                            "there is no question; give --noul, --choice, --score or --questions");
}

static bool check_values(const cli_given *given, el_error *err)
{
    for (size_t i = 0; strcmp(given->flag->values, "FILE") != 0 && i < given->count; i++) {
        const el_str text = el_str_of(given->values[i]);
        if (el_utf8_valid_size(text) < text.size)
            return el_fail(err, ELIGO_ERR_ARGUMENT, "--%s: byte %zu is not UTF-8",
                           given->flag->name, el_utf8_valid_size(text));
    }
    return true;
}

static bool put_request(el_buffer *out, const cli_args *args, bool has_media, el_error *err)
{
    for (const cli_given *given = args->flags; given < args->flags + args->flag_count; given++)
        if (is_part_of_request(given->flag) && !check_values(given, err))
            return false;
    el_put(out, "{\"questions\":");
    if (!put_questions(out, args, err))
        return false;
    el_put(out, ",\"state\":");
    if (!put_state(out, args, has_media, err))
        return false;
    el_put(out, "}");
    return true;
}

bool cli_read_request_flags(cli_request *request, const cli_args *args, el_error *err)
{
    return put_request(&request->json, args, true, err) && parse(request, (media){0}, err);
}

/* ---- From either ---- */

static bool read_media(media *m, const cli_args *args, el_error *err)
{
    eligo_error *error = NULL;
    m->items = el_new(args->flag_count, sizeof(eligo_medium *));
    if (!m->items)
        return el_fail_memory(err);
    for (const cli_given *given = args->flags; given < args->flags + args->flag_count; given++)
        if (is_among(given->flag, cli_media_flags) &&
            !el_check(eligo_medium_from_file(&m->items[m->count++], *given->values, &error), &error,
                      err))
            return el_fail_input(err);
    return true;
}

bool cli_read_request(cli_request *request, const cli_args *args, el_error *err)
{
    const char *flag = NULL;
    for (const cli_given *given = args->flags; given < args->flags + args->flag_count; given++)
        if (is_part_of_request(given->flag))
            flag = given->flag->name;
    if (args->word_count && flag)
        return el_fail(err, ELIGO_ERR_ARGUMENT,
                       "give either a request file (\"%.100s\") or --%s, not both; put text with "
                       "spaces in quotes, and repeat --image or --video for each file",
                       args->words[0], flag);
    if (!args->word_count && !flag && el_is_terminal(stdin))
        return el_fail(err, ELIGO_ERR_ARGUMENT,
                       "give a request file, or a state and a question; see `eligo ask --help`");
    media m = {0};
    bool ok = read_media(&m, args, err);
    if (ok && flag)
        ok = put_request(&request->json, args, m.count, err) && parse(request, m, err);
    else if (ok)
        ok = read_file(request, args->word_count ? args->words[0] : "-", m, err);
    for (size_t i = 0; i < m.count; i++)
        eligo_medium_free(m.items[i]);
    free(m.items);
    return ok;
}

void cli_request_free(cli_request *request)
{
    el_buffer_free(&request->json);
    eligo_request_free(request->parsed);
    el_arena_free(&request->arena);
}
