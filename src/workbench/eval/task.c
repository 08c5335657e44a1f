/* From a record of any format to a request and its labels. */
#include <assert.h>
#include <inttypes.h>
#include <math.h>

#include "workbench/eval/cases.h"
#include "workbench/table/names.h"

enum { CASE_VERSION = 1, SHOWN_STATE_BYTES = 400 };

typedef struct {
    ev_task *task;
    const ev_suite *suite;
    el_error *err;
} maker;

static el_str plain(const el_json *value)
{
    return value && value->type >= EL_JSON_INTEGER && value->type <= EL_JSON_STRING
               ? el_str_trim((el_str){value->text, value->count})
               : el_str_of("");
}

static bool allocated(const maker *m, const void *made)
{
    return made || el_fail_memory(m->err);
}

/* ---- Labels ---- */

/* Finds the option that a label names. For a score, a JSON integer is a level's number, as is any
 * label in the benchmarks' formats. Other text is matched with the levels' descriptions first, and
 * then with their numbers. */
static bool find_option(const maker *m, size_t *option, const el_question *q, const el_json *label)
{
    const bool numbered =
        q->type == ELIGO_SCORE && (label->type == EL_JSON_INTEGER || m->suite->rules != EV_NATIVE);
    el_str name = plain(label);
    if (label->type == EL_JSON_TRUE)
        name = el_str_of("true");
    else if (label->type == EL_JSON_FALSE)
        name = el_str_of("false");
    *option = numbered ? SIZE_MAX : tb_option_named(q, name);
    for (size_t i = 0; numbered && i < q->option_count; i++)
        if (el_str_equal(q->options[i].key, name))
            *option = i;
    if (*option == SIZE_MAX && numbered)
        return el_fail(m->err, ELIGO_ERR_REQUEST,
                       "the levels of \"%.*s\" are numbered 0 to %zu, so there is no %.*s",
                       EL_SHOW(q->id), q->option_count - 1, EL_SHOW(name));
    return *option != SIZE_MAX || tb_refuse_option(q, name, m->err);
}

static bool set_labels(const maker *m, size_t question, ev_label_kind kind, const el_json *labels)
{
    const bool list = el_json_is(labels, EL_JSON_ARRAY);
    size_t option;
    if (el_json_is_nothing(labels) || (labels->type == EL_JSON_STRING && !plain(labels).size))
        return true;
    for (size_t i = 0; i < (list ? labels->count : 1); i++) {
        if (!find_option(m, &option, &m->task->request.question_set->questions[question],
                         list ? &labels->items[i] : labels))
            return false;
        m->task->result.answers[question].labels[option] |= 1u << kind;
    }
    return true;
}

static bool read_native_labels(const maker *m, ev_label_kind kind)
{
    const el_request *question_set = m->task->request.question_set;
    const el_json *given = el_json_get(m->task->record, ev_label_kind_names[kind]);
    if (!el_json_is(given, EL_JSON_OBJECT))
        return el_json_is_nothing(given) ||
               (question_set->question_count == 1
                    ? set_labels(m, 0, kind, given)
                    : el_fail(
                          m->err, ELIGO_ERR_REQUEST,
                          "with several questions, \"%s\" must be an object of question: answer",
                          ev_label_kind_names[kind]));
    for (size_t i = 0; i < given->count; i++) {
        const size_t question = tb_question_named(question_set, el_json_key(given, i));
        if (question == SIZE_MAX)
            return el_fail(m->err, ELIGO_ERR_REQUEST,
                           "\"%s\" names \"%.*s\", which is none of the questions",
                           ev_label_kind_names[kind], EL_SHOW(el_json_key(given, i)));
        if (!set_labels(m, question, kind, el_json_value(given, i)))
            return false;
    }
    return true;
}

static bool read_column_labels(const maker *m, const el_json *record)
{
    const el_request *question_set = m->task->request.question_set;
    for (size_t i = 0; i < question_set->question_count; i++)
        if (!set_labels(m, i, EV_EXPECTED, tb_member(record, question_set->questions[i].id.data)))
            return false;
    return true;
}

