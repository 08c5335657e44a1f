#include "app/commands/ask_request.h"

#include <stdio.h>
#include <string.h>

#include "app/commands/part_flags.h"
#include "app/terminal/output.h"
#include "base/file.h"
#include "base/system.h"
#include "kit/common/document.h"
#include "kit/common/errors.h"
#include "kit/common/notices.h"
#include "kit/common/questions.h"
#include "kit/common/state.h"

const cli_flag cli_state_flags[] = {
    {"state", CLI_ONE_VALUE, "TEXT", "what the questions are about", .letter = 's'},
    {"state-file", CLI_ONE_VALUE, "FILE", "the same from a text file, or from a .json file"},
    {NULL}};

const cli_flag cli_question_flags[] = {
    {"questions", CLI_ONE_VALUE, "FILE", "a request's \"questions\", as JSON or YAML",
     .letter = 'q'},
    {"noul", CLI_ONE_VALUE, "QUESTION", "a question with the answer yes or no", .repeats = true},
    {"choice", CLI_MANY_VALUES, "QUESTION OPTION...", "an OPTION is NAME or NAME=DESCRIPTION",
     .repeats = true},
    {"score", CLI_MANY_VALUES, "QUESTION LEVEL...", "a scale, lowest level first", .repeats = true},
    {NULL}};

const cli_flag cli_media_flags[] = {
    {"image", CLI_ONE_VALUE, "FILE", "a photo, such as a JPEG, PNG or HEIC, or a PDF",
     .repeats = true},
    {"video", CLI_ONE_VALUE, "FILE", "a clip, such as an MP4, MOV or WebM", .repeats = true},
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
        if (is_question(given->flag) || strcmp(given->flag->name, "questions") == 0)
            return true;
    return false;
}

/* Frees them. */
static void say_lines(el_buffer *lines)
{
    for (el_str rest = el_buffer_str(lines); rest.size;) {
        const el_str line = el_str_next(&rest, '\n');
        cli_say("%.*s", (int)line.size, line.data);
    }
    el_buffer_free(lines);
}

static bool read_document(el_buffer *json, const char *path, el_error *err)
{
    el_text_file file = {.path = path};
    const bool ok = el_read_document_text(json, &file, err);
    cli_say_if_legacy(path, file.is_legacy);
    return ok || el_fail_input(err);
}

/* ---- From a file ---- */

static bool read_file(cli_request *r, const char *path, media m, el_error *err)
{
    eligo_error *error = NULL;
    if (!read_document(&r->json, path, err))
        return false;
    if (!el_check(eligo_request_parse_with(&r->parsed, r->json.data, r->json.size, m.items, NULL,
                                           m.count, &error),
                  &error, err))
        return el_fail_in(err, "%s", el_input_name(path));
    el_buffer notices = {0};
    el_put_request_notices(&notices, r->parsed);
    say_lines(&notices);
    return true;
}

bool cli_read_request_file(cli_request *request, const char *path, el_error *err)
{
    return read_file(request, path, (media){0}, err);
}

/* ---- From flags ---- */

static bool read_state(cli_request *r, const cli_args *args, bool has_media, el_error *err)
{
    const char *text = cli_value(args, "state"), *path = cli_value(args, "state-file");
    if (text && path)
        return el_fail(err, ELIGO_ERR_ARGUMENT, "give either --state or --state-file, not both");
    if (text) {
        r->state = el_json_new_string(&r->arena, el_str_of(text));
        return r->state || el_fail_memory(err);
    }
    if (!path && has_media)
        return true;
    if (!path && el_is_terminal(stdin))
        return el_fail(
            err, ELIGO_ERR_ARGUMENT,
            "there is no state; give --state TEXT or --state-file FILE, or pipe text in");
    el_text_file file = {.path = path ? path : "-"};
    const bool ok = el_read_state_file(&r->state, &file, &r->arena, err);
    cli_say_if_legacy(file.path, file.is_legacy);
    return ok;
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

static bool put_questions(el_buffer *out, const cli_args *args, const char *path, el_error *err)
{
    size_t count = 0;
    if (!path)
        el_put(out, "{");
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
        return read_document(out, path, err);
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

bool cli_read_questions(eligo_questions **questions, const cli_args *args, el_error *err)
{
    return cli_read_nth_questions(questions, args, 0, err);
}

bool cli_read_nth_questions(eligo_questions **questions, const cli_args *args, size_t number,
                            el_error *err)
{
    const char *path = cli_nth_value(args, "questions", number);
    el_buffer json = {0};
    eligo_error *error = NULL;
    *questions = NULL;
    for (const cli_given *given = args->flags; given < args->flags + args->flag_count; given++)
        if (is_part_of_request(given->flag) && !check_values(given, err))
            return false;
    const bool ok =
        put_questions(&json, args, path, err) && el_buffer_ok(&json, err) &&
        (el_check(eligo_questions_parse(questions, json.data, json.size, &error), &error, err) ||
         (path && el_fail_in(err, "%s", el_input_name(path))));
    el_buffer_free(&json);
    el_buffer notices = {0};
    el_put_question_notices(&notices, *questions);
    say_lines(&notices);
    return ok;
}

static bool read_flags(cli_request *r, const cli_args *args, bool has_media, media m, el_error *err)
{
    eligo_questions *questions;
    const bool ok = cli_read_questions(&questions, args, err) &&
                    read_state(r, args, has_media, err) &&
                    el_request_of_state(&r->parsed, questions, r->state, m.items, m.count, err);
    if (ok && eligo_request_notice(r->parsed))
        cli_say("%s", eligo_request_notice(r->parsed));
    eligo_questions_free(questions);
    return ok;
}

bool cli_read_request_flags(cli_request *request, const cli_args *args, el_error *err)
{
    return read_flags(request, args, true, (media){0}, err);
}

/* ---- From either ---- */

static bool read_media(media *m, const cli_args *args, el_error *err)
{
    el_video_part part;
    bool has_video = false;
    m->items = el_new(args->flag_count, sizeof(eligo_medium *));
    if (!(m->items || el_fail_memory(err)) || !cli_read_part(&part, args, err))
        return false;
    for (const cli_given *given = args->flags; given < args->flags + args->flag_count; given++) {
        if (!is_among(given->flag, cli_media_flags))
            continue;
        if (!el_open_medium(&m->items[m->count], *given->values, part, err))
            return el_fail_input(err);
        has_video |= eligo_medium_is_video(m->items[m->count++]);
    }
    if (!has_video)
        cli_say_all_ignored(args, cli_part_flags, "no --video names a clip");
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
        ok = read_flags(request, args, m.count, m, err);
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
