/* The routes that the page calls. They are its own, and may change in any release. */
#include <inttypes.h>
#include <math.h>

#include "app/review/review.h"
#include "base/file.h"
#include "base/number.h"
#include "protocol/questions.h"
#include "workbench/project/quality.h"

enum { PAGE_ROWS = 30 };

bool rv_outcome(sv_exchange *x, bool ok)
{
    if (!ok && !x->cause)
        x->cause = x->error.status == ELIGO_ERR_IO || x->error.status == ELIGO_ERR_MEMORY
                       ? SV_NOT_READY
                       : SV_UNSUPPORTED;
    sv_pass_header(x, "Cache-Control", "no-store");
    return ok;
}

int64_t rv_id_in_path(const sv_exchange *x, const char *name)
{
    uint64_t number;
    return el_parse_unsigned(sv_parameter(&x->match.parameters, name), &number) &&
                   number <= INT64_MAX
               ? (int64_t)number
               : 0;
}

static int64_t number_in_body(const sv_exchange *x, const char *key)
{
    uint64_t number;
    return el_json_unsigned(el_json_get(x->root, key), &number) && number <= INT64_MAX
               ? (int64_t)number
               : 0;
}

/* NULL if it is absent or blank. */
static const char *text_in_body(const sv_exchange *x, const char *key)
{
    const char *text = el_member_text(x->root, key);
    return el_str_trim(el_str_of(text)).size ? text : NULL;
}

typedef bool route_fn(sv_exchange *x, pj_database *d, const pj_version *current);

static bool with_current(sv_exchange *x, route_fn *route)
{
    pj_database *d = rv_review_of(x)->database;
    pj_version v;
    const bool ok = pj_load_current(&v, d, &x->error) && route(x, d, &v);
    pj_version_free(&v);
    return rv_outcome(x, ok);
}

/* For a route that changes what the worker has to do. */
static bool acknowledge(sv_exchange *x, bool ok)
{
    el_put(&x->reply, x->reply.size ? "" : "{}");
    rv_wake(&rv_review_of(x)->worker);
    return rv_outcome(x, ok);
}

/* ---- The status ---- */

static void put_count(el_buffer *out, const char *key, int64_t count)
{
    el_put_member_count(out, key, (uint64_t)count);
}

static void put_counts(el_buffer *out, pj_database *d)
{
    static const char waiting[] =
        "SELECT count(*) FROM labels WHERE NOT EXISTS (SELECT 1 FROM answers"
        " WHERE version = ? AND answers.row = labels.row)";
    const int64_t current = pj_number(d, "SELECT current FROM project", "");
    const int64_t trial = pj_number(d, "SELECT trial FROM project", "");
    put_count(out, "current", current);
    put_count(out, "trial", trial);
    put_count(out, "rows", pj_number(d, "SELECT max(id) FROM rows", ""));
    put_count(out, "answered",
              pj_number(d, "SELECT count(*) FROM answers WHERE version = ?", "i", current));
    put_count(
        out, "failed",
        pj_number(d, "SELECT count(*) FROM answers WHERE version = ? AND top > 1", "i", current));
    put_count(out, "labelled", pj_number(d, "SELECT count(*) FROM labels", ""));
    put_count(out, "drawn", pj_number(d, "SELECT count(*) FROM rows WHERE drawn = 1", ""));
    put_count(out, "skipped",
              pj_number(d,
                        "SELECT count(*) FROM labels CROSS JOIN rows ON id = row WHERE drawn AND"
                        " answers = '{}' AND queue IS NULL",
                        ""));
    put_count(out, "revision", pj_number(d, "SELECT max(revision) FROM label_history", ""));
    put_count(out, "waiting", current ? pj_number(d, waiting, "i", current) : 0);
    put_count(out, "trial_waiting", trial ? pj_number(d, waiting, "i", trial) : 0);
}

static void put_versions(el_buffer *out, pj_database *d, el_arena *arena)
{
    pj_statement *s = pj_query(
        d, "SELECT id, created, note, coalesce(model, '') FROM versions ORDER BY id DESC", "");
    el_put(out, ",\"versions\":[");
    while (pj_step(d, s)) {
        static const char *const keys[] = {"created", "note", "model"};
        el_put_json_comma(out);
        el_putf(out, "{\"id\":%" PRId64, pj_integer(s, 0));
        for (int i = 0; i < 3; i++) {
            const char *text = pj_text(d, s, i + 1, arena);
            el_put_member_text(out, keys[i], text ? text : "");
        }
        el_put(out, "}");
    }
    el_put(out, "]");
}

