/* What is known of the rows that were sampled: the teacher's answers, and the student's features.
 * The answers are dear, so they go to OUTPUT.taught as they come, and a later run takes them up. */
#ifndef AG_NOTEBOOK_H
#define AG_NOTEBOOK_H

#include "base/json.h"
#include "base/map.h"
#include "base/store.h"
#include "kit/common/learned.h"
#include "workbench/batch/answer.h"

/* One for all rows that ask the same. */
typedef struct {
    bt_digest digest;
    bt_answer answer;      /* the teacher's; empty until it has given one */
    el_features *features; /* by question; NULL until the student's base has given them */
    bool teacher_failed, base_failed;
    bool is_example; /* the student learns from it */
    bool is_picked;  /* for the student's doubt, rather than at random */
} ag_row;

/* Zeroed, it can be closed. */
typedef struct {
    const eligo_questions *questions;
    ag_row **rows;
    size_t count, capacity;
    el_map places;    /* by digest */
    const char *path; /* NULL if nothing is saved */
    const char *student_path;
    el_output file;
    el_buffer unsaved;
    const el_json *conclusion; /* the last that an earlier run saved, or NULL */
    el_arena arena;
} ag_notebook;

/* `output` is the path of the batch's file, or NULL. It fails if an earlier run left the answers of
 * another teacher. Close it even after a failure. */
bool ag_notebook_open(ag_notebook *notebook, const char *output, const eligo_questions *questions,
                      uint64_t teacher, el_error *err);
void ag_notebook_close(ag_notebook *notebook);

/* NULL if it has none. */
ag_row *ag_find_row(const ag_notebook *notebook, const bt_digest *digest);

/* Adds it if need be. NULL when out of memory. */
ag_row *ag_row_for(ag_notebook *notebook, const bt_digest *digest);

/* These two append a line, and the third writes such lines to the disk. A conclusion is a JSON
 * object with a "binding". */
void ag_note_answer(ag_notebook *notebook, const ag_row *row);
void ag_note_conclusion(ag_notebook *notebook, el_str json);
bool ag_save_notes(ag_notebook *notebook, el_error *err);

/* Removes its files, once the run is finished. */
bool ag_discard_notes(ag_notebook *notebook, el_error *err);

#endif
