/* eligo compare */
#include <assert.h>
#include <string.h>

#include "app/commands/ask_request.h"
#include "app/commands/commands.h"
#include "app/commands/part_flags.h"
#include "app/commands/session.h"
#include "app/commands/table_flags.h"
#include "app/report/publish.h"
#include "app/terminal/output.h"
#include "app/terminal/progress.h"
#include "base/file.h"
#include "base/program/program.h"
#include "kit/common/orders.h"
#include "workbench/eval/lineup.h"
#include "workbench/eval/precheck.h"
#include "workbench/eval/verdict.h"

static const cli_flag flags[] = {
    {"model", CLI_ONE_VALUE, "MODEL", "a decider to run on --cases", 'm', true},
    {"questions", CLI_ONE_VALUE, "FILE", "as JSON or YAML; each further file is another wording",
     'q', true},
    {"cases", CLI_ONE_VALUE, "FILE", "as for `eligo eval`"},
    {"gates", CLI_ONE_VALUE, "FILE",
     "limits that a candidate must keep, such as \"max_forbidden: 0\""},
    {"save", CLI_ONE_VALUE, "FOLDER", "keep the results of the deciders that are run"},
    {"resume", CLI_SWITCH, "", "go on from what a stopped run kept there"},
    {NULL}};

typedef struct {
    const cli_args *args;
    ev_gates gates;
    ev_lineup lineup;
    size_t model_count;   /* the candidates that are run: each model in each wording */
    size_t wording_count; /* 1 if there are no files of questions */
    const char *models[EV_MAX_CANDIDATES];
    const char *names[EV_MAX_CANDIDATES]; /* of those that are run */
    const char *saved[EV_MAX_CANDIDATES]; /* where --save keeps their results, or NULL */
    el_arena arena;
} job;

/* ---- Running a decider, by way of `eligo eval` ---- */

static bool is_compare_flag(const cli_flag *flag)
{
    return el_is_listed(NULL, "model, questions, cases, gates, save, resume, html, threshold, json",
                        el_str_of(flag->name));
}

static const char *wording_of(const job *c, size_t index)
{
    return cli_nth_value(c->args, "questions", index % c->wording_count);
}

