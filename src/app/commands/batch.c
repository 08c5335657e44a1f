/* eligo batch */
#include "workbench/batch/batch.h"

#include <inttypes.h>
#include <string.h>

#include "app/commands/ask_request.h"
#include "app/commands/commands.h"
#include "app/commands/part_flags.h"
#include "app/commands/session.h"
#include "app/commands/table_flags.h"
#include "app/report/tally.h"
#include "app/terminal/output.h"
#include "base/system.h"
#include "workbench/finished.h"

static const cli_flag flags[] = {
    {"output", CLI_ONE_VALUE, "FILE",
     ".xlsx, .csv, .tsv, .jsonl, or .gz; by default standard output", 'o'},
    {"probabilities", CLI_SWITCH, "", "add a column for every option"},
    {"act", CLI_ONE_VALUE, "P", "add \"action\": act if every answer is so sure, else review"},
    {"unsure", CLI_ONE_VALUE, "P", "and unsure if any is less sure than this"},
    {"rules", CLI_ONE_VALUE, "FILE", "add \"queue\", from lines like \"urgent over 0.8: today\""},
    {"lazy", CLI_SWITCH, "", "ask a row only the questions that decide its queue"},
    {"resume", CLI_SWITCH, "", "go on with a run that was stopped"},
    {NULL}};

static const cli_flag agree_flags[] = {
    {"agree", CLI_ONE_VALUE, "SHARE", "teach a fast student; so many rows still get -m's answers"},
    {"agree-confidence", CLI_ONE_VALUE, "P", "with which that holds; 0.95 by default"},
    {"student", CLI_ONE_VALUE, "BASE", "the local model that it learns on; minilm by default"},
    {"keep-student", CLI_ONE_VALUE, "NAME.learned", "save it, for -m"},
    {"seed", CLI_ONE_VALUE, "N", "for drawing its samples; 1 by default"},
    {NULL}};

static void put_as_typed(el_buffer *out, const cli_args *args)
{
    static const char *const names[] = {
        "probabilities", "act",          "unsure",       "json", "delimiter", "confidence",
        "columns",       "image-column", "video-column", "lazy", "agree",     "quotes",
        "encoding",      "limit",        "sample",       "from", "to"};
    const char *value;
    for (size_t i = 0; i < EL_COUNT(names); i++)
        for (size_t n = 0; (value = cli_nth_value(args, names[i], n)); n++)
            el_putf(out, "%s%c%s%c", names[i], '\0', value, '\0');
}

static bool read_agreement(ag_settings *s, const cli_args *args, el_error *err)
{
    size_t seed = 1;
    if (!cli_value(args, "agree")) {
        cli_say_all_ignored(args, agree_flags, "there is no --agree");
        return true;
    }
    s->promise.confidence = AG_DEFAULT_CONFIDENCE;
    s->keep = cli_value(args, "keep-student");
    const bool ok = cli_share(&s->promise.share, args, "agree", err) &&
                    cli_share(&s->promise.confidence, args, "agree-confidence", err) &&
                    cli_count(&seed, args, "seed", UINT32_MAX, err);
    s->seed = seed;
    return ok && (s->promise.share > 0 || ag_check_settings(s, "", NULL, err));
}

/* Free the mapping and `typed` even after a failure. */
static bool read_settings(bt_settings *s, el_buffer *typed, const cli_args *args, el_error *err)
{
    put_as_typed(typed, args);
    s->json = cli_value(args, "json");
    s->to_terminal = wb_is_stream(s->output) && el_is_terminal(stdout);
    s->all_probabilities = cli_value(args, "probabilities");
    s->rules = cli_value(args, "rules");
    s->lazy = cli_value(args, "lazy");
    s->resume = cli_value(args, "resume");
    s->confidence = cli_value(args, "confidence");
    s->as_typed = el_buffer_str(typed);
    return el_buffer_ok(typed, err) && read_agreement(&s->agree, args, err) &&
           cli_read_row_mapping(&s->mapping, args, err) && cli_share(&s->act, args, "act", err) &&
           cli_share(&s->unsure, args, "unsure", err);
}

static void say_what_is_ignored(const cli_args *args)
{
    if (cli_has_questions(args))
        cli_say_ignored(args, "confidence", "the columns hold probabilities, and no confidence");
    else
        cli_say_ignored(args, "columns, image-column, video-column, probabilities",
                        "without question flags each line is a whole request");
}

static void put_saving(el_buffer *out, uint64_t count, const char *noun, const char *how)
{
    if (count)
        el_putf(out, "%" PRIu64 " %s%s %s\n", count, noun, count == 1 ? "" : "s", how);
}

