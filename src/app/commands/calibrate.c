/* eligo calibrate */
#include <math.h>
#include <string.h>

#include "app/commands/commands.h"
#include "app/terminal/columns.h"
#include "workbench/eval/fitting.h"
#include "workbench/eval/report.h"

enum { VERSION = 1, MAX_STAGES = 8, SHOWN_EVERY = 10, BAR_CELLS = 20 };

static const cli_flag flags[] = {
    {"output", CLI_ONE_VALUE, "FILE", "write the file that --calibration takes", 'o'},
    {"max-error", CLI_ONE_VALUE, "RATE",
     "find the lowest threshold with at most this share of errors"},
    {"confidence", CLI_ONE_VALUE, "P", "with which that holds; 0.95 by default"},
    {"max-loss", CLI_ONE_VALUE, "SHARE",
     "for a cascade: the accuracy that it may lose; 0.01 by default"},
    {NULL}};

/* ---- One decider ---- */

static void view_calibration(el_buffer *out, const el_json *c, const void *context)
{
    const el_json *temperatures = el_json_get(c, "temperatures"), *fit = el_json_get(c, "fit"),
                  *held_out = el_json_get(c, "held_out");
    el_buffer rows = {0};
    el_put(&rows, "type\ttemperature\tanswers\n");
    for (size_t i = 0; i < temperatures->count; i++) {
        const char *type = el_json_key(temperatures, i).data;
        el_putf(&rows, "%s\t%.2f\t%.0f\n", type, el_member_number(temperatures, type),
                el_member_number(fit, type));
    }
    cli_put_columns(out, &rows, "lrr");
    el_putf(out, "\nOn %.0f other cases, the log loss goes from %.3f to %.3f.\n",
            el_member_number(held_out, "cases"), el_member_number(held_out, "log_loss_before"),
            el_member_number(held_out, "log_loss_after"));
    if (el_json_get(c, "threshold"))
        el_putf(out,
                "Act at %g or above: %.0f of those cases are, with %.0f wrong.\nWith %g%% "
                "confidence, at most %g%% of such cases are wrong.\n",
                el_member_number(c, "threshold"), el_member_number(held_out, "covered"),
                el_member_number(held_out, "errors"), 100 * el_member_number(c, "confidence"),
                100 * el_member_number(c, "max_error"));
    el_put(out, context ? "" : "-o FILE saves this, for --calibration.\n");
}

static bool refuse_threshold(const ev_bound *b, const ev_split *s, size_t cases, double rate,
                             double confidence, el_error *err)
{
    const size_t min_cases = ev_cases_needed(0, rate, confidence);
    const size_t needed =
        ev_cases_needed(b->covered ? (double)b->errors / (double)b->covered : 0, rate, confidence);
    if (s->held_out < min_cases)
        return el_fail(
            err, ELIGO_ERR_REQUEST,
            "%zu independent cases are held out, of %zu; to show an error rate of %g%% with %g%% "
            "confidence takes %zu even if none is wrong, so label at least %zu cases",
            s->held_out, cases, 100 * rate, 100 * confidence, min_cases,
            el_div_up(min_cases * cases, el_max(s->held_out, 1)));
    if (!needed)
        return el_fail(err, ELIGO_ERR_UNSUPPORTED,
                       "no threshold keeps errors under %g%%: at the most promising, %g, %zu of "
                       "%zu held-out cases are wrong",
                       100 * rate, b->threshold, b->errors, b->covered);
    return el_fail(err, ELIGO_ERR_REQUEST,
                   "there are too few cases to show an error rate of %g%% with %g%% confidence: at "
                   "the most promising threshold, %g, %zu of %zu held-out cases are wrong; at that "
                   "rate, label about %zu cases",
                   100 * rate, 100 * confidence, b->threshold, b->errors, b->covered,
                   el_div_up(needed * cases, el_max(b->covered, 1)));
}

