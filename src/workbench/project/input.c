#include "workbench/project/input.h"

#include <inttypes.h>

#include "base/base64.h"
#include "base/file.h"
#include "base/media/format.h"
#include "base/random.h"
#include "workbench/table/folder_file.h"
#include "workbench/table/names.h"

enum { ROWS_AT_ONCE = 200 }; /* in a transaction, which a label may have to wait for */

#define KINDS "cells, records, folder, log"

const char *pj_kind_name(pj_kind kind)
{
    static const char *const names[] = {"cells", "records", "folder", "log"};
    return names[kind];
}

static const char *text_or_null(const el_json *object, const char *key)
{
    return *el_member_text(object, key) ? el_member_text(object, key) : NULL;
}

static size_t count_in(const el_json *object, const char *key)
{
    uint64_t count;
    return el_json_unsigned(el_json_get(object, key), &count) ? (size_t)count : 0;
}

void pj_load_input(pj_input *input, pj_database *d, el_arena *arena)
{
    pj_statement *s = pj_query(d, "SELECT input, kind, header, reading FROM project", "");
    size_t kind = PJ_CELLS;
    *input = (pj_input){0};
    if (!pj_step(d, s) || !pj_bytes(s, 0).data)
        return;
    const el_json *r = pj_json(d, s, 3, arena);
    el_is_listed(&kind, KINDS, pj_bytes(s, 1));
    *input =
        (pj_input){.path = pj_text(d, s, 0, arena),
                   .kind = (pj_kind)kind,
                   .header = pj_json(d, s, 2, arena),
                   .reading = {.delimiter = *el_member_text(r, "delimiter"),
                               .quotes = (tb_quotes)el_min(count_in(r, "quotes"), TB_NO_QUOTES),
                               .encoding = text_or_null(r, "encoding"),
                               .sheet = text_or_null(r, "sheet"),
                               .header_row = count_in(r, "header_row"),
                               .no_header = el_json_truthy(el_json_get(r, "no_header")),
                               .limit = count_in(r, "limit"),
                               .sample = count_in(r, "sample")}};
}

static void put_reading(el_buffer *out, const tb_reading *r)
{
    el_put(out, "{");
    el_put_member_str(out, "delimiter", (el_str){&r->delimiter, r->delimiter != 0});
    el_put_member_count(out, "quotes", r->quotes);
    el_put_member_text(out, "encoding", r->encoding ? r->encoding : "");
    el_put_member_text(out, "sheet", r->sheet ? r->sheet : "");
    el_put_member_count(out, "header_row", r->header_row);
    el_put_member_flag(out, "no_header", r->no_header);
    el_put_member_count(out, "limit", r->limit);
    el_put_member_count(out, "sample", r->sample);
    el_put(out, "}");
}

const el_json *pj_content_of(const el_json *record, pj_kind kind)
{
    return kind == PJ_LOG ? el_json_get(el_json_get(record, "request"), "state") : record;
}

void pj_put_words(el_buffer *out, const el_json *value)
{
    for (size_t i = 0; i < el_json_size(value, EL_JSON_ARRAY); i++)
        pj_put_words(out, el_json_at(value, i));
    for (size_t i = 0; i < el_json_size(value, EL_JSON_OBJECT); i++)
        pj_put_words(out, el_json_value(value, i));
    if (!value || value->type < EL_JSON_INTEGER || value->type > EL_JSON_STRING || !value->count ||
        el_is_data_url(el_json_str(value)))
        return;
    el_put(out, out->size ? " \xC2\xB7 " : "");
    el_put(out, value->text);
}

/* ---- Taking in rows ---- */

typedef struct {
    pj_database *database;
    tb_table table;
    pj_kind kind;
    el_buffer record, words, search;
    uint64_t added, left_out;
} intake;

static pj_kind kind_of(const tb_table *table, const el_json *first)
{
    if (table->kind == TB_FOLDER || tb_has_cells(table))
        return table->kind == TB_FOLDER ? PJ_FOLDER : PJ_CELLS;
    const bool is_log =
        el_json_get(first, "time") && (el_json_get(first, "reply") || el_json_get(first, "error"));
    return is_log ? PJ_LOG : PJ_RECORDS;
}

