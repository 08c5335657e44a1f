/* Options, as the library reads them. */
#ifndef EL_OPTIONS_H
#define EL_OPTIONS_H

#include "engine/families/family.h"
#include "engine/kernels/matrix.h"
#include "protocol/reply.h"

enum { EL_MIN_PIXEL_LIMIT = 1 << 10, EL_MAX_PIXEL_LIMIT = 1 << 24 };

typedef struct {
    size_t threads; /* 0 for all that are available */
    el_isa isa;     /* EL_ISA_COUNT for the best */
    size_t cache_size;
    el_precision precision;
    el_confidence confidence;
    size_t max_pixels; /* 0 for the model's own limit */
    /* Their strings live as long as the options. */
    el_spec_options spec;
    const char *device;
    const char *name; /* NULL for the model's own */
} el_settings;

/* `options` may be NULL. */
el_settings el_settings_of(const eligo_options *options);

const char *el_precision_name(el_precision precision);

#endif
