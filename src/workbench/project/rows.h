/* A project's rows with their answers and labels, for a person to review. */
#ifndef PJ_ROWS_H
#define PJ_ROWS_H

#include "workbench/project/labels.h"

/* What PJ_ROW_COLUMNS selects, where a row that failed has a `top` above 1. It points into an
 * arena. */
typedef struct {
    int64_t id;
    const el_json *record;
    bool is_drawn;         /* it is in the random sample */
    double *probabilities; /* as the decider gave them; NULL if it has none */
    double top;
    const char *queue, *error, *input;
    bool was_learned;
    const el_json *label; /* NULL if it has none */
    const char *labelled_queue;
    int64_t revision;
} pj_row;

/* The start of a query for rows, whose ?1 is a version. */
#define PJ_ROW_COLUMNS                                                                    \
    "SELECT id, record, drawn, probabilities, top, answers.queue, error, input, learned," \
    " labels.answers, labels.queue, revision "
#define PJ_ROW_ANSWER " LEFT JOIN answers ON version = ?1 AND answers.row = id "
#define PJ_ROW_LABEL " LEFT JOIN labels ON labels.row = id "

/* Within a transaction: moves to the next row, if there is one. */
bool pj_next_row(pj_row *row, pj_database *database, pj_statement *statement,
                 const pj_version *version, el_arena *arena);

bool pj_load_row(pj_row *row, pj_database *database, const pj_version *version, int64_t id,
                 el_arena *arena, el_error *err);

typedef enum { PJ_LEAST_SURE, PJ_RANDOM, PJ_LABELLED, PJ_FAILED } pj_order;

/* Zeroed, it takes all unlabelled rows that have been answered, the least sure first. */
typedef struct {
    pj_order order;             /* no filter applies to the random one */
    const char *queue, *search; /* or NULL */
    bool has_answer;
    size_t question, option;
} pj_filter;

/* Writes a JSON array of up to `limit` rows, each with the start of its text. */
bool pj_put_rows(el_buffer *out, pj_database *database, const pj_version *version,
                 const pj_filter *filter, size_t limit, el_error *err);

/* Writes one as a JSON object, with all that the model reads and gives. */
bool pj_put_row(el_buffer *out, pj_database *database, const pj_version *version, int64_t id,
                el_error *err);

/* Appends the start of what a person reads of a row. */
void pj_put_snippet(el_buffer *out, const pj_row *row, const pj_version *version);

#endif
