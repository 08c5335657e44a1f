/* Parses and validates a System One request: a state, and typed questions about it. */
#ifndef EL_REQUEST_H
#define EL_REQUEST_H

#include "base/json.h"

enum {
    EL_MAX_REQUEST_BYTES = 48 << 20,
    EL_MAX_QUESTIONS = 10000,
    EL_MAX_OPTIONS = 255,
    EL_MAX_LEVELS = 10,
    EL_MAX_CONTENT_DEPTH = 64,
    EL_MAX_MEDIA = 1024,
    EL_MAX_LISTED_FRAMES = 10000 /* in all of a request's lists */
};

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
    size_t first_option; /* its offset in the request's array of probabilities */
} el_question;

/* A photo or a video as the JSON gives it, not yet decoded. Its content decides which it is. */
typedef struct el_media_ref {
    const char *field;
    el_str base64;
    const char *part;            /* if not NULL, the name of the attachment that holds it */
    struct el_media_ref *frames; /* if not NULL, it is a video made of these */
    size_t frame_count;
} el_media_ref;

typedef struct {
    el_arena arena;
    const el_json *state; /* with its media removed; NULL only if the request has media */
    const el_json *given_questions;
    el_question *questions;
    size_t question_count, option_count;
    el_media_ref *media_refs;
    size_t media_ref_count, media_ref_capacity;
} el_request;

const char *el_question_type_name(eligo_question_type type);

/* `has_media` says that media are attached outside the JSON. Free the request even after a
 * failure. */
bool el_request_parse(el_request *request, el_str json, bool has_media, el_error *err);
/* The same for a "questions" object alone. */
bool el_questions_parse(el_request *request, el_str questions, el_error *err);
void el_request_free(el_request *request);

/* Records where the error is, and prefixes the message with that: `field` of the request, or if
 * `question` is not NULL, of that question ("" for the whole question). Returns false. */
bool el_blame(el_error *err, const el_question *question, const char *field);

/* Sets an ELIGO_ERR_REQUEST error, calls el_blame(), and evaluates to false. */
#define el_refuse(err, question, field, ...) \
    (el_error_set(err, ELIGO_ERR_REQUEST, __VA_ARGS__), el_blame(err, question, field), false)

#endif
