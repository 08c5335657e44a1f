#include "workbench/project/export.h"

#include <math.h>

#include "base/store.h"
#include "workbench/batch/columns.h"
#include "workbench/project/rows.h"

enum { ROWS_AT_ONCE = 500 };

typedef struct {
    pj_database *database;
    const pj_version *version;
    pj_table which;
    tb_table table;
    tb_writer writer;
    bt_columns columns;
    bt_tally tally;
} exporter;

static el_json cell_of(const el_json *value, el_arena *arena, bool *failed)
{
    el_buffer json = {0};
    if (el_json_is_nothing(value) || el_json_is(value, EL_JSON_STRING))
        return el_json_of_str(el_json_str(value));
    el_put_json(&json, value, EL_JSON_AS_READ);
    const el_json *text = json.failed ? NULL : el_json_new_string(arena, el_buffer_str(&json));
    el_buffer_free(&json);
    *failed |= !text;
    return text ? *text : el_json_of_text("");
}

/* JSON has no cells, so its members become those of the header's columns. */
static void begin_row(exporter *e, const pj_row *row, el_arena *arena)
{
    const el_json *header = e->table.header;
    const pj_kind kind = e->version->input.kind;
    el_json *items = el_arena_new(arena, header->count, 2 * sizeof *items);
    for (size_t i = 0; items && i < header->count; i++) {
        const char *name = el_json_key(header, i).data;
        const el_json *value = el_json_get(row->record, name);
        if (kind == PJ_CELLS && header == e->version->input.header) /* where names may repeat */
            value = i < row->record->count ? el_json_value(row->record, i) : NULL;
        else if (kind == PJ_LOG && strcmp(name, "state") == 0)
            value = pj_content_of(row->record, kind);
        items[2 * i] = header->items[2 * i];
        items[2 * i + 1] = cell_of(value, arena, &e->writer.text.failed);
    }
    const el_json record = el_json_of_members(items, header->count);
    e->writer.text.failed |= !items;
    tb_begin_row(&e->writer, &(tb_row){.record = items ? &record : header});
}

static void add_labels(exporter *e, const pj_row *row)
{
    const eligo_questions *questions = e->version->questions;
    for (size_t i = 0; i < eligo_questions_count(questions); i++) {
        const el_question_ref q = el_question_at(questions, i);
        const size_t option = pj_labelled_option(row->label, &q);
        tb_add_text(&e->writer, q.id, "",
                    option == SIZE_MAX ? (el_str){0} : el_option_name(&q, option));
    }
    if (e->version->queues.count)
        tb_add_text(&e->writer, el_str_of("queue"), "",
                    el_str_of(row->labelled_queue ? row->labelled_queue : ""));
    tb_add_text(&e->writer, el_str_of("group"), "", el_str_of(row->is_drawn ? "random" : "picked"));
    tb_end_row(&e->writer);
}

/* A person's answer has the probability 1. */
static bool add_answers(exporter *e, pj_row *row, el_error *err)
{
    const pj_version *v = e->version;
    bt_answer answer;
    bool ok = bt_answer_begin(&answer, v->questions, err);
    if (row->probabilities)
        pj_calibrate(row->probabilities, v);
    answer.queue = row->labelled_queue;
    answer.answerer = answer.queue ? BT_PERSON : BT_MODEL;
    for (size_t i = 0; ok && i < answer.count; i++) {
        const el_question_ref q = el_question_at(v->questions, i);
        const size_t option = pj_labelled_option(row->label, &q);
        double *certain = answer.values + q.first_option;
        if (option != SIZE_MAX) {
            certain[option] = 1;
            answer.answerer = BT_PERSON;
            ok = bt_answer_set(&answer, &q, certain, NULL, err);
        } else if (row->probabilities) {
            ok = bt_answer_set(&answer, &q, row->probabilities + q.first_option, NULL, err);
        }
    }
    const el_json *cells = pj_content_of(row->record, v->input.kind);
    const bool is_whole = ok && !bt_answer_count_unasked(&answer) &&
                          (answer.queue || rl_queues_check_record(&v->queues, v->questions, cells,
                                                                  false, &(el_error){0}));
    const char *error = row->error ? row->error : "it has not been answered yet";
    bt_add_columns(&e->writer, &e->tally, &e->columns, NULL, cells, is_whole ? &answer : NULL,
                   is_whole ? NULL : error);
    bt_answer_free(&answer);
    return ok;
}

