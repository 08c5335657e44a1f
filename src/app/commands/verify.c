/* docs/accuracy.md describes the file of published answers. */
#include "app/commands/verify.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "app/terminal/columns.h"
#include "app/terminal/output.h"
#include "base/system.h"
#include "kit/common/document.h"
#include "kit/common/errors.h"
#include "kit/common/questions.h"

const cli_flag cli_verify_flags[] = {
    {"verify", CLI_SWITCH, "", "run requests with published answers, and print the differences"},
    {"answers", CLI_ONE_VALUE, "FILE", "those requests and answers; by default ELIGO_ANSWERS"},
    {"as", CLI_ONE_VALUE, "NAME", "the model's name in that file, if its own does not tell"},
    {NULL}};

/* One published case, and how it went. */
typedef struct {
    el_str request, source;
    double tolerance, difference;
    uint64_t tokens, published_tokens; /* the second is 0 if it is not known */
    bool sees_too_little;              /* it has media, and the model has no tower */
    const char *question;              /* with the largest difference */
} outcome;

/* ---- Choosing the cases ---- */

static el_str model_of(const el_json *published)
{
    return el_path_name(el_json_str(el_json_get(published, "model")).data);
}

/* Whether `name` has the model's between its separators, as "vllm-d3-lite-Q8_0" has "d3-lite". */
static bool names_model(const char *name, el_str model)
{
    const size_t size = strlen(name);
    for (size_t at = 0; model.size && at + model.size <= size; at++)
        if (el_str_equal_nocase((el_str){name + at, model.size}, model) &&
            (at == 0 || strchr("-_/", name[at - 1])) && strchr("-_.:@/", name[at + model.size]))
            return true;
    return false;
}

/* The longest name that fits, so that d3-lite is not taken for d3. */
static bool find_model(el_str *found, const el_json *cases, const char *name, const char *path,
                       el_error *err)
{
    el_buffer all = {0};
    *found = el_str_of("");
    for (size_t i = 0; i < el_json_size(cases, EL_JSON_ARRAY); i++) {
        const el_str model = model_of(el_json_at(cases, i));
        if (model.size > found->size && names_model(name, model))
            *found = model;
        if (!el_is_listed(NULL, el_buffer_str(&all).data, model))
            el_putf(&all, "%s%.*s", all.size ? ", " : "", EL_SHOW(model));
    }
    if (!found->size)
        el_error_set(err, ELIGO_ERR_ARGUMENT, "%s has no answers of %s; --as takes one of: %s",
                     path, name, el_buffer_str(&all).data);
    el_buffer_free(&all);
    return found->size;
}

/* ---- Running them ---- */

static bool compare(outcome *o, const eligo_result *result, const el_json *published,
                    el_arena *arena, el_error *err)
{
    const eligo_questions *questions = eligo_result_question_set(result);
    size_t options = 0, count;
    for (size_t q = 0; q < eligo_questions_count(questions); q++)
        options += el_question_at(questions, q).option_count;
    double *wanted = el_arena_new(arena, options, sizeof *wanted);
    if (!(wanted || el_fail_memory(err)) || !el_read_answers(wanted, questions, published, err))
        return false;
    o->tokens = (uint64_t)eligo_result_measure(result, ELIGO_INPUT_TOKENS);
    for (size_t q = 0; q < eligo_questions_count(questions); q++, wanted += count) {
        const double *ours = eligo_result_probabilities(result, q, &count);
        for (size_t k = 0; k < count; k++) {
            if (o->question && fabs(ours[k] - wanted[k]) <= o->difference)
                continue;
            o->difference = fabs(ours[k] - wanted[k]);
            o->question = el_arena_copy(arena, el_question_at(questions, q).id);
        }
    }
    return o->question || el_fail_memory(err);
}

static bool run_case(outcome *o, cli_session *session, const el_json *file,
                     const el_json *published, el_error *err)
{
    *o = (outcome){.request = el_json_str(el_json_get(published, "request")),
                   .source = el_json_str(el_json_get(published, "arithmetic"))};
    const el_json *asked = el_json_get(el_json_get(file, "requests"), o->request.data);
    eligo_request *request = NULL;
    eligo_result *result = NULL;
    eligo_error *error = NULL;
    el_buffer text = {0};
    el_json_unsigned(el_json_get(published, "input_tokens"), &o->published_tokens);
    if (!asked || !el_json_double(el_json_get(published, "tolerance"), &o->tolerance))
        return el_fail(err, ELIGO_ERR_ARGUMENT,
                       "it needs a tolerance, and a request that the file has");
    el_put_json(&text, asked, EL_JSON_AS_READ);
    bool ok = el_buffer_ok(&text, err) &&
              el_check(eligo_request_parse(&request, text.data, text.size, &error), &error, err);
    o->sees_too_little =
        ok && eligo_request_medium_count(request) && !session->description.sees_images;
    ok = ok && (o->sees_too_little || (cli_session_answer(session, request, &result, err) &&
                                       compare(o, result, published, &session->arena, err)));
    eligo_result_free(result);
    eligo_request_free(request);
    el_buffer_free(&text);
    return ok;
}

