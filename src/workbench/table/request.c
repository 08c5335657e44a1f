/* From a row to a request. */
#include <string.h>

#include "base/base64.h"
#include "base/file.h"
#include "kit/common/errors.h"
#include "kit/common/notices.h"
#include "kit/common/state.h"
#include "protocol/embedded.h"
#include "workbench/table/folder_file.h"
#include "workbench/table/layout.h"
#include "workbench/table/names.h"
#include "workbench/table/row_mapping.h"

typedef struct {
    tb_request *out;
    const char *base_file; /* paths are relative to this file's folder */
    const char *folder;    /* or, if the rows are its files, to this one */
    el_video_part part;
    eligo_medium **media;
    size_t count, capacity;
    el_arena arena;
    el_error *err;
} builder;

/* ---- Media ---- */

static bool keep(builder *b, eligo_medium *medium)
{
    if (!el_reserve(&b->media, &b->capacity, b->count + 1, sizeof(eligo_medium *))) {
        eligo_medium_free(medium);
        return el_fail_memory(b->err);
    }
    b->media[b->count++] = medium;
    return true;
}

static void check_if_outside(builder *b, const char *path)
{
    const char *folder = b->folder ? b->folder : el_path_beside(b->base_file, ".", &b->arena);
    const char *real_folder = folder ? el_path_real(folder, &b->arena) : NULL;
    const char *real = el_path_real(path, &b->out->arena);
    if (real && real_folder && !el_path_is_inside(real, real_folder))
        b->out->outside_file = real;
}

/* Notes what the caller wants to know of a file that the row names. */
static bool note_file(builder *b, const char *path)
{
    if (!path)
        return el_fail_memory(b->err);
    if (b->out->finds_outside_files && !b->out->outside_file)
        check_if_outside(b, path);
    return !b->out->hash_files || el_hash_file(&b->out->files_hash, path, UINT64_MAX, b->err);
}

static bool add_file(builder *b, const char *path)
{
    eligo_medium *medium;
    return el_open_medium(&medium, path, b->part, b->err) && keep(b, medium);
}

static bool add_path(builder *b, el_str given)
{
    const char *typed = el_arena_copy(&b->arena, el_str_trim(given));
    char *path = NULL;
    if (typed)
        path = (char *)el_path_beside(b->base_file, strcmp(typed, "-") == 0 ? "./-" : typed,
                                      &b->arena);
    if (typed && el_str_contains(given, "://"))
        return el_fail(b->err, ELIGO_ERR_MEDIA,
                       "%.200s is a URL, and none is fetched; give a file's path", typed);
    if (path && el_path_stat(path, NULL) == EL_PATH_MISSING) /* it may be a Windows path */
        for (char *slash = path; (slash = strchr(slash, '\\'));)
            *slash = '/';
    return note_file(b, path) && add_file(b, path);
}

/* Whether the item is a path, or a list with one. Base64 never has a dot, which tells the two
 * apart. */
static bool is_path(const el_json *item)
{
    const el_str text = el_json_str(item);
    for (size_t i = 0; i < el_json_size(item, EL_JSON_ARRAY); i++)
        if (is_path(&item->items[i]))
            return true;
    return !el_is_data_url(text) && el_str_contains(text, ".");
}

static bool add_item(builder *b, const el_json *item)
{
    const size_t first = b->count;
    eligo_medium *medium;
    eligo_error *error = NULL;
    if (item->type == EL_JSON_ARRAY) {
        for (size_t i = 0; i < item->count; i++)
            if (!add_item(b, &item->items[i]))
                return false;
        const eligo_status status =
            eligo_medium_from_frames(&medium, b->media + first, b->count - first, 0, &error);
        while (b->count > first)
            eligo_medium_free(b->media[--b->count]);
        return el_check(status, &error, b->err) && keep(b, medium);
    }
    el_str text = el_json_str(item);
    if (is_path(item))
        return add_path(b, text);
    if (el_data_url_content(text).data)
        text = el_data_url_content(text);
    char *bytes = el_arena_new(&b->arena, text.size / 4 * 3 + 3, 1);
    size_t size;
    return (bytes || el_fail_memory(b->err)) &&
           ((text.size && el_base64_decode(bytes, &size, text)) ||
            el_fail_media(b->err,
                          "beside a path, each photo or clip must be a path or a data URL")) &&
           el_check(eligo_medium_from_bytes(&medium, bytes, size, &error), &error, b->err) &&
           keep(b, medium);
}

