/* eligo batch */
#include <assert.h>
#include <inttypes.h>
#include <string.h>

#include "app/commands/ask_request.h"
#include "app/commands/commands.h"
#include "app/commands/session.h"
#include "app/commands/table_flags.h"
#include "app/report/tally.h"
#include "app/terminal/output.h"
#include "base/system.h"
#include "kit/common/errors.h"
#include "workbench/batch/columns.h"
#include "workbench/batch/journal.h"
#include "workbench/table/names.h"
#include "workbench/table/row_mapping.h"

/* Rows go to the decider in chunks that take about a second: enough to fill its forward passes,
 * while little is lost if the process is killed. */
enum { MIN_ROWS = 8, MAX_ROWS = 256, MAX_CHUNK_BYTES = 32 << 20 };

static const cli_flag flags[] = {
    {"output", CLI_ONE_VALUE, "FILE", "a .csv, .tsv or .jsonl file; by default standard output",
     'o'},
    {"probabilities", CLI_SWITCH, "", "add a column for every option"},
    {"act", CLI_ONE_VALUE, "P", "add \"action\": act if every answer is so sure, else review"},
    {"unsure", CLI_ONE_VALUE, "P", "and unsure if any is less sure than this"},
    {"rules", CLI_ONE_VALUE, "FILE", "add \"queue\", from lines like \"urgent over 0.8: today\""},
    {"resume", CLI_SWITCH, "", "go on with a run that was stopped"},
    {NULL}};

typedef struct {
    tb_row row;
    tb_request request;
    char *fault; /* NULL if it can be asked */
} item;

typedef struct {
    const cli_args *args;
    const char *input, *output;
    cli_session session;
    tb_row_mapping mapping;
    tb_table table;
    bt_columns columns;
    tb_writer writer;
    bt_journal journal;
    cli_progress progress;

    item items[MAX_ROWS];
    size_t count;
} batch;

/* ---- Before the first row ---- */

static bool read_settings(batch *b, el_error *err)
{
    static const char *const files[] = {"questions", "rules", "config", "calibration"};
    bt_columns *c = &b->columns;
    const char *rules = cli_value(b->args, "rules");
    if (!b->args->word_count && el_is_terminal(stdin))
        return el_fail(err, ELIGO_ERR_ARGUMENT,
                       "give a file or a folder; see `eligo batch --help`");
    if (!cli_check_output(b->args, b->output, files, EL_COUNT(files), err) ||
        !cli_session_begin(&b->session, b->args, NULL, err) ||
        !cli_read_row_mapping(&b->mapping, b->args, err))
        return false;
    *c = (bt_columns){.question_set = b->mapping.question_set,
                      .all_probabilities = cli_value(b->args, "probabilities"),
                      .act = -1,
                      .unsure = -1};
    return cli_share(&c->act, b->args, "act", err) &&
           cli_share(&c->unsure, b->args, "unsure", err) &&
           (!rules || (rl_queues_open(&c->queues, rules, err) &&
                       (!c->question_set || rl_queues_check(&c->queues, c->question_set, err))));
}

static void warn_about_label_columns(const batch *b)
{
    for (size_t i = 0;
         !b->mapping.state_count && i < eligo_questions_count(b->mapping.question_set); i++)
        if (tb_index_of(b->table.header, el_question_at(b->mapping.question_set, i).id) != SIZE_MAX)
            cli_say("the column \"%.*s\" has a question's name, and the model will read it; "
                    "--columns names those to read",
                    EL_SHOW(el_question_at(b->mapping.question_set, i).id));
}

static bool settle_columns(batch *b, el_error *err)
{
    bt_columns *c = &b->columns;
    c->stages = strstr(eligo_decider_info(b->session.decider), "\"kind\":\"cascade\"");
    if (c->act < 0 && el_json_get(b->session.info, "threshold"))
        c->act = el_member_number(b->session.info, "threshold");
    return c->unsure <= c->act ||
           el_fail(err, ELIGO_ERR_ARGUMENT, "--unsure needs an --act that is no lower");
}