static void put_agreement(el_buffer *out, const bt_summary *s)
{
    const ag_agreement *a = s->agreement;
    const ag_certificate *c = &a->conclusion.certificate;
    if (!a->conclusion.helps) {
        el_put(out, "No student could help, so every answer is the teacher's own.\n");
        return;
    }
    el_putf(out,
            "With %g%% confidence, at least %g%% of the rows have the teacher's answers; %" PRIu64
            " of %" PRIu64 " sampled rows would not.\n",
            100 * a->settings.promise.confidence, 100 * a->settings.promise.share, c->losses,
            c->sample);
    el_putf(out, "The student spared the teacher %" PRIu64 " rows (%.0f%%)", s->student_rows,
            100 * (double)s->student_rows / (double)s->rows);
    if (a->teacher_pace > 0)
        el_putf(out, ", which would have taken it about %.0f s",
                a->teacher_pace * (double)s->student_rows *
                    (1 - (double)s->savings.reused_rows / (double)s->rows));
    el_put(out, ".\n");
}

static void put_summary_text(el_buffer *out, const bt_summary *s)
{
    cli_put_tally(out, s->tally);
    el_putf(out, "%" PRIu64 " row%s in %.1f s, %.1f a second\n", s->rows, s->rows == 1 ? "" : "s",
            s->seconds, bt_rows_per_second(s));
    put_saving(out, s->savings.reused_rows, "row", "reused the answers of an identical row");
    put_saving(out, s->savings.reused_questions, "question",
               "reused the answer of an identical question");
    put_saving(out, s->savings.spared_questions, "question", "spared by --lazy, and left empty");
    if (s->agreement)
        put_agreement(out, s);
}

/* The summary goes to standard error, as text, if the rows have gone to standard output. */
static bool print_summary(const bt_summary *s, const cli_args *args, const char *output,
                          el_error *err)
{
    FILE *to = strcmp(output, "-") == 0 ? stderr : stdout;
    el_buffer text = {0};
    if (to == stdout && cli_wants_json(args)) {
        bt_put_summary(&text, s);
        el_put(&text, "\n");
    } else {
        put_summary_text(&text, s);
    }
    return cli_print_text(to, &text, err) && cli_flush(err) &&
           (!s->failed || el_fail(err, ELIGO_ERR_REQUEST,
                                  "%" PRIu64 " of %" PRIu64
                                  " rows could not be answered; the column \"error\" says why",
                                  s->failed, s->rows));
}

static bool answer(cli_session *session, bt_settings *settings, const cli_args *args, el_error *err)
{
    cli_counter counter = {.noun = "rows"};
    eligo_decider *base = NULL;
    ln_base_settings student = {.name = cli_value(args, "student") ? cli_value(args, "student")
                                                                   : LN_DEFAULT_BASE};
    bt_batch *batch;
    bt_summary summary;
    settings->agree.student = &student;
    bool ok = bt_open(&batch, settings, cli_observer(&counter), err);
    if (ok)
        say_what_is_ignored(args);
    /* The counter would get in the way of rows on the terminal. */
    counter.hidden = ok && !bt_is_resumable(batch) && el_is_terminal(stdout);
    if (settings->agree.promise.share > 0)
        ok = ok && cli_session_open_with(session, &base, student.name, err);
    else
        ok = ok && cli_session_open(session, err);
    student.decider = base;
    ok = ok && bt_run(&summary, batch, session->decider, err);
    cli_end_count(&counter);
    ok = ok && print_summary(&summary, args, settings->output, err);
    bt_close(batch);
    eligo_decider_close(base);
    settings->agree.student = NULL;
    return ok;
}

static bool run(const cli_args *args, el_error *err)
{
    static const char *const files[] = {"questions", "rules", "config", "calibration"};
    bt_settings settings = {.input = args->word_count ? *args->words : "-",
                            .output = cli_value(args, "output") ? cli_value(args, "output") : "-",
                            .act = -1,
                            .unsure = -1};
    cli_session session = {0};
    el_buffer typed = {0};
    if (!args->word_count && el_is_terminal(stdin))
        return el_fail(err, ELIGO_ERR_ARGUMENT,
                       "give a file or a folder; see `eligo batch --help`");
    const bool ok = cli_check_output(args, settings.output, files, EL_COUNT(files), err) &&
                    cli_session_begin(&session, args, NULL, err) &&
                    read_settings(&settings, &typed, args, err) &&
                    answer(&session, &settings, args, err);
    el_buffer_free(&typed);
    cli_row_mapping_free(&settings.mapping);
    cli_session_end(&session);
    return ok;
}

const cli_command cli_batch = {
    .name = "batch",
    .summary = "Answer for every row of a table, or every file of a folder",
    .usage = "[-m MODEL] --questions FILE INPUT [-o OUTPUT]",
    .details =
        "The input is a workbook (.xlsx), CSV, TSV, JSON, a folder, or - for standard input. The "
        "output\n"
        "keeps its rows and columns, and adds the answers. Without questions, each JSON line is a "
        "whole\n"
        "request.\n\n"
        "  eligo batch --questions triage.yaml tickets.csv -o sorted.csv --act 0.9 --unsure 0.6\n"
        "  eligo batch --noul \"Is the box damaged?\" photos/\n"
        "  eligo batch -m d3-mini --agree 95% --questions triage.yaml million.csv -o sorted.csv\n",
    .flags = {flags, agree_flags, cli_question_flags, cli_table_flags, cli_part_flags,
              cli_model_flags, cli_option_flags},
    .max_words = 1,
    .run = run};
