/* What the readers of photo files share. */
#include "engine/media/photo.h"

enum { ORIENTATION_TAG = 0x0112, ENTRY_BYTES = 12 };

el_orientation el_exif_orientation(el_str exif)
{
    static const el_orientation orientations[] = {
        [2] = {.mirror_x = true},
        [3] = {.mirror_x = true, .mirror_y = true},
        [4] = {.mirror_y = true},
        [5] = {.swap = true},
        [6] = {.mirror_y = true, .swap = true},
        [7] = {.mirror_x = true, .mirror_y = true, .swap = true},
        [8] = {.mirror_x = true, .swap = true}};
    if (exif.size > 6 && el_str_starts(exif, "Exif"))
        exif = (el_str){exif.data + 6, exif.size - 6};
    uint64_t (*const read)(el_str, size_t, size_t) =
        el_str_starts(exif, "II") ? el_little_endian : el_big_endian;
    const size_t directory = read(exif, 4, 4);
    for (size_t i = 0; read(exif, 2, 2) == 42 && i < read(exif, directory, 2); i++) {
        const size_t entry = directory + 2 + i * ENTRY_BYTES;
        const bool is_long = read(exif, entry + 2, 2) == 4;
        const uint64_t value = read(exif, entry + 8, is_long ? 4 : 2);
        if (read(exif, entry, 2) == ORIENTATION_TAG && value < EL_COUNT(orientations))
            return orientations[value];
    }
    return orientations[0];
}

void el_lay_over_white(uint8_t *pixels, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const unsigned alpha = pixels[4 * i + 3];
        for (size_t c = 0; c < 3; c++)
            pixels[3 * i + c] = (uint8_t)(255 - ((255u - pixels[4 * i + c]) * alpha + 127) / 255);
    }
}

bool el_refuse_animation(const char *format, el_error *err)
{
    return el_fail_media(err,
                         "this is an animated %s, which is not supported; convert it to MP4, or "
                         "give one of its frames",
                         format);
}