static void hash_text(uint64_t *hash, el_str text)
{
    *hash = el_hash(el_hash(*hash, text.data, text.size), "", 1);
}

static void hash_json(uint64_t *hash, const el_json *value)
{
    el_buffer text = {0};
    el_put_json(&text, value, EL_JSON_AS_READ);
    hash_text(hash, el_buffer_str(&text));
    el_buffer_free(&text);
}

static void hash_decider(uint64_t *hash, const el_json *info)
{
    static const char *const keys[] = {"name",    "identity",  "family",
                                       "readout", "precision", "max_pixels"};
    const el_json *inner = el_json_get(info, "over");
    for (size_t i = 0; i < EL_COUNT(keys); i++)
        hash_json(hash, el_json_get(info, keys[i]));
    for (size_t i = 0; i < el_json_size(inner, EL_JSON_ARRAY); i++)
        hash_decider(hash, &inner->items[i]);
}

static bool hash_and_check(batch *b, el_error *err)
{
    static const char *const named[] = {"probabilities", "act",          "unsure",
                                        "json",          "delimiter",    "confidence",
                                        "columns",       "image-column", "video-column"};
    uint64_t *hashes = b->journal.hashes;
    const char *value;
    char *questions = NULL;
    eligo_questions_json(b->mapping.question_set, &questions, NULL);
    hash_text(&hashes[BT_SETTINGS], el_str_of(questions ? questions : ""));
    eligo_string_free(questions);
    hash_json(&hashes[BT_SETTINGS], b->columns.queues.file.root);
    for (size_t i = 0; i < EL_COUNT(named); i++) {
        for (size_t n = 0; (value = cli_nth_value(b->args, named[i], n)); n++) {
            hash_text(&hashes[BT_SETTINGS], el_str_of(named[i]));
            hash_text(&hashes[BT_SETTINGS], el_str_of(value));
        }
    }
    hash_decider(&hashes[BT_DECIDER], b->session.info);
    for (size_t i = 0; tb_folder_file(&b->table, i); i++)
        hash_json(&hashes[BT_INPUT], tb_folder_file(&b->table, i));
    return (!b->journal.checkpoint_path.size || !strcmp(b->input, "-") ||
            !el_path_is_regular(b->input) ||
            el_hash_file(&hashes[BT_INPUT], b->input, UINT64_MAX, err)) &&
           bt_check_hash(&b->journal, BT_INPUT, err) &&
           bt_check_hash(&b->journal, BT_SETTINGS, err) &&
           bt_check_hash(&b->journal, BT_DECIDER, err);
}

/* ---- Rows ---- */

/* Appends the next row to the chunk. *got is false after the last. */
static bool read_item(batch *b, bool *got, el_error *err)
{
    assert(b->count < MAX_ROWS);
    item *it = &b->items[b->count++];
    el_error fault;
    *it = (item){.request.hash_files = b->journal.checkpoint_path.size};
    const bool ok = tb_next(&it->row, &b->table, err);
    *got = ok && it->row.record;
    if (!*got) {
        el_arena_free(&b->items[--b->count].row.arena);
        return ok;
    }
    const bool valid = tb_request_of_row(&it->request, &b->mapping, &b->table, &it->row, &fault) &&
                       (b->columns.question_set ||
                        rl_queues_check(&b->columns.queues,
                                        eligo_request_question_set(it->request.request), &fault));
    it->fault = valid ? NULL : el_arena_copy(&it->row.arena, el_str_of(fault.message));
    return valid || (it->fault && fault.status != ELIGO_ERR_MEMORY) || el_fail_memory(err);
}

static void hash_item(batch *b, const item *it)
{
    uint64_t *hash = &b->journal.hashes[BT_ROWS];
    if (!b->journal.checkpoint_path.size)
        return;
    hash_json(hash, it->row.record);
    *hash = el_hash(*hash, &it->request.files_hash, sizeof it->request.files_hash);
}

static void drop_items(batch *b)
{
    for (; b->count; b->count--) {
        tb_request_free(&b->items[b->count - 1].request);
        el_arena_free(&b->items[b->count - 1].row.arena);
    }
}

