/* eligo compare */
#include <assert.h>
#include <string.h>

#include "app/commands/ask_request.h"
#include "app/commands/commands.h"
#include "app/commands/session.h"
#include "app/commands/table_flags.h"
#include "app/report/publish.h"
#include "app/terminal/output.h"
#include "app/terminal/progress.h"
#include "base/program/program.h"
#include "workbench/eval/asking.h"
#include "workbench/eval/lineup.h"
#include "workbench/eval/verdict.h"

static const cli_flag flags[] = {
    {"model", CLI_ONE_VALUE, "MODEL", "a decider to run on --cases", 'm', true},
    {"cases", CLI_ONE_VALUE, "FILE", "as for `eligo eval`"},
    {"gates", CLI_ONE_VALUE, "FILE",
     "limits that a candidate must keep, such as \"max_forbidden: 0\""},
    {"save", CLI_ONE_VALUE, "FOLDER", "keep the results of the deciders that are run"},
    {NULL}};

typedef struct {
    const cli_args *args;
    ev_gates gates;
    ev_lineup lineup;
    el_arena arena;
} job;

/* ---- Running a decider, by way of `eligo eval` ---- */

static bool is_compare_flag(const cli_flag *flag)
{
    return el_is_listed(NULL, "model, cases, gates, save, html, threshold, json",
                        el_str_of(flag->name));
}

static const char **eval_command(job *c, const char *model)
{
    const cli_args *args = c->args;
    size_t capacity = 8, count = 0;
    for (size_t i = 0; i < args->flag_count; i++)
        capacity += 1 + args->flags[i].count;
    const char **words = el_arena_new(&c->arena, capacity, sizeof *words);
    if (!words)
        return NULL;
    words[count++] = el_own_program(&c->arena);
    words[count++] = "eval";
    words[count++] = "--output=-";
    words[count++] = el_arena_format(&c->arena, "--model=%s", model);
    for (const cli_given *given = args->flags; given < args->flags + args->flag_count; given++)
        for (size_t i = 0; !is_compare_flag(given->flag) && i < given->count; i++)
            words[count++] =
                i ? given->values[i]
                  : el_arena_format(&c->arena, "--%s=%s", given->flag->name, *given->values);
    words[count++] = "--";
    words[count++] = cli_value(args, "cases");
    assert(count < capacity); /* a NULL ends them */
    for (size_t i = 0; i < count; i++)
        if (!words[i])
            return NULL;
    return words;
}

/* Keeps the results of the latest run, if --save asks for it. */
static bool save(job *c, el_str text, el_error *err)
{
    const char *folder = cli_value(c->args, "save");
    const size_t position = c->lineup.count;
    if (!folder)
        return true;
    char *path = el_arena_format(&c->arena, "%s/%zu-%.100s.jsonl", folder, position,
                                 c->lineup.runs[position - 1].name);
    if (!path)
        return el_fail_memory(err);
    for (char *at = path + strlen(folder) + 1; *at; at++)
        *at = (char)(strchr("/\\:*?\"<>|#", *at) || *at < ' ' ? '_' : *at);
    return cli_check_output(c->args, path, (const char *const[]){"cases"}, 1, err) &&
           cli_save(path, text, err);
}

static bool run_decider(job *c, const char *model, el_error *err)
{
    const char **words = eval_command(c, model);
    cli_counter cases = {
        .noun = el_arena_format(&c->arena, "cases of candidate %zu", c->lineup.count + 1)};
    if (!words || !cases.noun)
        return el_fail_memory(err);
    const wb_observer observer = cli_observer(&cases);
    el_buffer text = {0};
    bool ok = ev_lineup_add_process(&c->lineup, &text, model, words, &observer, err);
    cli_end_count(&cases);
    ok = ok && save(c, el_buffer_str(&text), err);
    el_buffer_free(&text);
    return ok;
}

