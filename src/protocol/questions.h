/* Typed questions. A set of them is checked once and never changes, so requests, results and
 * threads share it. Outside libeligo, a set is an opaque eligo_questions. */
#ifndef EL_QUESTIONS_H
#define EL_QUESTIONS_H

#include <stdatomic.h>

#include "base/json.h"

enum { EL_MAX_QUESTIONS = 10000, EL_MAX_OPTIONS = 255, EL_MAX_LEVELS = 10 };

typedef struct {
    el_str key;                 /* "false" and "true", an option's name, or "0", "1", ... */
    const el_json *description; /* for a score, the level; NULL if absent */
} el_option;

typedef struct {
    el_str id;
    eligo_question_type type;
    const el_json *instructions; /* NULL if absent */
    el_option *options;
    size_t option_count;
    size_t first_option;  /* its offset in the set's array of probabilities */
    const el_json *given; /* as it was written; NULL once its options are reordered */
} el_question;

typedef struct el_question_set {
    atomic_size_t references;
    el_arena arena;
    struct el_question_set *source; /* the set whose texts it borrows, or NULL */
    el_question *questions;
    size_t count, option_count;
    _Atomic(void *) digest; /* of its JSON; NULL until a request's digest needs it */
} el_question_set;

const char *el_question_type_name(eligo_question_type type);

/* Each of these three gives one reference. This one is empty, and NULL when out of memory. */
el_question_set *el_question_set_new(void);
/* Checks a "questions" object, and copies it. */
bool el_question_set_read(el_question_set **set, const el_json *questions, el_error *err);
/* As eligo_questions_select(). */
bool el_question_set_select(el_question_set **set, el_question_set *from, const size_t *indices,
                            const size_t *first_options, size_t count, el_error *err);

/* Checks one question alone. `member` points to its id, which the question follows. */
bool el_check_question(const el_json *member, el_error *err);

el_question_set *el_question_set_hold(el_question_set *set);
void el_question_set_release(el_question_set *set);

/* Writes the set as a "questions" object. */
void el_put_questions(el_buffer *out, const el_question_set *set);

#endif
