#include "workbench/batch/batch.h"

#include <assert.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/encoding.h"
#include "base/system.h"
#include "kit/common/describe.h"
#include "kit/common/errors.h"
#include "workbench/batch/answer_cache.h"
#include "workbench/batch/asker.h"
#include "workbench/batch/binding.h"
#include "workbench/batch/columns.h"
#include "workbench/batch/lazy.h"
#include "workbench/outage.h"
#include "workbench/table/answer_columns.h"
#include "workbench/table/layout.h"
#include "workbench/table/names.h"

/* Rows go to the decider in chunks that take about a second: enough to fill its forward passes,
 * while little is lost if the process is killed. */
enum { MIN_ROWS = 8, MAX_CHUNK_BYTES = 32 << 20 };

typedef struct {
    tb_row row;
    tb_request request;
    char *fault; /* NULL if it can be asked */
    bt_digest digest;
    const bt_answer *answer; /* its own, an earlier item's or the cache's; NULL with a fault */
    bt_answer own;
} item;

struct bt_batch {
    bt_settings settings;
    wb_observer observer;
    tb_table table;
    bt_columns columns;
    tb_writer writer;
    bt_journal journal;
    bt_asker asker;
    bt_answer_cache cache;
    ag_agreement agreement;
    el_description description;
    el_arena arena;

    item items[BT_MAX_ROWS];
    size_t count, bytes;
    size_t repeats;     /* the items whose requests came before */
    const item *outage; /* the first that failed because the decider has stopped working */

    bool reads_columns_lazily;
    bool explained_columns, warned_of_calibration;
    tb_warned warned;
};

static bool has_student(const bt_batch *b)
{
    return b->settings.agree.promise.share > 0;
}

/* What rules read: a row's own columns, or a whole request's state. */
static const el_json *columns_of(const bt_batch *b, const item *it)
{
    return b->columns.question_set ? it->row.record : it->request.state;
}

/* ---- Before the first row ---- */

/* A label or an earlier answer in the state gives the answer away. */
static bool warn_of_answers_in_state(const bt_batch *b, const el_json *first, el_error *err)
{
    const tb_row_mapping *mapping = &b->settings.mapping;
    tb_name_index questions = {0};
    tb_answer_columns earlier = {0};
    const bool ok =
        (tb_index_questions(&questions, mapping->question_set) || el_fail_memory(err)) &&
        tb_find_answer_columns(&earlier, first, mapping->question_set, err);
    if (earlier.count)
        wb_notice(&b->observer,
                  "%s holds the answers of an earlier run, and the model will read those too; "
                  "--columns names the columns to read",
                  b->table.name);
    for (size_t i = 0; ok && !earlier.count && i < first->count; i++)
        if (tb_look_up(&questions, el_json_key(first, i)) != SIZE_MAX)
            wb_notice(&b->observer,
                      "the column \"%.*s\" has a question's name, and the model will read it; "
                      "--columns names those to read",
                      EL_SHOW(el_json_key(first, i)));
    tb_answer_columns_free(&earlier);
    tb_name_index_free(&questions);
    return ok;
}

static bool explain_columns(bt_batch *b, const el_json *first, el_error *err)
{
    const tb_row_mapping *mapping = &b->settings.mapping;
    b->explained_columns = true;
    if (!mapping->question_set || b->table.kind == TB_FOLDER)
        return true;
    return tb_explain_layout(mapping, first, false, &b->observer, err) &&
           (mapping->state_count || warn_of_answers_in_state(b, first, err));
}

static bool read_rules(bt_columns *c, const char *path, const wb_observer *observer, el_error *err)
{
    if (!path)
        return true;
    const bool ok = rl_queues_open(&c->queues, path, err);
    if (c->queues.file.is_legacy)
        wb_notice(observer, EL_LEGACY_NOTICE, path);
    return ok && (!c->question_set || rl_queues_check(&c->queues, c->question_set, err));
}

static bool check_agreement(const bt_batch *b, el_error *err)
{
    const bt_settings *s = &b->settings;
    if (s->lazy)
        return el_fail(err, ELIGO_ERR_ARGUMENT,
                       "--lazy does not go with --agree, whose student learns every question");
    if (s->act >= 0 || s->rules)
        wb_notice(&b->observer,
                  "--agree promises the teacher's answers, and not its probabilities; "
                  "on a student's rows, --act and --rules go by the student's own");
    return ag_check_settings(&s->agree, s->input, s->mapping.question_set, err);
}

