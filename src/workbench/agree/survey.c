#include "workbench/agree/survey.h"

#include "base/random.h"
#include "base/system.h"
#include "kit/common/errors.h"
#include "workbench/outage.h"
#include <assert.h>

/* A kill loses the teacher's answers to one chunk at most. */
enum { ASKED_CHUNK = 8, READ_CHUNK = 64 };

typedef struct {
    tb_table table;
    tb_row_mapping mapping;
} pass;

/* The batch itself gives the notices about the table. Close it even after a failure. */
static bool begin_pass(pass *p, const ag_survey *s, el_error *err)
{
    p->mapping = *s->mapping;
    return tb_row_mapping_open(&p->table, &p->mapping, s->input, s->output, (wb_observer){0}, err);
}

bool ag_count_rows(uint64_t *count, const ag_survey *s, el_error *err)
{
    pass p;
    bool ok = begin_pass(&p, s, err), got = ok;
    for (*count = 0; got; *count += got) {
        tb_row row;
        ok = tb_next(&row, &p.table, err) && wb_go_on(s->observer, err);
        got = ok && row.record;
        el_arena_free(&row.arena);
    }
    tb_close(&p.table);
    return ok;
}

/* Selection sampling: a row is taken with the chance (still wanted) / (still to come). */
void ag_draw(ag_pick *picks, size_t count, uint64_t rows, uint64_t seed)
{
    assert(count <= rows);
    size_t taken = 0;
    for (uint64_t number = 0; taken < count; number++)
        if (el_random(seed, number) % (rows - number) < count - taken)
            picks[taken++] = (ag_pick){.number = number};
}

/* ---- A chunk ---- */

typedef struct {
    tb_row source;
    tb_request request;
    ag_row *row;
} item;

typedef struct {
    item items[BT_MAX_ROWS];
    size_t count;
    bool has_media;
} chunk;

static bool lacks_features(const ag_row *row)
{
    return !row->features && !row->base_failed;
}

static bool lacks_answer(const ag_row *row)
{
    return !row->answer.count && !row->teacher_failed;
}

static bool take_features(ag_survey *s, ag_row *row, const eligo_result *result, el_error *err)
{
    const size_t count = eligo_questions_count(s->notebook->questions);
    const eligo_error *error = eligo_result_error(result);
    if (error && wb_outcome_of(eligo_error_status(error), &s->base->description) != WB_SETTLED)
        return el_fail_as(err, error);
    row->base_failed = error != NULL;
    if (error && !s->base_failure.status)
        el_fail_as(&s->base_failure, error);
    if (error)
        return true;
    row->features = el_arena_new(&s->notebook->arena, count, sizeof *row->features);
    return (row->features || el_fail_memory(err)) &&
           ln_copy_features(row->features, count, result, s->base, &s->notebook->arena, err);
}

static bool read_features(ag_survey *s, const chunk *c, el_error *err)
{
    eligo_request *requests[BT_MAX_ROWS];
    eligo_result *results[BT_MAX_ROWS];
    ag_row *rows[BT_MAX_ROWS];
    size_t count = 0;
    bool ok = true;
    for (const item *it = c->items; it < c->items + c->count; it++) {
        rows[count] = it->row;
        requests[count] = it->request.request;
        count += lacks_features(it->row);
    }
    eligo_run_features(s->base->model, requests, count, results);
    for (size_t i = 0; i < count; i++) {
        ok = ok && take_features(s, rows[i], results[i], err);
        eligo_result_free(results[i]);
    }
    return ok;
}

/* A row that the teacher fails on is left for the batch itself to ask again, and to report. */
static bool settle_answer(ag_survey *s, ag_row *row, el_error *err)
{
    const bt_answer *a = &row->answer;
    if (a->status == ELIGO_OK) {
        ag_note_answer(s->notebook, row);
        return true;
    }
    const wb_outcome outcome = wb_outcome_of(a->status, s->teacher_description);
    const bool works =
        outcome == WB_SETTLED ||
        (outcome == WB_SUSPECT && wb_is_answering(s->teacher->decider, s->teacher_description, NULL,
                                                  s->notebook->questions));
    if (!works)
        el_error_set(err, a->status, "%s; stopped while teaching%s", a->fault,
                     s->notebook->path ? ", and --resume goes on from there" : "");
    row->teacher_failed = true;
    bt_answer_free(&row->answer);
    return works;
}

