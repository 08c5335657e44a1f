/* eligo ask */
#include "app/commands/ask_request.h"
#include "app/commands/commands.h"
#include "app/commands/session.h"
#include "app/terminal/columns.h"
#include "app/terminal/output.h"
#include "base/system.h"

enum { BAR_CELLS = 24, NAME_CELLS = 36, LINE_CELLS = 76 };

typedef struct {
    const el_json *questions;
    double seconds;
    const eligo_result *result;
    double threshold; /* of a calibration, or NaN */
} view_context;

/* Ends a row whose name has been written. */
static void put_probability(el_buffer *rows, double p)
{
    el_put(rows, "\t");
    cli_put_bar(rows, p, BAR_CELLS);
    el_putf(rows, "\t%.1f%%\n", 100 * p);
}

static void put_rows(el_buffer *rows, const el_json *answer)
{
    const el_json *probabilities = el_json_get(answer, "probabilities");
    const el_json *legend = el_json_get(answer, "legend");
    const double yes = el_member_number(answer, "noul");
    if (!probabilities) {
        el_put(rows, yes > 0.5 ? "> yes" : "  yes");
        put_probability(rows, yes);
        el_put(rows, yes > 0.5 ? "  no" : "> no");
        put_probability(rows, 1 - yes);
        return;
    }
    const el_str chosen = el_json_str(el_json_get(answer, "choice"));
    for (size_t i = 0; i < probabilities->count; i++) {
        double p;
        el_json_double(el_json_value(probabilities, i), &p);
        el_put(rows, !legend && el_str_equal(el_json_key(probabilities, i), chosen) ? "> " : "  ");
        cli_put_shown(rows, el_json_key(probabilities, i), NAME_CELLS);
        el_put(rows, legend ? " " : "");
        if (legend)
            cli_put_value(rows, el_json_value(legend, i), NAME_CELLS);
        put_probability(rows, p);
    }
}

static void view(el_buffer *out, const el_json *reply, const void *context)
{
    const view_context *a = context;
    const el_json *answers = el_json_get(reply, "answers");
    for (size_t i = 0; i < el_json_size(answers, EL_JSON_OBJECT); i++) {
        const el_json *answer = el_json_value(answers, i);
        const el_json *instructions = el_json_get(el_json_value(a->questions, i), "instructions");
        el_buffer rows = {0};
        cli_put_shown(out, el_json_key(answers, i), NAME_CELLS);
        if (el_json_truthy(instructions)) {
            el_put(out, ": ");
            cli_put_value(out, instructions, LINE_CELLS);
        }
        el_put(out, "\n");
        put_rows(&rows, answer);
        cli_put_columns(out, &rows, "llr");
        if (el_json_get(answer, "score"))
            el_putf(out, "  score %.2f,", el_member_number(answer, "score"));
        if (el_json_get(answer, "confidence"))
            el_putf(out, "%s confidence %.2f\n", el_json_get(answer, "score") ? "" : " ",
                    el_member_number(answer, "confidence"));
        if (eligo_result_stage(a->result, i)) {
            el_put(out, "  answered by ");
            cli_put_shown(out, el_str_of(eligo_result_stage(a->result, i)), LINE_CELLS);
            el_put(out, "\n");
        }
        el_put(out, "\n");
    }
    if (a->threshold >= 0)
        el_putf(out,
                cli_top_probability(a->result) >= a->threshold ? "act: every answer reaches %g\n"
                                                               : "review: an answer is under %g\n",
                a->threshold);
    cli_put_shown(out, el_json_str(el_json_get(reply, "model")), LINE_CELLS);
    el_putf(out, ", %.0f tokens, %.0f ms\n",
            el_member_number(el_json_get(reply, "usage"), "input_tokens"), 1000 * a->seconds);
}

static bool answer(const cli_session *session, const cli_args *args, const cli_request *request,
                   el_error *err)
{
    eligo_result *result;
    const double start = el_now();
    const bool ok =
        cli_session_answer(session, request->parsed, &result, err) &&
        cli_print(args, eligo_result_json(result), view,
                  &(view_context){.questions = request->questions,
                                  .seconds = el_now() - start,
                                  .result = result,
                                  .threshold = el_member_number_or_nan(session->info, "threshold")},
                  err);
    if (eligo_result_fallback(result))
        cli_say("a stage failed: %s", eligo_result_fallback(result));
    eligo_result_free(result);
    return ok;
}

static bool run(const cli_args *args, el_error *err)
{
    cli_session session;
    cli_request request = {0};
    bool ok = cli_session_begin(&session, args, NULL, err) && cli_read_request(&request, args, err);
    if (ok && !cli_value(args, "cache-size")) /* no later request could use the cache */
        eligo_options_set(session.options, "cache-size", "0", NULL);
    ok = ok && cli_session_open(&session, err) && answer(&session, args, &request, err);
    cli_request_free(&request);
    cli_session_end(&session);
    return ok;
}

const cli_command cli_ask = {
    .name = "ask",
    .summary = "Answer one request",
    .usage = "[-m MODEL] [REQUEST.json | - | --state TEXT QUESTION...] [--image FILE]...",
    .details = "A request is a JSON or YAML file with \"state\" and \"questions\". "
               "With question flags and\n"
               "neither state nor media, the state is standard input. "
               "Their questions get the ids q1, q2...\n\n"
               "  eligo ask --state \"I was charged twice\" --noul \"Is this urgent?\" \\\n"
               "      --choice \"Which team?\" billing shipping \"support=anything else\"\n"
               "  eligo ask --image parcel.jpg --noul \"Is the box damaged?\"\n",
    .flags = {cli_state_flags, cli_question_flags, cli_media_flags, cli_model_flags,
              cli_option_flags},
    .max_words = 1,
    .run = run,
};
