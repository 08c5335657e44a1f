/* eligo eval */
#include <inttypes.h>
#include <string.h>

#include "app/commands/ask_request.h"
#include "app/commands/commands.h"
#include "app/commands/session.h"
#include "app/commands/table_flags.h"
#include "app/report/publish.h"
#include "app/terminal/output.h"
#include "kit/common/orders.h"
#include "workbench/eval/asking.h"

static const cli_flag flags[] = {{"output", CLI_ONE_VALUE, "FILE",
                                  "save the results, for `compare`, `calibrate` or another look",
                                  'o'},
                                 {NULL}};

typedef struct {
    const cli_args *args;
    const char *path, *output;
    cli_session session;
    tb_row_mapping mapping;
    ev_suite suite;
    ev_run run;
    cli_counter counter;
} evaluation;

static bool get_results(evaluation *e, el_error *err)
{
    const cli_args *args = e->args;
    size_t orders = 1;
    if (!cli_count(&orders, args, "orders", EL_MAX_ORDERS, err) ||
        !cli_session_begin(&e->session, args, NULL, err) ||
        !cli_read_row_mapping(&e->mapping, args, err) ||
        !ev_suite_open(&e->suite, e->path, cli_value(args, "labels"), &e->mapping,
                       cli_observer(&e->counter), err))
        return false;
    if (e->suite.source == EV_RESULTS)
        return (!(cli_value(args, "model") || e->output || orders > 1 || !strcmp(e->path, "-")) ||
                el_fail(err, ELIGO_ERR_ARGUMENT,
                        "%s holds results, which are scored again from their file, without -m, -o "
                        "or --orders",
                        e->suite.table.name)) &&
               ev_read_file(&e->run, e->path, err);
    const bool logged = e->suite.source == EV_LOG && !cli_value(args, "model");
    if (logged && (orders > 1 || cli_value(args, "calibration")))
        return el_fail(
            err, ELIGO_ERR_ARGUMENT,
            "--orders and --calibration need -m, since a log's own replies are scored as they are");
    if (!cli_value(args, "cache-size"))
        eligo_options_set(e->session.options, "cache-size", "0", NULL);
    const bool ok =
        (logged || cli_session_open(&e->session, err)) &&
        ev_ask_suite(&e->run, &e->suite,
                     (ev_asking_settings){
                         .decider = e->session.decider, .orders = orders, .output = e->output},
                     err);
    cli_end_count(&e->counter);
    return ok;
}

static bool run(const cli_args *args, el_error *err)
{
    static const char *const inputs[] = {"questions", "labels", "config", "calibration", "output"};
    evaluation e = {.args = args,
                    .path = args->word_count ? *args->words : NULL,
                    .output = cli_value(args, "output"),
                    .counter.noun = "cases"};
    const bool piped = e.output && strcmp(e.output, "-") == 0;
    double threshold;
    const bool ok =
        (e.path ||
         el_fail(err, ELIGO_ERR_ARGUMENT, "give a file of cases; see `eligo eval --help`")) &&
        cli_share(&threshold, args, "threshold", err) &&
        cli_check_output(args, e.output, inputs, EL_COUNT(inputs) - 1, err) &&
        cli_check_output(args, cli_value(args, "html"), inputs, EL_COUNT(inputs), err) &&
        get_results(&e, err) && (piped || cli_publish_run(args, &e.run, err)) &&
        (!e.run.not_attempted || !e.run.outage.status ||
         el_fail(err, e.run.outage.status,
                 "%s; after three such failures in a row, %" PRIu64 " cases were not attempted",
                 e.run.outage.message, e.run.not_attempted));
    ev_run_free(&e.run);
    ev_suite_close(&e.suite);
    cli_row_mapping_free(&e.mapping);
    cli_session_end(&e.session);
    return ok;
}

const cli_command cli_eval = {
    .name = "eval",
    .summary = "Score a decider on labelled cases",
    .usage = "[-m MODEL] CASES [-o RESULTS.jsonl]",
    .details = "Cases are JSON Lines (Eligo's, JevBench's or typed-decisions'), a CSV file with a "
               "column of\n"
               "labels for each question, or a decision log with --labels. Saved results are "
               "scored again.\n\n"
               "  eligo eval -m d3-lite examples/suite/cases.jsonl -o lite.jsonl --orders 3\n"
               "  eligo eval --questions triage.yaml labelled.csv --html report.html\n",
    .flags = {flags, cli_report_flags, cli_asking_flags, cli_question_flags, cli_table_flags,
              cli_model_flags, cli_option_flags},
    .max_words = 1,
    .run = run};
