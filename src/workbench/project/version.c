#include "workbench/project/version.h"

#include <math.h>

#include "kit/common/errors.h"
#include "kit/common/wording.h"
#include "protocol/questions.h"
#include "protocol/reply.h"
#include "workbench/table/names.h"

static bool parse_questions(eligo_questions **questions, const char *json, el_error *err)
{
    eligo_error *error = NULL;
    return el_check(eligo_questions_parse(questions, json, strlen(json), &error), &error, err);
}

static bool map_columns(pj_version *v, el_error *err)
{
    const pj_recipe *r = &v->recipe;
    tb_row_mapping *m = &v->mapping;
    const bool has_columns = v->input.kind == PJ_CELLS || v->input.kind == PJ_RECORDS;
    *m = (tb_row_mapping){.question_set = v->questions, .reading = v->input.reading};
    if (!has_columns)
        return true;
    m->state_count = el_json_size(r->columns, EL_JSON_ARRAY);
    m->count = m->state_count + el_json_size(r->media, EL_JSON_ARRAY);
    m->columns = el_arena_new(&v->arena, m->count, sizeof *m->columns);
    m->left_out = el_arena_new(&v->arena, 1, sizeof *m->left_out);
    if (!m->columns || !m->left_out)
        return el_fail_memory(err);
    for (size_t i = 0; i < m->count; i++)
        m->columns[i] = el_json_str(i < m->state_count ? el_json_at(r->columns, i)
                                                       : el_json_at(r->media, i - m->state_count));
    /* With no columns of text, the others are not read in their place. */
    return (m->state_count || tb_index_members(m->left_out, v->input.header) ||
            el_fail_memory(err)) &&
           (m->count || el_fail(err, ELIGO_ERR_ARGUMENT, "choose a column for the model to read"));
}

static bool read_calibration(pj_version *v, el_error *err)
{
    const el_json *root = NULL;
    if (v->recipe.calibration &&
        !el_json_parse(&root, &v->arena, el_str_of(v->recipe.calibration), ELIGO_ERR_FORMAT, err))
        return false;
    for (eligo_question_type type = ELIGO_NOUL; type <= ELIGO_SCORE; type++) {
        const double given =
            el_member_number(el_json_get(root, "temperatures"), el_question_type_name(type));
        v->temperatures[type] = given > 0 ? given : 1;
    }
    v->threshold = root ? el_member_number_or_nan(root, "threshold") : v->recipe.act;
    return true;
}

/* From the recipe and the input. */
static bool complete(pj_version *v, el_error *err)
{
    const pj_recipe *r = &v->recipe;
    return parse_questions(&v->questions, r->questions ? r->questions : "", err) &&
           map_columns(v, err) && read_calibration(v, err) &&
           (!r->rules || (rl_queues_parse(&v->queues, "the rules", el_str_of(r->rules), err) &&
                          rl_queues_check(&v->queues, v->questions, err)));
}

bool pj_load_version(pj_version *v, pj_database *d, int64_t id, el_error *err)
{
    *v = (pj_version){0};
    el_arena *arena = &v->arena;
    pj_begin(d, false);
    pj_load_input(&v->input, d, arena);
    pj_statement *s = pj_query(
        d,
        "SELECT id, basis, note, model, questions, columns, media, rules, act, unsure, calibration,"
        " heads, decider FROM versions WHERE id = (SELECT CASE ?1 WHEN 0 THEN current WHEN -1 THEN"
        " trial ELSE ?1 END FROM project)",
        "i", id);
    if (pj_step(d, s)) {
        v->id = pj_integer(s, 0);
        v->basis = pj_integer(s, 1);
        v->recipe = (pj_recipe){.note = pj_text(d, s, 2, arena),
                                .model = pj_text(d, s, 3, arena),
                                .questions = pj_text(d, s, 4, arena),
                                .columns = pj_json(d, s, 5, arena),
                                .media = pj_json(d, s, 6, arena),
                                .rules = pj_text(d, s, 7, arena),
                                .act = pj_real(s, 8),
                                .unsure = pj_real(s, 9),
                                .calibration = pj_text(d, s, 10, arena),
                                .heads = {pj_text(d, s, 11, arena), pj_bytes(s, 11).size}};
        v->decider = pj_json(d, s, 12, arena);
    }
    return pj_end(d, true, err) && (!v->id || complete(v, err));
}

bool pj_load_current(pj_version *v, pj_database *d, el_error *err)
{
    return pj_load_version(v, d, PJ_CURRENT, err) &&
           (v->id || el_fail(err, ELIGO_ERR_ARGUMENT, "%s has no questions yet", pj_path(d)));
}

void pj_version_free(pj_version *v)
{
    if (v->mapping.left_out)
        tb_name_index_free(v->mapping.left_out);
    rl_queues_close(&v->queues);
    eligo_questions_free(v->questions);
    el_arena_free(&v->arena);
    *v = (pj_version){0};
}

/* ---- Adding one ---- */

static bool find_basis(int64_t *basis, const pj_recipe *r, el_str heads, el_error *err)
{
    eligo_questions *questions = NULL;
    el_buffer text = {0};
    el_wording wording;
    bool ok = parse_questions(&questions, r->questions, err) &&
              el_wording_of_set(&wording, questions, err);
    el_putf(&text, "%s %d %s ", ok ? wording.text : "", !r->model, r->model ? r->model : "");
    el_put_json(&text, r->columns, EL_JSON_COMPACT);
    el_put_json(&text, r->media, EL_JSON_COMPACT);
    ok = ok && el_buffer_ok(&text, err);
    *basis =
        (int64_t)(el_hash(el_hash(EL_HASH_START, text.data, text.size), heads.data, heads.size) >>
                  1);
    el_buffer_free(&text);
    eligo_questions_free(questions);
    return ok;
}

