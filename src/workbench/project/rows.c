#include "workbench/project/rows.h"

#include <math.h>

#include "base/number.h"
#include "protocol/reply.h"
#include "workbench/table/names.h"

enum { SNIPPET_BYTES = 240 };

bool pj_next_row(pj_row *row, pj_database *d, pj_statement *s, const pj_version *v, el_arena *arena)
{
    const size_t values = el_option_total(v->questions);
    if (!pj_step(d, s))
        return false;
    *row = (pj_row){.id = pj_integer(s, 0),
                    .record = pj_json(d, s, 1, arena),
                    .is_drawn = pj_integer(s, 2),
                    .top = pj_real(s, 4),
                    .queue = pj_text(d, s, 5, arena),
                    .error = pj_text(d, s, 6, arena),
                    .input = pj_text(d, s, 7, arena),
                    .was_learned = pj_integer(s, 8),
                    .label = pj_json(d, s, 9, arena),
                    .labelled_queue = pj_text(d, s, 10, arena),
                    .revision = pj_integer(s, 11)};
    if (pj_bytes(s, 3).size == values * sizeof(double))
        row->probabilities = el_arena_new(arena, values, sizeof(double));
    if (row->probabilities)
        memcpy(row->probabilities, pj_bytes(s, 3).data, values * sizeof(double));
    return el_json_is(row->record, EL_JSON_OBJECT);
}

bool pj_load_row(pj_row *row, pj_database *d, const pj_version *v, int64_t id, el_arena *arena,
                 el_error *err)
{
    *row = (pj_row){0};
    pj_begin(d, false);
    pj_statement *s = pj_query(
        d, PJ_ROW_COLUMNS "FROM rows" PJ_ROW_ANSWER PJ_ROW_LABEL "WHERE id = ?2", "ii", v->id, id);
    const bool found = pj_next_row(row, d, s, v, arena);
    return pj_end(d, found || el_fail(err, ELIGO_ERR_REQUEST, "there is no such row"), err);
}

void pj_put_snippet(el_buffer *out, const pj_row *row, const pj_version *v)
{
    el_buffer words = {0};
    for (size_t i = 0; i < v->mapping.count; i++)
        pj_put_words(&words, tb_member(row->record, v->mapping.columns[i].data));
    if (!v->mapping.count)
        pj_put_words(&words, pj_content_of(row->record, v->input.kind));
    const el_str start = {el_buffer_str(&words).data, el_min(words.size, SNIPPET_BYTES)};
    el_put_str(out, (el_str){start.data, el_utf8_valid_size(start)});
    out->failed |= words.failed;
    el_buffer_free(&words);
}

/* Its probabilities are calibrated in place. */
static void put_members(el_buffer *out, pj_row *row, const pj_version *v)
{
    el_buffer snippet = {0};
    pj_put_snippet(&snippet, row, v);
    el_put_member_count(out, "id", (uint64_t)row->id);
    el_put_member_str(out, "text", el_buffer_str(&snippet));
    el_put_member_number(out, "top", row->probabilities ? row->top : NAN);
    el_put_member_count(out, "revision", (uint64_t)row->revision);
    el_buffer_free(&snippet);
    if (row->queue)
        el_put_member_text(out, "queue", row->queue);
    if (row->error)
        el_put_member_text(out, "error", row->error);
    if (row->label)
        el_put_member_json(out, el_str_of("label"), row->label);
    if (row->labelled_queue)
        el_put_member_text(out, "labelled_queue", row->labelled_queue);
    if (!row->probabilities)
        return;
    pj_calibrate(row->probabilities, v);
    el_put(out, ",\"winners\":[");
    for (size_t i = 0; i < eligo_questions_count(v->questions); i++) {
        const el_question_ref q = el_question_at(v->questions, i);
        el_putf(out, "%s%zu", i ? "," : "",
                el_winner(row->probabilities + q.first_option, q.option_count));
    }
    el_put(out, "]");
}

/* ?3 is a queue, ?4 and ?5 a question's number and its winner, and ?6 text to search for. */
#define FILTER                                                                           \
    "(?3 IS NULL OR answers.queue = ?3) AND (?4 = 0 OR substr(winners, ?4, 1) = ?5) AND" \
    " (?6 IS NULL OR id IN (SELECT id FROM rows WHERE instr(search, ?6))) "
#define BY_TOP \
    "FROM answers CROSS JOIN rows ON id = answers.row" PJ_ROW_LABEL "WHERE version = ?1 AND "

