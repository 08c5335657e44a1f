/* A System One request, checked. */
#ifndef EL_REQUEST_H
#define EL_REQUEST_H

#include "base/json.h"

enum {
    EL_MAX_REQUEST_BYTES = 48 << 20,
    EL_MAX_QUESTIONS = 10000,
    EL_MAX_OPTIONS = 255,
    EL_MAX_LEVELS = 10,
    EL_MAX_CONTENT_DEPTH = 64
};

typedef enum { EL_NOUL, EL_CHOICE, EL_SCORE } el_question_type;

typedef struct {
    el_str key;                 /* "false" and "true", an option's name, or "0", "1", ... */
    const el_json *description; /* for a score, the level; NULL if absent */
} el_option;

typedef struct {
    el_str id;
    el_question_type type;
    const el_json *instructions; /* NULL if absent */
    el_option *options;
    size_t option_count;
    size_t first_option; /* where its probabilities start among the request's */
} el_question;

typedef struct {
    el_arena arena;
    const el_json *state; /* NULL only if there is media */
    el_question *questions;
    size_t question_count, option_count;
    size_t images, videos;
    const char *media_field; /* the first member that brings media, or NULL */
} el_request;

const char *el_question_type_name(el_question_type type);

/* Free the request even after a failure. */
bool el_request_parse(el_request *request, el_str json, el_error *err);
void el_request_free(el_request *request);

/* Says that the error lies in `field` of the request, or if `question` is not NULL, in that member
 * of the question ("" for all of it). Returns false. */
bool el_blame(el_error *err, const el_question *question, const char *field);

#endif