static void put_decider(el_buffer *out, const ev_run *run)
{
    static const char *const keys[] = {"name", "identity", "family", "readout"};
    el_putf(out, "{\"format\":\"eligo-calibration\",\"version\":%d,\"decider\":{", VERSION);
    for (size_t i = 0; i < EL_COUNT(keys); i++)
        if (el_json_get(run->decider, keys[i]))
            el_put_member_json(out, el_str_of(keys[i]), el_json_get(run->decider, keys[i]));
    el_put(out, "}");
    el_put_member_text(out, "suite", run->suite);
}

static bool put_calibration(el_buffer *out, const ev_run *run, const ev_split *s, double rate,
                            double confidence, el_error *err)
{
    double temperatures[ELIGO_SCORE + 1];
    size_t answers;
    ev_bound bound;
    bool found;
    put_decider(out, run);
    el_putf(out, ",\"fit\":{\"cases\":%zu", s->fitted);
    for (eligo_question_type type = ELIGO_NOUL; type <= ELIGO_SCORE; type++) {
        temperatures[type] = ev_fit_temperature(s->cases, s->fitted, type, &answers);
        el_put_member_count(out, el_question_type_name(type), answers);
    }
    el_put(out, "},\"temperatures\":{");
    for (eligo_question_type type = ELIGO_NOUL; type <= ELIGO_SCORE; type++)
        el_put_member_number(out, el_question_type_name(type), temperatures[type]);
    el_putf(out, "},\"held_out\":{\"cases\":%zu", s->held_out);
    el_put_member_number(out, "log_loss_before",
                         ev_tempered_loss(s->cases + s->fitted, s->held_out, (double[]){1, 1, 1}));
    el_put_member_number(out, "log_loss_after",
                         ev_tempered_loss(s->cases + s->fitted, s->held_out, temperatures));
    if (rate < 0) {
        el_put(out, "}}");
        return s->fitted >= 10 ||
               el_fail(err, ELIGO_ERR_REQUEST,
                       "%zu cases are too few to fit a temperature; label at least 20", run->count);
    }
    if (!ev_find_threshold(&bound, &found, s, temperatures, rate, confidence, err))
        return false;
    if (!found)
        return refuse_threshold(&bound, s, run->count, rate, confidence, err);
    el_putf(out, ",\"covered\":%zu,\"errors\":%zu", bound.covered, bound.errors);
    el_put_member_number(out, "error_bound",
                         ev_upper_bound(bound.errors, bound.covered, confidence));
    el_put(out, "}");
    el_put_member_number(out, "threshold", bound.threshold);
    el_put_member_number(out, "max_error", rate);
    el_put_member_number(out, "confidence", confidence);
    el_put(out, "}");
    return true;
}

static bool calibrate(el_buffer *out, const cli_args *args, const ev_run *run, el_error *err)
{
    double rate = -1, confidence = 0.95;
    ev_split split = {0};
    if (strcmp(el_member_text(run->decider, "kind"), "calibrated") == 0)
        return el_fail(err, ELIGO_ERR_ARGUMENT,
                       "%s was run with a calibration already; run `eligo eval` without it",
                       *args->words);
    const bool ok =
        cli_share(&rate, args, "max-error", err) &&
        cli_share(&confidence, args, "confidence", err) &&
        ((rate != 0 && rate != 1 && confidence > 0 && confidence < 1) ||
         el_fail(err, ELIGO_ERR_ARGUMENT,
                 "no number of cases shows a certainty; --max-error and --confidence lie between 0 "
                 "and 1")) &&
        (!cli_value(args, "max-loss") ||
         el_fail(
             err, ELIGO_ERR_ARGUMENT,
             "--max-loss is for a cascade: give the results of each stage, the first one first")) &&
        ev_split_run(&split, run, err) && put_calibration(out, run, &split, rate, confidence, err);
    free(split.cases);
    return ok;
}

/* ---- A cascade ---- */

static void put_point(el_buffer *rows, const el_json *p)
{
    el_putf(rows, "\t%.1f%%\t", 100 * el_member_number(p, "accuracy"));
    ev_put_score(rows, EV_P50, el_member_number(p, "mean_seconds"));
    if (el_json_get(p, "passed_on")) {
        el_putf(rows, "\t%.0f%%\t", 100 * el_member_number(p, "passed_on"));
        cli_put_bar(rows, el_member_number(p, "passed_on"), BAR_CELLS);
    }
    el_put(rows, "\n");
}

