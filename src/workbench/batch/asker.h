/* Gets the answers to a chunk of rows with as few questions as give the same output: twins are
 * asked once, and lazily a row is asked only what decides its queue. */
#ifndef BT_ASKER_H
#define BT_ASKER_H

#include "eligo_kit.h"
#include "protocol/description.h"
#include "workbench/batch/answer.h"
#include "workbench/rules/rule.h"

enum { BT_MAX_ROWS = 256 }; /* in a chunk */

typedef struct {
    /* Set by the caller */
    eligo_decider *decider;
    const eligo_questions *questions; /* NULL if each row has its own, and gets a reply */
    const rl_queues *lazy_for;        /* NULL to ask every question */

    size_t *first_twin;        /* by question */
    size_t *place;             /* of each question's first twin in `distinct` */
    eligo_questions *distinct; /* the first twins */
    eligo_questions **alone;   /* lazily, each named question as a set of its own */
} bt_asker;

/* Close it even after a failure. */
bool bt_asker_open(bt_asker *asker, const el_description *decider, el_error *err);
void bt_asker_close(bt_asker *asker);

typedef struct {
    eligo_request *request;
    const el_json *record;   /* for rules that read its columns */
    const bt_digest *digest; /* for ag_answer() alone */
    bt_answer *answer;       /* empty at first. Free it even after a failure */
} bt_asked_row;

/* A row that the decider cannot answer is no failure: its answer says why. */
bool bt_ask(const bt_asker *asker, const bt_asked_row *rows, size_t count, el_error *err);

/* How many of an answer's questions have the probabilities of a twin. */
size_t bt_count_twins(const bt_asker *asker, const bt_answer *answer);

#endif
