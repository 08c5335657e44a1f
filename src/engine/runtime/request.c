/* The handle for a request. */
#include <math.h>

#include "base/system.h"
#include "engine/runtime/engine.h"
#include "protocol/embedded.h"
#include "protocol/state.h"

/* ---- Making one ---- */

static eligo_request *new_request(eligo_request **out, bool has_arguments, el_error *err)
{
    if (!out || !has_arguments) {
        (void)el_fail_null(err);
        return NULL;
    }
    eligo_request *request = el_new(1, sizeof *request);
    if (request)
        request->deadline = HUGE_VAL;
    else
        (void)el_fail_memory(err);
    return request;
}

static eligo_status outcome(eligo_request **out, eligo_request *request, bool ok,
                            const el_error *err, eligo_error **error)
{
    if (out)
        *out = ok ? request : NULL;
    if (ok)
        return ELIGO_OK;
    eligo_request_free(request);
    return el_error_export(err, error);
}

eligo_status eligo_request_parse_for(eligo_request **out, const eligo_questions *questions,
                                     const char *json, size_t length, eligo_medium *const *media,
                                     const char *const *names, size_t count, eligo_error **error)
{
    el_error err;
    fenv_t host;
    eligo_request *request = new_request(out, json, &err);
    el_float_enter(&host);
    const bool ok = request &&
                    el_request_parse(&request->request, (el_str){json, length},
                                     el_question_set_of(questions), count, &err) &&
                    el_gather_media(request, (el_attached){media, names, count}, &err);
    el_float_leave(&host);
    return outcome(out, request, ok, &err, error);
}

eligo_status eligo_request_parse_with(eligo_request **request, const char *json, size_t length,
                                      eligo_medium *const *media, const char *const *names,
                                      size_t count, eligo_error **error)
{
    return eligo_request_parse_for(request, NULL, json, length, media, names, count, error);
}

eligo_status eligo_request_parse(eligo_request **request, const char *json, size_t length,
                                 eligo_error **error)
{
    return eligo_request_parse_with(request, json, length, NULL, NULL, 0, error);
}

static bool complete(eligo_request *request, const eligo_questions *questions,
                     eligo_medium *const *media, size_t count, el_error *err)
{
    el_request_set_questions(&request->request, el_question_set_of(questions));
    return el_note_embedded_media(&request->request, NULL, err) &&
           el_gather_media(request, (el_attached){.media = media, .count = count}, err);
}

eligo_status eligo_request_from_text(eligo_request **out, const eligo_questions *questions,
                                     const char *text, size_t length, eligo_medium *const *media,
                                     size_t media_count, eligo_error **error)
{
    el_error err;
    eligo_request *request = new_request(out, questions, &err);
    const bool ok = request && el_state_of_text(&request->request, (el_str){text, length}, &err) &&
                    complete(request, questions, media, media_count, &err);
    return outcome(out, request, ok, &err, error);
}

eligo_status eligo_request_from_record(eligo_request **out, const eligo_questions *questions,
                                       const char *const *names, const char *const *values,
                                       size_t count, eligo_medium *const *media, size_t media_count,
                                       eligo_error **error)
{
    el_error err;
    eligo_request *request = new_request(out, questions, &err);
    const bool ok = request && el_state_of_record(&request->request, names, values, count, &err) &&
                    complete(request, questions, media, media_count, &err);
    return outcome(out, request, ok, &err, error);
}

static bool inherit(eligo_request *request, const eligo_request *from, el_error *err)
{
    request->parent = from;
    request->request.state = from->request.state;
    request->request.notice = from->request.notice;
    request->max_pixels = from->max_pixels;
    request->max_tokens = from->max_tokens;
    request->max_batch_tokens = from->max_batch_tokens;
    request->media = el_new(from->media_count, sizeof *request->media);
    if (!request->media)
        return el_fail_memory(err);
    for (const el_media_item *s = from->media; request->media_count < from->media_count; s++)
        request->media[request->media_count++] =
            (el_media_item){el_medium_hold(s->medium), s->field};
    return true;
}

eligo_status eligo_request_derive_for(eligo_request **out, const eligo_request *from,
                                      const eligo_questions *questions, eligo_error **error)
{
    el_error err;
    eligo_request *request = new_request(out, from && questions, &err);
    if (request)
        el_request_set_questions(&request->request, el_question_set_of(questions));
    return outcome(out, request, request && inherit(request, from, &err), &err, error);
}

eligo_status eligo_request_derive(eligo_request **request, const eligo_request *from,
                                  const char *json, size_t length, eligo_error **error)
{
    eligo_questions *questions;
    if (request)
        *request = NULL;
    eligo_status status = eligo_questions_parse(&questions, json, length, error);
    if (status == ELIGO_OK)
        status = eligo_request_derive_for(request, from, questions, error);
    eligo_questions_free(questions);
    return status;
}

/* ---- Using one ---- */

const eligo_questions *eligo_request_question_set(const eligo_request *request)
{
    return request ? el_questions_handle(request->request.question_set) : NULL;
}

const char *eligo_request_notice(const eligo_request *request)
{
    return request ? request->request.notice : NULL;
}

size_t eligo_request_medium_count(const eligo_request *request)
{
    return request ? request->media_count : 0;
}

eligo_medium *eligo_request_medium(const eligo_request *request, size_t index)
{
    return index < eligo_request_medium_count(request) ? request->media[index].medium : NULL;
}

void eligo_request_set_max_pixels(eligo_request *request, size_t pixels)
{
    if (request)
        request->max_pixels =
            pixels ? el_min(el_max(pixels, EL_MIN_PIXEL_LIMIT), EL_MAX_PIXEL_LIMIT) : 0;
}

void eligo_request_set_max_tokens(eligo_request *request, size_t tokens)
{
    if (request)
        request->max_tokens = tokens;
}

void eligo_request_set_max_batch_tokens(eligo_request *request, size_t tokens)
{
    if (request)
        request->max_batch_tokens = tokens;
}

void eligo_request_set_deadline(eligo_request *request, double seconds)
{
    if (request)
        request->deadline = el_now() + seconds;
}

void eligo_request_cancel(eligo_request *request)
{
    if (request)
        request->cancelled = true;
}

bool el_is_wanted(const eligo_request *request, el_error *err)
{
    if (request->cancelled)
        return el_fail(err, ELIGO_ERR_CANCELLED, "the request was cancelled");
    if (el_now() > request->deadline)
        return el_fail(err, ELIGO_ERR_DEADLINE, "the request's deadline has passed");
    return !request->parent || el_is_wanted(request->parent, err);
}

eligo_status eligo_request_status(const eligo_request *request)
{
    el_error err;
    if (!request)
        return ELIGO_ERR_ARGUMENT;
    return el_is_wanted(request, &err) ? ELIGO_OK : err.status;
}

void eligo_request_free(eligo_request *request)
{
    if (!request)
        return;
    for (size_t i = 0; i < request->media_count; i++)
        el_medium_release(request->media[i].medium);
    free(request->media);
    el_request_free(&request->request);
    free(request);
}
