#include "workbench/project/labels.h"

#include "workbench/eval/results.h"
#include "workbench/table/names.h"

size_t pj_labelled_option(const el_json *answers, const el_question_ref *q)
{
    const el_str name = el_json_str(el_json_get(answers, q->id.data));
    for (size_t k = 0; name.size && k < q->option_count; k++)
        if (el_str_equal(el_option_name(q, k), name))
            return k;
    for (size_t k = 0; name.size && k < q->option_count; k++)
        if (tb_same_name(el_option_name(q, k), name))
            return k;
    return SIZE_MAX;
}

static bool check_label(const pj_version *v, const pj_label *label, el_error *err)
{
    for (size_t i = 0; i < el_json_size(label->answers, EL_JSON_OBJECT); i++)
        if (!el_json_is(el_json_value(label->answers, i), EL_JSON_STRING))
            return el_fail(err, ELIGO_ERR_REQUEST, "a label is the name of an option");
    return !label->queue || rl_queue_named(&v->queues, el_str_of(label->queue)) ||
           strcmp(label->queue, EV_NO_QUEUE) == 0 ||
           el_fail(err, ELIGO_ERR_REQUEST, "the rules have no queue \"%.100s\"", label->queue);
}

/* To at most half of the rows, or labelling them all would leave none to learn from. */
static void extend_sample(pj_database *d)
{
    int64_t room = pj_number(
        d, "SELECT (SELECT max(id) FROM rows) / 2 - count(*) FROM rows WHERE drawn = 1", "");
    for (; room > 0; room--) {
        const int64_t next = pj_number(
            d, "SELECT id FROM rows WHERE drawn = 0 AND fault IS NULL ORDER BY draw LIMIT 1", "");
        if (!pj_number(d, "SELECT 1 FROM labels WHERE row = ?", "i", next))
            return;
        pj_run(d, "UPDATE rows SET drawn = 1 WHERE id = ?", "i", next);
    }
}

static bool replace(int64_t *revision, bool *is_stale, pj_database *d, const pj_label *label,
                    const char *answers, el_error *err)
{
    if (!pj_number(d, "SELECT 1 FROM rows WHERE id = ?", "i", label->row))
        return el_fail(err, ELIGO_ERR_REQUEST, "there is no such row");
    *is_stale = pj_number(d, "SELECT revision FROM labels WHERE row = ?", "i", label->row) !=
                label->revision;
    if (*is_stale)
        return el_fail(err, ELIGO_ERR_REQUEST,
                       "this row was labelled in another tab meanwhile, and that label stands");
    pj_run(d, "INSERT INTO label_history (row, answers, queue) VALUES (?, ?, ?)", "itt", label->row,
           answers, label->queue);
    *revision = answers ? pj_last_id(d) : 0;
    if (answers) {
        pj_run(d, "REPLACE INTO labels VALUES (?, ?, ?, ?)", "itti", label->row, answers,
               label->queue, *revision);
        extend_sample(d);
    } else {
        pj_run(d, "DELETE FROM labels WHERE row = ?", "i", label->row);
        pj_run(d, "UPDATE rows SET drawn = 0 WHERE id = ? AND drawn", "i", label->row);
    }
    return true;
}

bool pj_set_label(int64_t *revision, bool *is_stale, pj_database *d, const pj_version *v,
                  const pj_label *label, el_error *err)
{
    el_buffer answers = {0};
    *is_stale = false;
    if (el_json_is(label->answers, EL_JSON_OBJECT))
        el_put_json(&answers, label->answers, EL_JSON_COMPACT);
    pj_begin(d, true);
    const bool ok = pj_end(d,
                           el_buffer_ok(&answers, err) && check_label(v, label, err) &&
                               replace(revision, is_stale, d, label, answers.data, err),
                           err);
    el_buffer_free(&answers);
    return ok;
}
