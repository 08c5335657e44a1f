/* In place of libheif.c, in a build without that library. */
#include "engine/media/photo.h"

static bool refuse(el_format format, el_error *err)
{
    return el_fail(
        err, ELIGO_ERR_UNSUPPORTED,
        "this is %s, and this Eligo was built without libheif, which reads that; convert "
        "it to JPEG, or install libheif-dev and build again",
        el_names_of(format)->name);
}

bool el_heif_header(el_raster *raster, el_format format, el_str file, el_error *err)
{
    (void)raster, (void)file;
    return refuse(format, err);
}

bool el_heif_read(el_sink *to, el_format format, el_str file, el_error *err)
{
    (void)to, (void)file;
    return refuse(format, err);
}