bool bt_open(bt_batch **batch, const bt_settings *s, wb_observer observer, el_error *err)
{
    bt_batch *b = *batch = el_new(1, sizeof *b);
    if (!b)
        return el_fail_memory(err);
    b->settings = *s;
    b->observer = observer;
    b->columns = (bt_columns){.question_set = s->mapping.question_set,
                              .all_probabilities = s->all_probabilities,
                              .names_answerer = s->agree.promise.share > 0,
                              .act = s->act,
                              .unsure = s->unsure};
    return (!has_student(b) || check_agreement(b, err)) &&
           read_rules(&b->columns, s->rules, &b->observer, err) &&
           (!s->lazy || bt_check_lazy_settings(&b->columns, &b->observer, err)) &&
           tb_row_mapping_open(&b->table, &b->settings.mapping, s->input, s->output, observer,
                               err) &&
           (!b->table.header || rl_queues_check_record(&b->columns.queues, s->mapping.question_set,
                                                       b->table.header, true, err)) &&
           tb_writer_open(&b->writer, &b->table, s->output, s->json, err) &&
           bt_journal_open(&b->journal, s->output, b->writer.pack, s->resume, err);
}

bool bt_is_resumable(const bt_batch *b)
{
    return b->journal.checkpoint_path.size;
}

static bool settle_columns(bt_batch *b, el_error *err)
{
    bt_columns *c = &b->columns;
    const double threshold = el_threshold_of(&b->description);
    c->stages = el_has_stages(&b->description);
    if (has_student(b) && !isnan(threshold))
        return el_fail(err, ELIGO_ERR_ARGUMENT,
                       "the calibration's threshold would not hold for a student's answers; run "
                       "--agree without it");
    if (c->act >= 0 && c->act < threshold)
        wb_notice(&b->observer, "--act is under the calibration's threshold, so its guarantee "
                                "does not hold");
    if (c->act < 0 && !isnan(threshold)) {
        c->act = threshold;
        c->calibrated = b->asker.decider;
    }
    return c->unsure <= c->act ||
           el_fail(err, ELIGO_ERR_ARGUMENT, "--unsure needs an --act that is no lower");
}

/* ---- Rows ---- */

static void warn_about_request(bt_batch *b, const item *it)
{
    const char *caveat =
        b->warned_of_calibration
            ? NULL
            : eligo_decider_caveat(b->asker.decider,
                                   eligo_request_question_set(it->request.request));
    if (caveat)
        wb_notice(&b->observer, "%s", caveat);
    /* Shared questions need one look only. */
    b->warned_of_calibration |= caveat || b->columns.question_set;
    tb_warn_about_request(&b->warned, &it->request, !b->columns.question_set, b->description.remote,
                          &b->observer);
}

/* Appends the next row to the chunk. *got is false after the last. */
static bool read_item(bt_batch *b, bool *got, el_error *err)
{
    assert(b->count < BT_MAX_ROWS);
    item *it = &b->items[b->count++];
    el_error fault;
    *it = (item){.request = {.hash_files = b->journal.checkpoint_path.size,
                             .finds_outside_files = b->description.remote}};
    const bool ok = tb_next(&it->row, &b->table, err);
    *got = ok && it->row.record;
    if (!*got) {
        el_arena_free(&b->items[--b->count].row.arena);
        return ok;
    }
    b->bytes += el_json_text_size(it->row.record, true);
    if (!b->explained_columns && !it->row.fault && !explain_columns(b, it->row.record, err))
        return false;
    const bool valid =
        tb_request_of_row(&it->request, &b->settings.mapping, &b->table, &it->row, &fault) &&
        (b->columns.question_set ||
         rl_queues_check(&b->columns.queues, eligo_request_question_set(it->request.request),
                         &fault)) &&
        rl_queues_check_record(&b->columns.queues, eligo_request_question_set(it->request.request),
                               columns_of(b, it), false, &fault);
    if (valid)
        warn_about_request(b, it);
    it->fault = valid ? NULL : el_arena_copy(&it->row.arena, el_str_of(fault.message));
    return valid || (it->fault && fault.status != ELIGO_ERR_MEMORY) || el_fail_memory(err);
}

static void hash_item(bt_batch *b, const item *it)
{
    uint64_t *hash = &b->journal.hashes[BT_ROWS];
    if (!b->journal.checkpoint_path.size)
        return;
    bt_hash_json(hash, it->row.record);
    *hash = el_hash(*hash, &it->request.files_hash, sizeof it->request.files_hash);
}

