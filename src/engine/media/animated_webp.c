/* Animated WebP, which few versions of FFmpeg decode, through libwebp. */
#include <string.h>
#include <webp/demux.h>

#include "engine/media/clip.h"

/* Like browsers, it shows a frame of 10 ms or less for 100 ms. */
static double seconds_of(int milliseconds)
{
    return milliseconds > 10 ? milliseconds / 1000.0 : 0.1;
}

static WebPData data_of(const el_clip *clip)
{
    return (WebPData){(const uint8_t *)clip->video->bytes.data, clip->video->bytes.size};
}

static bool refuse(el_error *err)
{
    return el_fail_media(err, "the animated WebP is truncated or damaged");
}

bool el_webp_timeline(el_clip *clip, el_error *err)
{
    const WebPData data = data_of(clip);
    WebPDemuxer *demuxer = WebPDemux(&data);
    el_timeline *t = &clip->timeline;
    WebPIterator frame;
    if (!demuxer)
        return refuse(err);
    clip->stream = (el_video_stream){.size = {WebPDemuxGetI(demuxer, WEBP_FF_CANVAS_WIDTH),
                                              WebPDemuxGetI(demuxer, WEBP_FF_CANVAS_HEIGHT)},
                                     .has_alpha = true};
    const size_t count = WebPDemuxGetI(demuxer, WEBP_FF_FRAME_COUNT);
    t->times = el_new(count, sizeof *t->times);
    for (int more = WebPDemuxGetFrame(demuxer, 1, &frame); t->times && more && t->count < count;
         more = WebPDemuxNextFrame(&frame)) {
        t->times[t->count++] = t->end;
        t->end += seconds_of(frame.duration);
    }
    t->packets = t->count;
    clip->stream.rate = t->count ? (double)t->count / t->end : 0;
    WebPDemuxReleaseIterator(&frame);
    WebPDemuxDelete(demuxer);
    return (t->times || el_fail_memory(err)) &&
           el_check_size(clip->stream.size, EL_MAX_FRAME_PIXELS, err);
}

/* Each frame is drawn over the one before, so all are decoded. */
static bool decode(WebPAnimDecoder *decoder, uint8_t *copy, const el_clip *clip,
                   const size_t *indices, size_t count, el_take_frame_fn *take, void *context,
                   el_error *err)
{
    double time = 0;
    for (int ended = 0, before = 0; count; before = ended) {
        uint8_t *canvas;
        if (el_stopped(clip->input.stop))
            return el_fail_stopped(err);
        if (!WebPAnimDecoderGetNext(decoder, &canvas, &ended))
            return refuse(err);
        if (time >= clip->timeline.times[*indices]) {
            memcpy(copy, canvas, 4 * clip->stream.size.width * clip->stream.size.height);
            if (!take(context, copy, err))
                return false;
            indices++;
            count--;
        }
        time += seconds_of(ended - before);
    }
    return true;
}

bool el_webp_frames(const el_clip *clip, const size_t *indices, size_t count,
                    el_take_frame_fn *take, void *context, el_error *err)
{
    const uint64_t max_pixels = UINT64_C(1) << 32,
                   pixels = clip->stream.size.width * clip->stream.size.height;
    if (clip->timeline.packets * pixels > max_pixels)
        return el_fail_over(err, ELIGO_ERR_MEDIA, max_pixels,
                            "the animated WebP's frames have over 4,294 megapixels together");
    const WebPData data = data_of(clip);
    WebPAnimDecoder *decoder = WebPAnimDecoderNew(&data, NULL);
    uint8_t *copy = el_new(pixels, 4);
    const bool ok = (decoder || refuse(err)) && (copy || el_fail_memory(err)) &&
                    decode(decoder, copy, clip, indices, count, take, context, err);
    free(copy);
    WebPAnimDecoderDelete(decoder);
    return ok;
}
