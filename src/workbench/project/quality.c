#include "workbench/project/quality.h"

#include <inttypes.h>
#include <math.h>

#include "base/file.h"
#include "base/number.h"
#include "kit/common/wording.h"
#include "workbench/eval/calibration.h"
#include "workbench/eval/queues.h"
#include "workbench/eval/report.h"

static el_str or_empty(const char *text)
{
    return el_str_of(text ? text : "");
}

/* A case without labels or probabilities, for all rows to start from. */
static bool make_blank(ev_case *c, const pj_version *v, el_arena *arena, el_error *err)
{
    const size_t count = eligo_questions_count(v->questions);
    el_wording *wordings = el_arena_new(arena, count + 1, sizeof *wordings);
    *c = (ev_case){
        .answers = el_arena_new(arena, count, sizeof *c->answers), .count = count, .seconds = NAN};
    if (!wordings || !c->answers)
        return el_fail_memory(err);
    for (size_t i = 0; i < count; i++) {
        const el_question_ref q = el_question_at(v->questions, i);
        ev_answer *a = &c->answers[i];
        *a = (ev_answer){.id = q.id,
                         .type = q.type,
                         .count = q.option_count,
                         .options = el_arena_new(arena, q.option_count, sizeof(el_str)),
                         .labels = el_arena_new(arena, q.option_count, sizeof(unsigned)),
                         .wording = {wordings[i].text, EL_WORDING_DIGITS}};
        if (!((a->options && a->labels) || el_fail_memory(err)) ||
            !el_wording_of_question(&wordings[i], &q, err))
            return false;
        for (size_t k = 0; k < a->count; k++)
            a->options[k] = el_option_name(&q, k);
    }
    c->questions = (el_str){wordings[count].text, EL_WORDING_DIGITS};
    return el_wording_of_set(&wordings[count], v->questions, err);
}

static bool add_case(ev_run *run, ev_case c, pj_row *row, const pj_version *v, bool is_raw,
                     el_arena *arena, el_error *err)
{
    const el_json *columns = pj_content_of(row->record, v->input.kind);
    el_buffer snippet = {0};
    if (row->probabilities && !is_raw)
        pj_calibrate(row->probabilities, v);
    for (size_t i = 0; i < c.count; i++) {
        const el_question_ref q = el_question_at(v->questions, i);
        const size_t labelled = pj_labelled_option(row->label, &q);
        ev_answer *a = &c.answers[i];
        for (size_t k = 0; k < a->count; k++)
            a->labels[k] = k == labelled ? 1u << EV_EXPECTED : 0;
        a->p = row->probabilities ? row->probabilities + q.first_option : NULL;
        a->pick = a->p ? ev_pick(a, a->p, EV_NATIVE) : 0;
    }
    pj_put_snippet(&snippet, row, v);
    c.id = or_empty(el_arena_format(arena, "%" PRId64, row->id));
    c.state = el_buffer_str(&snippet);
    c.input = c.digest = or_empty(row->input);
    c.error = or_empty(row->probabilities ? NULL : row->error);
    c.group = or_empty(row->is_drawn ? NULL : "picked");
    c.was_learned = row->was_learned;
    c.asked = or_empty(run->count ? NULL : v->recipe.questions);
    /* A queue that the rules no longer have is no label. */
    if (v->queues.count && ev_expect_queue(&c, &v->queues, v->questions, columns,
                                           or_empty(row->labelled_queue), &(el_error){0}))
        c.queue = row->probabilities ? el_str_of(row->queue ? row->queue : EV_NO_QUEUE) : c.queue;
    else
        c.expected_queue = or_empty(NULL);
    const bool ok = (!ev_is_scored(&c) && !c.expected_queue.size) || ev_add_case(run, &c, err);
    el_buffer_free(&snippet);
    return ok;
}

static bool describe(ev_run *run, const pj_database *d, const pj_version *v, el_error *err)
{
    el_buffer json = {0};
    if (v->decider)
        el_put_json(&json, v->decider, EL_JSON_AS_READ);
    else
        el_put(&json, "{\"kind\":\"log\",\"name\":\"log\"}");
    *run = (ev_run){.date = "",
                    .ended = true,
                    .peak_memory = NAN,
                    .device_memory = NAN,
                    .decider = {.kind = EL_OTHER_KIND, .name = "log"}};
    run->decider_json = json.failed ? NULL : el_arena_copy(&run->arena, el_buffer_str(&json));
    run->suite = el_arena_copy(&run->arena, el_path_name(pj_path(d)));
    run->name = el_arena_format(&run->arena, "Version %" PRId64, v->id);
    el_buffer_free(&json);
    return ((run->decider_json && run->suite && run->name) || el_fail_memory(err)) &&
           (!v->decider || el_description_of_json(&run->decider, v->decider, &run->arena, err));
}

