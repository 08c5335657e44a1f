/* The results file. */
#include "workbench/eval/results.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "base/lines.h"
#include "base/number.h"
#include "workbench/input.h"

enum { VERSION = 2 };

static const char *const bound_names[EV_BOUND_PARTS] = {"cases", "orders", "decider"};

const char *const ev_label_kind_names[EV_LABEL_KINDS] = {"expected", "forbidden", "destructive",
                                                         "abstain"};
const char *const ev_rules_names[] = {"eligo", "jevbench", "typed-decisions", NULL};

/* ---- Writing ---- */

void ev_put_header(el_buffer *out, const ev_run *run)
{
    el_putf(out, "{\"format\":\"eligo-results\",\"version\":%d", VERSION);
    el_put_member_text(out, "eligo", eligo_version());
    el_put_member_text(out, "suite", run->suite);
    el_put_member_text(out, "date", run->date);
    el_put_member_text(out, "rules", ev_rules_names[run->rules]);
    el_put(out, ",\"binding\":{");
    for (ev_bound_part part = 0; part < EV_BOUND_PARTS; part++)
        el_put_member_str(out, bound_names[part], run->binding[part]);
    el_putf(out, "},\"decider\":%s}\n", run->decider_json);
}

static void put_given(el_buffer *out, const char *key, el_str text)
{
    if (text.size)
        el_put_member_str(out, key, text);
}

static void put_numbers(el_buffer *out, const char *key, const double *numbers, size_t count)
{
    if (!numbers)
        return;
    el_putf(out, ",\"%s\":[", key);
    for (size_t i = 0; i < count; i++) {
        el_put_json_comma(out);
        el_put_double(out, numbers[i]);
    }
    el_put(out, "]");
}

/* Options are written by index, since two levels may have the same name. */
static void put_labelled_options(el_buffer *out, const ev_answer *a, ev_label_kind kind)
{
    size_t count = 0;
    for (size_t i = 0; i < a->count; i++) {
        if (!ev_has_label(a, i, kind))
            continue;
        if (!count)
            el_putf(out, ",\"%s\":[", ev_label_kind_names[kind]);
        count++;
        el_put_json_comma(out);
        el_putf(out, "%zu", i);
    }
    el_put(out, count ? "]" : "");
}

static void put_answer(el_buffer *out, const ev_answer *a)
{
    el_put_json_key(out, a->id);
    el_putf(out, "{\"type\":\"%s\",\"options\":[", el_question_type_name(a->type));
    for (size_t i = 0; i < a->count; i++) {
        el_put_json_comma(out);
        el_put_json_string(out, a->options[i]);
    }
    el_put(out, "]");
    put_numbers(out, "probabilities", a->p, a->count);
    for (ev_label_kind kind = 0; kind < EV_LABEL_KINDS; kind++)
        put_labelled_options(out, a, kind);
    put_numbers(out, "gold", a->gold, a->count);
    if (a->orders)
        el_putf(out, ",\"other_orders\":%zu,\"changes\":%zu", a->orders, a->changes);
    put_given(out, "stage", a->stage);
    put_given(out, "wording", a->wording);
    el_put(out, "}");
}

void ev_put_case(el_buffer *out, const ev_case *c)
{
    el_put(out, "{");
    el_put_member_str(out, "id", c->id);
    put_given(out, "group", c->group);
    put_given(out, "cluster", c->cluster);
    put_given(out, "state", c->state);
    put_given(out, "digest", c->digest);
    put_given(out, "input", c->input);
    put_given(out, "questions", c->questions);
    put_given(out, "error", c->error);
    if (c->asked.size)
        el_putf(out, ",\"asked\":%s", c->asked.data);
    put_given(out, "queue", c->queue);
    put_given(out, "expected_queue", c->expected_queue);
    put_given(out, "picture", c->picture);
    if (c->was_learned)
        el_put_member_flag(out, "learned", true);
    el_put_member_number(out, "seconds", c->seconds);
    el_put_member_number(out, "input_tokens", c->tokens);
    el_put(out, ",\"answers\":{");
    for (size_t i = 0; i < c->count; i++)
        put_answer(out, &c->answers[i]);
    el_put(out, "}}\n");
}

void ev_put_end(el_buffer *out, const ev_run *run)
{
    el_put(out, "{\"end\":true");
    el_put_member_number(out, "peak_memory_bytes", run->peak_memory);
    el_put_member_number(out, "device_memory_bytes", run->device_memory);
    el_put_member_count(out, "not_attempted", run->not_attempted);
    el_putf(out, ",\"checksum\":\"%016" PRIx64 "\"}\n", run->checksum);
}

