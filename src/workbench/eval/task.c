/* From a record of any format to a request and its labels. */
#include <assert.h>
#include <inttypes.h>
#include <math.h>

#include "kit/common/errors.h"
#include "kit/common/state.h"
#include "kit/common/wording.h"
#include "workbench/eval/cases.h"
#include "workbench/eval/queues.h"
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
static bool find_option(const maker *m, size_t *option, size_t question, const el_json *label)
{
    const el_question_ref q = el_question_at(m->task->question_set, question);
    const bool numbered =
        q.type == ELIGO_SCORE && (label->type == EL_JSON_INTEGER || m->suite->rules != EV_NATIVE);
    el_str name = plain(label);
    if (label->type == EL_JSON_TRUE)
        name = el_str_of("true");
    else if (label->type == EL_JSON_FALSE)
        name = el_str_of("false");
    *option = ev_mapped_option(&m->suite->label_mapping, &q, name);
    if (*option != SIZE_MAX)
        return true;
    *option = numbered ? SIZE_MAX : tb_option_named(&q, name);
    for (size_t i = 0; numbered && i < q.option_count; i++)
        if (el_str_equal(el_option_key(&q, i), name))
            *option = i;
    if (*option == SIZE_MAX && numbered)
        return el_fail(
            m->err, ELIGO_ERR_REQUEST,
            "the levels of \"%.*s\" are numbered 0 to %zu, so there is no %.*s; " TB_LEVELS_ADVICE,
            EL_SHOW(q.id), q.option_count - 1, EL_SHOW(name));
    m->task->result.answers[question].is_labelled_by_number |=
        q.type == ELIGO_SCORE && *option != SIZE_MAX &&
        !tb_same_name(name, el_option_name(&q, *option));
    if (*option != SIZE_MAX)
        return true;
    tb_refuse_option(&q, name, m->err);
    return el_fail(m->err, m->err->status, "%.800s; --label-value LABEL=ANSWER maps a label",
                   m->err->message);
}

static bool set_labels(const maker *m, size_t question, ev_label_kind kind, const el_json *labels)
{
    const bool list = el_json_is(labels, EL_JSON_ARRAY);
    size_t option;
    if (el_json_is_nothing(labels) || (labels->type == EL_JSON_STRING && !plain(labels).size))
        return true;
    for (size_t i = 0; i < (list ? labels->count : 1); i++) {
        if (!find_option(m, &option, question, list ? &labels->items[i] : labels))
            return false;
        m->task->result.answers[question].labels[option] |= 1u << kind;
    }
    return true;
}