bool pj_inherit(pj_recipe *r, const pj_version *from, el_error *err)
{
    int64_t basis;
    if (!find_basis(&basis, r, from->recipe.heads, err))
        return false;
    if (!from->id || basis != from->basis)
        return true;
    r->heads = from->recipe.heads;
    if (isnan(r->act))
        r->calibration = from->recipe.calibration;
    return true;
}

static bool check_recipe(const pj_version *v, el_error *err)
{
    const pj_recipe *r = &v->recipe;
    if (!r->model && v->input.kind != PJ_LOG)
        return el_fail(err, ELIGO_ERR_ARGUMENT, "name a model");
    if (r->act < 0 || r->act > 1 || r->unsure < 0 ||
        (!isnan(r->unsure) && !(r->unsure <= v->threshold)))
        return el_fail(
            err, ELIGO_ERR_ARGUMENT,
            "thresholds are from 0 to 1, and that for unsure needs one to act at that is "
            "no lower");
    for (size_t i = 0; v->input.kind == PJ_CELLS && i < v->mapping.count; i++)
        if (tb_index_of(v->input.header, v->mapping.columns[i]) == SIZE_MAX)
            return el_fail(err, ELIGO_ERR_ARGUMENT, "there is no column \"%.*s\"",
                           EL_SHOW(v->mapping.columns[i]));
    return v->input.kind != PJ_CELLS ||
           rl_queues_check_record(&v->queues, v->questions, v->input.header, true, err);
}

static void put_names(el_buffer *out, const el_json *names)
{
    el_put(out, "[");
    for (size_t i = 0; i < el_json_size(names, EL_JSON_ARRAY); i++) {
        el_put_json_comma(out);
        el_put_json_string(out, el_json_str(el_json_at(names, i)));
    }
    el_put(out, "]");
}

static bool insert(int64_t *id, pj_database *d, const pj_recipe *r, int64_t basis, el_error *err)
{
    el_buffer columns = {0}, media = {0};
    put_names(&columns, r->columns);
    put_names(&media, r->media);
    pj_begin(d, true);
    pj_run(d,
           "INSERT INTO versions (note, model, questions, columns, media, rules, act, unsure,"
           " calibration, heads, basis, decider) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?11,"
           " (SELECT decider FROM versions WHERE basis = ?11 AND decider NOT NULL))",
           "ttttttddtbi", r->note, r->model, r->questions, columns.data, media.data, r->rules,
           r->act, r->unsure, r->calibration, r->heads, basis);
    *id = pj_last_id(d);
    pj_run(d, "UPDATE project SET trial = ?", "i", *id);
    pj_run(d,
           "UPDATE project SET current = ?1, trial = NULL WHERE current IS NULL OR"
           " (SELECT basis FROM versions WHERE id = current) = ?2",
           "ii", *id, basis);
    const bool ok = pj_end(d, el_buffer_ok(&columns, err) && el_buffer_ok(&media, err), err);
    el_buffer_free(&media);
    el_buffer_free(&columns);
    return ok;
}

bool pj_add_version(int64_t *id, pj_database *d, const pj_recipe *recipe, el_error *err)
{
    pj_version v = {.recipe = *recipe};
    pj_begin(d, false);
    pj_load_input(&v.input, d, &v.arena);
    const bool ok =
        pj_end(d, true, err) &&
        (v.input.path || el_fail(err, ELIGO_ERR_ARGUMENT, "the project has no rows yet")) &&
        complete(&v, err) && check_recipe(&v, err) &&
        find_basis(&v.basis, recipe, recipe->heads, err) && insert(id, d, recipe, v.basis, err);
    pj_version_free(&v);
    return ok;
}

static bool check_exists(pj_database *d, int64_t id, el_error *err)
{
    return pj_number(d, "SELECT 1 FROM versions WHERE id = ?", "i", id) ||
           el_fail(err, ELIGO_ERR_ARGUMENT, "there is no such version");
}

bool pj_keep_version(pj_database *d, int64_t id, el_error *err)
{
    pj_begin(d, true);
    pj_run(d, "UPDATE project SET current = coalesce(nullif(?, 0), current), trial = NULL", "i",
           id);
    return pj_end(d, id == PJ_CURRENT || check_exists(d, id, err), err);
}

bool pj_try_version(pj_database *d, int64_t id, el_error *err)
{
    pj_begin(d, true);
    pj_run(d, "UPDATE project SET trial = nullif(?, current)", "i", id);
    return pj_end(d, check_exists(d, id, err), err);
}

/* ---- Using one ---- */

bool pj_request_of(tb_request *out, const pj_version *v, const el_json *record, el_error *err)
{
    static const tb_kind kinds[] = {
        [PJ_CELLS] = TB_CSV, [PJ_RECORDS] = TB_LINES, [PJ_FOLDER] = TB_FOLDER};
    if (v->input.kind == PJ_LOG)
        return tb_request_of_json(out, el_json_get(record, "request"), v->questions, NULL,
                                  v->input.path, err);
    const tb_table table = {.path = v->input.path, .kind = kinds[v->input.kind]};
    return tb_request_of_row(out, &v->mapping, &table, &(tb_row){.record = record}, err);
}

void pj_calibrate(double *p, const pj_version *v)
{
    for (size_t i = 0; v->recipe.calibration && i < eligo_questions_count(v->questions); i++) {
        const el_question_ref q = el_question_at(v->questions, i);
        el_temper(p + q.first_option, q.option_count, v->temperatures[q.type]);
    }
}