static bool skip_done_rows(batch *b, el_error *err)
{
    bool got = true;
    for (uint64_t left = bt_rows_done(&b->journal); left && got; left--) {
        if (!read_item(b, &got, err))
            return false;
        if (got)
            hash_item(b, b->items);
        drop_items(b);
    }
    return bt_check_hash(&b->journal, BT_ROWS, err);
}

/* Writes the row with its answers. A network error is not the row's fault, so it stops the run
 * instead. */
static bool add_row(batch *b, const item *it, const eligo_result *result, el_error *err)
{
    const eligo_error *error = eligo_result_error(result);
    const char *fault = error ? eligo_error_message(error) : it->fault;
    if (eligo_error_status(error) == ELIGO_ERR_NETWORK)
        return el_fail_as(err, error);
    if (fault) {
        if (!b->journal.failed)
            cli_say("%s: row %" PRIu64 ": %s", b->table.name, b->journal.rows + 1, fault);
        b->journal.failed++;
    }
    tb_begin_row(&b->writer, it->row.record);
    bt_add_columns(&b->writer, &b->journal.tally, &b->columns,
                   b->columns.question_set ? b->columns.question_set
                                           : eligo_request_question_set(it->request.request),
                   fault ? NULL : result, fault);
    hash_item(b, it);
    b->journal.rows++;
    return true;
}

static bool answer_items(batch *b, el_error *err)
{
    eligo_request *requests[MAX_ROWS] = {0};
    eligo_result *results[MAX_ROWS];
    size_t count = 0, added = 0;
    for (size_t i = 0; i < b->count; i++)
        if (!b->items[i].fault)
            requests[count++] = b->items[i].request.request;
    eligo_decider_run(b->session.decider, requests, count, results);
    for (size_t next = 0; added < b->count; added++) {
        const item *it = &b->items[added];
        const eligo_result *result = NULL;
        if (!it->fault)
            result = results[next++];
        if (!add_row(b, it, result, err))
            break;
    }
    while (count)
        eligo_result_free(results[--count]);
    if (added == b->count)
        return bt_journal_write(&b->journal, &b->writer.text, err);
    const el_error cause = *err;
    if (bt_journal_write(&b->journal, &b->writer.text, err) &&
        bt_journal_end(&b->journal, false, err))
        el_error_set(err, cause.status, "%s; stopped after %" PRIu64 " rows%s", cause.message,
                     b->journal.rows,
                     b->journal.checkpoint_path.size ? ", and --resume goes on from there" : "");
    return false;
}

static bool answer_all(batch *b, el_error *err)
{
    const size_t min_rows = el_min(
        el_max(MIN_ROWS, 2 * (size_t)el_member_number(b->session.info, "concurrency")), MAX_ROWS);
    const bool media = b->table.kind == TB_FOLDER || b->mapping.count > b->mapping.state_count;
    const bool show_progress = b->journal.checkpoint_path.size || !el_is_terminal(stdout);
    bool ok = true, got = true;
    for (size_t chunk_rows = min_rows; ok && got;) {
        const uint64_t start = b->table.text.bytes;
        if (show_progress)
            cli_show_count(&b->progress, "rows", b->journal.rows, tb_fraction_done(&b->table));
        do
            ok = read_item(b, &got, err);
        while (ok && got && b->count < chunk_rows &&
               b->table.text.bytes - start < MAX_CHUNK_BYTES && tb_is_ready(&b->table));
        const double before = el_now();
        ok = ok && answer_items(b, err);
        const double seconds = el_now() - before;
        if (seconds < 1 && !media)
            chunk_rows = el_min(2 * chunk_rows, MAX_ROWS);
        else if (seconds > 4)
            chunk_rows = el_max(chunk_rows / 2, min_rows);
        drop_items(b);
    }
    cli_end_count(&b->progress);
    return ok;
}

/* ---- The command ---- */

static double rows_per_second(const bt_journal *j, double seconds)
{
    return (double)(j->rows - bt_rows_done(j)) / seconds;
}