static bool read_gold(const maker *m, size_t question, const el_json *gold)
{
    const el_json *probabilities = el_json_get(gold, "probabilities");
    ev_answer *a = &m->task->result.answers[question];
    size_t option;
    if (el_json_size(probabilities, EL_JSON_OBJECT)) {
        a->gold = el_arena_new(&m->task->arena, a->count, sizeof *a->gold);
        if (!allocated(m, a->gold))
            return false;
    }
    for (size_t i = 0; i < el_json_size(probabilities, EL_JSON_OBJECT); i++) {
        if (!find_option(m, &option, &m->task->request.question_set->questions[question],
                         &probabilities->items[2 * i]))
            return false;
        if (!el_json_double(el_json_value(probabilities, i), &a->gold[option]) ||
            a->gold[option] < 0 || a->gold[option] > 1)
            return el_fail(m->err, ELIGO_ERR_REQUEST,
                           "a gold probability of \"%.*s\" is not from 0 to 1", EL_SHOW(a->id));
    }
    return set_labels(m, question, EV_EXPECTED, el_json_get(gold, "label"));
}

/* ---- The parts that all formats have ---- */

static bool describe(const maker *m)
{
    ev_task *t = m->task;
    ev_case *c = &t->result;
    const el_request *question_set = t->request.question_set;
    const el_json *state;
    el_buffer questions = {0};
    el_put_questions(&questions, question_set->question_set);
    const uint64_t digest =
        el_hash(el_hash(EL_HASH_START, t->request.state.data, t->request.state.size),
                questions.data, questions.size);
    el_buffer_free(&questions);
    c->digest = (el_str){el_arena_format(&t->arena, "%016" PRIx64, digest), 16};
    c->answers = el_arena_new(&t->arena, question_set->question_count, sizeof *c->answers);
    if (!allocated(m, c->digest.data) || !allocated(m, c->answers) ||
        !el_json_parse(&state, &t->arena, el_buffer_str(&t->request.state), ELIGO_ERR_INTERNAL,
                       m->err))
        return false;
    c->state = state->type <= EL_JSON_STRING ? plain(state) : el_buffer_str(&t->request.state);
    c->state.size =
        el_utf8_valid_size((el_str){c->state.data, el_min(c->state.size, SHOWN_STATE_BYTES)});
    for (const el_question *q = question_set->questions; c->count < question_set->question_count;
         q++) {
        ev_answer *a = &c->answers[c->count++];
        *a = (ev_answer){.id = q->id,
                         .type = q->type,
                         .count = q->option_count,
                         .options = el_arena_new(&t->arena, q->option_count, sizeof(el_str)),
                         .labels = el_arena_new(&t->arena, q->option_count, sizeof(unsigned))};
        if (!allocated(m, a->options) || !allocated(m, a->labels))
            return false;
        for (size_t k = 0; k < a->count; k++)
            a->options[k] = tb_option_name(q, k);
    }
    return true;
}

static bool make_request(const maker *m, const el_json *request, const el_json *questions)
{
    if (m->suite->mapping->questions_json.size && m->suite->source == EV_CASES &&
        !el_json_parse(&questions, &m->task->arena,
                       el_buffer_str(&m->suite->mapping->questions_json), ELIGO_ERR_INTERNAL,
                       m->err))
        return false;
    return (questions || el_fail(m->err, ELIGO_ERR_REQUEST,
                                 "it has no \"questions\", and --questions gives none")) &&
           tb_request_of_json(&m->task->request, request, questions, m->suite->table.path,
                              m->err) &&
           describe(m);
}

/* ---- The formats ---- */

static bool of_native(const maker *m, const el_json *record)
{
    const el_json *request =
        el_json_get(record, "request") ? el_json_get(record, "request") : record;
    if (el_member_number(record, "version") > CASE_VERSION)
        return el_fail(m->err, ELIGO_ERR_REQUEST, "this Eligo reads version %d of cases",
                       CASE_VERSION);
    /* Unknown members are allowed, but a misspelt label would go unscored. */
    for (size_t i = 0; i < record->count; i++)
        for (ev_label_kind kind = 0; kind < EV_LABEL_KINDS; kind++)
            if (!el_json_get(record, ev_label_kind_names[kind]) &&
                (el_is_near(el_json_key(record, i).data, ev_label_kind_names[kind]) &&
                 el_json_key(record, i).size > 5))
                return el_fail(m->err, ELIGO_ERR_REQUEST,
                               "\"%.*s\" has no meaning; did you mean \"%s\"?",
                               EL_SHOW(el_json_key(record, i)), ev_label_kind_names[kind]);
    bool ok = make_request(m, request, el_json_get(request, "questions"));
    for (ev_label_kind kind = 0; ok && kind < EV_LABEL_KINDS; kind++)
        ok = read_native_labels(m, kind);
    return ok;
}

