#include "engine/media/geometry.h"

#include <math.h>

static el_size in_tokens(double across, double down)
{
    return (el_size){(size_t)across * EL_TOKEN_SIDE, (size_t)down * EL_TOKEN_SIDE};
}

static el_size shrink(double width, double height, double s)
{
    return in_tokens(fmax(1, floor(width / s / EL_TOKEN_SIDE)),
                     fmax(1, floor(height / s / EL_TOKEN_SIDE)));
}

/* The operations are the makers', in their order: the last bit can decide a side. */
static el_size fit(double width, double height, size_t count, size_t least, size_t most)
{
    const double pixels = (double)count * height * width;
    el_size size = in_tokens(rint(width / EL_TOKEN_SIDE), rint(height / EL_TOKEN_SIDE));
    if (count * size.width * size.height < least) {
        const double s = sqrt((double)least / pixels);
        size = in_tokens(ceil(width * s / EL_TOKEN_SIDE), ceil(height * s / EL_TOKEN_SIDE));
    }
    if (size.width * size.height > most)
        size = shrink(width, height, sqrt(pixels / (double)(most * count)));
    return size;
}

el_size el_image_size(el_size upright, size_t least, size_t most)
{
    return fit((double)upright.width, (double)upright.height, 1, least, most);
}

el_size el_shrunk_size(el_size upright, size_t most)
{
    const double width = (double)upright.width, height = (double)upright.height;
    return shrink(width, height, sqrt(height * width / (double)most));
}

el_size el_frame_size(el_size upright, size_t count, size_t least, size_t most)
{
    const double width = (double)upright.width, height = (double)upright.height;
    const double s = fmax(1, fmax(EL_TOKEN_SIDE / height, EL_TOKEN_SIDE / width));
    return fit(trunc(width * s), trunc(height * s), count, least, most);
}

el_size el_clip_size(el_size upright, size_t count, size_t least, size_t most)
{
    const double width = (double)upright.width, height = (double)upright.height;
    const el_size size = el_frame_size(upright, el_round_up(count, 2), least, EL_MAX_FRAME_PIXELS);
    if (el_round_up(count, 2) * size.width * size.height <= most)
        return size;
    return shrink(width, height, sqrt((double)count * height * width / (double)most));
}