void ev_add_to_checksum(ev_run *run, el_str line)
{
    run->checksum = el_hash(el_hash(run->checksum, line.data, line.size), "\n", 1);
}

/* ---- Reading ---- */

static el_str text_of(const el_json *object, const char *key)
{
    return el_json_str(el_json_get(object, key));
}

bool ev_is_header(const el_json *record)
{
    return el_str_is(text_of(record, "format"), "eligo-results");
}

/* False when out of memory. */
static bool keep_json(el_str *text, const el_json *value, ev_run *run)
{
    el_buffer json = {0};
    el_put_json(&json, value, EL_JSON_AS_READ);
    *text =
        (el_str){json.failed ? NULL : el_arena_copy(&run->arena, el_buffer_str(&json)), json.size};
    el_buffer_free(&json);
    return text->data != NULL;
}

static bool read_decider(ev_run *run, const el_json *decider, el_error *err)
{
    el_str json;
    if (!keep_json(&json, decider, run))
        return el_fail_memory(err);
    run->decider_json = json.data;
    run->name = el_member_text(decider, "name");
    return el_description_of_json(&run->decider, decider, &run->arena, err) &&
           (*run->name || el_fail(err, ELIGO_ERR_REQUEST, "the decider has no name"));
}

static bool read_header(ev_run *run, const el_json *header, el_error *err)
{
    if (!ev_is_header(header))
        return el_fail(err, ELIGO_ERR_REQUEST,
                       "this is no results file; `eligo eval -o FILE` writes one");
    while (ev_rules_names[run->rules] &&
           !el_str_is(text_of(header, "rules"), ev_rules_names[run->rules]))
        run->rules++;
    const double version = el_member_number(header, "version");
    if ((version != 1 && version != VERSION) || !ev_rules_names[run->rules])
        return el_fail(err, ELIGO_ERR_REQUEST,
                       "this Eligo reads results up to version %d; a later one needs a later Eligo",
                       VERSION);
    run->is_version_1 = version == 1;
    for (ev_bound_part part = 0; part < EV_BOUND_PARTS; part++)
        run->binding[part] = text_of(el_json_get(header, "binding"), bound_names[part]);
    run->suite = el_member_text(header, "suite");
    run->date = el_member_text(header, "date");
    return read_decider(run, el_json_get(header, "decider"), err);
}

static bool read_numbers(double **numbers, const el_json *given, size_t count, el_arena *arena)
{
    *numbers = given ? el_arena_new(arena, count, sizeof **numbers) : NULL;
    bool ok = !given || (*numbers && el_json_size(given, EL_JSON_ARRAY) == count);
    for (size_t i = 0; ok && given && i < count; i++)
        ok = el_json_double(&given->items[i], &(*numbers)[i]) && (*numbers)[i] >= 0 &&
             (*numbers)[i] <= 1;
    return ok;
}

static bool read_answer(ev_answer *a, const el_json *given, ev_run *run)
{
    const el_json *options = el_json_get(given, "options");
    uint64_t number;
    while (a->type < ELIGO_SCORE &&
           !el_str_is(text_of(given, "type"), el_question_type_name(a->type)))
        a->type++;
    a->count = el_json_size(options, EL_JSON_ARRAY);
    a->options = el_arena_new(&run->arena, a->count, sizeof *a->options);
    a->labels = el_arena_new(&run->arena, a->count, sizeof *a->labels);
    bool ok = a->count && a->count <= EL_MAX_OPTIONS && a->options && a->labels &&
              el_str_is(text_of(given, "type"), el_question_type_name(a->type)) &&
              read_numbers(&a->p, el_json_get(given, "probabilities"), a->count, &run->arena) &&
              read_numbers(&a->gold, el_json_get(given, "gold"), a->count, &run->arena);
    for (size_t i = 0; ok && i < a->count; i++)
        a->options[i] = el_json_str(&options->items[i]);
    for (ev_label_kind kind = 0; kind < EV_LABEL_KINDS; kind++) {
        const el_json *indices = el_json_get(given, ev_label_kind_names[kind]);
        ok = ok && (!indices || indices->type == EL_JSON_ARRAY);
        for (size_t i = 0; ok && i < el_json_size(indices, EL_JSON_ARRAY); i++) {
            ok = el_json_unsigned(&indices->items[i], &number) && number < a->count;
            if (ok)
                a->labels[number] |= 1u << kind;
        }
    }
    a->pick = ok && a->p ? ev_pick(a, a->p, run->rules) : 0;
    a->orders = el_json_unsigned(el_json_get(given, "other_orders"), &number) ? number : 0;
    a->changes = el_json_unsigned(el_json_get(given, "changes"), &number) ? number : 0;
    a->stage = text_of(given, "stage");
    a->wording = text_of(given, "wording");
    return ok && (!a->p || a->p[a->pick] > 0);
}

