/* States as parsed values, and requests about them. */
#ifndef EL_COMMON_STATE_H
#define EL_COMMON_STATE_H

#include "base/encoding.h"
#include "base/json.h"
#include "base/media/video_stream.h"

/* A text file as a string, or a .json file's value. "-" is standard input. */
bool el_read_state_file(const el_json **state, el_text_file *file, el_arena *arena, el_error *err);

/* As eligo_medium_from_file(). Of a video, it takes that part. */
bool el_open_medium(eligo_medium **medium, const char *path, el_video_part part, el_error *err);

/* Text, a record of texts and null (or NULL) go to the library as they are, and any other value as
 * JSON. The caller frees the request. */
bool el_request_of_state(eligo_request **request, const eligo_questions *questions,
                         const el_json *state, eligo_medium *const *media, size_t media_count,
                         el_error *err);

/* A hash of a request's state and media, whatever its questions and its files' names. Results and
 * learned heads store it, so a test holds it to its value. `any` is from el_any_questions(). */
bool el_hash_input(uint64_t *hash, const eligo_request *request, const eligo_questions *any,
                   el_error *err);

/* Questions that are always the same. The caller frees them. */
bool el_any_questions(eligo_questions **questions, el_error *err);

#endif