static bool ask_teacher(ag_survey *s, const chunk *c, el_error *err)
{
    bt_asked_row asked[BT_MAX_ROWS];
    ag_row *rows[BT_MAX_ROWS];
    size_t count = 0;
    for (const item *it = c->items; it < c->items + c->count; it++) {
        rows[count] = it->row;
        asked[count] = (bt_asked_row){.request = it->request.request, .answer = &it->row->answer};
        count += lacks_answer(it->row);
    }
    const double start = el_now();
    if (!bt_ask(s->teacher, asked, count, err))
        return false;
    s->asking_seconds += el_now() - start;
    s->asked_rows += count;
    bool works = true;
    for (size_t i = 0; i < count; i++)
        if (works || rows[i]->answer.status == ELIGO_OK)
            works &= settle_answer(s, rows[i], err);
    return ag_save_notes(s->notebook, works ? err : &(el_error){0}) && works;
}

static void drop_last(chunk *c)
{
    c->count--;
    tb_request_free(&c->items[c->count].request);
    el_arena_free(&c->items[c->count].source.arena);
}

/* Takes ownership of the source, and keeps it if there is anything to find out about it. */
static bool add_item(chunk *c, ag_survey *s, const pass *p, ag_pick *pick, const tb_row *source,
                     bool asks, el_error *err)
{
    item *it = &c->items[c->count++];
    eligo_error *error = NULL;
    bt_digest digest;
    *it = (item){.source = *source};
    if (!tb_request_of_row(&it->request, &p->mapping, &p->table, &it->source, err)) {
        drop_last(c);
        return err->status != ELIGO_ERR_MEMORY;
    }
    if (!el_check(eligo_request_digest(it->request.request, digest.bytes, &error), &error, err))
        return false;
    pick->row = it->row = ag_row_for(s->notebook, &digest);
    if (!it->row)
        return el_fail_memory(err);
    bool is_wanted = lacks_features(it->row) || (asks && lacks_answer(it->row));
    for (const item *earlier = c->items; earlier < it; earlier++)
        is_wanted &= earlier->row != it->row;
    if (is_wanted)
        c->has_media |= eligo_request_medium_count(it->request.request) > 0;
    else
        drop_last(c);
    return true;
}

static bool is_full(const chunk *c, const ag_survey *s, bool asks)
{
    const size_t at_once = el_max(ASKED_CHUNK, 2 * (size_t)s->teacher_description->concurrency);
    const bool is_quick = !asks && !c->has_media && s->base->is_encoder;
    return c->count >= (is_quick ? READ_CHUNK : el_min(at_once, BT_MAX_ROWS));
}

static bool skip_to(tb_row *row, pass *p, uint64_t *next, uint64_t number, el_error *err)
{
    for (*row = (tb_row){0}; *next <= number; ++*next) {
        el_arena_free(&row->arena);
        if (!tb_next(row, &p->table, err) ||
            !(row->record ||
              el_fail(err, ELIGO_ERR_IO, "%s changed while it was read", p->table.name))) {
            el_arena_free(&row->arena);
            return false;
        }
    }
    return true;
}

bool ag_visit(ag_survey *s, ag_pick *picks, size_t count, bool asks, el_error *err)
{
    chunk *c = el_new(1, sizeof *c);
    pass p = {0};
    uint64_t next = 0;
    bool ok = (c || el_fail_memory(err)) && begin_pass(&p, s, err);
    wb_begin(s->observer, asks ? "teacher's rows" : "sampled rows");
    for (size_t i = 0; ok && i < count; i++) {
        tb_row source;
        wb_progress(s->observer, i - c->count, (double)(i - c->count) / (double)count);
        ok = skip_to(&source, &p, &next, picks[i].number, err) &&
             add_item(c, s, &p, &picks[i], &source, asks, err);
        if (!ok || (!is_full(c, s, asks) && i + 1 < count))
            continue;
        ok = read_features(s, c, err) && (!asks || ask_teacher(s, c, err)) &&
             wb_go_on(s->observer, err);
        while (c->count)
            drop_last(c);
    }
    while (c && c->count)
        drop_last(c);
    tb_close(&p.table);
    free(c);
    return ok;
}
