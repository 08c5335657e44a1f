/* Files in base64 that lie in a request where no model will see them. */
#ifndef EL_EMBEDDED_H
#define EL_EMBEDDED_H

#include "protocol/request.h"

/* Whether the text is a photo, a video or a PDF: a data URL of such a type, or base64 that starts
 * as a common format does. */
bool el_starts_with_medium(el_str text);

/* Sets request->notice if the state holds such a file, or else a member of `root` that is ignored.
 * `root` may be NULL. */
bool el_note_embedded_media(el_request *request, const el_json *root, el_error *err);

#endif
