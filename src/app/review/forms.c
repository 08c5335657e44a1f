/* Questions and versions, as the page's forms have them. */
#include <math.h>

#include "app/review/review.h"
#include "base/base64.h"
#include "base/media/format.h"
#include "workbench/table/names.h"

static void put_options(el_buffer *out, const el_question_ref *q)
{
    el_put(out, ",\"options\":[");
    for (size_t k = 0; k < q->option_count; k++) {
        char *description;
        out->failed |=
            eligo_questions_description(q->set, q->index, k, &description, NULL) != ELIGO_OK;
        el_put(out, k ? ",[" : "[");
        el_put_json_string(out, el_option_name(q, k));
        el_put(out, ",");
        el_put_json_string(out, el_str_of(description ? description : ""));
        el_put(out, "]");
        eligo_string_free(description);
    }
    el_put(out, "]");
}

void rv_put_form(el_buffer *out, const eligo_questions *questions)
{
    static const char *const types[] = {"noul", "choice", "score"};
    el_put(out, "[");
    for (size_t i = 0; i < eligo_questions_count(questions); i++) {
        const el_question_ref q = el_question_at(questions, i);
        char *instructions;
        out->failed |= eligo_questions_instructions(questions, i, &instructions, NULL) != ELIGO_OK;
        el_put(out, i ? ",{" : "{");
        el_put_member_str(out, "id", q.id);
        el_put_member_text(out, "type", types[q.type]);
        el_put_member_text(out, "instructions", instructions ? instructions : "");
        put_options(out, &q);
        el_put(out, "}");
        eligo_string_free(instructions);
    }
    el_put(out, "]");
}

void rv_put_version(el_buffer *out, const pj_version *v)
{
    const pj_recipe *r = &v->recipe;
    if (!v->id) {
        el_put(out, "null");
        return;
    }
    el_put(out, "{");
    el_put_member_count(out, "id", (uint64_t)v->id);
    el_put_member_text(out, "note", r->note);
    el_put_member_text(out, "model", r->model ? r->model : "");
    el_put_member_text(out, "source", r->questions);
    el_put_member_text(out, "rules", r->rules ? r->rules : "");
    el_put_member_json(out, el_str_of("columns"), r->columns);
    el_put_member_json(out, el_str_of("media"), r->media);
    el_put_member_number(out, "act", r->act);
    el_put_member_number(out, "unsure", r->unsure);
    el_put_member_number(out, "threshold", v->threshold);
    el_put_member_flag(out, "has_heads", r->heads.size);
    el_put_member_flag(out, "is_certified", r->calibration);
    el_put(out, ",\"queues\":[");
    for (size_t i = 0; i < v->queues.count; i++) {
        const char *name = v->queues.queues[i].name;
        if (rl_queue_named(&v->queues, el_str_of(name)) != name)
            continue;
        el_put_json_comma(out);
        el_put_json_string(out, el_str_of(name));
    }
    el_put(out, "],\"questions\":");
    rv_put_form(out, v->questions);
    el_put(out, "}");
}

/* A column with a question's name would give the answer away. */
bool rv_guess_columns(pj_recipe *r, pj_database *d, const eligo_questions *questions,
                      el_arena *arena, el_error *err)
{
    pj_input input;
    pj_begin(d, false);
    pj_load_input(&input, d, arena);
    pj_statement *s = pj_query(d, "SELECT record FROM rows WHERE fault IS NULL", "");
    const el_json *first = pj_step(d, s) ? pj_json(d, s, 0, arena) : NULL;
    if (!pj_end(d, true, err))
        return false;
    const size_t count = input.kind <= PJ_RECORDS ? el_json_size(input.header, EL_JSON_OBJECT) : 0;
    el_json *lists = el_arena_new(arena, 2 + 2 * count, sizeof *lists);
    if (!lists)
        return el_fail_memory(err);
    el_json *names[] = {lists + 2, lists + 2 + count};
    for (size_t i = 0; i < 2; i++)
        lists[i] = (el_json){.type = EL_JSON_ARRAY, .items = names[i]};
    for (size_t i = 0; i < count; i++) {
        const el_str name = el_json_key(input.header, i),
                     cell = el_json_str(el_json_get(first, name.data));
        const size_t list = el_is_named_as_medium(cell.data) || el_is_data_url(cell);
        if (name.size && tb_question_named(questions, name) == SIZE_MAX &&
            (count == 1 || !tb_same_name(name, el_str_of("id"))))
            names[list][lists[list].count++] = el_json_of_str(name);
    }
    r->columns = &lists[0];
    r->media = &lists[1];
    return true;
}
