/* Translating OpenAI's format for decisions to System One. */
#ifndef SV_OPENAI_H
#define SV_OPENAI_H

#include "app/server/decide.h"

/* Writes the members "state" and "images" for a request's "input". */
bool sv_put_input(el_buffer *out, sv_exchange *x, const el_json *input);

/* Writes a string, or an array of parts, as one JSON value: a single part's content, or an array of
 * several. Images are appended to the array in `images`, or are refused if that is NULL. */
bool sv_put_content(el_buffer *out, el_buffer *images, sv_exchange *x, const el_json *content,
                    const char *field);

#endif