static void drop_items(bt_batch *b)
{
    b->outage = NULL;
    b->bytes = 0;
    for (b->repeats = 0; b->count; b->count--) {
        bt_answer_free(&b->items[b->count - 1].own);
        tb_request_free(&b->items[b->count - 1].request);
        el_arena_free(&b->items[b->count - 1].row.arena);
    }
}

static bool skip_done_rows(bt_batch *b, el_error *err)
{
    bool got = true;
    for (uint64_t left = bt_rows_done(&b->journal); left && got; left--) {
        if (!read_item(b, &got, err))
            return false;
        if (got)
            hash_item(b, b->items);
        drop_items(b);
    }
    return bt_check_hash(&b->journal, BT_ROWS, b->journal.hashes[BT_ROWS], err);
}

/* ---- Identical rows ---- */

static bool is_asked(const item *it)
{
    return it->answer == &it->own;
}

/* Points the chunk's last item at the answer that an identical row has or will get, if any. */
static bool find_answer(bt_batch *b, el_error *err)
{
    item *it = &b->items[b->count - 1];
    eligo_error *error = NULL;
    if (it->fault)
        return true;
    if (!el_check(eligo_request_digest(it->request.request, it->digest.bytes, &error), &error, err))
        return false;
    if (b->reads_columns_lazily) { /* which questions it is asked depends on its other columns too
                                    */
        uint64_t hash = EL_HASH_START;
        bt_hash_json(&hash, it->row.record);
        for (size_t i = 0; i < sizeof hash; i++)
            it->digest.bytes[i] ^= (unsigned char)(hash >> 8 * i);
    }
    it->answer = bt_answer_cache_find(&b->cache, &it->digest);
    for (const item *earlier = b->items; !it->answer && earlier < it; earlier++)
        if (bt_same_digest(&earlier->digest, &it->digest))
            it->answer = earlier->answer;
    if (it->answer)
        b->repeats++;
    else
        it->answer = &it->own;
    return true;
}

/* Whether asking again would give the same. A fallback or any other failure may be passing, and a
 * message about a photo names its file, which an identical row need not share. */
static bool is_reusable(const item *it)
{
    const eligo_status status = it->answer->status;
    if (status == ELIGO_OK)
        return !it->answer->fallback;
    return !eligo_request_medium_count(it->request.request) &&
           (status == ELIGO_ERR_REQUEST || status == ELIGO_ERR_TOO_LONG ||
            status == ELIGO_ERR_UNSUPPORTED);
}

static wb_outcome outcome_of(const bt_batch *b, const item *it)
{
    return it->answer ? wb_outcome_of(it->answer->status, &b->description) : WB_SETTLED;
}

/* Asks the first of identical rows, and then any others that cannot reuse what it got. */
static bool ask_items(bt_batch *b, el_error *err)
{
    bt_asked_row rows[BT_MAX_ROWS];
    size_t count = 0;
    for (item *it = b->items; it < b->items + b->count; it++)
        if (is_asked(it))
            rows[count++] = (bt_asked_row){
                .request = it->request.request, .digest = &it->digest, .answer = &it->own};
    if ((has_student(b) && !ag_answer(&b->agreement, rows, &count, err)) ||
        !bt_ask(&b->asker, rows, count, err))
        return false;
    count = 0;
    for (item *it = b->items; it < b->items + b->count && outcome_of(b, it) != WB_OUTAGE; it++) {
        if (!it->answer || is_asked(it) || is_reusable(it))
            continue;
        it->answer = &it->own;
        rows[count++] = (bt_asked_row){
            .request = it->request.request, .record = columns_of(b, it), .answer = &it->own};
    }
    return bt_ask(&b->asker, rows, count, err);
}

/* ---- Outages ---- */

static bool is_decider_answering(const bt_batch *b, const item *failed)
{
    eligo_request *probe = NULL;
    for (const item *it = b->items; it < b->items + b->count; it++)
        if (it->answer && it->answer->status == ELIGO_OK)
            probe = it->request.request;
    return wb_is_answering(b->asker.decider, &b->description, probe,
                           eligo_request_question_set(failed->request.request));
}

