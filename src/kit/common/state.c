#include "kit/common/state.h"

#include <string.h>

#include "base/encoding.h"
#include "base/file.h"
#include "kit/common/document.h"
#include "kit/common/errors.h"
#include "protocol/request.h"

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

bool el_read_state_file(const el_json **state, el_text_file *file, el_arena *arena, el_error *err)
{
    const char *path = file->path;
    if (el_path_has_ending(path, ".json"))
        return el_read_document(state, NULL, file, arena, err) || el_fail_input(err);
    el_buffer text = {0};
    bool ok = el_read_text(&text, file, EL_MAX_REQUEST_BYTES, err) &&
              (normalize_lines(&text).size ||
               el_fail(err, ELIGO_ERR_ARGUMENT, "there is no state, since %s is empty",
                       el_input_name(path)));
    if (ok) {
        *state = el_json_new_string(arena, el_buffer_str(&text));
        ok = *state || el_fail_memory(err);
    }
    el_buffer_free(&text);
    return ok || el_fail_input(err);
}

bool el_open_medium(eligo_medium **medium, const char *path, el_video_part part, el_error *err)
{
    eligo_error *error = NULL;
    if (!el_check(eligo_medium_from_file(medium, path, &error), &error, err))
        return false;
    if (!el_is_part(part) || !eligo_medium_is_video(*medium))
        return true;
    eligo_medium *whole = *medium;
    const eligo_status status = eligo_medium_part(medium, whole, part.from, part.to, &error);
    eligo_medium_free(whole);
    return el_check(status, &error, err);
}

static bool is_record_of_texts(const el_json *state)
{
    for (size_t i = 0; i < 2 * el_json_size(state, EL_JSON_OBJECT); i++) {
        const el_json *item = &state->items[i];
        if (item->type != EL_JSON_STRING || strlen(item->text) < item->count)
            return false;
    }
    return state->type == EL_JSON_OBJECT;
}

static bool request_of_record(eligo_request **request, const eligo_questions *questions,
                              const el_json *record, eligo_medium *const *media, size_t media_count,
                              el_error *err)
{
    eligo_error *error = NULL;
    const char **names = el_new(record->count, 2 * sizeof *names);
    if (!names)
        return el_fail_memory(err);
    const char **values = names + record->count;
    for (size_t i = 0; i < record->count; i++) {
        names[i] = el_json_key(record, i).data;
        values[i] = el_json_value(record, i)->text;
    }
    const eligo_status status = eligo_request_from_record(
        request, questions, names, values, record->count, media, media_count, &error);
    free(names);
    return el_check(status, &error, err);
}

bool el_request_of_state(eligo_request **request, const eligo_questions *questions,
                         const el_json *state, eligo_medium *const *media, size_t media_count,
                         el_error *err)
{
    eligo_error *error = NULL;
    *request = NULL;
    if (el_json_is_nothing(state) || state->type == EL_JSON_STRING) {
        const el_str text = el_json_is_nothing(state) ? (el_str){0} : el_json_str(state);
        return el_check(eligo_request_from_text(request, questions, text.data, text.size, media,
                                                media_count, &error),
                        &error, err);
    }
    if (is_record_of_texts(state))
        return request_of_record(request, questions, state, media, media_count, err);
    el_buffer json = {0};
    el_put(&json, "{");
    el_put_member_json(&json, el_str_of("state"), state);
    el_put(&json, "}");
    const bool ok = el_buffer_ok(&json, err) &&
                    el_check(eligo_request_parse_for(request, questions, json.data, json.size,
                                                     media, NULL, media_count, &error),
                             &error, err);
    el_buffer_free(&json);
    return ok;
}

bool el_hash_input(uint64_t *hash, const eligo_request *request, const eligo_questions *any,
                   el_error *err)
{
    unsigned char digest[ELIGO_DIGEST_BYTES];
    eligo_request *plain = NULL;
    eligo_error *error = NULL;
    const bool ok = el_check(eligo_request_derive_for(&plain, request, any, &error), &error, err) &&
                    el_check(eligo_request_digest(plain, digest, &error), &error, err);
    eligo_request_free(plain);
    *hash = 0;
    for (size_t i = 0; ok && i < sizeof *hash; i++)
        *hash = *hash << 8 | digest[i];
    return ok;
}

bool el_any_questions(eligo_questions **questions, el_error *err)
{
    static const char json[] = "{\"q\":{\"type\":\"noul\"}}";
    eligo_error *error = NULL;
    return el_check(eligo_questions_parse(questions, json, strlen(json), &error), &error, err);
}
