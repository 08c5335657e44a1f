/* An OpenAI chat request, as the router reads and changes it. */
#ifndef RT_CHAT_H
#define RT_CHAT_H

#include "base/json.h"

/* Writes the conversation as a state: a single message's text, or else an array of {"role",
 * "content"}. If it has more than `bytes` of text, the start of the first message and the latest
 * messages are kept. Returns whether any text was left out. */
bool rt_put_state(el_buffer *out, const el_json *messages, size_t bytes);

/* Writes the members "images" and "videos": the last four images and the last video that are given
 * as data URLs. */
void rt_put_media(el_buffer *out, const el_json *messages);

/* Copies the request byte for byte, but with "model" replaced or added. */
void rt_put_with_model(el_buffer *out, el_str json, const el_json *root, const char *model);

#endif
