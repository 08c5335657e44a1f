/* eligo calibrate */
#include "app/commands/commands.h"
#include "app/report/calibration_view.h"
#include "app/terminal/output.h"
#include "workbench/project/cases.h"

static const cli_flag flags[] = {
    {"output", CLI_ONE_VALUE, "FILE", "write the file that --calibration takes", 'o'},
    {"max-error", CLI_ONE_VALUE, "RATE",
     "find the lowest threshold with at most this share of errors"},
    {"confidence", CLI_ONE_VALUE, "P", "with which that holds; 0.95 by default"},
    {"max-loss", CLI_ONE_VALUE, "SHARE",
     "for a cascade: the accuracy that it may lose; 0.01 by default"},
    {NULL}};

/* ---- One decider ---- */

static bool read_settings(ev_calibration_settings *s, const cli_args *args, el_error *err)
{
    *s = (ev_calibration_settings){.wants_threshold = cli_value(args, "max-error") != NULL,
                                   .confidence = EV_DEFAULT_CONFIDENCE};
    if (!cli_share(&s->max_error, args, "max-error", err) ||
        !cli_share(&s->confidence, args, "confidence", err))
        return false;
    const bool certain_error = s->wants_threshold && (s->max_error == 0 || s->max_error == 1);
    if (certain_error || s->confidence == 0 || s->confidence == 1)
        return el_fail(err, ELIGO_ERR_ARGUMENT,
                       "no number of cases shows a certainty; --max-error and --confidence lie "
                       "between 0 and 1");
    if (cli_value(args, "max-loss"))
        return el_fail(
            err, ELIGO_ERR_ARGUMENT,
            "--max-loss is for a cascade: give the results of each stage, the first one first");
    if (!s->wants_threshold)
        cli_say_ignored(args, "confidence", "there is no --max-error for it to be about");
    return true;
}

static bool print_calibration(const cli_args *args, const ev_calibration *calibration,
                              el_error *err)
{
    el_buffer text = {0};
    if (cli_wants_json(args)) {
        ev_put_calibration(&text, calibration);
        el_put(&text, "\n");
    } else {
        cli_view_calibration(&text, calibration);
        if (!cli_value(args, "output"))
            el_put(&text, "-o FILE saves this, for --calibration.\n");
    }
    return cli_print_text(stdout, &text, err);
}

static bool save_calibration(const char *path, const ev_calibration *calibration, el_error *err)
{
    el_buffer json = {0};
    ev_put_calibration(&json, calibration);
    el_put(&json, "\n");
    const bool ok = el_buffer_ok(&json, err) && cli_save(path, el_buffer_str(&json), err);
    el_buffer_free(&json);
    return ok;
}

static bool calibrate(const cli_args *args, const ev_run *run, el_error *err)
{
    const char *output = cli_value(args, "output");
    ev_calibration_settings settings;
    ev_calibration calibration = {0};
    const wb_observer observer = {.notice = cli_notice};
    const bool ok = read_settings(&settings, args, err) &&
                    ev_warn_about_cases(run, &observer, err) &&
                    ev_calibrate(&calibration, run, &settings, &observer, err) &&
                    (!output || save_calibration(output, &calibration, err)) &&
                    print_calibration(args, &calibration, err);
    ev_calibration_free(&calibration);
    return ok;
}

/* ---- A cascade ---- */

static bool plan_cascade(const cli_args *args, const ev_run *runs, el_error *err)
{
    double max_loss = EV_DEFAULT_MAX_LOSS;
    ev_cascade_plan plan;
    if (cli_value(args, "max-error") || cli_value(args, "confidence") || cli_value(args, "output"))
        return el_fail(err, ELIGO_ERR_ARGUMENT,
                       "several files are a cascade's stages, which take only --max-loss; its "
                       "threshold goes into the file of --config");
    if (!cli_share(&max_loss, args, "max-loss", err) ||
        !ev_warn_about_cases(runs, &(wb_observer){.notice = cli_notice}, err) ||
        !ev_plan_cascade(&plan, runs, args->word_count, max_loss, err))
        return false;
    el_buffer text = {0};
    if (cli_wants_json(args)) {
        ev_put_cascade_plan(&text, &plan);
        el_put(&text, "\n");
    } else {
        cli_view_cascade_plan(&text, &plan);
    }
    return cli_print_text(stdout, &text, err);
}

/* ---- The command ---- */

static bool run(const cli_args *args, el_error *err)
{
    ev_run runs[EV_MAX_STAGES] = {0};
    if (!args->word_count)
        return el_fail(err, ELIGO_ERR_ARGUMENT, "give the results that `eligo eval -o FILE` saved");
    bool ok = cli_check_output(args, cli_value(args, "output"), NULL, 0, err);
    for (size_t i = 0; ok && i < args->word_count; i++)
        ok = pj_is_project(args->words[i])
                 ? pj_read_results(&runs[i], args->words[i], true,
                                   &(wb_observer){.notice = cli_notice}, err)
                 : ev_read_file(&runs[i], args->words[i], err);
    if (ok)
        ok = args->word_count > 1 ? plan_cascade(args, runs, err) : calibrate(args, runs, err);
    for (size_t i = 0; i < args->word_count; i++)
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
    .max_words = EV_MAX_STAGES,
    .run = run};
