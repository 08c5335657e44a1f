#include "workbench/learn/syllabus.h"

#include "base/map.h"
#include "kit/common/errors.h"
#include "kit/common/questions.h"

enum { MAX_NOTICES = 5 };

/* One wording of a question, which any number of cases may ask. */
typedef struct {
    eligo_questions *set; /* of the first case that asks it */
    size_t index;
    size_t independent_labels;
    el_str first_label;
    bool has_other_label;
    size_t place; /* among those that are learned, or SIZE_MAX */
} subject;

typedef struct {
    ln_syllabus *syllabus;
    el_map wordings; /* to the subjects */
    subject *subjects;
    size_t count, capacity;
    el_error *err;
} reader;

static bool add_subjects(reader *r, const ev_task *task)
{
    for (size_t i = 0; i < task->result.count; i++) {
        const size_t index = el_map_add(&r->wordings, task->result.answers[i].wording, r->count);
        if (index == SIZE_MAX ||
            !el_reserve(&r->subjects, &r->capacity, r->count + 1, sizeof *r->subjects))
            return el_fail_memory(r->err);
        if (index == r->count)
            r->subjects[r->count++] =
                (subject){.set = eligo_questions_hold(task->question_set), .index = i};
    }
    return true;
}

static bool read_cases(reader *r, const ev_suite *suite)
{
    bool ok = true;
    for (size_t i = 0; ok && i < suite->count; i++) {
        ev_task task;
        ok = ev_task_of(&task, suite, i, r->err) && add_subjects(r, &task) &&
             ev_add_case(&r->syllabus->cases, &task.result, r->err);
        ev_task_free(&task);
    }
    return ok && ev_link_cases(&r->syllabus->cases, r->err) &&
           ev_warn_about_cases(&r->syllabus->cases, &suite->observer, r->err);
}

static subject *subject_of(const reader *r, const ev_answer *a)
{
    return &r->subjects[el_map_get(&r->wordings, a->wording)];
}

static void note_labels(subject *s, const ev_answer *a)
{
    for (size_t k = 0; k < a->count; k++) {
        if (!ev_has_label(a, k, EV_EXPECTED))
            continue;
        if (!s->first_label.data)
            s->first_label = a->options[k];
        s->has_other_label |= !el_str_equal(s->first_label, a->options[k]);
    }
}

static bool count_labels(reader *r)
{
    const ev_run *run = &r->syllabus->cases;
    el_map seen = {0}; /* pairs of a subject and a sample */
    bool ok = true;
    for (const ev_case *c = run->cases; ok && c < run->cases + run->count; c++) {
        for (const ev_answer *a = c->answers; ok && a < c->answers + c->count; a++) {
            if (!ev_is_labelled(a))
                continue;
            subject *s = subject_of(r, a);
            const size_t pair[] = {(size_t)(s - r->subjects), c->sample_number}, known = seen.count;
            ok = el_map_add(&seen, (el_str){(const char *)pair, sizeof pair}, 0) != SIZE_MAX;
            s->independent_labels += seen.count - known;
            note_labels(s, a);
        }
    }
    el_map_free(&seen);
    return ok || el_fail_memory(r->err);
}

/* Fails with the reason why the subject gets no head. */
static bool check_subject(const subject *s, const el_map *taken_ids, el_error *reason)
{
    const el_str id = el_question_at(s->set, s->index).id;
    if (s->independent_labels < LN_MIN_LABELS)
        return el_fail(reason, ELIGO_ERR_REQUEST,
                       "\"%.*s\" has too few labels to learn from: %zu on independent cases with "
                       "its wording, where it takes %d",
                       EL_SHOW(id), s->independent_labels, LN_MIN_LABELS);
    if (!s->has_other_label)
        return el_fail(reason, ELIGO_ERR_REQUEST,
                       "every label of \"%.*s\" is \"%.*s\", so there is nothing to tell apart; "
                       "an empty cell is no label",
                       EL_SHOW(id), EL_SHOW(s->first_label));
    return el_map_get(taken_ids, id) == SIZE_MAX ||
           el_fail(reason, ELIGO_ERR_REQUEST,
                   "\"%.*s\" has several wordings, and a file holds the first alone", EL_SHOW(id));
}

/* Appends the subject as a member of a "questions" object. */
static bool put_question(el_buffer *out, const subject *s, el_error *err)
{
    eligo_questions *alone = NULL;
    eligo_error *error = NULL;
    char *json = NULL;
    const bool ok =
        el_check(eligo_questions_select(&alone, s->set, &s->index, NULL, 1, &error), &error, err) &&
        el_check(eligo_questions_json(alone, &json, &error), &error, err);
    if (ok) {
        el_put(out, out->size ? "," : "{");
        el_put_str(out, (el_str){json + 1, strlen(json) - 2});
    }
    eligo_string_free(json);
    eligo_questions_free(alone);
    return ok;
}

