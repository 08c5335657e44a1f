/* A row's photo or clip, in a form that any browser shows. The file's own bytes are never sent. */
#include "app/review/review.h"
#include "base/media/ffmpeg.h"
#include "base/media/format.h"
#include "kit/common/errors.h"
#include "workbench/project/rows.h"

enum { PICTURE_PIXELS = 1 << 20, MAX_SECONDS = 120, MAX_BYTES = 64 << 20 };

#define CLIP_SECONDS "300"

static bool send_picture(sv_exchange *x, eligo_medium *medium)
{
    eligo_error *error = NULL;
    char *webp;
    size_t size;
    if (!el_check(eligo_medium_preview(&webp, &size, medium, PICTURE_PIXELS, &error), &error,
                  &x->error))
        return false;
    x->content_type = "image/webp";
    el_put_str(&x->reply, (el_str){webp, size});
    eligo_string_free(webp);
    return true;
}

static bool has_left(void *exchange)
{
    return ((sv_exchange *)exchange)->connection->client_left;
}

static bool send_clip(sv_exchange *x, el_str bytes, el_format format)
{
    const char *const words[] = {
        "ffmpeg",
        "-v",
        "error",
        "-nostdin",
        EL_FFMPEG_BOUNDS,
        EL_FFMPEG_FILE(format),
        "-t",
        CLIP_SECONDS,
        "-an",
        "-vf",
        "scale='trunc(min(640,iw*sar)/2)*2':'trunc(ow/dar/2)*2',fps=15,format=yuv420p",
        "-c:v",
        "libvpx",
        "-deadline",
        "realtime",
        "-cpu-used",
        "8",
        "-b:v",
        "1M",
        "-f",
        "webm",
        "pipe:1",
        NULL};
    el_file *file = NULL;
    bool ok = el_file_of_bytes(&file, bytes, &x->error);
    const el_capture capture = {.words = words,
                                .input = file,
                                .stop = {has_left, x},
                                .seconds = MAX_SECONDS,
                                .max_bytes = MAX_BYTES,
                                .subject = "the clip"};
    ok = ok && el_capture_output(&x->reply, &capture, &x->error);
    el_file_close(file);
    x->content_type = "video/webm";
    return ok;
}

/* A list of frames, which has no file, and what FFmpeg cannot read are shown as one picture. */
static bool send_medium(sv_exchange *x, eligo_medium *medium)
{
    el_str bytes;
    el_format format;
    bytes.data = eligo_medium_bytes(medium, &bytes.size);
    const bool plays = eligo_medium_is_video(medium) && bytes.data &&
                       el_format_of(&format, bytes, &x->error) && *el_names_of(format)->demuxer;
    return plays ? send_clip(x, bytes, format) : send_picture(x, medium);
}

bool rv_send_medium(sv_exchange *x)
{
    pj_database *d = rv_review_of(x)->database;
    tb_request request = {.finds_outside_files = true};
    pj_version v;
    pj_row row;
    bool ok = pj_load_current(&v, d, &x->error) &&
              pj_load_row(&row, d, &v, rv_id_in_path(x, "id"), &x->arena, &x->error) &&
              pj_request_of(&request, &v, row.record, &x->error);
    eligo_medium *medium = eligo_request_medium(request.request, (size_t)rv_id_in_path(x, "index"));
    ok =
        ok &&
        (!request.outside_file ||
         sv_fail(x, SV_FORBIDDEN, "this file is outside the input's folder, so it is not shown")) &&
        (medium || sv_fail(x, SV_NO_ROUTE, "the row has no such photo or clip")) &&
        send_medium(x, medium);
    tb_request_free(&request);
    pj_version_free(&v);
    return rv_outcome(x, ok);
}
