/* What to tell whoever sent a request, in the same words at every door. */
#ifndef EL_COMMON_NOTICES_H
#define EL_COMMON_NOTICES_H

#include "base/buffer.h"
#include "eligo_kit.h"

/* Each of these appends lines, which are safe to print. */

/* The protocol ignores a question's unknown members, but they are probably typos. */
void el_put_question_notices(el_buffer *out, const eligo_questions *questions);

/* Those, and the request's own. */
void el_put_request_notices(el_buffer *out, const eligo_request *request);

/* That the decider is a model which was taken for a chat model, if it is. Whoever started it has
 * been told, but those who get its answers may be others. */
void el_put_guess_notice(el_buffer *out, const eligo_decider *decider);

/* Writes such lines as the member "notices" of a JSON object, unless there are none. */
void el_put_notices_member(el_buffer *out, el_str lines);

#endif
