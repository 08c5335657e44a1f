/* All that a row's added columns are made from. It may be put together from several results. */
#ifndef BT_ANSWER_H
#define BT_ANSWER_H

#include "kit/common/questions.h"
#include <string.h>

/* Of a request. */
typedef struct {
    unsigned char bytes[ELIGO_DIGEST_BYTES];
} bt_digest;

static inline bool bt_same_digest(const bt_digest *a, const bt_digest *b)
{
    return memcmp(a->bytes, b->bytes, sizeof a->bytes) == 0;
}

/* Zeroed, it is empty. It does not refer to the request, so equal requests can share it. */
typedef struct {
    size_t count;                 /* of questions */
    const double **probabilities; /* by question, or NULL for one that was not asked */
    char **stages;                /* by question; NULL unless a cascade answered */
    char *reply;                  /* as JSON, if it was wanted */
    char *fallback;
    enum { BT_TEACHER, BT_STUDENT, BT_MODEL, BT_PERSON } answerer;
    const char *queue;   /* that a person chose, whatever the rules say; borrowed */
    eligo_status status; /* unless it is ELIGO_OK, only `fault` counts */
    char *fault;

    double *values; /* where the probabilities lie */
    size_t bytes;   /* that it holds, with the allocator's overhead */
} bt_answer;

/* These fail only when memory is short. Free the answer even then. */
bool bt_answer_begin(bt_answer *answer, const eligo_questions *questions, el_error *err);
/* Copies a result's failure, fallback and, if `with_reply`, its reply. */
bool bt_answer_take_outcome(bt_answer *answer, const eligo_result *result, bool with_reply,
                            el_error *err);
/* Copies the result's answer at `index` as that to the question `q`. */
bool bt_answer_take(bt_answer *answer, const el_question_ref *q, const eligo_result *result,
                    size_t index, el_error *err);

/* The same from probabilities, which may lie in their place already. `stage` may be NULL. */
bool bt_answer_set(bt_answer *answer, const el_question_ref *q, const double *probabilities,
                   const char *stage, el_error *err);
bool bt_answer_set_fallback(bt_answer *answer, const char *fallback, el_error *err);

/* Begins it as a copy of an answer to all those questions. */
bool bt_answer_copy(bt_answer *answer, const bt_answer *from, const eligo_questions *questions,
                    el_error *err);

/* How many of the questions have no probabilities. */
size_t bt_answer_count_unasked(const bt_answer *answer);

void bt_answer_free(bt_answer *answer);

#endif