/* A suspect failure is the row's own if it recurs between two requests that are answered. */
static bool find_outage(bt_batch *b, el_error *err)
{
    for (item *it = b->items; !b->outage && it < b->items + b->count; it++) {
        bool works = outcome_of(b, it) == WB_SETTLED;
        if (outcome_of(b, it) == WB_SUSPECT && is_decider_answering(b, it)) {
            const bt_asked_row row = {
                .request = it->request.request, .record = columns_of(b, it), .answer = &it->own};
            assert(is_asked(it));
            bt_answer_free(&it->own);
            if (!bt_ask(&b->asker, &row, 1, err))
                return false;
            works = outcome_of(b, it) == WB_SETTLED ||
                    (outcome_of(b, it) == WB_SUSPECT && is_decider_answering(b, it));
        }
        if (!works)
            b->outage = it;
    }
    return true;
}

/* Afterwards no item's answer is valid. */
static void remember_answers(bt_batch *b)
{
    for (item *it = b->items; it < b->items + b->count; it++)
        if (is_asked(it) && is_reusable(it))
            bt_answer_cache_add(&b->cache, &it->digest, &it->own);
}

/* ---- Answering ---- */

static void count_savings(bt_batch *b, const item *it)
{
    bt_savings *savings = &b->journal.savings;
    savings->reused_rows += !is_asked(it);
    if (it->answer->status != ELIGO_OK)
        return;
    savings->spared_questions += bt_answer_count_unasked(it->answer);
    if (is_asked(it))
        savings->reused_questions += bt_count_twins(&b->asker, it->answer);
}

static void add_row(bt_batch *b, const item *it)
{
    const char *fault = it->answer ? it->answer->fault : it->fault;
    if (it->answer)
        count_savings(b, it);
    if (fault) {
        if (!b->journal.failed)
            wb_notice(&b->observer, "%s: row %" PRIu64 ": %s", b->table.name, b->journal.rows + 1,
                      fault);
        b->journal.failed++;
    }
    tb_begin_row(&b->writer, &it->row);
    bt_add_columns(&b->writer, &b->journal.tally, &b->columns, it->request.request,
                   columns_of(b, it), fault ? NULL : it->answer, fault);
    hash_item(b, it);
    b->journal.rows++;
}

/* Shows as '?' what a terminal would act on. Tabs and line ends stay. */
static void make_printable(el_buffer *text)
{
    size_t size = 0;
    for (size_t at = 0, length; at < text->size; at += length) {
        uint32_t code = 0;
        length = el_max(el_utf8_decode(text->data + at, text->size - at, &code), 1);
        const bool is_layout =
            code == '\t' || code == '\n' || (code == '\r' && text->data[at + 1] == '\n');
        if (el_is_control(code) && !is_layout) {
            text->data[size++] = '?';
        } else {
            memmove(text->data + size, text->data + at, length);
            size += length;
        }
    }
    el_buffer_cut(text, size);
}

static bool refuse_to_go_on(bt_batch *b, el_error *err)
{
    const bt_answer *cause = b->outage->answer;
    const bool resumable = b->journal.checkpoint_path.size && b->journal.rows;
    return bt_journal_stop(&b->journal, err) &&
           el_fail(err, cause->status, "%s; stopped after %" PRIu64 " rows%s", cause->fault,
                   b->journal.rows, resumable ? ", and --resume goes on from there" : "");
}

static bool answer_items(bt_batch *b, el_error *err)
{
    if (!ask_items(b, err) || !find_outage(b, err))
        return false;
    for (const item *it = b->items; it < b->items + b->count && it != b->outage; it++)
        add_row(b, it);
    if (b->settings.to_terminal)
        make_printable(&b->writer.text);
    return bt_journal_write(&b->journal, &b->writer.text, err) &&
           (!b->outage || refuse_to_go_on(b, err));
}

static bool answer_all(bt_batch *b, el_error *err)
{
    const size_t min_rows =
        el_min(el_max(MIN_ROWS, 2 * (size_t)b->description.concurrency), BT_MAX_ROWS);
    const bool media =
        b->table.kind == TB_FOLDER || b->settings.mapping.count > b->settings.mapping.state_count;
    bool ok = true, got = true;
    for (size_t chunk_rows = min_rows; ok && got;) {
        wb_progress(&b->observer, b->journal.rows, tb_fraction_done(&b->table));
        do
            ok = read_item(b, &got, err) && (!got || find_answer(b, err));
        while (ok && got && b->count - b->repeats < chunk_rows && b->count < BT_MAX_ROWS &&
               b->bytes < MAX_CHUNK_BYTES && tb_is_ready(&b->table));
        const double before = el_now();
        ok = ok && answer_items(b, err);
        const double seconds = el_now() - before;
        /* Repeats take no time, so only a chunk that is full of others shows the pace. */
        if (seconds < 1 && !media && b->count - b->repeats == chunk_rows)
            chunk_rows = el_min(2 * chunk_rows, BT_MAX_ROWS);
        else if (seconds > 4)
            chunk_rows = el_max(chunk_rows / 2, min_rows);
        if (ok)
            remember_answers(b);
        if (ok && got && !wb_go_on(&b->observer, err)) {
            bt_journal_stop(&b->journal, &(el_error){0});
            ok = false;
        }
        drop_items(b);
    }
    return ok;
}