/* The worker's part comes first: if no job is under way then, all that it did is in the rest. */
static bool send_status(sv_exchange *x)
{
    rv_review *r = rv_review_of(x);
    el_buffer *out = &x->reply;
    pj_input input;
    el_put(out, "{");
    rv_put_worker(out, &r->worker);
    el_put_member_str(out, "project", el_path_name(pj_path(r->database)));
    el_put_member_text(out, "default_model", r->default_model);
    pj_begin(r->database, false);
    pj_load_input(&input, r->database, &x->arena);
    if (input.path) {
        el_put_member_text(out, "input", input.path);
        el_put_member_text(out, "kind", pj_kind_name(input.kind));
    }
    put_counts(out, r->database);
    put_versions(out, r->database, &x->arena);
    el_put(out, "}");
    return rv_outcome(x, pj_end(r->database, true, &x->error));
}

/* The columns, each with its first cell, and those that the model would read by default. */
static bool send_columns(sv_exchange *x)
{
    enum { SHOWN_BYTES = 120 };
    pj_database *d = rv_review_of(x)->database;
    pj_recipe guess = {0};
    pj_input input;
    pj_begin(d, false);
    pj_load_input(&input, d, &x->arena);
    pj_statement *s = pj_query(d, "SELECT record FROM rows WHERE fault IS NULL", "");
    const el_json *first = pj_step(d, s) ? pj_json(d, s, 0, &x->arena) : NULL;
    if (!pj_end(d, true, &x->error) || !rv_guess_columns(&guess, d, NULL, &x->arena, &x->error))
        return rv_outcome(x, false);
    el_put(&x->reply, "{\"all\":[");
    for (size_t i = 0; input.kind <= PJ_RECORDS && i < el_json_size(input.header, EL_JSON_OBJECT);
         i++) {
        el_buffer cell = {0};
        pj_put_words(&cell, el_json_get(first, el_json_key(input.header, i).data));
        const el_str start = {el_buffer_str(&cell).data, el_min(cell.size, SHOWN_BYTES)};
        el_put(&x->reply, i ? ",[" : "[");
        el_put_json_string(&x->reply, el_json_key(input.header, i));
        el_put(&x->reply, ",");
        el_put_json_string(&x->reply, (el_str){start.data, el_utf8_valid_size(start)});
        el_put(&x->reply, "]");
        el_buffer_free(&cell);
    }
    el_put(&x->reply, "]");
    el_put_member_json(&x->reply, el_str_of("columns"), guess.columns);
    el_put_member_json(&x->reply, el_str_of("media"), guess.media);
    el_put(&x->reply, "}");
    return rv_outcome(x, true);
}

/* ---- Versions ---- */

static bool send_version(sv_exchange *x)
{
    pj_version v;
    const bool ok =
        pj_load_version(&v, rv_review_of(x)->database, rv_id_in_path(x, "id"), &x->error);
    if (ok)
        rv_put_version(&x->reply, &v);
    pj_version_free(&v);
    return rv_outcome(x, ok);
}

static bool add_version(sv_exchange *x)
{
    static const el_json none = {.type = EL_JSON_ARRAY};
    pj_database *d = rv_review_of(x)->database;
    const el_json *columns = el_json_get(x->root, "columns"),
                  *media = el_json_get(x->root, "media");
    pj_recipe recipe = {.note = el_member_text(x->root, "note"),
                        .model = text_in_body(x, "model"),
                        .questions = el_member_text(x->root, "source"),
                        .columns = columns ? columns : &none,
                        .media = media ? media : &none,
                        .rules = text_in_body(x, "rules"),
                        .act = el_member_number_or_nan(x->root, "act"),
                        .unsure = el_member_number_or_nan(x->root, "unsure")};
    pj_version from;
    int64_t id = 0;
    const bool ok = pj_load_version(&from, d, PJ_CURRENT, &x->error) &&
                    pj_inherit(&recipe, &from, &x->error) &&
                    pj_add_version(&id, d, &recipe, &x->error);
    pj_version_free(&from);
    el_putf(&x->reply, "{\"id\":%" PRId64 "}", id);
    return acknowledge(x, ok);
}

static bool keep_version(sv_exchange *x)
{
    return acknowledge(
        x, pj_keep_version(rv_review_of(x)->database, number_in_body(x, "version"), &x->error));
}

static bool try_version(sv_exchange *x)
{
    return acknowledge(
        x, pj_try_version(rv_review_of(x)->database, number_in_body(x, "version"), &x->error));
}

static bool put_changes(sv_exchange *x, pj_database *d, const pj_version *current)
{
    pj_version trial;
    const bool ok = pj_load_version(&trial, d, PJ_TRIAL, &x->error) &&
                    (trial.id || el_fail(&x->error, ELIGO_ERR_REQUEST, "no version is on trial")) &&
                    pj_put_changes(&x->reply, d, current, &trial, &x->error);
    pj_version_free(&trial);
    return ok;
}

