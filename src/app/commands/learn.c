/* eligo learn */
#include "workbench/learn/learn.h"

#include <math.h>

#include "app/commands/ask_request.h"
#include "app/commands/commands.h"
#include "app/commands/part_flags.h"
#include "app/commands/session.h"
#include "app/commands/table_flags.h"
#include "app/terminal/columns.h"
#include "app/terminal/output.h"

enum { NAME_CELLS = 32 };

static const cli_flag flags[] = {
    {"output", CLI_ONE_VALUE, "NAME.learned", "the file of heads, which -m then opens", 'o'},
    {"model", CLI_ONE_VALUE, "BASE", "a local model, which stays as it is; minilm by default", 'm'},
    {"seed", CLI_ONE_VALUE, "N", "for dealing the cases into folds; 1 by default"},
    {NULL}};

static void put_share(el_buffer *rows, double share)
{
    if (isnan(share))
        el_put(rows, "\t-");
    else
        el_putf(rows, "\t%.1f%%", 100 * share);
}

static void put_row(el_buffer *rows, el_str id, const ln_score *s)
{
    cli_put_shown(rows, id, NAME_CELLS);
    el_putf(rows, "\t%zu", s->labels);
    put_share(rows, s->commonest);
    put_share(rows, s->before);
    put_share(rows, s->after);
    el_putf(rows, "\t(%.1f-%.1f)", 100 * s->interval.low, 100 * s->interval.high);
    if (!isnan(s->level_error_after))
        el_putf(rows, ", %.2f levels off", s->level_error_after);
    if (!isnan(s->level_error_before))
        el_putf(rows, " (%.2f before)", s->level_error_before);
    el_put(rows, "\n");
}

static void put_text(el_buffer *out, const ln_outcome *o, const char *path)
{
    el_buffer rows = {0};
    el_put(&rows, "question\tlabels\tcommonest label\tbefore\tafter\t(95% interval)\n");
    for (size_t i = 0; i < eligo_questions_count(o->learned.questions); i++)
        put_row(&rows, el_question_at(o->learned.questions, i).id, &o->scores[i]);
    cli_put_columns(out, &rows, "lrrrrl");
    el_putf(out,
            "\nAccuracy is on held-out cases, in %d folds. It learned from %zu cases in %.1f s.\n"
            "Use it with the same questions and -m ",
            LN_FOLDS, o->cases, o->seconds);
    cli_put_shown(out, el_str_of(path), SIZE_MAX);
    el_put(out, "\n");
}

static bool print_outcome(const ln_outcome *o, const cli_args *args, el_error *err)
{
    el_buffer text = {0};
    if (cli_wants_json(args)) {
        ln_put_outcome(&text, o, cli_value(args, "output"));
        el_put(&text, "\n");
    } else {
        put_text(&text, o, cli_value(args, "output"));
    }
    return cli_print_text(stdout, &text, err);
}

static bool check_flags(const cli_args *args, el_error *err)
{
    static const char *const inputs[] = {"questions", "labels"};
    const char *output = cli_value(args, "output");
    if (!args->word_count || !output)
        return el_fail(
            err, ELIGO_ERR_ARGUMENT,
            "give a file of labelled cases, and -o NAME.learned; see `eligo learn --help`");
    if (cli_value(args, "config") || cli_value(args, "calibration"))
        return el_fail(err, ELIGO_ERR_ARGUMENT,
                       "a base is a model alone, without --config or --calibration");
    cli_say_ignored(args, "confidence",
                    "a head gives probabilities; give it where the file is used");
    return cli_check_output(args, output, inputs, EL_COUNT(inputs), err) &&
           ln_check_output(output, err);
}

static bool learn(cli_session *session, const ev_suite *suite, const cli_args *args,
                  const cli_counter *counter, el_error *err)
{
    ln_syllabus syllabus;
    ln_outcome outcome = {0};
    size_t seed = 1;
    bool ok = ln_syllabus_of(&syllabus, suite, err) &&
              cli_count(&seed, args, "seed", UINT32_MAX, err) && cli_session_open(session, err);
    const ln_base_settings base = {
        .decider = session->decider, .name = session->model, .options = session->options};
    ok = ok && ln_learn(&outcome, &syllabus, base, seed, err);
    cli_end_count(counter);
    ok = ok && ln_save(cli_value(args, "output"), &outcome.learned, err) &&
         print_outcome(&outcome, args, err);
    ln_outcome_free(&outcome);
    ln_syllabus_free(&syllabus);
    return ok;
}

static bool run(const cli_args *args, el_error *err)
{
    cli_session session = {0};
    cli_counter counter = {.noun = "cases"};
    ev_suite_settings settings = {.path = args->word_count ? *args->words : NULL,
                                  .asks_log_again = true,
                                  .is_for_learning = true};
    ev_suite suite = {0};
    const bool ok =
        check_flags(args, err) &&
        cli_session_begin(&session, args, cli_value(args, "model") ? NULL : LN_DEFAULT_BASE, err) &&
        cli_read_suite_settings(&settings, args, &session.arena, err) &&
        ev_suite_open(&suite, &settings, cli_observer(&counter), err) &&
        learn(&session, &suite, args, &counter, err);
    ev_suite_close(&suite);
    cli_row_mapping_free(&settings.mapping);
    cli_session_end(&session);
    return ok;
}

const cli_command cli_learn = {
    .name = "learn",
    .summary = "Teach a model your questions from labelled cases, in seconds",
    .usage = "[-m BASE] --questions FILE CASES -o NAME.learned",
    .details =
        "It takes the cases that `eligo eval` does; about ten labels an option is a good "
        "start. The\ndefault base reads English text. Photos, clips and other languages need "
        "another.\n\n"
        "  eligo learn --questions triage.yaml labelled.csv -o triage.learned\n"
        "  eligo batch -m triage.learned --questions triage.yaml tickets.csv -o sorted.csv\n",
    .flags = {flags, cli_label_flags, cli_question_flags, cli_table_flags, cli_part_flags,
              cli_option_flags},
    .max_words = 1,
    .run = run};
