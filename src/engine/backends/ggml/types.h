/* The types that matrices have on a device. ggml has none of MLX's, so those are converted. */
#ifndef GG_TYPES_H
#define GG_TYPES_H

#include "engine/backends/ggml/model.h"

/* Reads `count` values as el_device_type() has them, from value `first` on. Both are whole blocks.
 */
bool gg_read_blocks(void *out, const el_tensor *tensor, size_t first, size_t count, el_error *err);

#endif
