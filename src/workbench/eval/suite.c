/* Reading a file of cases, and detecting its format. */
#include <stdio.h>
#include <string.h>

#include "kit/common/errors.h"
#include "kit/common/state.h"
#include "workbench/eval/cases.h"
#include "workbench/project/cases.h"
#include "workbench/table/names.h"
#include "workbench/table/reader.h"

static void recognise(ev_suite *s, const el_json *first)
{
    if (s->table.header) {
        s->source = EV_TABLE;
        return;
    }
    if (ev_is_header(first))
        s->source = EV_RESULTS;
    else if (el_json_get(first, "time") &&
             (el_json_get(first, "reply") || el_json_get(first, "error")))
        s->source = EV_LOG;
    else if (el_json_get(first, "question") && el_json_get(first, "labels"))
        s->rules = EV_JEVBENCH;
    else if (el_json_get(first, "questions") &&
             (el_json_get(first, "gold") || el_json_get(first, "targets")))
        s->rules = EV_TYPED_DECISIONS;
    else if (s->mapping.question_set && !el_json_is(el_json_get(first, "expected"), EL_JSON_OBJECT))
        s->source = EV_TABLE;
}

bool ev_add_record(ev_suite *s, const tb_row *row, el_str id, const el_json *labels, el_error *err)
{
    if (!el_reserve(&s->records, &s->capacity, s->count + 1, sizeof *s->records))
        return el_fail_memory(err);
    ev_record *r = &s->records[s->count++];
    *r = (ev_record){.id = el_arena_copy(&s->arena, id), .line = row->line};
    return (r->id && el_json_copy(&r->record, row->record, &s->arena) &&
            el_json_copy(&r->labels, labels, &s->arena)) ||
           el_fail_memory(err);
}

static bool read_rest(ev_suite *s, tb_row *row, el_error *err)
{
    size_t unusable = 0;
    while (row->record) {
        bool usable = true;
        if (s->answers.count && !row->fault && !ev_restore_row(&usable, row, s, err))
            return false;
        unusable += !usable;
        const el_json *given = tb_member(row->record, "id");
        const el_str id = given && given->type >= EL_JSON_INTEGER && given->type <= EL_JSON_STRING
                              ? el_str_trim(el_str_of(given->text))
                              : el_str_of("");
        char number[24];
        snprintf(number, sizeof number, "#%zu", row->number);
        if (row->fault) {
            el_error_set(err, ELIGO_ERR_REQUEST, "%s", row->fault);
            return tb_blame(&s->table, row, err);
        }
        if (usable && !ev_add_record(s, row, id.size ? id : el_str_of(number), NULL, err))
            return false;
        el_arena_free(&row->arena);
        if (!tb_next(row, &s->table, err))
            return false;
    }
    if (unusable)
        wb_notice(&s->observer, "%zu rows are left out, since they have an error and no label",
                  unusable);
    return true;
}

static int by_id(const void *a, const void *b)
{
    const ev_record *x = a, *y = b;
    const int order = strcmp(x->id, y->id);
    return order ? order : (x->line > y->line) - (x->line < y->line);
}

static bool check_ids(const ev_suite *s, el_error *err)
{
    ev_record *sorted = el_new(s->count, sizeof *sorted);
    bool ok = sorted || el_fail_memory(err);
    if (ok && s->count) {
        memcpy(sorted, s->records, s->count * sizeof *sorted);
        qsort(sorted, s->count, sizeof *sorted, by_id);
    }
    for (size_t i = 1; ok && i < s->count; i++) {
        if (strcmp(sorted[i].id, sorted[i - 1].id) != 0)
            continue;
        el_error_set(err, ELIGO_ERR_REQUEST, "the id \"%.100s\" is that of %s %zu too",
                     sorted[i].id, s->table.reader->position, sorted[i - 1].line);
        tb_blame(&s->table, &(tb_row){.line = sorted[i].line}, err);
        ok = false;
    }
    free(sorted);
    return ok;
}

