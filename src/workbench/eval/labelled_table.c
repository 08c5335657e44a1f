/* A table of cases: which of its columns are labels, and which the model reads. It may be the
 * output of `eligo batch`, in which a person has corrected the answers. */
#include "base/file.h"
#include "workbench/eval/cases.h"
#include "workbench/table/formula.h"
#include "workbench/table/layout.h"
#include "workbench/table/receipt.h"

enum { MAX_NOTICES = 5 };

/* ---- Labels ---- */

/* A column that is no question's, and whose name is close to `id`. Its data is NULL if none is. */
static el_str find_misspelt(const el_json *first, const eligo_questions *question_set, el_str id)
{
    el_buffer wanted = {0}, given = {0};
    el_str found = {0};
    tb_put_folded(&wanted, id);
    for (size_t i = 0; !found.data && i < first->count; i++) {
        el_buffer_cut(&given, 0);
        tb_put_folded(&given, el_json_key(first, i));
        const char *a = el_buffer_str(&given).data, *b = el_buffer_str(&wanted).data;
        if ((el_is_near(a, b) || el_is_near(b, a)) &&
            tb_question_named(question_set, el_json_key(first, i)) == SIZE_MAX)
            found = el_json_key(first, i);
    }
    el_buffer_free(&given);
    el_buffer_free(&wanted);
    return found;
}

bool ev_check_label_columns(const ev_suite *s, const el_json *first,
                            const eligo_questions *question_set, el_error *err)
{
    const wb_observer *observer = &s->observer;
    tb_name_index columns = {0};
    size_t lacking = 0;
    const bool ok = ev_check_label_mapping(&s->label_mapping, question_set, first, err) &&
                    (tb_index_members(&columns, first) || el_fail_memory(err));
    for (size_t i = 0; ok && i < eligo_questions_count(question_set); i++) {
        const el_question_ref q = el_question_at(question_set, i);
        const el_str id = q.id;
        if ((s->queues.count && tb_member(first, "queue")) ||
            tb_look_up(&columns, ev_label_column(&s->label_mapping, &q)) != SIZE_MAX)
            continue;
        lacking++;
        if (lacking > MAX_NOTICES)
            continue;
        const el_str near = find_misspelt(first, question_set, id);
        if (near.data)
            wb_notice(observer,
                      "the question \"%.*s\" has no column of labels, so it is not scored; if "
                      "\"%.*s\" is that column, rename it or give --label-column",
                      EL_SHOW(id), EL_SHOW(near));
        else
            wb_notice(observer,
                      "the question \"%.*s\" has no column of labels, so it is not scored",
                      EL_SHOW(id));
    }
    if (lacking > MAX_NOTICES)
        wb_notice(observer, "and %zu more questions have none", lacking - MAX_NOTICES);
    tb_name_index_free(&columns);
    return ok;
}

bool ev_note_numbered_levels(ev_numbered_levels *levels, const ev_case *c, el_error *err)
{
    for (size_t i = 0; i < c->count; i++) {
        const ev_answer *a = &c->answers[i];
        if (!a->is_labelled_by_number || a->count < 2)
            continue;
        size_t *has_zero = el_map_at(&levels->has_zero, a->id);
        if (!has_zero)
            return el_fail_memory(err);
        if (*has_zero == SIZE_MAX) {
            el_putf(&levels->ids, "%s%c", a->id.data, '\0');
            el_putf(
                &levels->notices,
                "the labels of \"%.*s\" are numbers, and levels count from 0, so 1 is \"%.*s\"; "
                "no label is 0, so " TB_LEVELS_ADVICE "%c",
                EL_SHOW(a->id), EL_SHOW(a->options[1]), '\0');
        }
        *has_zero = *has_zero == 1 || a->labels[0];
    }
    return el_buffer_ok(&levels->ids, err) && el_buffer_ok(&levels->notices, err);
}

void ev_warn_of_numbered_levels(ev_numbered_levels *levels, const wb_observer *observer)
{
    const bool is_whole = !levels->ids.failed && !levels->notices.failed;
    for (size_t id = 0, notice = 0; is_whole && id < levels->ids.size;) {
        if (!el_map_get(&levels->has_zero, el_str_of(levels->ids.data + id)))
            wb_notice(observer, "%s", levels->notices.data + notice);
        id += strlen(levels->ids.data + id) + 1;
        notice += strlen(levels->notices.data + notice) + 1;
    }
    el_map_free(&levels->has_zero);
    el_buffer_free(&levels->ids);
    el_buffer_free(&levels->notices);
}

/* ---- The state ---- */

/* A column that batch added under a name of the input's own got a prefix, so names do not clash. */
static bool leave_out_columns(ev_suite *s, const el_json *first)
{
    bool ok = tb_index_questions(&s->left_out, s->mapping.question_set) &&
              ev_index_label_columns(&s->left_out, &s->label_mapping);
    for (el_str names =
             el_str_of(s->queues.count ? "id, group, cluster, queue" : "id, group, cluster");
         ok && names.size;)
        ok = tb_index_name(&s->left_out, el_str_next(&names, ','), 0);
    for (size_t i = 0; ok && i < first->count; i++)
        ok = !s->answers.is_added[i] || tb_index_name(&s->left_out, el_json_key(first, i), 0);
    s->mapping.left_out = &s->left_out;
    return ok;
}