static const char **eval_command(job *c, size_t index)
{
    const cli_args *args = c->args;
    const char *output = c->saved[index];
    size_t capacity = 10, count = 0;
    for (size_t i = 0; i < args->flag_count; i++)
        capacity += 1 + args->flags[i].count;
    const char **words = el_arena_new(&c->arena, capacity, sizeof *words);
    if (!words)
        return NULL;
    words[count++] = el_own_program(&c->arena);
    words[count++] = "eval";
    words[count++] = "--tee";
    if (output)
        words[count++] = el_arena_format(&c->arena, "--output=%s", output);
    if (cli_value(args, "resume"))
        words[count++] = "--resume";
    words[count++] = el_arena_format(&c->arena, "--model=%s", c->models[index]);
    if (wording_of(c, index))
        words[count++] = el_arena_format(&c->arena, "--questions=%s", wording_of(c, index));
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

/* Names the file in which --save keeps the results of the model at `index`, and checks it. */
static bool name_saved_file(job *c, size_t index, el_error *err)
{
    const char *folder = cli_value(c->args, "save");
    if (!folder)
        return true;
    char *path = el_arena_format(&c->arena, "%s/%zu-%.100s.jsonl", folder,
                                 c->args->word_count + index + 1, c->names[index]);
    if (!path)
        return el_fail_memory(err);
    for (char *at = path + strlen(folder) + 1; *at; at++)
        *at = (char)(strchr("/\\:*?\"<>|#", *at) || *at < ' ' ? '_' : *at);
    c->saved[index] = path;
    return cli_check_output(c->args, path, (const char *const[]){"cases"}, 1, err) &&
           cli_check_writable(path, err);
}

static bool run_decider(job *c, size_t index, el_error *err)
{
    const char *source = c->wording_count > 1 ? c->names[index] : c->models[index];
    const char **words = eval_command(c, index);
    cli_counter cases = {
        .noun = el_arena_format(&c->arena, "cases of candidate %zu", c->lineup.count + 1)};
    if (!words || !cases.noun)
        return el_fail_memory(err);
    const wb_observer observer = cli_observer(&cases);
    const bool ok = ev_lineup_add_process(&c->lineup, source, words, &observer, err);
    if (c->wording_count > 1)
        c->lineup.runs[c->lineup.count - 1].name = source;
    cli_end_count(&cases);
    return ok;
}

/* ---- Before the first long run ---- */

/* The gates' incumbent must be a candidate. If two share a name, the check waits until they have
 * been renamed. */
static bool check_incumbent(const job *c)
{
    const size_t files = c->lineup.count, count = files + c->model_count;
    const char *names[EV_MAX_CANDIDATES];
    for (size_t i = 0; i < count; i++)
        names[i] = i < files ? c->lineup.runs[i].name : c->names[i - files];
    for (size_t i = 0; c->gates.incumbent && i < count; i++) {
        if (strcmp(names[i], c->gates.incumbent) == 0)
            return true;
        for (size_t k = 0; k < i; k++)
            if (strcmp(names[i], names[k]) == 0)
                return true;
    }
    return !c->gates.incumbent || ev_refuse_incumbent(&c->gates, *c->names);
}

/* Each wording must be able to pair with the first. */
static bool check_cases(job *c, el_error *err)
{
    const cli_args *args = c->args;
    ev_suite_settings settings = {.path = cli_value(args, "cases"), .asks_log_again = true};
    ev_run first = {0};
    size_t orders = 1;
    bool ok = ((settings.path && el_path_is_regular(settings.path)) ||
               el_fail(err, ELIGO_ERR_ARGUMENT, "-m needs --cases, with a file on the disk")) &&
              cli_count(&orders, args, "orders", EL_MAX_ORDERS, err) &&
              cli_read_suite_settings(&settings, args, &c->arena, err);
    for (size_t i = 0; ok && i < c->wording_count; i++) {
        ev_suite suite = {0};
        ev_run other = {0};
        if (i) {
            eligo_questions_free(settings.mapping.question_set);
            ok = cli_read_nth_questions(&settings.mapping.question_set, args, i, err);
        }
        ok = ok && ev_suite_open(&suite, &settings, (wb_observer){0}, err) &&
             ev_check_before_running(i ? &other : &first, &suite, &c->gates, orders,
                                     i ? &first : c->lineup.runs, i ? 1 : c->lineup.count, err);
        if (!ok && i)
            el_error_prefix(err, "%s needs the ids, types and options of the first wording",
                            wording_of(c, i));
        first.name = wording_of(c, 0);
        ev_run_free(&other);
        ev_suite_close(&suite);
    }
    ev_run_free(&first);
    cli_row_mapping_free(&settings.mapping);
    return ok;
}

static bool name_candidate(job *c, size_t index, const cli_session *session, el_error *err)
{
    const char *name = session->description.name, *wording = wording_of(c, index);
    c->models[index] = el_arena_copy(&c->arena, el_str_of(session->model));
    if (c->wording_count == 1)
        c->names[index] = el_arena_copy(&c->arena, el_str_of(name));
    else if (c->wording_count == c->model_count)
        c->names[index] = wording;
    else
        c->names[index] = el_arena_format(&c->arena, "%s with %s", name, wording);
    return (c->models[index] && c->names[index]) || el_fail_memory(err);
}

/* Checks the cases, the gates, the models' names and the paths, and does every download. */
static bool prepare(job *c, el_error *err)
{
    cli_session session;
    bool ok = cli_session_begin(&session, c->args, NULL, err) && check_cases(c, err);
    for (size_t i = 0; ok && i < c->model_count; i++) {
        const char *given = cli_nth_value(c->args, "model", i / c->wording_count);
        session.model = given ? given : session.model;
        ok = cli_session_describe(&session, err) && name_candidate(c, i, &session, err) &&
             name_saved_file(c, i, err);
    }
    cli_session_end(&session);
    return ok && check_incumbent(c);
}

static void say_what_is_ignored(const cli_args *args)
{
    static const char reason[] = "saved results are compared as they are; it is for -m";
    const cli_flag *const lists[] = {cli_label_flags, cli_asking_flags, CLI_INLINE_QUESTION_FLAGS,
                                     cli_table_flags, cli_part_flags,   cli_option_flags};
    for (size_t i = 0; i < EL_COUNT(lists); i++)
        cli_say_all_ignored(args, lists[i], reason);
    cli_say_ignored(args, "questions, save, resume", reason);
}

static uint64_t sum_of_wordings(const ev_run *run)
{
    uint64_t sum = 0;
    for (size_t i = 0; i < run->count; i++)
        sum += el_hash(EL_HASH_START, run->cases[i].questions.data, run->cases[i].questions.size);
    return sum;
}

static bool is_worded_otherwise(const ev_run *a, const ev_run *b)
{
    return !a->is_version_1 && !b->is_version_1 && a->count == b->count &&
           sum_of_wordings(a) != sum_of_wordings(b);
}

/* With -m, `eligo eval` has warned about the cases already. Otherwise the first file speaks for
 * all, since they must have the same cases. */
static bool warn_about_files(const job *c, el_error *err)
{
    const ev_lineup *lineup = &c->lineup;
    const char *old = NULL;
    for (size_t i = 0; i < lineup->count; i++)
        if (lineup->runs[i].is_version_1)
            old = lineup->sources[i];
    if (old && lineup->count > 1)
        cli_say("%s has no hashes of photos and clips, so nothing shows that any are the same in "
                "all runs; `eligo eval` now records them",
                old);
    for (size_t i = 1; i < lineup->count && c->wording_count == 1; i++)
        if (is_worded_otherwise(&lineup->runs[i], lineup->runs))
            cli_say("%s asks in other words than %s, so they differ in more than the decider",
                    lineup->sources[i], lineup->sources[0]);
    return c->model_count ||
           ev_warn_about_cases(lineup->runs, &(wb_observer){.notice = cli_notice}, err);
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
    cli_say_if_legacy(path, gates->file.is_legacy);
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
    for (c->wording_count = 1; cli_nth_value(args, "questions", c->wording_count);)
        c->wording_count++;
    if (c->wording_count > 1 &&
        cli_value(args, "cases")) /* of the default model, if there is no -m */
        models = el_max(models, 1) * c->wording_count;
    if (!(models + args->word_count) || models + args->word_count > EV_MAX_CANDIDATES ||
        (!models && cli_value(args, "cases")))
        return el_fail(
            err, ELIGO_ERR_ARGUMENT,
            "give 1 to %d candidates: files of results, or each -m MODEL with --cases FILE",
            EV_MAX_CANDIDATES);
    if (models && cli_value(args, "resume") && !cli_value(args, "save"))
        return el_fail(err, ELIGO_ERR_ARGUMENT, "--resume needs the folder that --save named");
    c->model_count = models;
    if (!models)
        say_what_is_ignored(args);
    for (size_t i = 0; i < args->word_count; i++)
        if (!ev_lineup_add_file(&c->lineup, args->words[i], err))
            return false;
    bool ok = !models || prepare(c, err);
    for (size_t i = 0; ok && i < models; i++)
        ok = run_decider(c, i, err);
    return ok && ev_lineup_make_names_unique(&c->lineup, err) && warn_about_files(c, err);
}

static bool run(const cli_args *args, el_error *err)
{
    static const char *const inputs[] = {"cases",  "gates",  "questions",
                                         "labels", "config", "calibration"};
    job c = {.args = args};
    ev_comparison comparison = {0};
    const bool ok =
        cli_check_output(args, cli_value(args, "html"), inputs, EL_COUNT(inputs), err) &&
        cli_check_writable(cli_value(args, "html"), err) && read_gates(&c.gates, args, err) &&
        gather(&c, err) && ev_compare(&comparison, c.lineup.runs, c.lineup.count, &c.gates, err) &&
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
    .summary = "Choose between deciders or wordings: by gates, then accuracy, then speed and size",
    .usage = "[RESULTS.jsonl]... [-m MODEL... --cases FILE] [--gates FILE]",
    .details = "The exit status is 1 if nobody passes the gates.\n\n"
               "  eligo compare lite.jsonl mini.jsonl --html choice.html\n"
               "  eligo compare -m d3-lite -q short.yaml -q long.yaml --cases labelled.csv\n"
               "  eligo compare -m d3-lite -m http://127.0.0.1:8080 --cases cases.jsonl --gates "
               "gates.yaml\n",
    .flags = {flags, cli_report_flags, cli_label_flags, cli_asking_flags, CLI_INLINE_QUESTION_FLAGS,
              cli_table_flags, cli_part_flags, cli_option_flags},
    .max_words = EV_MAX_CANDIDATES,
    .run = run};