/* ---- Reporting ---- */

static const char *verdict_of(const outcome *o)
{
    if (o->sees_too_little)
        return "not run";
    const bool same_prompt = !o->published_tokens || o->published_tokens == o->tokens;
    return same_prompt && o->difference <= o->tolerance ? "agrees" : "differs";
}

static void put_member(el_buffer *out, const outcome *o)
{
    el_put_json_comma(out);
    el_put(out, "{");
    el_put_member_text(out, "request", o->request.data);
    el_put_member_text(out, "verdict", verdict_of(o));
    el_put_member_number(out, "tolerance", o->tolerance);
    if (!o->sees_too_little) {
        el_put_member_number(out, "largest_difference", o->difference);
        el_put_member_text(out, "question", o->question);
        el_put_member_count(out, "input_tokens", o->tokens);
    }
    if (o->published_tokens)
        el_put_member_count(out, "published_input_tokens", o->published_tokens);
    el_put(out, "}");
}

static void put_row(el_buffer *rows, const outcome *o)
{
    cli_put_shown(rows, o->request, 20);
    el_putf(rows, "\t%s\t", verdict_of(o));
    if (o->sees_too_little) {
        el_put(rows, "\t\t\tthe model sees no pictures\n");
        return;
    }
    el_putf(rows, "%.4f\t%g\t%" PRIu64, o->difference, o->tolerance, o->tokens);
    if (o->published_tokens && o->published_tokens != o->tokens)
        el_putf(rows, ", not %" PRIu64, o->published_tokens);
    el_put(rows, "\t");
    cli_put_shown(rows, o->source, 48);
    el_put(rows, "\n");
}

static bool run_cases(cli_session *session, const el_json *file, el_str model, bool json,
                      el_error *err)
{
    const el_json *cases = el_json_get(file, "cases");
    el_buffer out = {0}, rows = {0};
    size_t run = 0, differing = 0;
    bool ok = true;
    el_put(&out, json ? "{" : "against the published answers of ");
    if (json)
        el_put_member_text(&out, "model", model.data);
    else
        cli_put_shown(&out, model, 40);
    el_put(&out, json ? ",\"cases\":[" : "\n");
    el_put(&rows, "request\tverdict\tlargest difference\tallowed\ttokens\tpublished from\n");
    for (size_t i = 0; ok && i < el_json_size(cases, EL_JSON_ARRAY); i++) {
        outcome o;
        if (!el_str_equal(model_of(el_json_at(cases, i)), model))
            continue;
        ok = run_case(&o, session, file, el_json_at(cases, i), err) ||
             el_fail_in(err, "case %zu of the answers", i + 1);
        if (ok)
            (json ? put_member : put_row)(json ? &out : &rows, &o);
        run += !o.sees_too_little;
        differing += strcmp(verdict_of(&o), "differs") == 0;
    }
    if (json)
        el_put(&out, "]}\n");
    else
        cli_put_columns(&out, &rows, "llrrrl");
    ok = ok && cli_print_text(stdout, &out, err);
    el_buffer_free(&rows);
    el_buffer_free(&out);
    if (ok && !run)
        return el_fail(err, ELIGO_ERR_UNSUPPORTED, "no case could be run");
    if (ok && differing)
        return el_fail(err, ELIGO_ERR_FORMAT,
                       "%zu of %zu cases differ. Rounding or another revision of the weights can "
                       "cause that, so try the makers' own folder with --precision f32; if they "
                       "still differ, please report it",
                       differing, run);
    return ok;
}

bool cli_verify(cli_session *session, const cli_args *args, el_error *err)
{
    const char *path = cli_value(args, "answers"), *name = cli_value(args, "as");
    el_text_file source = {.path = path ? path : el_environment(&session->arena, "ELIGO_ANSWERS")};
    const el_json *file;
    el_str model;
    if (!source.path)
        return el_fail(
            err, ELIGO_ERR_ARGUMENT,
            "--verify needs --answers FILE, with requests and their published answers. The "
            "requests are others' text, so Eligo has no copy; docs/accuracy.md describes the file");
    if (!el_read_document(&file, NULL, &source, &session->arena, err))
        return false;
    if (!el_json_size(el_json_get(file, "cases"), EL_JSON_ARRAY))
        return el_fail(err, ELIGO_ERR_ARGUMENT, "%s has no list of \"cases\"", source.path);
    return find_model(&model, el_json_get(file, "cases"),
                      name ? name : el_path_name(session->model).data, source.path, err) &&
           cli_session_open_serial(session, args, err) &&
           run_cases(session, file, model, cli_wants_json(args), err);
}