static bool has_only_file_column(ev_suite *s, const el_json *first)
{
    const el_str name = el_str_of(TB_FILE_COLUMN);
    for (size_t i = 0; i < first->count; i++)
        if (tb_look_up(&s->left_out, el_json_key(first, i)) == SIZE_MAX &&
            !tb_same_name(el_json_key(first, i), name))
            return false;
    return tb_index_of(first, name) != SIZE_MAX;
}

static bool holds_file(ev_suite *s, const char *folder, el_str file)
{
    const char *path = folder ? el_arena_format(&s->arena, "%s/%s", folder, file.data) : NULL;
    return path && el_path_is_regular(path);
}

/* The output for a folder names each file from that folder, which its receipt records. */
static bool find_folder(ev_suite *s, const el_json *first, el_error *err)
{
    const el_str file = tb_unescape_formula(el_json_str(tb_member(first, TB_FILE_COLUMN)));
    const char *candidates[] = {tb_folder_on_receipt(s->table.path, &s->arena),
                                el_path_beside(s->table.path, ".", &s->arena)};
    for (size_t i = 0; !s->mapping.folder && i < EL_COUNT(candidates); i++)
        if (holds_file(s, candidates[i], file))
            s->mapping.folder = candidates[i];
    return s->mapping.folder ||
           el_fail(
               err, ELIGO_ERR_ARGUMENT,
               "%s holds the answers for a folder, and its file \"%.*s\" is not beside it; give "
               "--folder FOLDER, or --columns file if the names themselves are the state",
               s->table.name, EL_SHOW(file));
}

static bool settle_folder(ev_suite *s, const el_json *first, el_error *err)
{
    if (!s->mapping.folder)
        return !s->answers.count || s->mapping.count || !has_only_file_column(s, first) ||
               find_folder(s, first, err);
    if (s->mapping.count)
        return el_fail(
            err, ELIGO_ERR_ARGUMENT,
            "with --folder each file is a state, a photo or a clip, so no column is read");
    return tb_member(first, TB_FILE_COLUMN) ||
           el_fail(err, ELIGO_ERR_ARGUMENT, "--folder needs a column \"%s\", which %s lacks",
                   TB_FILE_COLUMN, s->table.name);
}

static bool holds_labels(const ev_suite *s, el_str column)
{
    for (size_t i = 0; i < eligo_questions_count(s->mapping.question_set); i++) {
        const el_question_ref q = el_question_at(s->mapping.question_set, i);
        if (tb_same_name(ev_label_column(&s->label_mapping, &q), column))
            return true;
    }
    return false;
}

static void warn_of_labels_in_state(const ev_suite *s)
{
    for (size_t i = 0; i < s->mapping.state_count; i++)
        if (holds_labels(s, s->mapping.columns[i]))
            wb_notice(&s->observer, "the column \"%.*s\" holds labels, and the model will read it",
                      EL_SHOW(s->mapping.columns[i]));
}

bool ev_settle_columns(ev_suite *s, const el_json *first, el_error *err)
{
    if (!tb_find_answer_columns(&s->answers, first, s->mapping.question_set, err) ||
        !(leave_out_columns(s, first) || el_fail_memory(err)) || !settle_folder(s, first, err))
        return false;
    if (s->answers.error != SIZE_MAX) {
        s->error_column = el_arena_copy(&s->arena, el_json_key(first, s->answers.error));
        if (!s->error_column)
            return el_fail_memory(err);
    }
    if (s->answers.count && !s->label_mapping.column_count)
        wb_notice(&s->observer,
                  "%s is the output of `eligo batch`, so an answer that nobody corrected counts as "
                  "right; empty the answers of rows that were not checked",
                  s->table.name);
    warn_of_labels_in_state(s);
    return (!s->table.header ||
            rl_queues_check_record(&s->queues, s->mapping.question_set, first, true, err)) &&
           tb_explain_layout(&s->mapping, first, true, &s->observer, err) &&
           ev_check_label_columns(s, first, s->mapping.question_set, err);
}

/* ---- Rows that batch wrote ---- */

static bool has_label(const el_json *record, const ev_suite *s)
{
    for (size_t i = 0; i < eligo_questions_count(s->mapping.question_set); i++) {
        const el_question_ref q = el_question_at(s->mapping.question_set, i);
        const size_t column = tb_index_of(record, ev_label_column(&s->label_mapping, &q));
        if (column != SIZE_MAX && el_json_truthy(el_json_value(record, column)))
            return true;
    }
    return false;
}

bool ev_restore_row(bool *usable, tb_row *row, ev_suite *s, el_error *err)
{
    const el_json *record = row->record;
    *usable = !s->error_column || !el_json_truthy(el_json_get(record, s->error_column)) ||
              has_label(record, s);
    if (s->table.kind != TB_CSV)
        return true;
    el_json *restored = el_arena_new(&row->arena, 1 + 2 * (size_t)record->count, sizeof *restored);
    if (!restored)
        return el_fail_memory(err);
    for (size_t i = 0; i < 2 * (size_t)record->count; i++)
        restored[1 + i] = el_json_of_str(tb_unescape_formula(el_json_str(&record->items[i])));
    *restored = el_json_of_members(restored + 1, record->count);
    row->record = restored;
    return true;
}