static void free_builder(builder *b)
{
    while (b->count)
        eligo_medium_free(b->media[--b->count]);
    free(b->media);
    el_arena_free(&b->arena);
}

/* ---- A whole request ---- */

bool tb_request_of_json(tb_request *out, const el_json *request, const eligo_questions *shared,
                        const el_json *questions, const char *base_file, el_error *err)
{
    builder b = {.out = out, .base_file = base_file, .err = err};
    el_buffer json = {0};
    eligo_error *error = NULL;
    bool ok = true;
    out->state = el_json_get(request, "state");
    el_put(&json, "{");
    if (!shared)
        el_put_member_json(&json, el_str_of("questions"), questions);
    for (size_t i = 0; ok && i < el_json_size(request, EL_JSON_OBJECT); i++) {
        const el_str key = el_json_key(request, i);
        const el_json *value = el_json_value(request, i);
        const bool listed = el_is_listed(NULL, EL_MEDIA_MEMBERS, key);
        if (listed && is_path(value))
            for (size_t k = 0; ok && k < (value->type == EL_JSON_ARRAY ? value->count : 1); k++)
                ok = add_item(&b, value->type == EL_JSON_ARRAY ? &value->items[k] : value);
        else if (listed || el_str_is(key, "state") || el_str_is(key, "assets"))
            el_put_member_json(&json, key, value);
    }
    el_put(&json, "}");
    ok = ok && el_buffer_ok(&json, err) &&
         el_check(eligo_request_parse_for(&out->request, shared, json.data, json.size, b.media,
                                          NULL, b.count, &error),
                  &error, err);
    el_buffer_free(&json);
    free_builder(&b);
    return ok;
}

/* ---- A record ---- */

static bool is_blank(const el_json *value)
{
    return el_json_is_nothing(value) ||
           (value->type == EL_JSON_STRING && !el_str_trim(el_json_str(value)).size);
}

/* A column's name as a key, trimmed and in lower case: a header's spelling and the blanks around a
 * cell come from the spreadsheet, and should not change the answer. A repeated name gets its
 * number. NULL when out of memory. */
static const el_json *key_for(el_str column, size_t number, el_arena *arena)
{
    const el_str given = el_str_trim(column);
    el_buffer name = {0};
    tb_put_lower(&name, given.size ? given : el_str_of("column"));
    if (number > 1)
        el_putf(&name, " %zu", number);
    const el_json *key = name.failed ? NULL : el_json_new_string(arena, el_buffer_str(&name));
    el_buffer_free(&name);
    return key;
}

/* One column is the state itself, and several are an object. *filled is whether any is not
 * blank. */
static bool read_state(builder *b, bool *filled, const tb_layout *layout, const el_json *record,
                       bool cells)
{
    el_arena *arena = &b->out->arena;
    el_json *object = el_arena_new(arena, 1 + 2 * (size_t)record->count, sizeof *object);
    size_t count = 0;
    if (!object)
        return el_fail_memory(b->err);
    el_json *items = object + 1;
    for (size_t i = 0; i < record->count; i++) {
        const el_json *key = &record->items[2 * i], *value = el_json_value(record, i);
        if (!layout->columns[i].in_state || (cells && is_blank(key) && is_blank(value)))
            continue;
        *filled |= !is_blank(value);
        if (cells) {
            key = key_for(el_json_str(key), layout->columns[i].occurrence, arena);
            value = el_json_new_string(arena, el_str_trim(el_json_str(value)));
        }
        if (!key || !value)
            return el_fail_memory(b->err);
        items[2 * count] = *key;
        items[2 * count++ + 1] = *value;
    }
    *object = el_json_of_members(items, count);
    if (count)
        b->out->state = count == 1 ? &items[1] : object;
    return true;
}

