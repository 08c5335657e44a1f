/* An OpenAI chat request, as the router reads and changes it. */
#ifndef RT_CHAT_H
#define RT_CHAT_H

#include "base/json.h"

/* Writes the conversation as a state: a lone user's text, or else an array of {"role", "content"}.
 * Beyond `bytes` of text it keeps the start of the first message and the latest ones. Returns
 * whether it left any out. */
bool rt_put_state(el_buffer *out, const el_json *messages, size_t bytes);

/* Writes the members "images" and "videos", with the last four and the last one that are data URLs.
 */
void rt_put_media(el_buffer *out, const el_json *messages);

/* Writes the request's own bytes, with another "model". */
void rt_put_with_model(el_buffer *out, el_str json, const el_json *root, const char *model);

#endif
