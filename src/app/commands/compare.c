/* eligo compare */
#include <assert.h>
#include <inttypes.h>
#include <string.h>

#include "app/commands/ask_request.h"
#include "app/commands/commands.h"
#include "app/report/publish.h"
#include "app/terminal/output.h"
#include "base/process.h"
#include "base/program/program.h"
#include "workbench/eval/asking.h"
#include "workbench/eval/run_decider.h"
#include "workbench/eval/verdict.h"

enum { MAX_CANDIDATES = 64 };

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
    ev_run runs[MAX_CANDIDATES];
    const char *sources[MAX_CANDIDATES];
    size_t count;
    el_arena arena;
} comparison;

/* ---- Running a decider, in a process of its own so that its peak memory is its own ---- */

static bool is_compare_flag(const cli_flag *flag)
{
    return el_is_listed(NULL, "model, cases, gates, save, html, threshold, json",
                        el_str_of(flag->name));
}

static const char **eval_command(comparison *c, const char *model)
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

static bool take_lines(ev_run *run, el_buffer *text, el_process *process, const char *noun,
                       el_error *err)
{
    cli_progress progress = {0};
    char block[256];
    bool ok = true;
    for (size_t got = sizeof block, start = 0; ok && got == sizeof block;) {
        cli_show_count(&progress, noun, run->count, -1);
        ok = el_process_read(process, block, sizeof block, &got, err);
        el_put_str(text, (el_str){block, ok ? got : 0});
        ok = ok && el_buffer_ok(text, err);
        for (const char *end; ok && (end = strchr(text->data + start, '\n'));
             start = (size_t)(end + 1 - text->data))
            ok = ev_read_line(run, (el_str){text->data + start, (size_t)(end - text->data) - start},
                              err);
    }
    cli_end_count(&progress);
    return ok;
}

static bool refuse_failed(const el_process *process, const char *model, el_error *err)
{
    el_str last = el_str_of("it ended without a message, as when the system runs out of memory");
    for (el_str rest = el_process_messages(process); rest.size;)
        last = el_str_next(&rest, '\n');
    const size_t prefix = el_str_starts(last, "eligo: ") ? strlen("eligo: ") : 0;
    return el_fail(err, ELIGO_ERR_IO, "%s: %.*s", model, (int)(last.size - prefix),
                   last.data + prefix);
}

static bool save(comparison *c, const ev_run *run, el_str text, el_error *err)
{
    const char *folder = cli_value(c->args, "save");
    char *path =
        folder ? el_arena_format(&c->arena, "%s/%zu-%.100s.jsonl", folder, c->count, run->name)
               : NULL;
    if (!path)
        return !folder || el_fail_memory(err);
    for (char *at = path + strlen(folder) + 1; *at; at++)
        *at = (char)(strchr("/\\:*?\"<>|#", *at) || *at < ' ' ? '_' : *at);
    return cli_check_output(c->args, path, (const char *const[]){"cases"}, 1, err) &&
           cli_save(path, text, err);
}

static bool run_decider(comparison *c, const char *model, el_error *err)
{
    ev_run *run = &c->runs[c->count];
    const char **words = eval_command(c, model),
               *noun = el_arena_format(&c->arena, "cases of candidate %zu", c->count + 1);
    el_process *process = NULL;
    el_buffer text = {0};
    bool succeeded;
    c->sources[c->count++] = model;
    const bool ok = ((words && noun) || el_fail_memory(err)) &&
                    el_process_start(&process, &(el_command){.words = words}, err) &&
                    take_lines(run, &text, process, noun, err) &&
                    el_process_wait(process, &succeeded, err) &&
                    ((succeeded && run->ended) || refuse_failed(process, model, err)) &&
                    save(c, run, el_buffer_str(&text), err);
    el_process_close(process);
    el_buffer_free(&text);
    return ok;
}

