/* A file is taken for a photo and drawn, or is refused. No program is run: of the formats that
 * need one, this reads what Eligo itself does. */
#include "engine/media/clip.h"
#include "engine/media/document.h"
#include "fuzz.h"

enum { MAX_PIXELS = 1 << 16 }; /* so that the run is quick */

static void draw(const el_medium *medium, el_filter filter)
{
    const el_size own = el_upright_size(medium);
    el_error err;
    if (own.width * own.height > MAX_PIXELS)
        return;
    const el_size seen = el_image_size(own, 32, 2048, 4096);
    uint8_t *pixels = el_new(seen.width * seen.height, 3);
    const el_resizing resizing = el_resizing_to(seen, filter);
    if (!el_medium_decode_and_resize(pixels, medium, &resizing, (el_stop){0}, &err))
        require_clear(&err);
    free(pixels);
}

static void play(const el_medium *medium)
{
    const el_resizing resizing = el_resizing_to((el_size){32, 32}, EL_BILINEAR);
    el_medium *frame = NULL;
    el_clip clip;
    el_error err;
    size_t count = 1;
    bool ok = el_clip_open(&clip, medium, 300, (el_stop){0}, &err);
    if (ok && clip.raster.size.width * clip.raster.size.height <= MAX_PIXELS)
        ok = el_clip_read(&frame, &count, &clip, &(size_t){clip.frame_count - 1}, &resizing, &err);
    if (!ok)
        require_clear(&err);
    el_medium_release(frame);
    el_clip_close(&clip);
}

static void list_pages(el_medium *medium)
{
    el_medium *pages[EL_MAX_PAGES];
    el_error err;
    size_t count;
    if (!el_read_pages(pages, &count, medium, (el_stop){0}, &err))
        require_clear(&err);
    while (count)
        el_medium_release(pages[--count]);
}

/* The input as ffprobe's list of packets. */
static void read_timeline(el_str packets)
{
    el_timeline t = {0};
    el_error err;
    require(el_timeline_read(&t, packets, &(el_video_stream){0},
                             packets.size % 2 ? EL_MPEG_TS : EL_MP4, &err));
    if (el_timeline_cut(&t, 0.5, 2, 0, &err) && !el_has_constant_rate(&t))
        require(el_frame_at(&t, t.end) < t.count);
    free(t.times);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const el_str content = {(const char *)data, size};
    el_medium *medium;
    el_error err;
    if (!el_medium_of_file_bytes(&medium, el_copy(content), size, &err)) {
        require_clear(&err);
        read_timeline(content);
        return 0;
    }
    if (medium->kind == EL_PHOTO_FILE && !*el_names_of(medium->format)->demuxer)
        draw(medium, (el_filter)(size % 3));
    else if (medium->format == EL_ANIMATED_WEBP)
        play(medium);
    else if (medium->format == EL_PAGED_TIFF)
        list_pages(medium);
    el_medium_release(medium);
    return 0;
}
