/* A project's SQLite file. Threads may share one: each use of it lies between pj_begin() and
 * pj_end(), and is one transaction. Values reach SQL only as bound parameters. */
#ifndef PJ_DATABASE_H
#define PJ_DATABASE_H

#include "base/json.h"

#define PJ_ENDING ".review"

typedef struct pj_database pj_database;
typedef struct sqlite3_stmt pj_statement;

/* Whether the file begins as SQLite's do. */
bool pj_is_project(const char *path);

/* With `creates`, a missing or empty file becomes a project. Close it even after a failure. */
bool pj_open(pj_database **database, const char *path, bool creates, el_error *err);
void pj_close(pj_database *database);
const char *pj_path(const pj_database *database);

/* A failure in between is sticky: later statements do nothing, and give no rows. */
void pj_begin(pj_database *database, bool writes);

/* Commits if `ok` and nothing failed, and otherwise rolls back. What is committed is on the disk.
 * Returns whether it committed; if `ok` was false, it leaves *err as it is. */
bool pj_end(pj_database *database, bool ok, el_error *err);

/* Binds a parameter for each letter of `types`: i for an int64_t, d for a double, t for a text or
 * NULL, and b for an el_str of bytes. They must last until the last step. `sql` is a literal, and
 * its statement may be in use only once at a time. NULL after a failure. */
pj_statement *pj_query(pj_database *database, const char *sql, const char *types, ...);

/* Moves to the next row, if there is one. */
bool pj_step(pj_database *database, pj_statement *statement);

/* These two run a statement to its first row at most. The second gives that row's first column, or
 * 0. */
#define pj_run(database, ...) (void)pj_step(database, pj_query(database, __VA_ARGS__))
#define pj_number(database, ...) pj_first_number(database, pj_query(database, __VA_ARGS__))
int64_t pj_first_number(pj_database *database, pj_statement *statement);
int64_t pj_last_id(const pj_database *database);

/* A row's columns. Bytes last until the next step, end with NUL, and have NULL data for null. */
int64_t pj_integer(pj_statement *statement, int column);
double pj_real(pj_statement *statement, int column); /* NaN for null */
el_str pj_bytes(pj_statement *statement, int column);

/* These copy into the arena. They give NULL for null, and on failure, which is sticky too. */
const char *pj_text(pj_database *database, pj_statement *statement, int column, el_arena *arena);
const el_json *pj_json(pj_database *database, pj_statement *statement, int column, el_arena *arena);

#endif
