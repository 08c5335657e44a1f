/* The media in a request's JSON, in every form that clients send them. None is ever fetched. */
#ifndef EL_MEDIA_REFS_H
#define EL_MEDIA_REFS_H

#include "protocol/request.h"

/* From "files", "images", the parts of a chat-shaped state, and "videos". */
bool el_read_media_refs(el_request *request, const el_json *root, el_error *err);

/* From "assets", whose placeholders the state holds. It needs the questions. */
bool el_read_assets(el_request *request, const el_json *root, el_error *err);

/* Adds one. `field` is in the request's arena, and NULL if memory ran out. */
bool el_add_media_ref(el_request *request, const el_json *given, const char *field, el_error *err);

/* Gives an array or an object items of its own, which can then be changed. NULL without memory. */
el_json *el_json_detach(el_json *value, el_arena *arena);

#endif
