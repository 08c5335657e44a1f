/* Labelled cases, from a file in any of the formats. */
#ifndef EV_CASES_H
#define EV_CASES_H

#include "workbench/eval/label_mapping.h"
#include "workbench/eval/results.h"
#include "workbench/rules/rule.h"
#include "workbench/table/answer_columns.h"
#include "workbench/table/row_mapping.h"

typedef enum { EV_CASES, EV_TABLE, EV_LOG, EV_RESULTS } ev_source;

typedef struct {
    const char *id;
    const el_json *record;
    const el_json *labels; /* for a line of a decision log or a row of a project: its labels */
    size_t line;
} ev_record;

typedef struct {
    tb_row_mapping mapping;
    ev_label_mapping label_mapping;
    wb_observer observer;
    tb_table table;
    ev_source source;
    ev_rules rules;
    rl_queues queues;                   /* empty unless there is a file of rules */
    struct pj_version *project_version; /* what the mapping of a project's rows points to */
    ev_record *records;
    size_t count, capacity;
    uint64_t hash; /* of all that the results repeat of the cases */

    eligo_questions *any_questions; /* always the same, to hash a request without its own */
    tb_name_index left_out;         /* of a table's state */
    tb_answer_columns answers;      /* of a table that `eligo batch` wrote */
    const char *error_column;       /* its column of errors, or NULL */
    el_arena arena;
} ev_suite;

typedef struct {
    const char *path;
    const char *labels;   /* the path of a decision log's labels, or NULL */
    bool asks_log_again;  /* if not, a log's own questions count, whatever the mapping's are */
    const char *rules;    /* the path of a file of queues to score, or NULL */
    bool is_for_learning; /* of a project, take the rows that are not its random sample */
    tb_row_mapping mapping;
    ev_label_mapping label_mapping;
} ev_suite_settings;

/* Reads and checks every case. For a results file it only sets `source`. What the settings point to
 * must outlast the suite, which must not move. Close it even after a failure. */
bool ev_suite_open(ev_suite *suite, const ev_suite_settings *settings, wb_observer observer,
                   el_error *err);
void ev_suite_close(ev_suite *suite);

/* A case that is ready to be asked. */
typedef struct {
    ev_case result;                      /* without its probabilities */
    tb_request request;                  /* its `request` is NULL if the log's line has none */
    const eligo_questions *question_set; /* the request's */
    const el_json *record;
    const el_json *columns; /* that rules read */
    uint64_t input;         /* result.input as a number, or 0 */
    el_arena arena;
} ev_task;

/* Free the task even after a failure. */
bool ev_task_of(ev_task *task, const ev_suite *suite, size_t index, el_error *err);
void ev_task_free(ev_task *task);

/* ---- Shared by suite.c, log.c and labelled_table.c ---- */

bool ev_add_record(ev_suite *suite, const tb_row *row, el_str id, const el_json *labels,
                   el_error *err);

/* Settles which columns are read, given the first row, and says so. */
bool ev_settle_columns(ev_suite *suite, const el_json *first, el_error *err);

/* For a row of a table that `eligo batch` wrote: undoes what that did to its cells. *usable is
 * false if it could not be answered then, and has no label now. */
bool ev_restore_row(bool *usable, tb_row *row, ev_suite *suite, el_error *err);

/* Gives a notice of each question that has no column in a table of labels. */
bool ev_check_label_columns(const ev_suite *suite, const el_json *first,
                            const eligo_questions *question_set, el_error *err);

/* Finds the scores whose labels are numbers and never 0, as stars from 1 to 4 would be. Zeroed, it
 * has seen no case. */
typedef struct {
    el_map has_zero;        /* by question: 1 or 0 */
    el_buffer notices, ids; /* for each of those in turn; each ends with NUL */
} ev_numbered_levels;

bool ev_note_numbered_levels(ev_numbered_levels *levels, const ev_case *labelled, el_error *err);
/* Also frees it. */
void ev_warn_of_numbered_levels(ev_numbered_levels *levels, const wb_observer *observer);

/* Adds the log's lines that have labels, from `row` on. */
bool ev_read_log(ev_suite *suite, tb_row *row, const char *labels, el_error *err);

#endif
