#include "engine/media/medium.h"

#include "base/file.h"
#include "engine/media/photo.h"
#include <assert.h>

static bool begin(el_medium **medium, char *memory, size_t size, el_error *err)
{
    *medium = el_new(1, sizeof **medium);
    if (!*medium) {
        free(memory);
        return el_fail_memory(err);
    }
    **medium = (el_medium){.references = 1, .bytes = {memory, size}, .memory = memory};
    return true;
}

static bool end(el_medium **medium, bool ok)
{
    if (!ok) {
        el_medium_release(*medium);
        *medium = NULL;
    }
    return ok;
}

/* The digest includes the size, since the same bytes can be an image of several shapes. */
static bool take_digest(el_medium *m, el_error *err)
{
    const uint64_t head[] = {m->kind, m->raster.size.width, m->raster.size.height};
    return el_digest_of(&m->digest, (el_str){(const char *)head, sizeof head}, m->bytes, err);
}

static bool read_header(el_medium *m, el_error *err)
{
    if (!el_format_of(&m->format, m->bytes, err))
        return false;
    if (el_format_is_video(m->format)) {
        m->kind = EL_VIDEO_FILE;
        return true;
    }
    m->kind = el_format_is_document(m->format) ? EL_DOCUMENT : EL_PHOTO_FILE;
    return (m->kind == EL_DOCUMENT || el_photo_header(&m->raster, m->format, m->bytes, err)) &&
           take_digest(m, err);
}

bool el_medium_of_file_bytes(el_medium **medium, char *memory, size_t size, el_error *err)
{
    return begin(medium, memory, size, err) && end(medium, read_header(*medium, err));
}

bool el_medium_of_pixels(el_medium **medium, char *memory, el_size size, el_error *err)
{
    if (!begin(medium, memory, 3 * size.width * size.height, err))
        return false;
    (*medium)->kind = EL_PIXELS;
    (*medium)->raster.size = size;
    return end(medium, take_digest(*medium, err));
}

/* A video on a disk stays there. All else is read, so that it cannot change under its digest. */
static bool load(el_medium *m, const char *path, el_error *err)
{
    const bool piped = strcmp(path, "-") == 0;
    if (!piped && el_path_is_regular(path)) {
        if (!el_file_open(&m->file, path, err))
            return false;
        m->bytes = (el_str){(const char *)m->file->data, m->file->size};
        if (!el_format_of(&m->format, m->bytes, err))
            return el_fail_in(err, "%s", path);
        if (el_format_is_video(m->format))
            return true;
        el_file_close(m->file);
        m->file = NULL;
    }
    el_buffer content = {0};
    const bool ok = el_read_file(&content, piped ? NULL : path, EL_MAX_MEDIUM_BYTES, err);
    m->memory = content.data;
    m->bytes = el_buffer_str(&content);
    return ok;
}

bool el_medium_of_path(el_medium **medium, const char *path, el_error *err)
{
    if (!begin(medium, NULL, 0, err))
        return false;
    el_medium *m = *medium;
    m->name = el_copy(el_str_of(el_input_name(path)));
    return end(medium, (m->name || el_fail_memory(err)) && load(m, path, err) &&
                           (read_header(m, err) || el_fail_in(err, "%s", m->name)));
}

bool el_medium_of_tiff_page(el_medium **medium, el_medium *tiff, const el_tiff_page *page,
                            el_error *err)
{
    if (!begin(medium, NULL, 0, err))
        return false;
    el_medium *m = *medium;
    const uint64_t directory = page->directory;
    m->kind = EL_PHOTO_FILE;
    m->format = EL_TIFF;
    m->bytes = tiff->bytes;
    m->whole = el_medium_hold(tiff);
    m->directory = page->directory;
    m->raster = (el_raster){page->size, el_tiff_orientation(tiff->bytes, page->directory)};
    return end(medium, el_check_size(page->size, EL_MAX_FRAME_PIXELS, err) &&
                           el_digest_of(&m->digest,
                                        (el_str){(const char *)&tiff->digest, sizeof tiff->digest},
                                        (el_str){(const char *)&directory, sizeof directory}, err));
}

