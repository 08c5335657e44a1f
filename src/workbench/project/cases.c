#include "workbench/project/cases.h"

#include <inttypes.h>
#include <stdio.h>

#include "workbench/project/quality.h"
#include "workbench/table/reader.h"

/* Those of a label's answers and its queue that the suite knows. NULL if there are none. */
static const el_json *usable_labels(const pj_row *row, const ev_suite *s, el_arena *arena)
{
    const eligo_questions *questions = s->mapping.question_set;
    el_json *object = el_arena_new(arena, 3 + 2 * eligo_questions_count(questions), sizeof *object);
    size_t count = 0;
    for (size_t i = 0; object && i < eligo_questions_count(questions); i++) {
        const el_question_ref q = el_question_at(questions, i);
        const size_t option = pj_labelled_option(row->label, &q);
        if (option == SIZE_MAX)
            continue;
        object[1 + 2 * count] = el_json_of_str(q.id);
        object[2 + 2 * count++] = el_json_of_str(el_option_name(&q, option));
    }
    if (object && row->labelled_queue &&
        rl_queue_named(&s->queues, el_str_of(row->labelled_queue))) {
        object[1 + 2 * count] = el_json_of_text("queue");
        object[2 + 2 * count++] = el_json_of_text(row->labelled_queue);
    }
    if (count)
        *object = el_json_of_members(object + 1, count);
    return count ? object : NULL;
}

static bool add_row(ev_suite *s, const pj_row *row, el_arena *arena, size_t *unusable,
                    el_error *err)
{
    const el_json *labels = usable_labels(row, s, arena);
    tb_request request = {0};
    char id[24];
    const bool is_usable = labels && pj_request_of(&request, s->project_version, row->record, err);
    tb_request_free(&request);
    *unusable += labels && !is_usable;
    snprintf(id, sizeof id, "%" PRId64, row->id);
    return !is_usable || ev_add_record(s, &(tb_row){.record = row->record, .line = (size_t)row->id},
                                       el_str_of(id), labels, err);
}

/* A picked row that is the same as one of the sample would spoil that. */
static bool add_rows(ev_suite *s, pj_database *d, bool is_for_learning, el_error *err)
{
    const pj_version *v = s->project_version;
    el_arena arena = {0};
    size_t unusable = 0;
    pj_row row;
    bool ok = true;
    pj_begin(d, false);
    pj_statement *rows = pj_query(
        d,
        PJ_ROW_COLUMNS
        "FROM labels CROSS JOIN rows ON id = labels.row" PJ_ROW_ANSWER
        "WHERE drawn != ?2 AND (drawn OR hash NOT IN (SELECT hash FROM rows WHERE drawn = 1))"
        " ORDER BY labels.row",
        "ii", v->id, (int64_t)is_for_learning);
    for (; ok && pj_next_row(&row, d, rows, v, &arena); el_arena_free(&arena))
        ok = add_row(s, &row, &arena, &unusable, err);
    el_arena_free(&arena);
    if (!pj_end(d, ok, err))
        return false;
    if (unusable)
        wb_notice(&s->observer,
                  "%zu labelled rows are left out, since they or their files cannot be read",
                  unusable);
    wb_notice(
        &s->observer,
        is_for_learning
            ? "it learns from %zu labelled rows; those of the random sample are kept to test it"
            : "the figures rest on the %zu labelled rows that were drawn at random",
        s->count);
    return s->count || el_fail(err, ELIGO_ERR_REQUEST, "%s has no such rows yet", s->table.name);
}

bool pj_read_cases(ev_suite *s, const ev_suite_settings *settings, el_error *err)
{
    static const tb_reader reader = {.position = "row"};
    static const tb_kind kinds[] = {
        [PJ_CELLS] = TB_CSV, [PJ_RECORDS] = TB_LINES, [PJ_FOLDER] = TB_FOLDER, [PJ_LOG] = TB_LINES};
    pj_database *d = NULL;
    pj_version *v = s->project_version = el_new(1, sizeof *v);
    bool ok = (v || el_fail_memory(err)) && pj_open(&d, settings->path, false, err) &&
              pj_load_current(v, d, err);
    if (ok) {
        if (settings->mapping.count || settings->labels || ev_maps_labels(&settings->label_mapping))
            wb_notice(&s->observer,
                      "the flags for columns and labels are ignored, since %s has its own",
                      settings->path);
        s->table = (tb_table){.path = v->input.path,
                              .name = settings->path,
                              .kind = kinds[v->input.kind],
                              .reader = &reader};
        s->source = v->input.kind == PJ_LOG ? EV_LOG : EV_TABLE;
        s->label_mapping = (ev_label_mapping){0};
        s->mapping = v->mapping;
        if (settings->mapping.question_set)
            s->mapping.question_set = settings->mapping.question_set;
        ok = add_rows(s, d, settings->is_for_learning, err);
    }
    pj_close(d);
    return ok;
}

void pj_release_cases(ev_suite *s)
{
    if (s->project_version)
        pj_version_free(s->project_version);
    free(s->project_version);
}

bool pj_read_results(ev_run *run, const char *path, bool is_raw, const wb_observer *observer,
                     el_error *err)
{
    pj_database *d = NULL;
    pj_version v = {0};
    const bool ok =
        pj_open(&d, path, false, err) && pj_load_current(&v, d, err) &&
        pj_run_of(run, d, &v, is_raw, err) &&
        (run->count || el_fail(err, ELIGO_ERR_REQUEST,
                               "%s has no labelled rows that were drawn at random", path));
    if (ok)
        wb_notice(observer, "the figures rest on the %zu labelled rows that were drawn at random",
                  run->count);
    pj_version_free(&v);
    pj_close(d);
    return ok;
}