static bool of_jevbench(const maker *m, const el_json *record)
{
    const el_json *question = el_json_get(record, "question");
    const el_json *questions;
    el_buffer json = {0};
    el_put(&json, "{\"decision\":{");
    for (size_t i = 0; i < el_json_size(question, EL_JSON_OBJECT); i++)
        if (!el_json_is_nothing(el_json_value(question, i)))
            el_put_member_json(&json, el_json_key(question, i), el_json_value(question, i));
    el_put(&json, "}}");
    m->task->result.cluster = m->task->result.group;
    m->task->result.group = plain(el_json_get(record, "family"));
    const bool ok = el_buffer_ok(&json, m->err) &&
                    el_json_parse(&questions, &m->task->arena, el_buffer_str(&json),
                                  ELIGO_ERR_REQUEST, m->err) &&
                    make_request(m, record, questions);
    el_buffer_free(&json);
    return ok &&
           (el_json_truthy(el_json_get(el_json_get(record, "provenance"), "exclude_reason")) ||
            set_labels(m, 0, EV_EXPECTED, el_json_get(record, "expected")));
}

/* The original data set encodes its structured columns as JSON strings. */
static bool of_typed_decisions(const maker *m, const el_json *given)
{
    el_json record = *given,
            *items = el_arena_new(&m->task->arena, 2 * given->count, sizeof *items);
    const bool encoded = el_json_is(el_json_get(given, "questions"), EL_JSON_STRING);
    for (size_t i = 0; items && i < 2 * given->count; i++) {
        const el_json *value = &given->items[i];
        const el_str text = el_json_str(value);
        if (encoded && i % 2 && (el_str_starts(text, "{") || el_str_starts(text, "[")) &&
            !el_json_parse(&value, &m->task->arena, text, ELIGO_ERR_REQUEST, m->err))
            return el_fail_in(m->err, "%.*s", EL_SHOW(el_json_key(given, i / 2)));
        items[i] = *value;
    }
    record.items = items;
    if (!allocated(m, items) || !make_request(m, &record, el_json_get(&record, "questions")))
        return false;
    const el_json *gold = el_json_get(&record, el_json_get(&record, "gold") ? "gold" : "targets");
    m->task->result.group =
        plain(el_json_get(&record, el_json_get(&record, "workflow") ? "workflow" : "category"));
    for (size_t i = 0; i < m->task->result.count; i++)
        if (!read_gold(m, i, el_json_get(gold, m->task->result.answers[i].id.data)))
            return false;
    return true;
}

static bool of_log(const maker *m, const el_json *record, const char *text)
{
    const el_json *request = el_json_get(record, "request"), *labels;
    if (!el_json_parse(&labels, &m->task->arena, el_str_of(text), ELIGO_ERR_INTERNAL, m->err))
        return false;
    m->task->result.group = plain(tb_member(labels, "group"));
    return !request || (make_request(m, request, el_json_get(request, "questions")) &&
                        read_column_labels(m, labels));
}

bool ev_task_of(ev_task *t, const ev_suite *s, size_t index, el_error *err)
{
    assert(index < s->count);
    const ev_record *r = &s->records[index];
    const maker m = {.task = t, .suite = s, .err = err};
    *t = (ev_task){.result = {.id = el_str_of(r->id), .seconds = NAN}};
    bool ok = el_json_parse(&t->record, &t->arena, el_str_of(r->json), ELIGO_ERR_INTERNAL, err);
    const tb_row row = {.record = t->record, .line = r->line};
    t->result.group = plain(tb_member(t->record, "group"));
    t->result.cluster = plain(tb_member(t->record, "cluster"));
    if (ok && s->source == EV_TABLE)
        ok = tb_request_of_row(&t->request, s->mapping, &s->table, &row, err) && describe(&m) &&
             read_column_labels(&m, t->record);
    else if (ok && s->source == EV_LOG)
        ok = of_log(&m, t->record, r->labels);
    else if (ok && s->rules == EV_JEVBENCH)
        ok = of_jevbench(&m, t->record);
    else if (ok && s->rules == EV_TYPED_DECISIONS)
        ok = of_typed_decisions(&m, t->record);
    else if (ok)
        ok = of_native(&m, t->record);
    return ok || tb_blame(&s->table, &row, err);
}

void ev_task_free(ev_task *t)
{
    tb_request_free(&t->request);
    el_arena_free(&t->arena);
}