static void view_cascade(el_buffer *out, const el_json *c, const void *context)
{
    const el_json *curve = el_json_get(c, "curve"), *stages = el_json_get(c, "stages"),
                  *last = &stages->items[stages->count - 1];
    const double chosen = el_member_number(c, "threshold");
    el_buffer rows = {0};
    (void)context;
    el_put(&rows, "  threshold\taccuracy\tmean time\tpassed on\n");
    for (size_t i = 0; i < curve->count; i++) {
        const el_json *p = &curve->items[i];
        const bool is_chosen = el_member_number(p, "threshold") == chosen;
        if (!is_chosen && (i % SHOWN_EVERY || (i && el_member_number(p, "passed_on") == 0)))
            continue;
        el_putf(&rows, "%s %.3f", is_chosen ? ">" : " ", el_member_number(p, "threshold"));
        put_point(&rows, p);
    }
    el_put(&rows, "  ");
    cli_put_value(&rows, el_json_get(last, "name"), 24);
    el_put(&rows, " alone");
    put_point(&rows, last);
    cli_put_columns(out, &rows, "lrrrl");
    el_putf(out, "\nThe cheapest threshold that loses at most %g points on these cases is %g.\n",
            100 * el_member_number(c, "max_loss"), chosen);
    if (el_member_number(c, "mean_seconds") >= el_member_number(last, "mean_seconds"))
        el_put(out, "It is no faster than the last stage alone.\n");
}

static bool plan_cascade(el_buffer *out, const cli_args *args, const ev_run *runs, el_error *err)
{
    double loss = 0.01;
    return (!(cli_value(args, "max-error") || cli_value(args, "confidence") ||
              cli_value(args, "output")) ||
            el_fail(err, ELIGO_ERR_ARGUMENT,
                    "several files are a cascade's stages, which take only --max-loss; its "
                    "threshold goes into the file of --config")) &&
           cli_share(&loss, args, "max-loss", err) &&
           ev_put_cascade(out, runs, args->word_count, loss, err);
}

static bool run(const cli_args *args, el_error *err)
{
    ev_run runs[MAX_STAGES] = {0};
    const char *output = cli_value(args, "output");
    const bool cascade = args->word_count > 1;
    el_buffer json = {0};
    bool ok = (args->word_count || el_fail(err, ELIGO_ERR_ARGUMENT,
                                           "give the results that `eligo eval -o FILE` saved")) &&
              cli_check_output(args, output, NULL, 0, err);
    for (size_t i = 0; ok && i < args->word_count; i++)
        ok = ev_read_file(&runs[i], args->words[i], err);
    if (ok)
        ok = cascade ? plan_cascade(&json, args, runs, err) : calibrate(&json, args, runs, err);
    ok = ok && el_buffer_ok(&json, err) &&
         cli_print(args, json.data, cascade ? view_cascade : view_calibration, output, err);
    el_put(&json, "\n");
    ok = ok &&
         (!output || (el_buffer_ok(&json, err) && cli_save(output, el_buffer_str(&json), err)));
    el_buffer_free(&json);
    for (size_t i = 0; i < MAX_STAGES; i++)
        ev_run_free(&runs[i]);
    return ok;
}

const cli_command cli_calibrate = {
    .name = "calibrate",
    .summary = "Fit temperatures and a threshold to act at, or a cascade's threshold",
    .usage = "RESULTS.jsonl [--max-error RATE] [-o FILE] | STAGE.jsonl... [--max-loss SHARE]",
    .details = "Half of the cases fit the temperatures, and the others test the threshold. With "
               "the results of\n"
               "a cascade's stages, it finds the cheapest threshold instead.\n\n"
               "  eligo calibrate lite.jsonl --max-error 2% -o lite.calibration.json\n"
               "  eligo calibrate lite.jsonl flash.jsonl --max-loss 1%\n",
    .flags = {flags},
    .max_words = MAX_STAGES,
    .run = run};
