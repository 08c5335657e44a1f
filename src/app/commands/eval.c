/* eligo eval */
#include <inttypes.h>
#include <string.h>

#include "app/commands/ask_request.h"
#include "app/commands/commands.h"
#include "app/commands/part_flags.h"
#include "app/commands/rules_flag.h"
#include "app/commands/session.h"
#include "app/commands/table_flags.h"
#include "app/report/publish.h"
#include "app/terminal/output.h"
#include "base/file.h"
#include "kit/common/orders.h"
#include "workbench/eval/asking.h"
#include "workbench/finished.h"
#include "workbench/project/cases.h"

static const cli_flag flags[] = {
    {"output", CLI_ONE_VALUE, "FILE",
     "save the results, for `compare`, `calibrate` or another look", 'o'},
    {"mistakes", CLI_ONE_VALUE, "FILE",
     "save every wrong answer as a table: .xlsx, .csv or .jsonl"},
    {"resume", CLI_SWITCH, "", "go on with a run that was stopped"},
    {"tee", CLI_SWITCH, "", "write the results to standard output too, in place of the report"},
    {NULL}};

typedef struct {
    const cli_args *args;
    const char *path, *output;
    bool is_piped; /* the results go to standard output, so no report does */
    cli_session session;
    ev_suite_settings settings;
    ev_suite suite;
    ev_run run;
    cli_counter counter;
} evaluation;

static bool check_paths(const evaluation *e, el_error *err)
{
    static const char *const inputs[] = {"questions", "labels",      "rules",
                                         "config",    "calibration", "output"};
    const char *html = cli_value(e->args, "html"), *mistakes = cli_value(e->args, "mistakes");
    if (!e->path)
        return el_fail(err, ELIGO_ERR_ARGUMENT, "give a file of cases; see `eligo eval --help`");
    if (cli_value(e->args, "resume") && (!e->output || wb_is_stream(e->output)))
        return el_fail(err, ELIGO_ERR_ARGUMENT, "--resume needs an output file, given with -o");
    if (e->output && wb_promises_another_format(e->output))
        return el_fail(err, ELIGO_ERR_ARGUMENT,
                       "%s: results are JSON Lines, so end the name in .jsonl", e->output);
    if (e->output && html && strcmp(e->output, html) == 0)
        return el_fail(err, ELIGO_ERR_ARGUMENT, "-o and --html name the same file");
    if (mistakes &&
        ((e->output && !strcmp(e->output, mistakes)) || (html && !strcmp(html, mistakes))))
        return el_fail(err, ELIGO_ERR_ARGUMENT, "--mistakes needs a file of its own");
    if (e->output &&
        (el_path_has_ending(e->output, ".csv") || el_path_has_ending(e->output, ".tsv")))
        cli_say("%s will hold JSON Lines; `eligo batch` writes tables", e->output);
    return cli_check_output(e->args, e->output, inputs, EL_COUNT(inputs) - 1, err) &&
           cli_check_output(e->args, html, inputs, EL_COUNT(inputs), err) &&
           cli_check_output(e->args, mistakes, inputs, EL_COUNT(inputs), err) &&
           (!mistakes || ev_check_mistakes_path(mistakes, err)) &&
           cli_check_writable(e->output, err) && cli_check_writable(html, err);
}

static bool read_results(evaluation *e, size_t orders, el_error *err)
{
    static const char reason[] = "saved results are scored as they are";
    if (cli_value(e->args, "model") || e->output || orders > 1 || !strcmp(e->path, "-"))
        return el_fail(err, ELIGO_ERR_ARGUMENT,
                       "%s holds results, which are scored again from their file, without -m, -o "
                       "or --orders",
                       e->suite.table.name);
    cli_say_all_ignored(e->args, cli_option_flags, reason);
    cli_say_all_ignored(e->args, cli_question_flags, reason);
    cli_say_ignored(e->args,
                    "columns, image-column, video-column, folder, rules, tee, limit, sample, "
                    "label-column, label-value, tag-column",
                    reason);
    return pj_is_project(e->path)
               ? pj_read_results(&e->run, e->path, false, &e->suite.observer, err)
               : ev_read_file(&e->run, e->path, err);
}