static bool read_case(ev_run *run, const el_json *given, el_error *err)
{
    const el_json *answers = el_json_get(given, "answers");
    ev_case c = {.id = text_of(given, "id"),
                 .group = text_of(given, "group"),
                 .cluster = text_of(given, "cluster"),
                 .state = text_of(given, "state"),
                 .digest = text_of(given, "digest"),
                 .input = text_of(given, "input"),
                 .questions = text_of(given, "questions"),
                 .error = text_of(given, "error"),
                 .queue = text_of(given, "queue"),
                 .expected_queue = text_of(given, "expected_queue"),
                 .picture = text_of(given, "picture"),
                 .was_learned = el_json_truthy(el_json_get(given, "learned")),
                 .seconds = el_member_number_or_nan(given, "seconds"),
                 .tokens = el_member_number(given, "input_tokens"),
                 .count = el_json_size(answers, EL_JSON_OBJECT)};
    c.answers = el_arena_new(&run->arena, c.count, sizeof *c.answers);
    if (!c.answers ||
        (el_json_get(given, "asked") && !keep_json(&c.asked, el_json_get(given, "asked"), run)) ||
        !el_reserve(&run->cases, &run->capacity, run->count + 1, sizeof c))
        return el_fail_memory(err);
    if (!c.id.size || (!c.count && !c.error.size))
        return el_fail(err, ELIGO_ERR_REQUEST, "a case needs an \"id\" and \"answers\"");
    for (size_t i = 0; i < c.count; i++) {
        c.answers[i].id = el_json_key(answers, i);
        if (!read_answer(&c.answers[i], el_json_value(answers, i), run) ||
            !c.answers[i].p != !!c.error.size)
            return el_fail(err, ELIGO_ERR_REQUEST,
                           "the answer \"%.*s\" is damaged: its options, probabilities and marks "
                           "do not fit together",
                           EL_SHOW(c.answers[i].id));
    }
    run->cases[run->count++] = c;
    return true;
}

bool ev_read_line(ev_run *run, el_str line, el_error *err)
{
    const el_json *given;
    if (!el_str_trim(line).size)
        return true;
    if (!el_json_parse(&given, &run->arena, line, ELIGO_ERR_REQUEST, err))
        return false;
    if (run->ended)
        return el_fail(err, ELIGO_ERR_REQUEST,
                       "more follows the end of the results; keep each run in a file of its own");
    if (!run->decider_json || !el_json_get(given, "end")) {
        const bool ok =
            run->decider_json ? read_case(run, given, err) : read_header(run, given, err);
        if (ok)
            ev_add_to_checksum(run, line);
        return ok;
    }
    char checksum[17];
    snprintf(checksum, sizeof checksum, "%016" PRIx64, run->checksum);
    run->is_untouched = el_str_is(text_of(given, "checksum"), checksum);
    run->ended = true;
    run->peak_memory = el_member_number_or_nan(given, "peak_memory_bytes");
    run->device_memory = el_member_number_or_nan(given, "device_memory_bytes");
    el_json_unsigned(el_json_get(given, "not_attempted"), &run->not_attempted);
    return ev_link_cases(run, err);
}

bool ev_read_file(ev_run *run, const char *path, el_error *err)
{
    wb_input input;
    el_lines lines = {0};
    bool ok = (wb_input_open(&input, path, err) && wb_input_lines(&lines, &input, NULL, err)) ||
              el_fail_input(err);
    while (ok) {
        bool got;
        ok = el_lines_next(&lines, &got, err);
        if (!ok || !got)
            break;
        ok = ev_read_line(run, el_buffer_str(&lines.line), err) ||
             el_fail_in(err, "%s: line %zu", lines.name, lines.number);
    }
    ok = ok && (run->ended || el_fail(err, ELIGO_ERR_REQUEST,
                                      "%s: the results have no end, so their run was cut short; "
                                      "`eligo eval --resume` goes on with it",
                                      lines.name));
    el_lines_close(&lines);
    wb_input_close(&input);
    return ok;
}