/* Checks the cases and the models' names, and does every download, before the first long run. */
static bool prepare(const comparison *c, el_error *err)
{
    const cli_args *args = c->args;
    cli_session session = {0};
    tb_row_mapping mapping = {0};
    ev_suite suite = {0};
    const char *cases = cli_value(args, "cases");
    bool ok = ((cases && el_path_is_regular(cases)) ||
               el_fail(err, ELIGO_ERR_ARGUMENT, "-m needs --cases, with a file on the disk")) &&
              cli_session_begin(&session, args, NULL, err) &&
              tb_row_mapping_read(&mapping, args, err) &&
              ev_suite_open(&suite, cases, cli_value(args, "labels"), &mapping, err);
    for (size_t i = 0; ok && (session.model = cli_nth_value(args, "model", i)); i++)
        ok =
            cli_session_describe(&session, &session.info, &session.arena, ELIGO_FETCH_MISSING, err);
    ev_suite_close(&suite);
    tb_row_mapping_free(&mapping);
    cli_session_end(&session);
    return ok;
}

/* ---- The command ---- */

/* Runs that share a name are renamed to their files or models' paths. If those clash too, their
 * positions are added. */
static bool make_names_unique(comparison *c, el_error *err)
{
    for (int round = 0; round < 2; round++) {
        bool shared[MAX_CANDIDATES] = {false};
        for (size_t i = 0; i < c->count; i++)
            for (size_t j = 0; j < c->count; j++)
                shared[i] |= i != j && strcmp(c->runs[i].name, c->runs[j].name) == 0;
        for (size_t i = 0; i < c->count; i++) {
            if (shared[i])
                c->runs[i].name = round
                                      ? el_arena_format(&c->arena, "%s (%zu)", c->sources[i], i + 1)
                                      : c->sources[i];
            if (!c->runs[i].name)
                return el_fail_memory(err);
        }
    }
    return true;
}

static bool gather(comparison *c, el_error *err)
{
    const cli_args *args = c->args;
    size_t models = 0;
    while (cli_nth_value(args, "model", models))
        models++;
    if (!(models + args->word_count) || models + args->word_count > MAX_CANDIDATES ||
        (!models && cli_value(args, "cases")))
        return el_fail(
            err, ELIGO_ERR_ARGUMENT,
            "give 1 to %d candidates: files of results, or each -m MODEL with --cases FILE",
            MAX_CANDIDATES);
    for (size_t i = 0; i < args->word_count; i++) {
        ev_run *run = &c->runs[c->count];
        c->sources[c->count++] = args->words[i];
        if (!ev_read_file(run, args->words[i], err))
            return false;
        if (run->not_attempted)
            return el_fail(err, ELIGO_ERR_REQUEST,
                           "%s: %" PRIu64 " cases were not attempted; run `eligo eval` again",
                           args->words[i], run->not_attempted);
    }
    bool ok = !models || prepare(c, err);
    for (size_t i = 0; ok && i < models; i++)
        ok = run_decider(c, cli_nth_value(args, "model", i), err);
    return ok && make_names_unique(c, err);
}

static bool run(const cli_args *args, el_error *err)
{
    static const char *const inputs[] = {"cases",  "gates",  "questions",
                                         "labels", "config", "calibration"};
    comparison c = {
        .args = args,
        .gates = {.threshold = EV_DEFAULT_THRESHOLD, .significance = EV_DEFAULT_SIGNIFICANCE}};
    const char *gates = cli_value(args, "gates");
    ev_comparison result = {0};
    const bool ok =
        cli_check_output(args, cli_value(args, "html"), inputs, EL_COUNT(inputs), err) &&
        cli_share(&c.gates.threshold, args, "threshold", err) &&
        (!gates || ev_gates_read(&c.gates, gates, err)) &&
        cli_share(&c.gates.threshold, args, "threshold", err) && gather(&c, err) &&
        ev_compare(&result, c.runs, c.count, &c.gates, err) &&
        cli_publish_comparison(args, &result, err) &&
        (result.chosen || el_fail(err, ELIGO_ERR_NOT_FOUND, "nobody passes the gates"));
    ev_comparison_free(&result);
    for (size_t i = 0; i < c.count; i++)
        ev_run_free(&c.runs[i]);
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
    .flags = {flags, cli_report_flags, ev_asking_flags, cli_question_flags, tb_row_mapping_flags,
              cli_option_flags},
    .max_words = MAX_CANDIDATES,
    .run = run};