static bool ask(evaluation *e, size_t orders, el_error *err)
{
    static const char reason[] = "without -m a log's own replies are scored as they are";
    const cli_args *args = e->args;
    const bool logged = e->suite.source == EV_LOG && !cli_value(args, "model");
    if (logged && (orders > 1 || cli_value(args, "calibration")))
        return el_fail(
            err, ELIGO_ERR_ARGUMENT,
            "--orders and --calibration need -m, since a log's own replies are scored as they are");
    if (logged) {
        cli_say_all_ignored(args, cli_option_flags, reason);
        cli_say_all_ignored(args, cli_question_flags, reason);
    } else {
        cli_say_ignored(args, "confidence", "scores rest on probabilities alone");
        cli_say_ignored(args, "concurrency", "cases go one at a time, so that each can be timed");
    }
    if (e->is_piped)
        cli_say_all_ignored(args, cli_report_flags, "the results take the report's place");
    if (!cli_value(args, "cache-size"))
        eligo_options_set(e->session.options, "cache-size", "0", NULL);
    if (!logged && !cli_session_open(&e->session, err))
        return false;
    const bool to_stdout = e->output && strcmp(e->output, "-") == 0;
    const ev_asking_settings settings = {.decider = e->session.decider,
                                         .orders = orders,
                                         .saving = {.output = e->output,
                                                    .resume = cli_value(args, "resume"),
                                                    .echo = e->is_piped && !to_stdout}};
    const bool ok = ev_ask_suite(&e->run, &e->suite, settings, err);
    cli_end_count(&e->counter);
    return ok;
}

static bool get_results(evaluation *e, el_error *err)
{
    const cli_args *args = e->args;
    size_t orders = 1;
    e->settings = (ev_suite_settings){.path = e->path,
                                      .rules = cli_value(args, "rules"),
                                      .asks_log_again = cli_value(args, "model")};
    if (!cli_count(&orders, args, "orders", EL_MAX_ORDERS, err) ||
        !cli_session_begin(&e->session, args, NULL, err) ||
        !cli_read_suite_settings(&e->settings, args, &e->session.arena, err))
        return false;
    if (pj_is_project(e->path) && !cli_value(args, "model")) {
        e->suite.table.name = e->path;
        e->suite.observer = cli_observer(&e->counter);
        e->is_piped = false;
        return read_results(e, orders, err);
    }
    if (!ev_suite_open(&e->suite, &e->settings, cli_observer(&e->counter), err))
        return false;
    if (e->suite.source != EV_RESULTS)
        return ask(e, orders, err);
    e->is_piped = false;
    return read_results(e, orders, err);
}

static bool check_whole(const evaluation *e, el_error *err)
{
    const ev_run *run = &e->run;
    const bool resumable = run->count && e->output && !wb_is_stream(e->output);
    if (!run->not_attempted)
        return true;
    if (!run->outage.status) {
        cli_say("%" PRIu64 " cases were not attempted, and the figures leave them out",
                run->not_attempted);
        return true;
    }
    return el_fail(err, run->outage.status, "%s; stopped after %zu of %" PRIu64 " cases%s",
                   run->outage.message, run->count, run->count + run->not_attempted,
                   resumable ? ", and --resume goes on from there" : "");
}

static bool run(const cli_args *args, el_error *err)
{
    evaluation e = {.args = args,
                    .path = args->word_count ? *args->words : NULL,
                    .output = cli_value(args, "output"),
                    .counter.noun = "cases"};
    e.is_piped = cli_value(args, "tee") || (e.output && strcmp(e.output, "-") == 0);
    const char *mistakes = cli_value(args, "mistakes");
    double threshold;
    const bool ok = cli_share(&threshold, args, "threshold", err) && check_paths(&e, err) &&
                    get_results(&e, err) && ev_warn_about_cases(&e.run, &e.suite.observer, err) &&
                    (e.is_piped || cli_publish_run(args, &e.run, err)) && check_whole(&e, err) &&
                    (!mistakes || ev_save_mistakes(mistakes, &e.run, &e.suite.observer, err));
    ev_run_free(&e.run);
    ev_suite_close(&e.suite);
    cli_row_mapping_free(&e.settings.mapping);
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
    .flags = {flags, cli_report_flags, cli_rules_flags, cli_label_flags, cli_asking_flags,
              cli_question_flags, cli_table_flags, cli_part_flags, cli_model_flags,
              cli_option_flags},
    .max_words = 1,
    .run = run};
