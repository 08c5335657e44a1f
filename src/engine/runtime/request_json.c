/* A request as JSON again, to be sent elsewhere. */
#include "base/base64.h"
#include "engine/media/photo.h"
#include "engine/runtime/engine.h"

static bool put_medium(el_buffer *out, const el_medium *m, el_error *err)
{
    bool ok = true;
    el_put_json_comma(out);
    if (m->kind == EL_FRAME_LIST) {
        if (m->rate != 0 && m->rate != 2)
            return el_fail(err, ELIGO_ERR_UNSUPPORTED,
                           "JSON has no place for the rate of a list of frames, which is taken to "
                           "be 2 a second");
        el_put(out, "[");
        for (size_t i = 0; ok && i < m->frame_count; i++)
            ok = put_medium(out, m->frames[i], err);
        el_put(out, "]");
        return ok;
    }
    if (el_is_part(m->part))
        return el_fail(err, ELIGO_ERR_UNSUPPORTED,
                       "a request to a server has no place for a part of a video; cut the file, or "
                       "use `eligo watch --all`");
    el_buffer png = {0};
    ok = m->kind != EL_PIXELS ||
         el_png_write(&png, (const uint8_t *)m->bytes.data, m->raster.size, err);
    const el_str bytes = m->kind == EL_PIXELS ? el_buffer_str(&png) : m->bytes;
    ok = ok &&
         (out->size + bytes.size / 3 * 4 <= EL_MAX_REQUEST_BYTES ||
          el_fail_over(err, ELIGO_ERR_TOO_LONG, EL_MAX_REQUEST_BYTES,
                       "with its media as data URLs, the request is over the limit of 48 MiB"));
    if (ok) {
        el_putf(out, "\"data:%s;base64,",
                el_names_of(m->kind == EL_PIXELS ? EL_PNG : m->format)->media_type);
        el_put_base64(out, bytes);
        el_put(out, "\"");
    }
    el_buffer_free(&png);
    return ok;
}

static bool put_request(el_buffer *out, const eligo_request *request, el_error *err)
{
    el_put(out, "{");
    el_put_member_json(out, el_str_of("state"), request->request.state);
    el_put(out, ",\"questions\":");
    el_put_questions(out, request->request.question_set);
    for (size_t i = 0; i < request->media_count; i++) {
        const bool video = el_medium_is_video(request->media[i].medium);
        if (!i || video != el_medium_is_video(request->media[i - 1].medium))
            el_putf(out, "%s,\"%s\":[", i ? "]" : "", video ? "videos" : "images");
        if (!put_medium(out, request->media[i].medium, err))
            return false;
    }
    el_put(out, request->media_count ? "]}" : "}");
    return true;
}

eligo_status eligo_request_json(const eligo_request *request, char **json, eligo_error **error)
{
    el_buffer out = {0};
    el_error err;
    const bool ok = (request || el_fail_null(&err)) && put_request(&out, request, &err);
    return el_string_export(json, &out, ok, &err, error);
}

eligo_status eligo_request_questions(const eligo_request *request, char **json, eligo_error **error)
{
    return eligo_questions_json(eligo_request_question_set(request), json, error);
}

eligo_status eligo_request_state(const eligo_request *request, char **json, eligo_error **error)
{
    el_buffer out = {0};
    el_error err;
    if (request)
        el_put_json(&out, request->request.state, EL_JSON_AS_READ);
    return el_string_export(json, &out, request || el_fail_null(&err), &err, error);
}
