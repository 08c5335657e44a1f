/* WebP, through libwebp. */
#include <webp/decode.h>
#include <webp/demux.h>

#include "engine/media/photo.h"

static bool refuse(VP8StatusCode status, el_error *err)
{
    if (status == VP8_STATUS_OUT_OF_MEMORY)
        return el_fail_memory(err);
    return el_fail_media(err, "the WebP is %s",
                         status == VP8_STATUS_NOT_ENOUGH_DATA ? "truncated" : "damaged");
}

static el_orientation orientation_of(el_str file)
{
    WebPDemuxer *chunks = WebPDemux(&(WebPData){(const uint8_t *)file.data, file.size});
    WebPChunkIterator exif;
    el_orientation orientation = {0};
    if (chunks && WebPDemuxGetChunk(chunks, "EXIF", 1, &exif)) {
        orientation =
            el_exif_orientation((el_str){(const char *)exif.chunk.bytes, exif.chunk.size});
        WebPDemuxReleaseChunkIterator(&exif);
    }
    WebPDemuxDelete(chunks);
    return orientation;
}

bool el_webp_header(el_raster *raster, el_str file, el_error *err)
{
    WebPBitstreamFeatures features;
    const VP8StatusCode status =
        el_little_endian(file, 4, 4) + 8 > file.size
            ? VP8_STATUS_NOT_ENOUGH_DATA
            : WebPGetFeatures((const uint8_t *)file.data, file.size, &features);
    if (status != VP8_STATUS_OK)
        return refuse(status, err);
    *raster = (el_raster){{(size_t)features.width, (size_t)features.height}, orientation_of(file)};
    return el_check_size(raster->size, EL_MAX_HELD_PIXELS, err);
}

bool el_webp_read(el_sink *to, el_str file, el_error *err)
{
    WebPDecoderConfig config;
    if (!WebPInitDecoderConfig(&config))
        return el_fail(err, ELIGO_ERR_INTERNAL, "libwebp is not the version that was built with");
    config.output.colorspace = MODE_RGBA;
    const VP8StatusCode status = WebPDecode((const uint8_t *)file.data, file.size, &config);
    bool ok = status == VP8_STATUS_OK || refuse(status, err);
    for (int y = 0; ok && y < config.output.height; y++) {
        uint8_t *row = config.output.u.RGBA.rgba + (size_t)y * (size_t)config.output.u.RGBA.stride;
        ok = el_sink_row(to, row, (size_t)config.output.width, true, err);
    }
    WebPFreeDecBuffer(&config.output);
    return ok;
}