static bool have_same_names(const el_json *a, const el_json *b)
{
    bool same = el_json_size(a, EL_JSON_OBJECT) == el_json_size(b, EL_JSON_OBJECT);
    for (size_t i = 0; same && i < el_json_size(a, EL_JSON_OBJECT); i++)
        same = el_str_equal(el_json_key(a, i), el_json_key(b, i));
    return same;
}

static bool adopt(intake *in, const char *path, const el_json *first, el_error *err)
{
    pj_database *d = in->database;
    el_buffer header = {0}, reading = {0};
    el_arena arena = {0};
    pj_input old;
    el_put(&header, "{");
    for (size_t i = 0; in->kind != PJ_LOG && i < first->count; i++)
        el_put_member_text(&header, el_json_key(first, i).data, "");
    el_put(&header, "}");
    put_reading(&reading, &in->table.reading);
    pj_begin(d, true);
    pj_load_input(&old, d, &arena);
    const bool fits =
        !pj_number(d, "SELECT 1 FROM rows", "") ||
        (old.kind == in->kind && (in->kind != PJ_CELLS || have_same_names(old.header, first)));
    const bool ok = (fits || el_fail(err, ELIGO_ERR_ARGUMENT,
                                     "%s has other columns than the rows of %s, or is another kind "
                                     "of input; --project names a new project for it",
                                     in->table.name, pj_path(d))) &&
                    el_buffer_ok(&header, err) && el_buffer_ok(&reading, err);
    if (ok) {
        pj_run(d, "UPDATE project SET input = ?, kind = ?, header = ?, reading = ?, stamp = NULL",
               "tttt", path, pj_kind_name(in->kind), header.data, reading.data);
        pj_run(d, "CREATE TEMP TABLE IF NOT EXISTS seen (hash INTEGER PRIMARY KEY, copies INTEGER)",
               "");
        pj_run(d, "DELETE FROM seen", "");
    }
    const bool is_saved = pj_end(d, ok, err);
    el_buffer_free(&reading);
    el_buffer_free(&header);
    el_arena_free(&arena);
    return is_saved;
}

/* A log's last line may be half written, and a project may lie in its own folder. */
static bool is_left_out(const intake *in, const tb_row *row)
{
    const el_str file = el_json_str(tb_member(row->record, TB_FILE_COLUMN));
    if (in->kind == PJ_LOG)
        return row->fault || !el_json_get(row->record, "request") ||
               !el_json_get(row->record, "reply");
    return in->kind == PJ_FOLDER &&
           (el_str_ends(file, PJ_ENDING) || el_str_ends(file, PJ_ENDING "-journal") ||
            el_str_contains(file, PJ_ENDING ".files/"));
}

static void put_search_text(intake *in, tb_row *row)
{
    const el_str file = el_json_str(tb_member(row->record, TB_FILE_COLUMN));
    const el_json *text = NULL;
    el_buffer_cut(&in->words, 0);
    el_buffer_cut(&in->search, 0);
    pj_put_words(&in->words, pj_content_of(row->record, in->kind));
    if (in->kind == PJ_FOLDER && !el_is_named_as_medium(file.data)) {
        const char *path = el_arena_format(&row->arena, "%s/%s", in->table.path, file.data);
        if (path && tb_read_folder_file(&text, &(bool){0}, path, in->table.reading.encoding,
                                        &row->arena, &(el_error){0}))
            pj_put_words(&in->words, text);
    }
    tb_put_lower(&in->search, el_buffer_str(&in->words));
}