/* Checks the cases and the models' names, and does every download, before the first long run. */
static bool prepare(const job *c, el_error *err)
{
    const cli_args *args = c->args;
    cli_session session = {0};
    tb_row_mapping mapping = {0};
    ev_suite suite = {0};
    const char *cases = cli_value(args, "cases");
    bool ok = ((cases && el_path_is_regular(cases)) ||
               el_fail(err, ELIGO_ERR_ARGUMENT, "-m needs --cases, with a file on the disk")) &&
              cli_session_begin(&session, args, NULL, err) &&
              cli_read_row_mapping(&mapping, args, err) &&
              ev_suite_open(&suite, cases, cli_value(args, "labels"), &mapping,
                            (wb_observer){.notice = cli_notice}, err);
    for (size_t i = 0; ok && (session.model = cli_nth_value(args, "model", i)); i++)
        ok = cli_session_describe(&session, err);
    ev_suite_close(&suite);
    cli_row_mapping_free(&mapping);
    cli_session_end(&session);
    return ok;
}

/* ---- The command ---- */

/* --threshold overrides the file's, but a bad one is refused before the file is read. */
static bool read_gates(ev_gates *gates, const cli_args *args, el_error *err)
{
    const char *path = cli_value(args, "gates");
    double threshold = EV_DEFAULT_THRESHOLD;
    *gates = (ev_gates){.threshold = threshold, .significance = EV_DEFAULT_SIGNIFICANCE};
    if (!cli_share(&threshold, args, "threshold", err) ||
        (path && !ev_gates_read(gates, path, err)))
        return false;
    if (cli_value(args, "threshold"))
        gates->threshold = threshold;
    return true;
}

static bool gather(job *c, el_error *err)
{
    const cli_args *args = c->args;
    size_t models = 0;
    while (cli_nth_value(args, "model", models))
        models++;
    if (!(models + args->word_count) || models + args->word_count > EV_MAX_CANDIDATES ||
        (!models && cli_value(args, "cases")))
        return el_fail(
            err, ELIGO_ERR_ARGUMENT,
            "give 1 to %d candidates: files of results, or each -m MODEL with --cases FILE",
            EV_MAX_CANDIDATES);
    for (size_t i = 0; i < args->word_count; i++)
        if (!ev_lineup_add_file(&c->lineup, args->words[i], err))
            return false;
    bool ok = !models || prepare(c, err);
    for (size_t i = 0; ok && i < models; i++)
        ok = run_decider(c, cli_nth_value(args, "model", i), err);
    return ok && ev_lineup_make_names_unique(&c->lineup, err);
}

static bool run(const cli_args *args, el_error *err)
{
    static const char *const inputs[] = {"cases",  "gates",  "questions",
                                         "labels", "config", "calibration"};
    job c = {.args = args};
    ev_comparison comparison = {0};
    const bool ok =
        cli_check_output(args, cli_value(args, "html"), inputs, EL_COUNT(inputs), err) &&
        read_gates(&c.gates, args, err) && gather(&c, err) &&
        ev_compare(&comparison, c.lineup.runs, c.lineup.count, &c.gates, err) &&
        cli_publish_comparison(args, &comparison, err) &&
        (comparison.chosen || el_fail(err, ELIGO_ERR_NOT_FOUND, "nobody passes the gates"));
    ev_comparison_free(&comparison);
    ev_lineup_free(&c.lineup);
    ev_gates_free(&c.gates);
    el_arena_free(&c.arena);
    return ok;
}

const cli_command cli_compare = {
    .name = "compare",
    .summary = "Choose between deciders: by gates, then accuracy, then speed and size",
    .usage = "[RESULTS.jsonl]... [-m MODEL... --cases FILE] [--gates FILE]",
    .details = "The exit status is 1 if nobody passes the gates.\n\n"
               "  eligo compare lite.jsonl mini.jsonl --html choice.html\n"
               "  eligo compare -m d3-lite -m http://127.0.0.1:8080 --cases cases.jsonl --gates "
               "gates.yaml\n",
    .flags = {flags, cli_report_flags, cli_asking_flags, cli_question_flags, cli_table_flags,
              cli_option_flags},
    .max_words = EV_MAX_CANDIDATES,
    .run = run};