bool el_medium_of_part(el_medium **medium, el_medium *video, el_video_part part, el_error *err)
{
    assert(video->kind == EL_VIDEO_FILE);
    const el_video_part outer = video->part;
    if (outer.to > 0 && outer.from + part.from >= outer.to)
        return el_fail_media(err,
                             "the part starts after the end of the part that it is taken from");
    if (!begin(medium, NULL, 0, err))
        return false;
    el_medium *m = *medium;
    m->kind = EL_VIDEO_FILE;
    m->format = video->format;
    m->bytes = video->bytes;
    m->whole = el_medium_hold(video->whole ? video->whole : video);
    m->part =
        (el_video_part){outer.from + part.from, part.to > 0 ? outer.from + part.to : outer.to};
    if (outer.to > 0 && m->part.to > outer.to)
        m->part.to = outer.to;
    m->name = video->name ? el_copy(el_str_of(video->name)) : NULL;
    return end(medium, !video->name || m->name || el_fail_memory(err));
}

static bool check_frames(el_medium *const *frames, size_t count, el_error *err)
{
    for (size_t i = 0; i < count; i++) {
        if (frames[i]->kind > EL_PIXELS)
            return el_fail_media(err, "frame %zu is a %s; each must be an image", i,
                                 frames[i]->kind == EL_DOCUMENT ? "document" : "video");
        const el_size size = el_upright_size(frames[i]), first = el_upright_size(frames[0]);
        if (size.width != first.width || size.height != first.height)
            return el_fail_media(err, "frame %zu is %zu x %zu pixels, but the first is %zu x %zu",
                                 i, size.width, size.height, first.width, first.height);
    }
    return count || el_fail_media(err, "the list of frames is empty");
}

bool el_medium_of_frames(el_medium **medium, el_medium *const *frames, size_t count, double rate,
                         el_error *err)
{
    *medium = NULL;
    if (!check_frames(frames, count, err) || !begin(medium, NULL, 0, err))
        return false;
    el_medium *m = *medium;
    m->kind = EL_FRAME_LIST;
    m->rate = rate;
    m->frames = el_new(count, sizeof(el_medium *));
    for (; m->frames && m->frame_count < count; m->frame_count++)
        m->frames[m->frame_count] = el_medium_hold(frames[m->frame_count]);
    return end(medium, m->frames || el_fail_memory(err));
}

el_medium *el_medium_hold(el_medium *medium)
{
    medium->references++;
    return medium;
}

void el_medium_release(el_medium *medium)
{
    if (!medium || --medium->references)
        return;
    for (size_t i = 0; i < medium->frame_count; i++)
        el_medium_release(medium->frames[i]);
    el_medium_release(medium->whole);
    el_file_close(medium->file);
    free(medium->frames);
    free(medium->memory);
    free(medium->name);
    free(medium);
}

static bool draw(uint8_t *out, el_sink *sink, const el_medium *image, const el_resizing *resizing,
                 el_error *err)
{
    const el_size stored = image->raster.size;
    if (!el_resizer_open(&sink->resizer, out, image->raster, resizing, err))
        return false;
    bool ok = true;
    if (image->kind == EL_PIXELS) {
        for (size_t y = 0; y < stored.height; y++)
            el_resizer_add(sink->resizer,
                           (const uint8_t *)image->bytes.data + 3 * y * stored.width);
    } else if (image->directory) {
        ok = el_tiff_page_read(sink, image->bytes, image->directory, err);
    } else {
        ok = el_photo_read(sink, image->format, image->bytes, err);
    }
    el_resizer_close(sink->resizer);
    return ok;
}

bool el_medium_decode_and_resize(uint8_t *out, const el_medium *image, const el_resizing *resizing,
                                 el_stop stop, el_error *err)
{
    el_sink on_white = {.backdrop = EL_WHITE_BACKDROP, .stop = stop};
    el_sink on_grey = {.backdrop = EL_GREY_BACKDROP, .stop = stop};
    return draw(out, &on_white, image, resizing, err) &&
           (!el_needs_grey(&on_white.backdrop) || draw(out, &on_grey, image, resizing, err));
}