static bool choose_subjects(reader *r, const wb_observer *observer)
{
    el_error reasons[MAX_NOTICES + 1] = {{0}};
    el_buffer json = {0};
    el_map ids = {0};
    eligo_error *error = NULL;
    size_t left_out = 0;
    bool ok = true;
    for (subject *s = r->subjects; ok && s < r->subjects + r->count; s++) {
        s->place = SIZE_MAX;
        if (!check_subject(s, &ids, &reasons[el_min(left_out, MAX_NOTICES)])) {
            left_out++;
            continue;
        }
        s->place = el_map_add(&ids, el_question_at(s->set, s->index).id, ids.count);
        ok = (s->place != SIZE_MAX || el_fail_memory(r->err)) && put_question(&json, s, r->err);
    }
    if (ok && !ids.count)
        ok = el_fail(r->err, ELIGO_ERR_REQUEST, "%s",
                     left_out ? reasons->message : "no case has a question");
    for (size_t i = 0; ok && i < el_min(left_out, MAX_NOTICES); i++)
        wb_notice(observer, "%s; it gets no head", reasons[i].message);
    if (ok && left_out > MAX_NOTICES)
        wb_notice(observer, "and %zu more questions get none", left_out - MAX_NOTICES);
    el_put(&json, "}");
    ok = ok && el_buffer_ok(&json, r->err) &&
         el_check(eligo_questions_parse(&r->syllabus->questions, json.data, json.size, &error),
                  &error, r->err);
    el_map_free(&ids);
    el_buffer_free(&json);
    return ok;
}

/* A case may list a choice's options in another order. */
static size_t place_of_option(const el_question_ref *q, const ev_answer *a, size_t option)
{
    size_t place = option;
    while (q->type == ELIGO_CHOICE && !el_str_equal(el_option_name(q, place), a->options[option]))
        place = (place + 1) % q->option_count;
    return place;
}

/* The target is the case's gold distribution, or else even over its expected options. */
static bool take_label(ln_label *label, const el_question_ref *q, const ev_answer *a,
                       el_arena *arena)
{
    float *target = el_arena_new(arena, a->count, sizeof *target);
    bool *accepted = el_arena_new(arena, a->count, sizeof *accepted);
    double expected = 0, gold = 0;
    for (size_t k = 0; k < a->count; k++) {
        expected += ev_has_label(a, k, EV_EXPECTED);
        gold += a->gold ? a->gold[k] : 0;
    }
    for (size_t k = 0; target && accepted && k < a->count; k++) {
        const size_t place = place_of_option(q, a, k);
        accepted[place] = ev_has_label(a, k, EV_EXPECTED);
        target[place] =
            (float)(a->gold && gold > 0 ? a->gold[k] / gold : accepted[place] / expected);
    }
    *label = (ln_label){.target = target, .accepted = accepted};
    return target && accepted;
}

static bool take_labels(const reader *r)
{
    ln_syllabus *s = r->syllabus;
    const size_t count = eligo_questions_count(s->questions);
    s->labels = el_arena_new(&s->arena, s->cases.count, count * sizeof *s->labels);
    bool ok = s->labels != NULL;
    for (size_t i = 0; ok && i < s->cases.count; i++) {
        const ev_case *c = &s->cases.cases[i];
        for (const ev_answer *a = c->answers; ok && a < c->answers + c->count; a++) {
            const size_t place = subject_of(r, a)->place;
            if (place == SIZE_MAX || !ev_is_labelled(a))
                continue;
            const el_question_ref q = el_question_at(s->questions, place);
            ok = take_label(&s->labels[i * count + place], &q, a, &s->arena);
        }
    }
    return ok || el_fail_memory(r->err);
}

bool ln_syllabus_of(ln_syllabus *syllabus, const ev_suite *suite, el_error *err)
{
    reader r = {.syllabus = syllabus, .err = err};
    *syllabus = (ln_syllabus){.suite = suite, .cases.name = suite->table.name};
    if (suite->source == EV_RESULTS)
        return el_fail(err, ELIGO_ERR_ARGUMENT,
                       "%s holds results, which lack the whole states; give the cases themselves",
                       suite->table.name);
    const bool ok = read_cases(&r, suite) && count_labels(&r) &&
                    choose_subjects(&r, &suite->observer) && take_labels(&r);
    for (size_t i = 0; i < r.count; i++)
        eligo_questions_free(r.subjects[i].set);
    free(r.subjects);
    el_map_free(&r.wordings);
    return ok;
}

void ln_syllabus_free(ln_syllabus *s)
{
    eligo_questions_free(s->questions);
    ev_run_free(&s->cases);
    el_arena_free(&s->arena);
}