/* Identical rows are told apart by their number among those. */
static bool add_row(intake *in, tb_row *row, el_error *err)
{
    pj_database *d = in->database;
    el_buffer_cut(&in->record, 0);
    el_put_json(&in->record, row->record, EL_JSON_AS_READ);
    const int64_t hash = (int64_t)(el_hash(EL_HASH_START, in->record.data, in->record.size) >> 1);
    pj_run(d, "INSERT INTO seen VALUES (?, 1) ON CONFLICT (hash) DO UPDATE SET copies = copies + 1",
           "i", hash);
    const int64_t copy = pj_number(d, "SELECT copies FROM seen WHERE hash = ?", "i", hash);
    if (pj_number(d, "SELECT 1 FROM rows WHERE hash = ? AND copy = ?", "ii", hash, copy))
        return el_buffer_ok(&in->record, err);
    put_search_text(in, row);
    if (!el_buffer_ok(&in->record, err) || !el_buffer_ok(&in->search, err))
        return false;
    const int64_t draw = (int64_t)(el_random((uint64_t)hash, (uint64_t)copy) >> 2) + 1;
    pj_run(
        d, "INSERT INTO rows (hash, copy, draw, fault, search, record) VALUES (?, ?, ?, ?, ?, ?)",
        "iiittt", hash, copy, draw, row->fault, el_buffer_str(&in->search).data, in->record.data);
    in->added++;
    return true;
}

/* *more is false after the last row. */
static bool add_some(bool *more, intake *in, el_error *err)
{
    tb_row rows[ROWS_AT_ONCE];
    size_t count = 0;
    bool ok = true;
    for (*more = true; ok && *more && count < ROWS_AT_ONCE; count++) {
        ok = tb_next(&rows[count], &in->table, err);
        *more = ok && rows[count].record;
    }
    pj_begin(in->database, true);
    for (size_t i = 0; i < count; i++) {
        const bool is_row = ok && rows[i].record;
        if (is_row && is_left_out(in, &rows[i]))
            in->left_out += in->kind == PJ_LOG && !rows[i].fault;
        else if (is_row)
            ok = add_row(in, &rows[i], err);
        el_arena_free(&rows[i].arena);
    }
    return pj_end(in->database, ok, err);
}

static bool read_rows(intake *in, const char *path, tb_reading reading, const wb_observer *observer,
                      el_error *err)
{
    const el_json *first = NULL;
    bool more = true;
    bool ok =
        tb_open(&in->table, path, (tb_hints){.reading = reading, .observer = *observer}, err) &&
        tb_first_record(&first, &in->table, err) &&
        (first || el_fail(err, ELIGO_ERR_REQUEST, "%s: it has no rows", in->table.name));
    if (ok)
        in->kind = kind_of(&in->table, first);
    ok = ok && adopt(in, path, first, err);
    while (ok && more) {
        wb_progress(observer, in->table.rows_read, tb_fraction_done(&in->table));
        ok = wb_go_on(observer, err) && add_some(&more, in, err);
    }
    if (ok && in->left_out)
        wb_notice(observer, "requests of the log that got no answer are left out");
    return ok;
}

/* A folder's own stamp says nothing of the folders below it. */
static int64_t stamp_of(const char *path, const tb_reading *reading)
{
    const el_stamp stamp = el_path_stamp(path);
    el_buffer text = {0};
    put_reading(&text, reading);
    el_put(&text, path);
    const uint64_t hash =
        el_hash(el_hash(EL_HASH_START, &stamp, sizeof stamp), text.data, text.size);
    el_buffer_free(&text);
    return el_path_is_regular(path) ? (int64_t)(hash >> 1 | 1) : 0;
}

bool pj_take_in(uint64_t *added, pj_database *d, const char *given, tb_reading reading,
                const wb_observer *observer, el_error *err)
{
    intake in = {.database = d};
    el_arena arena = {0};
    const char *path = el_path_absolute(given, &arena);
    const int64_t stamp = path ? stamp_of(path, &reading) : 0;
    pj_begin(d, false);
    const bool is_known = stamp && stamp == pj_number(d, "SELECT stamp FROM project", "");
    bool ok = pj_end(d, path || el_fail_memory(err), err);
    if (ok && !is_known) {
        ok = read_rows(&in, path, reading, observer, err);
        pj_begin(d, true);
        pj_run(d, "UPDATE project SET stamp = ?", "i", stamp);
        ok = pj_end(d, ok, err);
    }
    *added = in.added;
    tb_close(&in.table);
    el_buffer_free(&in.record);
    el_buffer_free(&in.words);
    el_buffer_free(&in.search);
    el_arena_free(&arena);
    return ok;
}
