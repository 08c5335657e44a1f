/* Parses and validates a System One request: a state, and typed questions about it. */
#ifndef EL_REQUEST_H
#define EL_REQUEST_H

#include "protocol/refusal.h"

enum {
    EL_MAX_REQUEST_BYTES = 48 << 20,
    EL_MAX_MEDIA = 1024,
    EL_MAX_LISTED_FRAMES = 10000 /* in all of a request's lists */
};

#define EL_MEDIA_MEMBERS "files, images, image, image_url, videos, video, video_url"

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
    const char *notice;   /* for its sender, or NULL */
    el_question_set *question_set;
    el_question *questions; /* these three are the set's */
    size_t question_count, option_count;
    el_media_ref *media_refs;
    size_t media_ref_count, media_ref_capacity;
} el_request;

/* `questions`, unless it is NULL, takes the place of the JSON's own. `has_media` says that media
 * are attached outside the JSON. Free the request even after a failure. */
bool el_request_parse(el_request *request, el_str json, el_question_set *questions, bool has_media,
                      el_error *err);
void el_request_free(el_request *request);

/* For a request that is not parsed. It takes a reference of its own. */
void el_request_set_questions(el_request *request, el_question_set *set);
bool el_check_request_size(size_t bytes, el_error *err);

#endif
