#include "engine/media/geometry.h"

#include <math.h>

static el_size in_tokens(size_t unit, double across, double down)
{
    return (el_size){(size_t)across * unit, (size_t)down * unit};
}

static el_size shrink(size_t unit, double width, double height, double s)
{
    return in_tokens(unit, fmax(1, floor(width / s / (double)unit)),
                     fmax(1, floor(height / s / (double)unit)));
}

/* The operations are the makers', in their order: the last bit can decide a side. */
static el_size fit(size_t unit, double width, double height, size_t count, size_t min, size_t max)
{
    const double pixels = (double)count * height * width;
    el_size size = in_tokens(unit, rint(width / (double)unit), rint(height / (double)unit));
    if (count * size.width * size.height < min) {
        const double s = sqrt((double)min / pixels);
        size = in_tokens(unit, ceil(width * s / (double)unit), ceil(height * s / (double)unit));
    }
    if (size.width * size.height > max)
        size = shrink(unit, width, height, sqrt(pixels / (double)(max * count)));
    return size;
}

el_size el_image_size(el_size upright, size_t unit, size_t min, size_t max)
{
    return fit(unit, (double)upright.width, (double)upright.height, 1, min, max);
}

el_size el_shrunk_size(el_size upright, size_t unit, size_t max)
{
    const double width = (double)upright.width, height = (double)upright.height;
    return shrink(unit, width, height, sqrt(height * width / (double)max));
}

el_size el_frame_size(el_size upright, size_t unit, size_t count, size_t min, size_t max)
{
    const double width = (double)upright.width, height = (double)upright.height;
    const double s = fmax(1, fmax((double)unit / height, (double)unit / width));
    return fit(unit, trunc(width * s), trunc(height * s), count, min, max);
}

el_size el_clip_size(el_size upright, size_t unit, size_t count, size_t min, size_t max)
{
    const double width = (double)upright.width, height = (double)upright.height;
    const el_size size =
        el_frame_size(upright, unit, el_round_up(count, 2), min, EL_MAX_FRAME_PIXELS);
    if (el_round_up(count, 2) * size.width * size.height <= max)
        return size;
    return shrink(unit, width, height, sqrt((double)count * height * width / (double)max));
}