static void put_summary_text(el_buffer *out, const bt_journal *j, double seconds)
{
    cli_put_tally(out, &j->tally);
    el_putf(out, "%" PRIu64 " row%s in %.1f s, %.1f a second\n", j->rows, j->rows == 1 ? "" : "s",
            seconds, rows_per_second(j, seconds));
}

static void put_summary_json(el_buffer *out, const bt_journal *j, double seconds)
{
    el_put(out, "{");
    el_put_member_count(out, "rows", j->rows);
    el_put_member_count(out, "failed", j->failed);
    el_put_member_double(out, "seconds", seconds);
    el_put_member_double(out, "rows_per_second", rows_per_second(j, seconds));
    el_put_member_count(out, "peak_memory_bytes", el_peak_memory());
    el_put(out, ",\"counts\":");
    bt_put_tally(out, &j->tally);
    el_put(out, "}\n");
}

/* The summary goes to standard error, as text, if the rows have gone to standard output. */
static bool print_summary(const batch *b, double seconds, el_error *err)
{
    const bt_journal *j = &b->journal;
    FILE *to = strcmp(b->output, "-") == 0 ? stderr : stdout;
    el_buffer summary = {0};
    if (to == stdout && cli_wants_json(b->args))
        put_summary_json(&summary, j, seconds);
    else
        put_summary_text(&summary, j, seconds);
    return cli_print_text(to, &summary, err) && cli_flush(err) &&
           (!j->failed || el_fail(err, ELIGO_ERR_REQUEST,
                                  "%" PRIu64 " of %" PRIu64
                                  " rows could not be answered; the column \"error\" says why",
                                  j->failed, j->rows));
}

static bool work(batch *b, el_error *err)
{
    if (!read_settings(b, err) ||
        !tb_row_mapping_open(&b->table, &b->mapping, b->input, b->output,
                             (wb_observer){.notice = cli_notice}, err) ||
        !tb_writer_open(&b->writer, &b->table, b->output, cli_value(b->args, "json"), err) ||
        !bt_journal_open(&b->journal, b->output, cli_value(b->args, "resume"), err))
        return false;
    warn_about_label_columns(b);
    if (!cli_session_open(&b->session, err) || !settle_columns(b, err) || !hash_and_check(b, err) ||
        !skip_done_rows(b, err) || !bt_journal_start(&b->journal, err))
        return false;
    bt_list_answers(&b->journal.tally, &b->columns);
    if (!b->writer.json && !b->journal.output.size) {
        tb_begin_header(&b->writer, &b->table);
        bt_add_columns(&b->writer, &b->journal.tally, &b->columns, b->columns.question_set, NULL,
                       NULL);
    }
    const double start = el_now();
    return answer_all(b, err) && bt_journal_end(&b->journal, true, err) &&
           print_summary(b, el_now() - start, err);
}

static bool run(const cli_args *args, el_error *err)
{
    batch *b = el_new(1, sizeof *b);
    if (!b)
        return el_fail_memory(err);
    b->args = args;
    b->input = args->word_count ? *args->words : "-";
    b->output = cli_value(args, "output") ? cli_value(args, "output") : "-";
    const bool ok = work(b, err);
    drop_items(b);
    bt_journal_close(&b->journal);
    tb_writer_close(&b->writer);
    rl_queues_close(&b->columns.queues);
    tb_close(&b->table);
    cli_row_mapping_free(&b->mapping);
    cli_session_end(&b->session);
    free(b);
    return ok;
}

const cli_command cli_batch = {
    .name = "batch",
    .summary = "Answer for every row of a table, or every file of a folder",
    .usage = "[-m MODEL] --questions FILE INPUT [-o OUTPUT]",
    .details =
        "The input is CSV, TSV, JSON Lines, a folder, or - for standard input. The output keeps "
        "its rows\n"
        "and columns, and adds the answers. Without questions, each JSON line is a whole "
        "request.\n\n"
        "  eligo batch --questions triage.yaml tickets.csv -o sorted.csv --act 0.9 --unsure 0.6\n"
        "  eligo batch --noul \"Is the box damaged?\" photos/\n",
    .flags = {flags, cli_question_flags, cli_table_flags, cli_model_flags, cli_option_flags},
    .max_words = 1,
    .run = run};