static bool teach(bt_batch *b, el_error *err)
{
    const bt_journal *j = &b->journal;
    const uint64_t bound[] = {j->hashes[BT_INPUT], j->hashes[BT_SETTINGS], j->hashes[BT_DECIDER]};
    const ag_survey survey = {.input = b->settings.input,
                              .output = b->settings.output,
                              .mapping = &b->settings.mapping,
                              .teacher = &b->asker,
                              .teacher_description = &b->description,
                              .observer = &b->observer};
    bool got; /* The first row is read now, for its notices. */
    const bool ok =
        read_item(b, &got, err) && (!got || find_answer(b, err)) &&
        ag_prepare(&b->agreement, survey, bt_is_resumable(b) ? b->settings.output : NULL,
                   el_hash(EL_HASH_START, bound, sizeof bound), j->rows > 0, err);
    wb_begin(&b->observer, "rows");
    return ok;
}

bool bt_run(bt_summary *summary, bt_batch *b, eligo_decider *decider, el_error *err)
{
    bt_journal *journal = &b->journal;
    const bt_binding binding = {.settings = &b->settings,
                                .rules = b->columns.queues.file.root,
                                .table = &b->table,
                                .decider = &b->description,
                                .student = has_student(b) ? &b->agreement.base.description : NULL};
    b->reads_columns_lazily =
        b->settings.lazy && rl_queues_read_columns(&b->columns.queues, b->columns.question_set);
    b->asker = (bt_asker){.decider = decider,
                          .questions = b->columns.question_set,
                          .lazy_for = b->settings.lazy ? &b->columns.queues : NULL};
    if (!el_description_of_decider(&b->description, decider, &b->arena, err) ||
        (b->settings.lazy && !bt_check_lazy_decider(&b->description, &b->observer, err)) ||
        !bt_asker_open(&b->asker, &b->description, err) || !settle_columns(b, err) ||
        (has_student(b) && !ag_open(&b->agreement, &b->settings.agree, err)) ||
        !bt_bind(journal, &binding, err) || !skip_done_rows(b, err) ||
        !bt_journal_start(journal, err))
        return false;
    bt_list_answers(&journal->tally, &b->columns);
    if (!b->writer.json && !journal->output.size) {
        tb_begin_header(&b->writer, &b->table);
        bt_add_columns(&b->writer, &journal->tally, &b->columns, NULL, NULL, NULL, NULL);
        if (!tb_check_width(&b->writer, err)) {
            bt_journal_stop(journal, &(el_error){0});
            return false;
        }
    }
    const double start = el_now();
    const char *folder = b->table.kind == TB_FOLDER ? b->table.path : NULL;
    if ((has_student(b) && !teach(b, err)) || !answer_all(b, err) ||
        !bt_journal_finish(journal, folder, &b->observer, err) ||
        !ag_discard_notes(&b->agreement.notebook, err))
        return false;
    if (journal->tally.is_partial)
        wb_notice(&b->observer, "there are too many different answers to count them all; the "
                                "output itself is whole");
    *summary =
        (bt_summary){.rows = journal->rows,
                     .failed = journal->failed,
                     .skipped_files = b->table.skipped_files,
                     .savings = journal->savings,
                     .resumed_rows = bt_rows_done(journal),
                     .seconds = el_now() - start,
                     .tally = &journal->tally,
                     .agreement = has_student(b) ? &b->agreement : NULL,
                     .student_rows = bt_count_of(&journal->tally, BT_ANSWERED_BY, "student"),
                     .teacher_rows = bt_count_of(&journal->tally, BT_ANSWERED_BY, "teacher")};
    return true;
}

void bt_close(bt_batch *b)
{
    if (!b)
        return;
    drop_items(b);
    bt_answer_cache_free(&b->cache);
    ag_close(&b->agreement);
    bt_asker_close(&b->asker);
    bt_journal_close(&b->journal);
    tb_writer_close(&b->writer);
    rl_queues_close(&b->columns.queues);
    tb_close(&b->table);
    el_arena_free(&b->arena);
    free(b);
}
