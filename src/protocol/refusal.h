/* Refusing a part of a request, with an error that says which. */
#ifndef EL_REFUSAL_H
#define EL_REFUSAL_H

#include "protocol/questions.h"

enum { EL_MAX_CONTENT_DEPTH = 64 };

/* Records where the error is, and prefixes the message with that: `field` of the request, or if
 * `question` is not NULL, of that question ("" for the whole question). Returns false. */
bool el_blame(el_error *err, const el_question *question, const char *field);

/* Sets an ELIGO_ERR_REQUEST error, calls el_blame(), and evaluates to false. */
#define el_refuse(err, question, field, ...) \
    (el_error_set(err, ELIGO_ERR_REQUEST, __VA_ARGS__), el_blame(err, question, field), false)

bool el_check_depth(const el_json *content, const el_question *question, const char *field,
                    el_error *err);

/* Refuses duplicate keys, since all but one would be silently ignored. */
bool el_check_unique(const el_json *object, const el_question *question, const char *field,
                     el_error *err);

#endif
