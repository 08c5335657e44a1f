/* A project's input: a table, a folder or a decision log, whose rows it holds a copy of. */
#ifndef PJ_INPUT_H
#define PJ_INPUT_H

#include "workbench/project/database.h"
#include "workbench/table/table.h"

typedef enum { PJ_CELLS, PJ_RECORDS, PJ_FOLDER, PJ_LOG } pj_kind;

typedef struct {
    const char *path; /* absolute; NULL if the project has none yet */
    pj_kind kind;
    const el_json *header; /* the names of the columns, as an object's keys */
    tb_reading reading;
} pj_input;

const char *pj_kind_name(pj_kind kind);

/* Within a transaction. It points into the arena. */
void pj_load_input(pj_input *input, pj_database *database, el_arena *arena);

/* Makes that the project's input, and takes in the rows that it lacks. A row is known by its
 * content, so none is lost or changed. It does nothing if a file has not changed since the last
 * time, and fails if the project has rows of another kind or with other columns. */
bool pj_take_in(uint64_t *added, pj_database *database, const char *path, tb_reading reading,
                const wb_observer *observer, el_error *err);

/* Appends a record's values as one line, without photos and clips. */
void pj_put_words(el_buffer *out, const el_json *value);

/* What a person reads of a row: for a line of a log its request's state, or else the record. */
const el_json *pj_content_of(const el_json *record, pj_kind kind);

#endif