static bool learn(sv_exchange *x)
{
    const char *base = text_in_body(x, "base");
    return acknowledge(x, rv_learn(&rv_review_of(x)->worker, base ? base : "minilm", &x->error));
}

static bool certify(sv_exchange *x, pj_database *d, const pj_version *current)
{
    return acknowledge(x, pj_certify(&(int64_t){0}, d, current,
                                     el_member_number(x->root, "max_error"), &x->error));
}

/* ---- Rows ---- */

static bool put_rows(sv_exchange *x, pj_database *d, const pj_version *current)
{
    size_t order = PJ_LEAST_SURE;
    el_is_listed(&order, "unsure, random, labelled, failed",
                 el_str_of(el_member_text(x->root, "order")));
    const pj_filter filter = {.order = (pj_order)order,
                              .queue = text_in_body(x, "queue"),
                              .search = text_in_body(x, "search"),
                              .has_answer = !el_json_is_nothing(el_json_get(x->root, "question")),
                              .question = (size_t)number_in_body(x, "question") % EL_MAX_QUESTIONS,
                              .option = (size_t)number_in_body(x, "option")};
    return pj_put_rows(&x->reply, d, current, &filter, PAGE_ROWS, &x->error);
}

static bool put_row(sv_exchange *x, pj_database *d, const pj_version *current)
{
    return pj_put_row(&x->reply, d, current, rv_id_in_path(x, "id"), &x->error);
}

static bool set_label(sv_exchange *x, pj_database *d, const pj_version *current)
{
    const pj_label label = {.row = rv_id_in_path(x, "id"),
                            .answers = el_json_get(x->root, "answers"),
                            .queue = text_in_body(x, "queue"),
                            .revision = number_in_body(x, "revision")};
    int64_t revision = 0;
    bool is_stale;
    const bool ok = pj_set_label(&revision, &is_stale, d, current, &label, &x->error);
    if (is_stale)
        x->cause = SV_CONFLICT;
    el_putf(&x->reply, "{\"revision\":%" PRId64 "}", revision);
    return ok;
}

static bool put_quality(sv_exchange *x, pj_database *d, const pj_version *current)
{
    return pj_put_quality(&x->reply, d, current, &x->error);
}

#define WITH_CURRENT(route)                   \
    static bool route##_route(sv_exchange *x) \
    {                                         \
        return with_current(x, route);        \
    }
WITH_CURRENT(put_changes)
WITH_CURRENT(certify)
WITH_CURRENT(put_rows)
WITH_CURRENT(put_row)
WITH_CURRENT(set_label)
WITH_CURRENT(put_quality)

static const sv_route routes[] = {
    {SV_GET, "/api/status", .handle = send_status},
    {SV_GET, "/api/columns", .handle = send_columns},
    {SV_PUT, "/api/uploads/{name...}", .handle = rv_upload, .has_body = true,
     .takes_any_body = true},
    {SV_POST, "/api/input", .handle = rv_use_upload, .has_body = true},
    {SV_POST, "/api/documents/{kind}", .handle = rv_read_document, .has_body = true,
     .takes_any_body = true},
    {SV_POST, "/api/versions", .handle = add_version, .has_body = true},
    {SV_GET, "/api/versions/{id}", .handle = send_version},
    {SV_PUT, "/api/current", .handle = keep_version, .has_body = true},
    {SV_PUT, "/api/trial", .handle = try_version, .has_body = true},
    {SV_GET, "/api/changes", .handle = put_changes_route},
    {SV_POST, "/api/learn", .handle = learn, .has_body = true},
    {SV_POST, "/api/certify", .handle = certify_route, .has_body = true},
    {SV_POST, "/api/queue", .handle = put_rows_route, .has_body = true},
    {SV_GET, "/api/rows/{id}", .handle = put_row_route},
    {SV_PUT, "/api/rows/{id}/label", .handle = set_label_route, .has_body = true},
    {SV_GET, "/api/rows/{id}/media/{index}", .handle = rv_send_medium},
    {SV_GET, "/api/quality", .handle = put_quality_route},
    {SV_GET, "/api/files/{name}", .handle = rv_download},
    {SV_GET, "/{page...}", .handle = sv_send_page, .label = "/", .exists = sv_has_page,
     .is_public = true},
};

void rv_make_site(sv_site *site, rv_review *review)
{
    *site = (sv_site){.routes = routes,
                      .route_count = EL_COUNT(routes),
                      .index = "review.html",
                      .context = review};
}
