/* A file is taken for a photo and drawn, or is refused. */
#include "engine/media/medium.h"
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    enum { MAX_PIXELS = 1 << 16 }; /* so that the run is quick */
    el_medium *medium;
    el_error err;
    if (!el_medium_of_file_bytes(&medium, el_copy((el_str){(const char *)data, size}), size,
                                 &err)) {
        require_clear(&err);
        return 0;
    }
    const el_size own = el_upright_size(medium);
    if (!el_medium_is_video(medium) && own.width * own.height <= MAX_PIXELS) {
        const el_size seen = el_image_size(own, 32, 2048, 4096);
        uint8_t *pixels = el_new(seen.width * seen.height, 3);
        const el_resizing resizing = el_resizing_to(seen, (el_filter)(size % 3));
        if (!el_medium_decode_and_resize(pixels, medium, &resizing, (el_stop){0}, &err))
            require_clear(&err);
        free(pixels);
    }
    el_medium_release(medium);
    return 0;
}