/* Also sets the suite's hash. */
static bool check_cases(ev_suite *s, el_error *err)
{
    bool ok = true, labelled = false;
    el_buffer line = {0};
    ev_numbered_levels levels = {0};
    s->hash = EL_HASH_START;
    if (s->queues.count) /* a run cannot be resumed with other rules */
        el_put_json(&line, s->queues.file.root, EL_JSON_AS_READ);
    bool checked_labels = s->source != EV_LOG || s->project_version;
    for (size_t i = 0; ok && i < s->count; i++) {
        ev_task task;
        ok = ev_task_of(&task, s, i, err);
        if (ok && !checked_labels && task.question_set) {
            checked_labels = true;
            ok = ev_check_label_columns(s, s->records[i].labels, task.question_set, err);
        }
        ok = ok && (s->source == EV_CASES || ev_note_numbered_levels(&levels, &task.result, err));
        labelled |= ok && (ev_is_scored(&task.result) || task.result.expected_queue.size);
        if (ok)
            ev_put_case(&line, &task.result);
        ok = ok && el_buffer_ok(&line, err);
        s->hash = el_hash(s->hash, line.data, line.size);
        el_buffer_cut(&line, 0);
        ev_task_free(&task);
    }
    el_buffer_free(&line);
    ev_warn_of_numbered_levels(&levels, ok ? &s->observer : &(wb_observer){0});
    return ok && (labelled ||
                  el_fail(err, ELIGO_ERR_REQUEST, "%s: no case has a label; %s", s->table.name,
                          s->source == EV_CASES
                              ? "give each an \"expected\", such as {\"urgent\": \"yes\"}"
                              : "put labels in a column that has its question's name, or name it "
                                "with --label-column"));
}

static bool read_cases(ev_suite *s, tb_row *row, const char *labels, el_error *err)
{
    if (s->source != EV_TABLE && (s->mapping.count || s->mapping.folder))
        wb_notice(&s->observer,
                  "--columns, --image-column, --video-column and --folder are ignored, since each "
                  "case of %s is a whole request",
                  s->table.name);
    if (s->source == EV_CASES && (s->label_mapping.column_count || s->label_mapping.tag_column))
        wb_notice(&s->observer,
                  "--label-column and --tag-column are ignored, since each case of %s has its own "
                  "labels",
                  s->table.name);
    return el_any_questions(&s->any_questions, err) &&
           (s->source != EV_TABLE || row->fault || ev_settle_columns(s, row->record, err)) &&
           (labels ? ev_read_log(s, row, labels, err) : read_rest(s, row, err)) &&
           check_ids(s, err) && (check_cases(s, err) || el_fail_input(err));
}

bool ev_suite_open(ev_suite *s, const ev_suite_settings *settings, wb_observer observer,
                   el_error *err)
{
    const char *path = settings->path, *labels = settings->labels;
    tb_row row = {0};
    *s = (ev_suite){.mapping = settings->mapping,
                    .label_mapping = settings->label_mapping,
                    .observer = observer};
    if (settings->rules && !rl_queues_open(&s->queues, settings->rules, err))
        return false;
    if (s->queues.file.is_legacy)
        wb_notice(&observer, EL_LEGACY_NOTICE, settings->rules);
    if (pj_is_project(path))
        return el_any_questions(&s->any_questions, err) && pj_read_cases(s, settings, err) &&
               (check_cases(s, err) || el_fail_input(err));
    bool ok = tb_row_mapping_open(&s->table, &s->mapping, path, NULL, observer, err) &&
              (s->table.kind != TB_FOLDER ||
               el_fail(err, ELIGO_ERR_ARGUMENT,
                       "%s is a folder; run `eligo batch` on it with -o FILE.csv, correct the "
                       "answers there, and give that file",
                       path)) &&
              tb_next(&row, &s->table, err) &&
              (row.record || el_fail(err, ELIGO_ERR_REQUEST, "%s: it has no cases", s->table.name));
    if (ok)
        recognise(s, row.record);
    if (ok && s->source != EV_RESULTS && s->mapping.reading.limit)
        wb_notice(&observer, "the figures rest on the first rows alone, which may not be typical; "
                             "--sample draws rows at random");
    if (ok && !labels != (s->source != EV_LOG))
        ok = el_fail(err, ELIGO_ERR_ARGUMENT,
                     labels ? "--labels is for a decision log, and %s is none"
                            : "%s is a decision log; give its labels with --labels FILE.csv",
                     s->table.name);
    if (s->source == EV_LOG && !settings->asks_log_again)
        s->mapping.question_set = NULL;
    ok = ok && (s->source == EV_RESULTS || read_cases(s, &row, labels, err));
    el_arena_free(&row.arena);
    return ok;
}

void ev_suite_close(ev_suite *s)
{
    pj_release_cases(s);
    rl_queues_close(&s->queues);
    eligo_questions_free(s->any_questions);
    tb_name_index_free(&s->left_out);
    tb_answer_columns_free(&s->answers);
    el_arena_free(&s->arena);
    free(s->records);
    tb_close(&s->table);
}
