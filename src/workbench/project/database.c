#include "workbench/project/database.h"

#include <math.h>
#include <sqlite3.h>
#include <stdarg.h>

#include "base/file.h"
#include "base/thread.h"

enum { VERSION = 1, APPLICATION = 0x454C4947, MAX_STATEMENTS = 96, BUSY_MILLISECONDS = 20000 };

/* docs/review.md explains the tables. */
static const char schema[] =
    "CREATE TABLE project (input TEXT, kind TEXT, reading TEXT, header TEXT, stamp INTEGER,"
    " current INTEGER, trial INTEGER);"
    "INSERT INTO project DEFAULT VALUES;"
    "CREATE TABLE rows (id INTEGER PRIMARY KEY, hash INTEGER NOT NULL, copy INTEGER NOT NULL,"
    " draw INTEGER, drawn INTEGER NOT NULL DEFAULT 0, fault TEXT, search TEXT NOT NULL,"
    " record TEXT NOT NULL, UNIQUE (hash, copy));"
    "CREATE INDEX rows_by_draw ON rows (draw);"
    "CREATE INDEX rows_to_draw ON rows (drawn, draw);"
    "CREATE TABLE versions (id INTEGER PRIMARY KEY, created TEXT NOT NULL DEFAULT "
    "CURRENT_TIMESTAMP,"
    " note TEXT NOT NULL, model TEXT, questions TEXT NOT NULL, columns TEXT NOT NULL,"
    " media TEXT NOT NULL, rules TEXT, act REAL, unsure REAL, calibration TEXT,"
    " basis INTEGER NOT NULL, decider TEXT, heads BLOB);"
    "CREATE TABLE answers (version INTEGER NOT NULL, row INTEGER NOT NULL, top REAL NOT NULL,"
    " winners BLOB, queue TEXT, error TEXT, input TEXT, learned INTEGER NOT NULL,"
    " probabilities BLOB, UNIQUE (version, row));"
    "CREATE INDEX answers_by_top ON answers (version, top, row, winners, queue);"
    "CREATE TABLE labels (row INTEGER PRIMARY KEY, answers TEXT NOT NULL, queue TEXT,"
    " revision INTEGER NOT NULL);"
    "CREATE TABLE label_history (revision INTEGER PRIMARY KEY,"
    " time TEXT NOT NULL DEFAULT CURRENT_TIMESTAMP, row INTEGER NOT NULL, answers TEXT, queue "
    "TEXT);"
    "PRAGMA application_id = 1162627399; PRAGMA user_version = 1;";

struct pj_database {
    sqlite3 *sqlite;
    char *path;
    el_lock lock;
    size_t next_turn, turn; /* so that a busy thread cannot starve the others */
    struct {
        const char *sql;
        pj_statement *statement;
    } prepared[MAX_STATEMENTS];
    size_t prepared_count;
    el_error failure;
};

bool pj_is_project(const char *path)
{
    static const char magic[] = "SQLite format 3";
    char start[sizeof magic] = "";
    el_file *file = NULL;
    el_error ignored;
    const bool is_read = el_path_is_regular(path) && el_file_open_unmapped(&file, path, &ignored) &&
                         el_file_read(file, start, 0, sizeof start, &ignored);
    el_file_close(file);
    return is_read && memcmp(start, magic, sizeof magic) == 0;
}

static bool check(pj_database *d, int status)
{
    if (status == SQLITE_OK || status == SQLITE_ROW || status == SQLITE_DONE)
        return true;
    if (!d->failure.status)
        el_error_set(&d->failure, status == SQLITE_NOMEM ? ELIGO_ERR_MEMORY : ELIGO_ERR_IO,
                     "%s: %s%s", d->path, sqlite3_errmsg(d->sqlite),
                     status == SQLITE_IOERR ? ", as when the disk is full" : "");
    return false;
}

static void execute(pj_database *d, const char *sql)
{
    if (!d->failure.status)
        check(d, sqlite3_exec(d->sqlite, sql, NULL, NULL, NULL));
}

void pj_begin(pj_database *d, bool writes)
{
    el_lock_take(&d->lock);
    for (const size_t own = d->next_turn++; d->turn != own;)
        el_lock_wait(&d->lock);
    el_lock_drop(&d->lock);
    d->failure.status = ELIGO_OK;
    execute(d, writes ? "BEGIN IMMEDIATE" : "BEGIN");
}

bool pj_end(pj_database *d, bool ok, el_error *err)
{
    for (size_t i = 0; i < d->prepared_count; i++)
        sqlite3_reset(d->prepared[i].statement);
    if (ok)
        execute(d, "COMMIT");
    if (!sqlite3_get_autocommit(d->sqlite))
        sqlite3_exec(d->sqlite, "ROLLBACK", NULL, NULL, NULL);
    if (d->failure.status)
        *err = d->failure;
    ok = ok && !d->failure.status;
    el_lock_take(&d->lock);
    d->turn++;
    el_lock_notify(&d->lock);
    el_lock_drop(&d->lock);
    return ok;
}

static pj_statement *prepare(pj_database *d, const char *sql)
{
    pj_statement *statement;
    for (size_t i = 0; i < d->prepared_count; i++) {
        if (d->prepared[i].sql == sql) {
            sqlite3_reset(d->prepared[i].statement);
            return d->prepared[i].statement;
        }
    }
    if (d->prepared_count == MAX_STATEMENTS) {
        el_error_set(&d->failure, ELIGO_ERR_INTERNAL, "there are too many statements");
        return NULL;
    }
    if (!check(d, sqlite3_prepare_v2(d->sqlite, sql, -1, &statement, NULL)))
        return NULL;
    d->prepared[d->prepared_count].sql = sql;
    d->prepared[d->prepared_count++].statement = statement;
    return statement;
}

