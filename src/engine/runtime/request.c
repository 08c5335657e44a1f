/* The handle for a request. */
#include <math.h>

#include "base/system.h"
#include "engine/runtime/engine.h"

static bool parse(eligo_request **out, el_str json, el_attached attached, el_error *err)
{
    eligo_request *request = el_new(1, sizeof *request);
    if (!request)
        return el_fail_memory(err);
    request->deadline = HUGE_VAL;
    fenv_t host;
    el_float_enter(&host);
    const bool ok = el_request_parse(&request->request, json, attached.count, err) &&
                    el_gather_media(request, attached, err);
    el_float_leave(&host);
    if (ok)
        *out = request;
    else
        eligo_request_free(request);
    return ok;
}

eligo_status eligo_request_parse_with(eligo_request **request, const char *json, size_t length,
                                      eligo_medium *const *media, const char *const *names,
                                      size_t count, eligo_error **error)
{
    const el_attached attached = {media, names, count};
    el_error err;
    if (request)
        *request = NULL;
    const bool ok = request && json ? parse(request, (el_str){json, length}, attached, &err)
                                    : el_fail_null(&err);
    return ok ? ELIGO_OK : el_error_export(&err, error);
}

eligo_status eligo_request_parse(eligo_request **request, const char *json, size_t length,
                                 eligo_error **error)
{
    return eligo_request_parse_with(request, json, length, NULL, NULL, 0, error);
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

eligo_status eligo_request_derive(eligo_request **request, const eligo_request *from,
                                  const char *questions, size_t length, eligo_error **error)
{
    el_error err;
    if (request)
        *request = NULL;
    if (!request || !from || !questions) {
        (void)el_fail_null(&err);
        return el_error_export(&err, error);
    }
    eligo_request *made = el_new(1, sizeof *made);
    if (made)
        *made = (eligo_request){.media = el_new(from->media_count, sizeof(el_media_item)),
                                .max_pixels = from->max_pixels,
                                .max_tokens = from->max_tokens,
                                .deadline = HUGE_VAL,
                                .parent = from};
    const bool allocated = (made && made->media) || el_fail_memory(&err);
    if (!allocated || !el_questions_parse(&made->request, (el_str){questions, length}, &err)) {
        eligo_request_free(made);
        return el_error_export(&err, error);
    }
    made->request.state = from->request.state;
    for (const el_media_item *s = from->media; made->media_count < from->media_count; s++)
        made->media[made->media_count++] = (el_media_item){el_medium_hold(s->medium), s->field};
    *request = made;
    return ELIGO_OK;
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
