/* The file is JSON Lines. Each line starts with its line end, so one that a kill has torn spoils no
 * other, and is skipped. */
#include "workbench/agree/notebook.h"

#include <inttypes.h>

#include "base/base64.h"
#include "base/file.h"
#include "base/lines.h"
#include "base/number.h"
#include "kit/common/questions.h"
#include "workbench/finished.h"

enum { VERSION = 1 };

static el_str key_of(const bt_digest *digest)
{
    return (el_str){(const char *)digest->bytes, sizeof digest->bytes};
}

ag_row *ag_find_row(const ag_notebook *n, const bt_digest *digest)
{
    const size_t place = el_map_get(&n->places, key_of(digest));
    return place < n->count ? n->rows[place] : NULL;
}

ag_row *ag_row_for(ag_notebook *n, const bt_digest *digest)
{
    ag_row *row = ag_find_row(n, digest);
    if (row)
        return row;
    row = el_arena_new(&n->arena, 1, sizeof *row);
    if (!row || !el_reserve(&n->rows, &n->capacity, n->count + 1, sizeof(ag_row *)) ||
        el_map_add(&n->places, key_of(digest), n->count) == SIZE_MAX)
        return NULL;
    row->digest = *digest;
    n->rows[n->count++] = row;
    return row;
}

/* ---- Writing ---- */

void ag_note_answer(ag_notebook *n, const ag_row *row)
{
    const bt_answer *a = &row->answer;
    el_buffer *out = &n->unsaved;
    el_put(out, "\n{\"row\":\"");
    el_put_base64(out, key_of(&row->digest));
    el_put(out, "\",\"probabilities\":[");
    for (size_t i = 0; i < el_option_total(n->questions); i++) {
        el_put_json_comma(out);
        el_put_double(out, a->values[i]);
    }
    el_put(out, "],\"stages\":[");
    for (size_t i = 0; a->stages && i < a->count; i++) {
        el_put_json_comma(out);
        el_put_json_string(out, el_str_of(a->stages[i] ? a->stages[i] : ""));
    }
    el_put(out, "]");
    if (a->fallback)
        el_put_member_text(out, "fallback", a->fallback);
    el_put(out, "}");
}

void ag_note_conclusion(ag_notebook *n, el_str json)
{
    el_put(&n->unsaved, "\n");
    el_put_str(&n->unsaved, json);
}

bool ag_save_notes(ag_notebook *n, el_error *err)
{
    const bool ok = el_buffer_ok(&n->unsaved, err) &&
                    (!n->path || !n->unsaved.size ||
                     (el_output_write(&n->file, n->unsaved.data, n->unsaved.size, err) &&
                      el_output_sync(&n->file, err)));
    el_buffer_cut(&n->unsaved, 0);
    return ok;
}

bool ag_discard_notes(ag_notebook *n, el_error *err)
{
    if (!n->path)
        return true;
    el_output_close(&n->file);
    return el_remove(n->student_path, err) && el_remove(n->path, err);
}

/* ---- Reading ---- */

static bool are_probabilities(const el_json *list, size_t count)
{
    double p;
    for (size_t i = 0; i < count; i++)
        if (!el_json_double(el_json_at(list, i), &p) || p < 0 || p > 1)
            return false;
    return el_json_size(list, EL_JSON_ARRAY) == count;
}

static const char *text_or_null(const el_json *value)
{
    return el_json_str(value).size ? value->text : NULL;
}

/* One that does not fit the questions is left out. */
static bool read_answer(ag_notebook *n, const el_json *line, el_error *err)
{
    const el_json *given = el_json_get(line, "probabilities");
    const el_str encoded = el_json_str(el_json_get(line, "row"));
    char bytes[2 * sizeof(bt_digest)];
    bt_digest digest;
    size_t size;
    if (encoded.size > sizeof bytes || !el_base64_decode(bytes, &size, encoded) ||
        size != sizeof digest || !are_probabilities(given, el_option_total(n->questions)))
        return true;
    memcpy(&digest, bytes, sizeof digest);
    ag_row *row = ag_row_for(n, &digest);
    if (!row || row->answer.count)
        return row || el_fail_memory(err);
    bool ok =
        bt_answer_begin(&row->answer, n->questions, err) &&
        bt_answer_set_fallback(&row->answer, text_or_null(el_json_get(line, "fallback")), err);
    for (size_t i = 0; ok && i < row->answer.count; i++) {
        const el_question_ref q = el_question_at(n->questions, i);
        double *p = row->answer.values + q.first_option;
        for (size_t k = 0; k < q.option_count; k++)
            el_json_double(el_json_at(given, q.first_option + k), &p[k]);
        ok = bt_answer_set(&row->answer, &q, p,
                           text_or_null(el_json_at(el_json_get(line, "stages"), i)), err);
    }
    return ok;
}

static bool read_line(ag_notebook *n, el_str text, el_error *err)
{
    el_arena arena = {0};
    const el_json *line;
    bool ok;
    if (!el_json_parse(&line, &arena, text, ELIGO_ERR_FORMAT, err))
        ok = err->status != ELIGO_ERR_MEMORY;
    else if (el_json_get(line, "binding"))
        ok = el_json_copy(&n->conclusion, line, &n->arena) || el_fail_memory(err);
    else
        ok = read_answer(n, line, err);
    el_arena_free(&arena);
    return ok;
}

/* *is_ours is whether it begins with that header. It fails if it does not, but has more lines. */
static bool read_file(bool *is_ours, ag_notebook *n, const char *header, el_error *err)
{
    el_lines lines;
    bool got, ok = el_lines_open(&lines, n->path, err) && el_lines_next(&lines, &got, err);
    *is_ours = ok && got && el_str_is(el_buffer_str(&lines.line), header);
    while (ok && got) {
        ok = el_lines_next(&lines, &got, err);
        if (ok && got && !*is_ours)
            ok = el_fail(err, ELIGO_ERR_ARGUMENT,
                         "%s holds the answers of another teacher, or is of a later Eligo; delete "
                         "it to start again",
                         n->path);
        ok = ok && (!got || read_line(n, el_buffer_str(&lines.line), err));
    }
    el_lines_close(&lines);
    return ok;
}

bool ag_notebook_open(ag_notebook *n, const char *output, const eligo_questions *questions,
                      uint64_t teacher, el_error *err)
{
    *n = (ag_notebook){.questions = questions, .file.descriptor = -1};
    if (!output)
        return true;
    const char *header = el_arena_format(
        &n->arena, "{\"format\":\"eligo-taught\",\"version\":%d,\"teacher\":\"%016" PRIx64 "\"}",
        VERSION, teacher);
    bool is_ours;
    n->path = el_arena_format(&n->arena, "%s" WB_TAUGHT, output);
    n->student_path = el_arena_format(&n->arena, "%s" WB_STUDENT, output);
    if (!header || !n->path || !n->student_path)
        return el_fail_memory(err);
    return el_output_open_private(&n->file, n->path, err) && read_file(&is_ours, n, header, err) &&
           (is_ours || (el_output_cut(&n->file, 0, err) &&
                        el_output_write(&n->file, header, strlen(header), err)));
}

void ag_notebook_close(ag_notebook *n)
{
    if (n->path)
        el_output_close(&n->file);
    for (size_t i = 0; i < n->count; i++)
        bt_answer_free(&n->rows[i]->answer);
    free(n->rows);
    el_map_free(&n->places);
    el_buffer_free(&n->unsaved);
    el_arena_free(&n->arena);
}
