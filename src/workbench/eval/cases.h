/* Labelled cases, from a file in any of the formats. */
#ifndef EV_CASES_H
#define EV_CASES_H

#include "workbench/eval/results.h"
#include "workbench/table/row_mapping.h"

typedef enum { EV_CASES, EV_TABLE, EV_LOG, EV_RESULTS } ev_source;

typedef struct {
    const char *id;
    const el_json *record;
    const el_json *labels; /* for a line of a decision log: its row of labels */
    size_t line;
} ev_record;

typedef struct {
    tb_row_mapping mapping;
    tb_name_index left_out; /* of a table's state */
    wb_observer observer;
    tb_table table;
    ev_source source;
    ev_rules rules;
    ev_record *records;
    size_t count, capacity;
    el_arena arena;
} ev_suite;

/* Reads and checks every case. For a results file it only sets `source`. `labels` is the path of a
 * decision log's labels, or NULL. What the mapping points to must outlast the suite. Close the
 * suite even after a failure. */
bool ev_suite_open(ev_suite *suite, const char *path, const char *labels,
                   const tb_row_mapping *mapping, wb_observer observer, el_error *err);
void ev_suite_close(ev_suite *suite);

/* A case that is ready to be asked. */
typedef struct {
    ev_case result;                      /* without its probabilities */
    tb_request request;                  /* its `request` is NULL if the log's line has none */
    const eligo_questions *question_set; /* the request's */
    const el_json *record;
    el_arena arena;
} ev_task;

/* Free the task even after a failure. */
bool ev_task_of(ev_task *task, const ev_suite *suite, size_t index, el_error *err);
void ev_task_free(ev_task *task);

/* ---- Shared by suite.c and log.c ---- */

bool ev_add_record(ev_suite *suite, const tb_row *row, el_str id, const el_json *labels,
                   el_error *err);

/* Adds the log's lines that have labels, from `row` on. */
bool ev_read_log(ev_suite *suite, tb_row *row, const char *labels, el_error *err);

#endif
