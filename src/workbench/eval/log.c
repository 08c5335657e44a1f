/* Joining a decision log with a table of labels. */
#include <string.h>

#include "workbench/eval/cases.h"
#include "workbench/table/names.h"

enum { LOG_VERSION = 1 };

typedef struct {
    const char *key;
    const el_json *record;
    size_t uses;
} label;

typedef struct {
    tb_table table;
    label *labels;
    size_t count, capacity;
    el_arena arena;
} label_table;

static int by_key(const void *a, const void *b)
{
    return strcmp(((const label *)a)->key, ((const label *)b)->key);
}

/* The key to join on: the request's id, followed by "/" and the entry's name if it was part of a
 * batch. */
static const char *key_of(const el_json *record, el_arena *arena)
{
    const el_json *named = tb_member(record, "request id");
    const el_str id = el_str_trim(el_json_str(named ? named : tb_member(record, "id"))),
                 entry = el_str_trim(el_json_str(tb_member(record, "entry")));
    return el_arena_format(arena, "%.*s%s%.*s", (int)id.size, id.data, entry.size ? "/" : "",
                           (int)entry.size, entry.data);
}

static bool add_label(label_table *s, const tb_row *row, el_error *err)
{
    label l = {.key = key_of(row->record, &s->arena)};
    const bool ok = (!row->fault || el_fail(err, ELIGO_ERR_REQUEST, "%s", row->fault)) &&
                    ((l.key && el_json_copy(&l.record, row->record, &s->arena) &&
                      el_reserve(&s->labels, &s->capacity, s->count + 1, sizeof l)) ||
                     el_fail_memory(err)) &&
                    (*l.key || el_fail(err, ELIGO_ERR_REQUEST,
                                       "it needs the request's id, in a column \"id\""));
    if (ok)
        s->labels[s->count++] = l;
    return ok || tb_blame(&s->table, row, err);
}

static bool read_label_table(label_table *s, const char *path, wb_observer observer, el_error *err)
{
    const el_str id = el_str_of("id");
    bool ok = tb_open(&s->table, path,
                      (tb_hints){.columns = &id, .column_count = 1, .observer = observer}, err),
         more = true;
    while (ok && more) {
        tb_row row;
        ok = tb_next(&row, &s->table, err);
        more = ok && row.record;
        if (more)
            ok = add_label(s, &row, err);
        el_arena_free(&row.arena);
    }
    if (!ok)
        return false;
    if (!s->count)
        return el_fail(err, ELIGO_ERR_REQUEST, "%s: it has no labels", s->table.name);
    qsort(s->labels, s->count, sizeof *s->labels, by_key);
    for (size_t i = 1; i < s->count; i++)
        if (by_key(&s->labels[i], &s->labels[i - 1]) == 0)
            return el_fail(err, ELIGO_ERR_REQUEST, "%s: the request \"%.100s\" is labelled twice",
                           s->table.name, s->labels[i].key);
    return true;
}

/* Adds the log's line to the suite if it has labels. A client that retries may reuse its id, so a
 * repeat gets a number. */
static bool join(ev_suite *suite, label_table *s, tb_row *row, el_error *err)
{
    if (row->fault) {
        wb_notice(&suite->observer, "%s: line %zu is left out, since %s", suite->table.name,
                  row->line, row->fault);
        return true;
    }
    if (el_member_number(row->record, "version") != LOG_VERSION) {
        el_error_set(err, ELIGO_ERR_REQUEST, "this Eligo reads version %d of the log", LOG_VERSION);
        return tb_blame(&suite->table, row, err);
    }
    const label wanted = {.key = key_of(row->record, &row->arena)};
    label *found = wanted.key ? bsearch(&wanted, s->labels, s->count, sizeof wanted, by_key) : NULL;
    const char *id = wanted.key;
    if (found) {
        found->uses++;
        if (found->uses > 1)
            id = el_arena_format(&row->arena, "%s #%zu", wanted.key, found->uses);
    }
    return (id || el_fail_memory(err)) &&
           (!found || ev_add_record(suite, row, el_str_of(id), found->record, err));
}

bool ev_read_log(ev_suite *suite, tb_row *row, const char *labels, el_error *err)
{
    label_table s = {0};
    size_t unused = 0;
    const char *example = NULL;
    bool ok = read_label_table(&s, labels, suite->observer, err);
    while (ok && row->record) {
        ok = join(suite, &s, row, err);
        el_arena_free(&row->arena);
        ok = ok && tb_next(row, &suite->table, err);
    }
    for (size_t i = 0; i < s.count; i++) {
        if (s.labels[i].uses)
            continue;
        unused++;
        example = s.labels[i].key;
    }
    if (ok && !suite->count)
        ok = el_fail(err, ELIGO_ERR_REQUEST,
                     "none of the ids in %s, such as \"%.100s\", is in the log", labels, example);
    else if (ok && unused)
        wb_notice(&suite->observer, "%zu labelled requests are not in the log, such as \"%.100s\"",
                  unused, example);
    free(s.labels);
    el_arena_free(&s.arena);
    tb_close(&s.table);
    return ok;
}
