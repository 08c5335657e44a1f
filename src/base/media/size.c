#include "base/media/size.h"

#include "base/media/format.h"
#include "base/memory.h"

bool el_check_size(el_size size, size_t max_pixels, el_error *err)
{
    if (!size.width || !size.height)
        return el_fail_media(err, "the picture has no pixels: it is %zu x %zu", size.width,
                             size.height);
    if (size.width > max_pixels / size.height)
        return el_fail_over(err, ELIGO_ERR_MEDIA, max_pixels,
                            "the picture is %zu x %zu pixels; the limit is %zu megapixels",
                            size.width, size.height, max_pixels / 1000000);
    return el_max(size.width, size.height) <= EL_MAX_RATIO * el_min(size.width, size.height) ||
           el_fail_over(
               err, ELIGO_ERR_MEDIA, EL_MAX_RATIO,
               "the picture is %zu x %zu pixels; the limit for the ratio of its sides is %d",
               size.width, size.height, EL_MAX_RATIO);
}