static bool read_native_labels(const maker *m, ev_label_kind kind)
{
    const eligo_questions *question_set = m->task->question_set;
    const el_json *given = el_json_get(m->task->record, ev_label_kind_names[kind]);
    if (!el_json_is(given, EL_JSON_OBJECT))
        return el_json_is_nothing(given) ||
               (eligo_questions_count(question_set) == 1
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

static bool read_cell(const maker *m, const el_question_ref *q, const el_json *cell)
{
    const bool is_empty =
        el_json_is_nothing(cell) || (cell->type == EL_JSON_STRING && !plain(cell).size);
    const size_t option =
        is_empty ? ev_mapped_option(&m->suite->label_mapping, q, el_str_of("")) : SIZE_MAX;
    if (option != SIZE_MAX)
        m->task->result.answers[q->index].labels[option] |= 1u << EV_EXPECTED;
    return set_labels(m, q->index, EV_EXPECTED, cell);
}

static bool read_column_labels(const maker *m, const el_json *record)
{
    const ev_label_mapping *mapping = &m->suite->label_mapping;
    const eligo_questions *question_set = m->task->question_set;
    const size_t count = eligo_questions_count(question_set);
    bool *is_tagged = el_arena_new(&m->task->arena, count, sizeof *is_tagged);
    tb_name_index columns = {0};
    bool ok =
        ((is_tagged && tb_index_members(&columns, record)) || el_fail_memory(m->err)) &&
        (!mapping->tag_column ||
         ev_read_tags(is_tagged, question_set, tb_member(record, mapping->tag_column), m->err));
    for (size_t i = 0; ok && i < count; i++) {
        const el_question_ref q = el_question_at(question_set, i);
        const el_str name = ev_label_column(mapping, &q);
        const size_t column = tb_look_up(&columns, name);
        if (name.data == mapping->tag_column)
            m->task->result.answers[i].labels[is_tagged[i]] |= 1u << EV_EXPECTED;
        else
            ok = el_buffer_ok(&columns.folded, m->err) &&
                 (column == SIZE_MAX || read_cell(m, &q, el_json_value(record, column)));
    }
    tb_name_index_free(&columns);
    return ok;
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
        if (!find_option(m, &option, question, &probabilities->items[2 * i]))
            return false;
        if (!el_json_double(el_json_value(probabilities, i), &a->gold[option]) ||
            a->gold[option] < 0 || a->gold[option] > 1)
            return el_fail(m->err, ELIGO_ERR_REQUEST,
                           "a gold probability of \"%.*s\" is not from 0 to 1", EL_SHOW(a->id));
    }
    return set_labels(m, question, EV_EXPECTED, el_json_get(gold, "label"));
}

/* ---- The parts that all formats have ---- */

/* Version 1 of results hashes the JSON of the state, and then of the questions. */
static bool take_digest(const maker *m, el_str state)
{
    ev_task *t = m->task;
    eligo_error *error = NULL;
    char *questions;
    if (!el_check(eligo_questions_json(t->question_set, &questions, &error), &error, m->err))
        return false;
    const uint64_t digest =
        el_hash(el_hash(EL_HASH_START, state.data, state.size), questions, strlen(questions));
    eligo_string_free(questions);
    t->result.digest = (el_str){el_arena_format(&t->arena, "%016" PRIx64, digest), 16};
    return allocated(m, t->result.digest.data);
}

static bool hash_input(const maker *m)
{
    ev_task *t = m->task;
    if (!t->result.state.size && !eligo_request_medium_count(t->request.request))
        return true;
    if (!el_hash_input(&t->input, t->request.request, m->suite->any_questions, m->err))
        return false;
    t->result.input = (el_str){el_arena_format(&t->arena, "%016" PRIx64, t->input), 16};
    return allocated(m, t->result.input.data);
}

static bool keep_wording(const maker *m, el_str *place, const el_wording *wording)
{
    *place = (el_str){el_arena_copy(&m->task->arena, el_str_of(wording->text)), EL_WORDING_DIGITS};
    return allocated(m, place->data);
}

static bool describe_state(const maker *m)
{
    const el_json *state = m->task->request.state;
    el_buffer json = {0};
    el_put_json(&json, state, EL_JSON_AS_READ);
    el_str shown = !state || state->type <= EL_JSON_STRING ? plain(state) : el_buffer_str(&json);
    shown.size = el_utf8_valid_size((el_str){shown.data, el_min(shown.size, SHOWN_STATE_BYTES)});
    m->task->result.state = (el_str){el_arena_copy(&m->task->arena, shown), shown.size};
    const bool ok = el_buffer_ok(&json, m->err) && allocated(m, m->task->result.state.data) &&
                    take_digest(m, el_buffer_str(&json));
    el_buffer_free(&json);
    return ok;
}

static bool describe(const maker *m)
{
    ev_task *t = m->task;
    ev_case *c = &t->result;
    t->question_set = eligo_request_question_set(t->request.request);
    const size_t count = eligo_questions_count(t->question_set);
    c->answers = el_arena_new(&t->arena, count, sizeof *c->answers);
    el_wording wording;
    if (!allocated(m, c->answers) || !describe_state(m) || !hash_input(m) ||
        !el_wording_of_set(&wording, t->question_set, m->err) ||
        !keep_wording(m, &c->questions, &wording))
        return false;
    while (c->count < count) {
        const el_question_ref q = el_question_at(t->question_set, c->count);
        ev_answer *a = &c->answers[c->count++];
        *a = (ev_answer){.id = q.id,
                         .type = q.type,
                         .count = q.option_count,
                         .options = el_arena_new(&t->arena, q.option_count, sizeof(el_str)),
                         .labels = el_arena_new(&t->arena, q.option_count, sizeof(unsigned))};
        if (!allocated(m, a->options) || !allocated(m, a->labels) ||
            !el_wording_of_question(&wording, &q, m->err) ||
            !keep_wording(m, &a->wording, &wording))
            return false;
        for (size_t k = 0; k < a->count; k++)
            a->options[k] = el_option_name(&q, k);
    }
    return true;
}

static bool make_request(const maker *m, const el_json *request, const el_json *questions)
{
    const eligo_questions *shared = m->suite->mapping.question_set;
    return (shared || questions ||
            el_fail(m->err, ELIGO_ERR_REQUEST,
                    "it has no \"questions\", and --questions gives none")) &&
           tb_request_of_json(&m->task->request, request, shared, questions, m->suite->table.path,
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
    const size_t given = el_json_size(question, EL_JSON_OBJECT);
    el_json *members = el_arena_new(&m->task->arena, given, 2 * sizeof *members);
    size_t count = 0;
    if (!allocated(m, members))
        return false;
    for (size_t i = 0; i < given; i++)
        if (!el_json_is_nothing(el_json_value(question, i)))
            memcpy(&members[2 * count++], &question->items[2 * i], 2 * sizeof *members);
    const el_json only[] = {el_json_of_text("decision"), el_json_of_members(members, count)};
    const el_json questions = el_json_of_members(only, 1);
    m->task->result.cluster = m->task->result.group;
    m->task->result.group = plain(el_json_get(record, "family"));
    return make_request(m, record, &questions) &&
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

static bool of_log(const maker *m, const el_json *record, const el_json *labels)
{
    const el_json *request = el_json_get(record, "request");
    m->task->result.group = plain(tb_member(labels, "group"));
    return !request || (make_request(m, request, el_json_get(request, "questions")) &&
                        read_column_labels(m, labels));
}

bool ev_task_of(ev_task *t, const ev_suite *s, size_t index, el_error *err)
{
    assert(index < s->count);
    const ev_record *r = &s->records[index];
    const maker m = {.task = t, .suite = s, .err = err};
    *t = (ev_task){.result = {.id = el_str_of(r->id), .seconds = NAN},
                   .request.finds_outside_files = true,
                   .record = r->record};
    bool ok;
    const el_json *labels = r->labels ? r->labels : r->record;
    const tb_row row = {.record = t->record, .line = r->line};
    t->result.group = plain(tb_member(t->record, "group"));
    t->result.cluster = plain(tb_member(t->record, "cluster"));
    if (s->source == EV_TABLE)
        ok = tb_request_of_row(&t->request, &s->mapping, &s->table, &row, err) && describe(&m) &&
             read_column_labels(&m, labels);
    else if (s->source == EV_LOG)
        ok = of_log(&m, t->record, r->labels);
    else if (s->rules == EV_JEVBENCH)
        ok = of_jevbench(&m, t->record);
    else if (s->rules == EV_TYPED_DECISIONS)
        ok = of_typed_decisions(&m, t->record);
    else
        ok = of_native(&m, t->record);
    t->columns = s->source == EV_TABLE ? t->record : t->request.state;
    ok = ok && (!s->queues.count || !t->question_set ||
                ev_expect_queue(&t->result, &s->queues, t->question_set, t->columns,
                                plain(tb_member(labels, "queue")), err));
    return ok || tb_blame(&s->table, &row, err);
}

void ev_task_free(ev_task *t)
{
    tb_request_free(&t->request);
    el_arena_free(&t->arena);
}