/* With `takes_all`, the rows that are no part of the figures are there too. */
static bool read_run(ev_run *run, pj_database *d, const pj_version *v, bool is_raw, bool takes_all,
                     el_error *err)
{
    el_arena arena = {0}, own = {0};
    ev_case blank;
    pj_row row;
    bool ok = describe(run, d, v, err) && make_blank(&blank, v, &arena, err);
    pj_begin(d, false);
    pj_statement *s = pj_query(
        d,
        PJ_ROW_COLUMNS "FROM labels CROSS JOIN rows ON id = labels.row" PJ_ROW_ANSWER
                       "WHERE top NOT NULL AND (?2 OR (drawn AND NOT learned)) ORDER BY labels.row",
        "ii", v->id, (int64_t)takes_all);
    for (; ok && pj_next_row(&row, d, s, v, &own); el_arena_free(&own))
        ok = add_case(run, blank, &row, v, is_raw, &own, err);
    ok = pj_end(d, ok, err) && ev_link_cases(run, err);
    el_arena_free(&own);
    el_arena_free(&arena);
    return ok;
}

bool pj_run_of(ev_run *run, pj_database *d, const pj_version *v, bool is_raw, el_error *err)
{
    return read_run(run, d, v, is_raw, false, err);
}

/* ---- Quality ---- */

static void put_needs(el_buffer *out, const ev_scores *s)
{
    static const double margin = 0.05, usual_error = 0.05;
    const double p = (s->cases.right + 2) / (s->cases.count + 4); /* as Agresti and Coull have it */
    const double for_interval = ceil(1.96 * 1.96 * p * (1 - p) / (margin * margin));
    const double for_threshold = 2 * (double)ev_cases_needed(0, usual_error, EV_DEFAULT_CONFIDENCE);
    el_put_member_number(out, "more_for_interval", fmax(for_interval - s->samples, 0));
    el_put_member_number(out, "more_for_threshold", fmax(for_threshold - s->samples, 0));
}

bool pj_put_quality(el_buffer *out, pj_database *d, const pj_version *v, el_error *err)
{
    ev_run run = {0};
    ev_report report = {0};
    const bool ok = pj_run_of(&run, d, v, false, err) &&
                    ev_report_make(&report, &run,
                                   isnan(v->threshold) ? EV_DEFAULT_THRESHOLD : v->threshold, err);
    if (ok) {
        el_put(out, "{\"report\":");
        ev_put_report(out, &report);
        put_needs(out, &report.scores);
        el_put(out, ",\"cases\":[");
        for (const ev_case *c = run.cases; run.count && c < run.cases + run.count; c++) {
            if (!ev_is_scored(c))
                continue;
            el_put_json_comma(out);
            el_put(out, "[");
            el_put_double(out, ev_top_probability(c));
            el_put(out, ev_is_right(c) ? ",true]" : ",false]");
        }
        el_put(out, "]}");
    }
    ev_report_free(&report);
    ev_run_free(&run);
    return ok;
}

/* ---- Changes ---- */

typedef struct {
    size_t compared, fixed, broken;             /* of all labelled rows that neither learned from */
    size_t sample, was_right, is_right, gained; /* of those in the sample */
} changes;

/* A row that has only its queue as a label is judged by that. */
static bool is_right(const ev_case *c)
{
    return ev_is_scored(c) ? ev_is_right(c) : el_str_equal(c->queue, c->expected_queue);
}

static void put_answers(el_buffer *out, const char *key, const ev_case *c, bool labels)
{
    el_buffer text = {0};
    for (const ev_answer *a = c->answers; a < c->answers + c->count; a++)
        if (ev_is_labelled(a) && (labels || a->p))
            el_putf(&text, "%s%s", text.size ? ", " : "",
                    a->options[labels ? ev_expected_option(a) : a->pick].data);
    if (!ev_is_scored(c))
        el_put_str(&text, labels ? c->expected_queue : c->queue);
    el_put_member_str(out, key, el_buffer_str(&text));
    el_buffer_free(&text);
}

