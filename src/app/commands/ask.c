/* eligo ask */
#include "app/commands/ask_request.h"
#include "app/commands/commands.h"
#include "app/commands/part_flags.h"
#include "app/commands/rules_flag.h"
#include "app/commands/session.h"
#include "app/commands/show_prompt.h"
#include "app/terminal/answers.h"
#include "app/terminal/columns.h"
#include "app/terminal/output.h"
#include "base/system.h"
#include "protocol/reply.h"
#include <math.h>

enum { BAR_CELLS = 24, NAME_CELLS = 36, LINE_CELLS = 76 };

/* Ends a row whose name has been written. */
static void put_probability(el_buffer *rows, double p)
{
    el_put(rows, "\t");
    cli_put_bar(rows, p, BAR_CELLS);
    el_putf(rows, "\t%.1f%%\n", 100 * p);
}

static void put_rows(el_buffer *rows, const el_question_ref *q, const double *p)
{
    if (q->type == ELIGO_NOUL) {
        el_put(rows, p[1] > 0.5 ? "> yes" : "  yes");
        put_probability(rows, p[1]);
        el_put(rows, p[1] > 0.5 ? "  no" : "> no");
        put_probability(rows, 1 - p[1]);
        return;
    }
    const size_t winner = el_winner(p, q->option_count);
    for (size_t i = 0; i < q->option_count; i++) {
        el_put(rows, q->type == ELIGO_CHOICE && i == winner ? "> " : "  ");
        cli_put_shown(rows, el_option_key(q, i), NAME_CELLS);
        if (q->type == ELIGO_SCORE) {
            el_put(rows, " ");
            cli_put_description(rows, q, i, NAME_CELLS);
        }
        put_probability(rows, p[i]);
    }
}

static void put_answer(el_buffer *out, const eligo_result *result, size_t index)
{
    const el_question_ref q = el_question_at(eligo_result_question_set(result), index);
    const double *p = eligo_result_probabilities(result, index, NULL);
    const char *stage = eligo_result_stage(result, index);
    el_buffer rows = {0};
    cli_put_question(out, &q, NAME_CELLS, LINE_CELLS);
    el_put(out, "\n");
    put_rows(&rows, &q, p);
    cli_put_columns(out, &rows, "llr");
    if (q.type == ELIGO_SCORE)
        el_putf(out, "  score %.2f,", el_expected_level(p, q.option_count));
    if (q.type != ELIGO_NOUL)
        el_putf(out, "%s confidence %.2f\n", q.type == ELIGO_SCORE ? "" : " ",
                eligo_result_confidence(result, index));
    if (stage) {
        el_put(out, "  answered by ");
        cli_put_shown(out, el_str_of(stage), LINE_CELLS);
        el_put(out, "\n");
    }
    el_put(out, "\n");
}

/* `threshold` is from eligo_decider_threshold(). */
static void put_answers(el_buffer *out, const eligo_result *result, double threshold,
                        double seconds)
{
    for (size_t i = 0; i < eligo_result_question_count(result); i++)
        put_answer(out, result, i);
    if (isinf(threshold))
        el_put(out, "review: the calibration was made for other questions\n");
    else if (threshold >= 0)
        el_putf(out,
                el_top_probability(result) >= threshold ? "act: every answer reaches %g\n"
                                                        : "review: an answer is under %g\n",
                threshold);
    cli_put_shown(out, el_str_of(eligo_result_model(result)), LINE_CELLS);
    el_putf(out, ", %.0f tokens, %.0f ms\n", eligo_result_measure(result, ELIGO_INPUT_TOKENS),
            1000 * seconds);
}

/* A request from a file has kept only the text of its state. */
static bool find_queue(const char **queue, const rl_queues *queues, cli_request *request,
                       const eligo_result *result, el_error *err)
{
    const el_json *root = NULL;
    return (!request->json.size ||
            el_json_parse(&root, &request->arena, el_buffer_str(&request->json), ELIGO_ERR_REQUEST,
                          err)) &&
           rl_queue_of_result(queue, queues, result,
                              root ? el_json_get(root, "state") : request->state, err);
}

static bool answer(const cli_session *session, const cli_args *args, cli_request *request,
                   const rl_queues *queues, el_error *err)
{
    const eligo_questions *questions = eligo_request_question_set(request->parsed);
    const char *caveat = eligo_decider_caveat(session->decider, questions);
    eligo_result *result;
    el_buffer text = {0};
    const double start = el_now();
    const char *queue = NULL;
    bool ok = cli_session_answer(session, request->parsed, &result, err) &&
              (!queues->count || find_queue(&queue, queues, request, result, err));
    if (ok && cli_wants_json(args)) {
        el_put_result(&text, result);
        if (queues->count && text.size) {
            el_buffer_cut(&text, text.size - 1);
            cli_put_queue_member(&text, queue);
            el_put(&text, "}");
        }
        el_put(&text, "\n");
    } else if (ok) {
        put_answers(&text, result, eligo_decider_threshold(session->decider, questions),
                    el_now() - start);
        if (queues->count) {
            el_put(&text, "queue: ");
            cli_put_shown(&text, el_str_of(queue ? queue : "none, since no rule holds"),
                          LINE_CELLS);
            el_put(&text, "\n");
        }
    }
    ok = ok && cli_print_text(stdout, &text, err);
    if (eligo_result_fallback(result))
        cli_say("a stage failed: %s", eligo_result_fallback(result));
    if (caveat)
        cli_say("%s", caveat);
    eligo_result_free(result);
    return ok;
}

static bool run(const cli_args *args, el_error *err)
{
    cli_session session;
    cli_request request = {0};
    rl_queues queues = {0};
    bool ok = cli_session_begin(&session, args, NULL, err) &&
              cli_read_request(&request, args, err) &&
              cli_read_rules(&queues, args, eligo_request_question_set(request.parsed), err);
    if (ok && !cli_value(args, "cache-size")) /* no later request could use the cache */
        eligo_options_set(session.options, "cache-size", "0", NULL);
    ok = ok && cli_session_open_serial(&session, args, err) &&
         (cli_value(args, "show-prompt") ? cli_show_prompts(&session, args, request.parsed, err)
                                         : answer(&session, args, &request, &queues, err));
    rl_queues_close(&queues);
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
    .flags = {cli_state_flags, cli_question_flags, cli_rules_flags, cli_media_flags, cli_part_flags,
              cli_show_prompt_flags, cli_model_flags, cli_option_flags},
    .max_words = 1,
    .run = run,
};