static const char *sql_for(const pj_filter *f)
{
    if (f->order == PJ_RANDOM)
        return PJ_ROW_COLUMNS "FROM rows" PJ_ROW_ANSWER PJ_ROW_LABEL
                              "WHERE drawn = 0 AND fault IS NULL AND revision IS NULL AND ?6 IS ?6 "
                              "ORDER BY draw LIMIT ?2";
    if (f->order == PJ_LABELLED)
        return PJ_ROW_COLUMNS "FROM labels CROSS JOIN rows ON id = labels.row" PJ_ROW_ANSWER
                              "WHERE " FILTER "ORDER BY revision DESC LIMIT ?2";
    if (f->order == PJ_FAILED)
        return PJ_ROW_COLUMNS BY_TOP "top > 1 AND " FILTER "ORDER BY top LIMIT ?2";
    /* The inner query needs the index alone, so that a filter reads no row that it rejects. */
    return PJ_ROW_COLUMNS
        "FROM rows" PJ_ROW_ANSWER PJ_ROW_LABEL "WHERE id IN (SELECT row FROM answers INDEXED BY "
        "answers_by_top WHERE version = ?1 AND top <= 1"
        " AND (?3 IS NULL OR queue = ?3) AND (?4 = 0 OR substr(winners, ?4, 1) = ?5) AND"
        " (?6 IS NULL OR +row IN (SELECT id FROM rows WHERE instr(search, ?6))) AND"
        " +row NOT IN (SELECT row FROM labels) ORDER BY top LIMIT ?2) ORDER BY top, id";
}

bool pj_put_rows(el_buffer *out, pj_database *d, const pj_version *v, const pj_filter *f,
                 size_t limit, el_error *err)
{
    const char winner = (char)f->option;
    el_buffer search = {0};
    el_arena arena = {0};
    pj_row row;
    if (f->search)
        tb_put_lower(&search, el_str_of(f->search));
    pj_begin(d, false);
    pj_statement *s =
        pj_query(d, sql_for(f), "iitibt", v->id, (int64_t)limit, f->queue,
                 (int64_t)(f->has_answer ? f->question + 1 : 0), (el_str){&winner, 1}, search.data);
    el_put(out, "[");
    while (pj_next_row(&row, d, s, v, &arena)) {
        el_put_json_comma(out);
        el_put(out, "{");
        put_members(out, &row, v);
        el_put(out, "}");
    }
    el_put(out, "]");
    const bool ok = pj_end(d, el_buffer_ok(&search, err), err);
    el_buffer_free(&search);
    el_arena_free(&arena);
    return ok;
}

/* As pairs of a name and a text, since a page would reorder an object's members. */
static void put_fields(el_buffer *out, const char *key, const el_json *value)
{
    const bool is_object = el_json_is(value, EL_JSON_OBJECT);
    el_buffer text = {0};
    el_putf(out, ",\"%s\":[", key);
    for (size_t i = 0; !el_json_is_nothing(value) && i < (is_object ? value->count : 1); i++) {
        const el_json *field = is_object ? el_json_value(value, i) : value;
        el_buffer_cut(&text, 0);
        if (field->type == EL_JSON_STRING)
            el_put_str(&text, el_json_str(field));
        else
            el_put_json(&text, field, EL_JSON_INDENTED);
        el_put(out, i ? ",[" : "[");
        el_put_json_string(out, is_object ? el_json_key(value, i) : el_str_of(""));
        el_put(out, ",");
        el_put_json_string(out, el_buffer_str(&text));
        el_put(out, "]");
    }
    el_put(out, "]");
    el_buffer_free(&text);
}

static void put_request(el_buffer *out, const pj_row *row, const pj_version *v)
{
    tb_request request = {0};
    const bool is_made = pj_request_of(&request, v, row->record, &(el_error){0});
    put_fields(out, "state", is_made ? request.state : pj_content_of(row->record, v->input.kind));
    el_put(out, ",\"media\":[");
    for (size_t i = 0; i < eligo_request_medium_count(request.request); i++)
        el_putf(out, "%s\"%s\"", i ? "," : "",
                eligo_medium_is_video(eligo_request_medium(request.request, i)) ? "video"
                                                                                : "image");
    el_put(out, "]");
    tb_request_free(&request);
}

bool pj_put_row(el_buffer *out, pj_database *d, const pj_version *v, int64_t id, el_error *err)
{
    el_arena arena = {0};
    pj_row row;
    const bool ok = pj_load_row(&row, d, v, id, &arena, err);
    if (ok) {
        el_put(out, "{");
        put_members(out, &row, v);
        put_request(out, &row, v);
        el_put_member_count(out, "version", (uint64_t)v->id);
        el_put(out, ",\"probabilities\":[");
        for (size_t i = 0; row.probabilities && i < el_option_total(v->questions); i++) {
            el_put_json_comma(out);
            el_put_double(out, row.probabilities[i]);
        }
        el_put(out, "]}");
    }
    el_arena_free(&arena);
    return ok;
}