static void compare_case(el_buffer *out, changes *sums, const ev_case *a, const ev_case *b)
{
    enum { MAX_SHOWN = 100 };
    const bool was = is_right(a), is = is_right(b), is_drawn = !a->group.size;
    if (a->was_learned || b->was_learned)
        return;
    sums->compared++;
    sums->fixed += is && !was;
    sums->broken += was && !is;
    sums->sample += is_drawn;
    sums->was_right += is_drawn && was;
    sums->is_right += is_drawn && is;
    sums->gained += is_drawn && is && !was;
    if (was == is || sums->fixed + sums->broken > MAX_SHOWN)
        return;
    el_put_json_comma(out);
    el_putf(out, "{\"id\":%s", b->id.data);
    el_put_member_str(out, "text", b->state);
    el_put_member_flag(out, "fixed", is);
    put_answers(out, "before", a, false);
    put_answers(out, "after", b, false);
    put_answers(out, "label", b, true);
    el_put(out, "}");
}

/* Both runs are in the order of their rows' numbers. */
static int compare_ids(el_str a, el_str b)
{
    return a.size == b.size ? el_str_compare(a, b) : (a.size > b.size) - (a.size < b.size);
}

bool pj_put_changes(el_buffer *out, pj_database *d, const pj_version *from, const pj_version *to,
                    el_error *err)
{
    ev_run old = {0}, new = {0};
    changes c = {0};
    const bool ok =
        read_run(&old, d, from, false, true, err) && read_run(&new, d, to, false, true, err);
    el_put(out, "{\"rows\":[");
    for (size_t i = 0, k = 0; ok && i < old.count && k < new.count;) {
        const int order = compare_ids(old.cases[i].id, new.cases[k].id);
        if (!order)
            compare_case(out, &c, &old.cases[i], &new.cases[k]);
        i += order <= 0;
        k += order >= 0;
    }
    el_put(out, "]");
    el_put_member_count(out, "compared", c.compared);
    el_put_member_count(out, "fixed", c.fixed);
    el_put_member_count(out, "broken", c.broken);
    el_put_member_count(out, "sample", c.sample);
    el_put_member_count(out, "right_before", c.was_right);
    el_put_member_count(out, "right_after", c.is_right);
    el_put_member_number(out, "p_value", ev_mcnemar(c.gained, c.gained + c.was_right - c.is_right));
    el_put(out, "}");
    ev_run_free(&new);
    ev_run_free(&old);
    return ok;
}

/* ---- Certifying ---- */

static bool check_fully_labelled(const ev_run *run, el_error *err)
{
    for (size_t i = 0; i < run->count; i++)
        for (size_t q = 0; ev_is_scored(&run->cases[i]) && q < run->cases[i].count; q++)
            if (!ev_is_labelled(&run->cases[i].answers[q]))
                return el_fail(err, ELIGO_ERR_REQUEST,
                               "row %s is in the random sample, and has no label for \"%.*s\"; a "
                               "threshold is about all of a row's answers, so label those again",
                               run->cases[i].id.data, EL_SHOW(run->cases[i].answers[q].id));
    return true;
}

bool pj_certify(int64_t *id, pj_database *d, const pj_version *v, double max_error, el_error *err)
{
    const ev_calibration_settings settings = {
        .wants_threshold = true, .max_error = max_error, .confidence = EV_DEFAULT_CONFIDENCE};
    ev_run run = {0};
    ev_calibration calibration = {0};
    el_buffer json = {0}, note = {0};
    pj_recipe recipe = v->recipe;
    bool ok = ((max_error > 0 && max_error < 1) ||
               el_fail(err, ELIGO_ERR_ARGUMENT, "the error rate lies between 0 and 100%%")) &&
              pj_run_of(&run, d, v, true, err) && check_fully_labelled(&run, err) &&
              ev_calibrate(&calibration, &run, &settings, &(wb_observer){0}, err);
    if (ok) {
        ev_put_calibration(&json, &calibration);
        el_putf(&note, "Certified: at most %s%% errors at %s or above",
                el_significant(100 * max_error, 3).text,
                el_significant(calibration.bound.threshold, 4).text);
        recipe.calibration = json.data;
        recipe.note = note.data;
        recipe.act = NAN;
        recipe.unsure = recipe.unsure <= calibration.bound.threshold ? recipe.unsure : NAN;
        ok = el_buffer_ok(&json, err) && el_buffer_ok(&note, err) &&
             pj_add_version(id, d, &recipe, err);
    }
    el_buffer_free(&note);
    el_buffer_free(&json);
    ev_calibration_free(&calibration);
    ev_run_free(&run);
    return ok;
}