/* *last is the id of the last row so far, and stays if there are no more. */
static bool put_some(exporter *e, int64_t *last, el_error *err)
{
    pj_database *d = e->database;
    el_arena arena = {0};
    pj_row row;
    bool ok = true;
    pj_begin(d, false);
    pj_statement *s = pj_query(d,
                               PJ_ROW_COLUMNS "FROM rows" PJ_ROW_ANSWER PJ_ROW_LABEL
                                              "WHERE id > ?2 ORDER BY id LIMIT ?3",
                               "iii", e->version->id, *last, (int64_t)ROWS_AT_ONCE);
    for (; ok && pj_next_row(&row, d, s, e->version, &arena); el_arena_free(&arena)) {
        *last = row.id;
        if (e->which == PJ_LABELS && !el_json_truthy(row.label) && !row.labelled_queue)
            continue;
        begin_row(e, &row, &arena);
        if (e->which == PJ_LABELS)
            add_labels(e, &row);
        else
            ok = add_answers(e, &row, err);
    }
    el_arena_free(&arena);
    return pj_end(d, ok, err) && el_buffer_ok(&e->writer.text, err);
}

static bool write_rows(exporter *e, const char *path, el_error *err)
{
    el_output output = {.descriptor = -1};
    el_buffer *text = &e->writer.text;
    tb_begin_header(&e->writer, &e->table);
    if (e->which == PJ_LABELS)
        add_labels(e, &(pj_row){0});
    else
        bt_add_columns(&e->writer, &e->tally, &e->columns, NULL, NULL, NULL, NULL);
    bool ok = tb_check_width(&e->writer, err) && el_output_open_private(&output, path, err) &&
              el_output_cut(&output, 0, err);
    for (int64_t last = 0, before = -1; ok && last != before; el_buffer_cut(text, 0)) {
        before = last;
        ok = put_some(e, &last, err) && el_output_write(&output, text->data, text->size, err);
    }
    el_output_close(&output);
    return ok;
}

/* In a table of cases, a column with a question's name must be its labels. */
static const el_json *header_for(const exporter *e, el_arena *arena, el_error *err)
{
    static const char of_log[] = "{\"id\":\"\",\"entry\":\"\",\"time\":\"\",\"state\":\"\"}";
    const pj_version *v = e->version;
    const el_json *header = v->input.header;
    if (v->input.kind == PJ_LOG)
        return el_json_parse(&header, arena, el_str_of(of_log), ELIGO_ERR_INTERNAL, err) ? header
                                                                                         : NULL;
    if (e->which == PJ_SORTED || !v->mapping.count)
        return header;
    el_json *own = el_arena_new(arena, 1 + 2 * v->mapping.count, sizeof *own);
    for (size_t i = 0; own && i < v->mapping.count; i++) {
        own[1 + 2 * i] = el_json_of_str(v->mapping.columns[i]);
        own[2 + 2 * i] = el_json_of_text("");
    }
    if (own)
        *own = el_json_of_members(own + 1, v->mapping.count);
    else
        (void)el_fail_memory(err);
    return own;
}

bool pj_export(const char *path, pj_table which, pj_database *d, const pj_version *v,
               const wb_observer *observer, el_error *err)
{
    el_arena arena = {0};
    exporter e = {.database = d,
                  .version = v,
                  .which = which,
                  .table = {.kind = TB_SHEET, .plain_path = "", .delimiter = ','},
                  .columns = {.question_set = v->questions,
                              .names_answerer = true,
                              .act = isnan(v->threshold) ? -1 : v->threshold,
                              .unsure = isnan(v->recipe.unsure) ? -1 : v->recipe.unsure,
                              .queues = v->queues}};
    const char *rows = el_arena_format(&arena, "%s" WB_PARTIAL, path);
    e.table.header = header_for(&e, &arena, err);
    const bool ok =
        e.table.header && (rows || el_fail_memory(err)) &&
        tb_writer_open(&e.writer, &e.table, path, false, err) && write_rows(&e, rows, err) &&
        (e.writer.pack ? el_remove(path, err) && e.writer.pack(rows, path, observer, err)
                       : el_rename(rows, path, err));
    if (rows)
        el_remove(rows, &(el_error){0});
    bt_tally_free(&e.tally);
    tb_writer_close(&e.writer);
    el_arena_free(&arena);
    return ok;
}
