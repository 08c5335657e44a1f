/* Finds the media in a request's JSON, in every form that clients use. No URL or path is ever
 * opened. */
#ifndef EL_MEDIA_REFS_H
#define EL_MEDIA_REFS_H

#include "protocol/request.h"

/* Reads the members that EL_MEDIA_MEMBERS lists, and the chat parts in the state. */
bool el_read_media_refs(el_request *request, const el_json *root, el_error *err);

/* Moves the photos and videos of chat messages out of the state. */
bool el_read_chat_parts(el_request *request, const el_json *root, el_error *err);

/* Whether it is text that could be a file's content, a URL or a path. */
bool el_may_be_medium(const el_json *value);

/* Reads "assets", and replaces their placeholders in the state. Call it after the questions are
 * read. */
bool el_read_assets(el_request *request, const el_json *root, el_error *err);

/* Adds one photo or video. `field` names it in errors. It is in the request's arena, or NULL if
 * allocating it failed. */
bool el_add_media_ref(el_request *request, const el_json *given, const char *field, el_error *err);

/* Copy-on-write: gives an array or object its own copy of its items, and returns that for editing.
 * NULL when out of memory. */
el_json *el_json_detach(el_json *value, el_arena *arena);

#endif