static int bind(pj_statement *s, int place, char type, va_list *values)
{
    if (type == 'i')
        return sqlite3_bind_int64(s, place, va_arg(*values, int64_t));
    if (type == 'd')
        return sqlite3_bind_double(s, place, va_arg(*values, double));
    if (type == 't')
        return sqlite3_bind_text(s, place, va_arg(*values, const char *), -1, SQLITE_STATIC);
    const el_str bytes = va_arg(*values, el_str);
    return sqlite3_bind_blob64(s, place, bytes.data, bytes.size, SQLITE_STATIC);
}

pj_statement *pj_query(pj_database *d, const char *sql, const char *types, ...)
{
    pj_statement *statement = d->failure.status ? NULL : prepare(d, sql);
    va_list values;
    va_start(values, types);
    for (int i = 0; statement && types[i]; i++)
        if (!check(d, bind(statement, i + 1, types[i], &values)))
            statement = NULL;
    va_end(values);
    return statement;
}

bool pj_step(pj_database *d, pj_statement *statement)
{
    if (!statement || d->failure.status)
        return false;
    const int status = sqlite3_step(statement);
    return check(d, status) && status == SQLITE_ROW;
}

int64_t pj_first_number(pj_database *d, pj_statement *statement)
{
    const int64_t number = pj_step(d, statement) ? pj_integer(statement, 0) : 0;
    if (statement)
        check(d, sqlite3_reset(statement));
    return number;
}

int64_t pj_last_id(const pj_database *d)
{
    return sqlite3_last_insert_rowid(d->sqlite);
}

int64_t pj_integer(pj_statement *s, int column)
{
    return sqlite3_column_int64(s, column);
}

double pj_real(pj_statement *s, int column)
{
    return sqlite3_column_type(s, column) == SQLITE_NULL ? NAN : sqlite3_column_double(s, column);
}

el_str pj_bytes(pj_statement *s, int column)
{
    const char *data = (const char *)sqlite3_column_text(s, column);
    return (el_str){data, (size_t)sqlite3_column_bytes(s, column)};
}

const char *pj_text(pj_database *d, pj_statement *s, int column, el_arena *arena)
{
    const el_str text = pj_bytes(s, column);
    const char *copy = text.data ? el_arena_copy(arena, text) : NULL;
    if (text.data && !copy)
        (void)el_fail_memory(&d->failure);
    return copy;
}

const el_json *pj_json(pj_database *d, pj_statement *s, int column, el_arena *arena)
{
    const el_str text = pj_bytes(s, column);
    const el_json *value = NULL;
    if (!text.data || el_json_parse(&value, arena, text, ELIGO_ERR_FORMAT, &d->failure))
        return value;
    el_error_prefix(&d->failure, "%s is damaged", d->path);
    return NULL;
}

static bool check_file(pj_database *d, bool creates, el_error *err)
{
    pj_begin(d, false);
    const int64_t application = pj_number(d, "PRAGMA application_id", "");
    const int64_t version = pj_number(d, "PRAGMA user_version", "");
    const bool is_empty = !pj_number(d, "SELECT count(*) FROM sqlite_master", "");
    if (!pj_end(d, true, err))
        return false;
    if (is_empty && creates) {
        pj_begin(d, true);
        execute(d, schema);
        return pj_end(d, true, err);
    }
    if (application != APPLICATION)
        return el_fail(err, ELIGO_ERR_ARGUMENT,
                       "%s is a database, but no project of `eligo review`; export its rows as CSV",
                       d->path);
    return version == VERSION ||
           el_fail(err, ELIGO_ERR_UNSUPPORTED,
                   "%s: this Eligo reads version %d of projects; a later one needs a later Eligo",
                   d->path, VERSION);
}

/* With a rollback journal, rather than a log, all that is committed is in the one file. */
bool pj_open(pj_database **database, const char *path, bool creates, el_error *err)
{
    pj_database *d = *database = el_new(1, sizeof *d);
    el_arena arena = {0};
    if (!d)
        return el_fail_memory(err);
    el_lock_init(&d->lock);
    d->path = el_copy(el_str_of(path));
    const char *absolute = el_path_absolute(path, &arena); /* which cannot be taken for a URI */
    const int flags = SQLITE_OPEN_READWRITE | (creates ? SQLITE_OPEN_CREATE : 0);
    if (!d->path || !absolute)
        (void)el_fail_memory(&d->failure);
    else if (check(d, sqlite3_open_v2(absolute, &d->sqlite, flags, NULL)))
        sqlite3_busy_timeout(d->sqlite, BUSY_MILLISECONDS);
    el_arena_free(&arena);
    execute(d, "PRAGMA synchronous = EXTRA; PRAGMA trusted_schema = OFF");
    if (d->failure.status)
        *err = d->failure;
    return !d->failure.status && check_file(d, creates, err);
}

void pj_close(pj_database *d)
{
    if (!d)
        return;
    for (size_t i = 0; i < d->prepared_count; i++)
        sqlite3_finalize(d->prepared[i].statement);
    sqlite3_close(d->sqlite);
    el_lock_destroy(&d->lock);
    free(d->path);
    free(d);
}

const char *pj_path(const pj_database *d)
{
    return d->path;
}