static bool add_cell(builder *b, const el_json *value)
{
    if (is_blank(value))
        return true;
    const bool path = value->type == EL_JSON_STRING && !el_is_data_url(el_json_str(value)) &&
                      !el_starts_with_medium(el_json_str(value));
    return path ? add_path(b, el_json_str(value)) : add_item(b, value);
}

static bool read_record(builder *b, const tb_row_mapping *mapping, const tb_table *t,
                        const el_json *record)
{
    tb_layout layout;
    if (!tb_lay_out(&layout, mapping, record, &b->arena, b->err))
        return false;
    for (size_t i = mapping->state_count; i < mapping->count; i++)
        for (size_t k = layout.named[i]; k != SIZE_MAX; k = layout.columns[k].next_twin)
            if (!add_cell(b, el_json_value(record, k)))
                return false;
    bool filled = b->count;
    return read_state(b, &filled, &layout, record, tb_has_cells(t)) &&
           (filled || el_fail(b->err, ELIGO_ERR_REQUEST,
                              "there is nothing to ask about: its columns are empty"));
}

static bool read_file(builder *b, el_str relative, const char *encoding)
{
    const char *path = el_arena_format(&b->out->arena, "%s/%s", b->folder, relative.data);
    bool is_legacy;
    if (!note_file(b, path) ||
        !tb_read_folder_file(&b->out->state, &is_legacy, path, encoding, &b->out->arena, b->err))
        return false;
    b->out->legacy_file = is_legacy ? path : NULL;
    return b->out->state || add_file(b, path);
}

bool tb_request_of_row(tb_request *out, const tb_row_mapping *mapping, const tb_table *t,
                       const tb_row *row, el_error *err)
{
    const el_json *questions = el_json_get(row->record, "questions");
    if (row->fault)
        return el_fail(err, ELIGO_ERR_REQUEST, "%s", row->fault);
    if (!mapping->question_set)
        return questions ? tb_request_of_json(out, row->record, NULL, questions, t->path, err)
                         : el_fail(err, ELIGO_ERR_REQUEST,
                                   "it has no \"questions\", and --questions gives none");
    builder b = {.out = out, .base_file = t->path, .part = mapping->part, .err = err};
    b.folder = t->kind == TB_FOLDER ? t->path : mapping->folder;
    bool ok = b.folder ? read_file(&b, el_json_str(tb_member(row->record, TB_FILE_COLUMN)),
                                   mapping->reading.encoding)
                       : read_record(&b, mapping, t, row->record);
    ok = ok && el_request_of_state(&out->request, mapping->question_set, out->state, b.media,
                                   b.count, err);
    free_builder(&b);
    return ok;
}

void tb_warn_about_request(tb_warned *warned, const tb_request *r, bool has_own_questions,
                           bool is_remote, const wb_observer *observer)
{
    const char *embedded = eligo_request_notice(r->request);
    el_buffer lines = {0};
    if (is_remote && r->outside_file && !warned->outside_file)
        wb_notice(observer,
                  "%s is outside the input's folder, and is sent to a remote decider; so are any "
                  "other such files that the input names",
                  r->outside_file);
    if (r->legacy_file && !warned->legacy_file)
        wb_notice(
            observer,
            "%s is not Unicode, and is read as Windows-1252, as is any other such file; if its "
            "letters are not Western European, give --encoding, such as windows-1251 or gbk",
            r->legacy_file);
    if (embedded && !warned->embedded_file)
        wb_notice(observer, "in one row or more, %s", embedded);
    if (has_own_questions && !warned->questions)
        el_put_question_notices(&lines, eligo_request_question_set(r->request));
    for (el_str rest = el_buffer_str(&lines); rest.size;) {
        const el_str line = el_str_next(&rest, '\n');
        wb_notice(observer, "in one row or more, %.*s", (int)line.size, line.data);
    }
    warned->outside_file |= r->outside_file != NULL;
    warned->legacy_file |= r->legacy_file != NULL;
    warned->embedded_file |= embedded != NULL;
    warned->questions |= lines.size > 0;
    el_buffer_free(&lines);
}

void tb_request_free(tb_request *r)
{
    eligo_request_free(r->request);
    el_arena_free(&r->arena);
}
