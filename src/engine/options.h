/* Options, as the library reads them. */
#ifndef EL_OPTIONS_H
#define EL_OPTIONS_H

#include "families/family.h"
#include "kernels/matrix.h"
#include "protocol/reply.h"

typedef enum { EL_DEVICE_AUTO, EL_DEVICE_CPU, EL_DEVICE_GPU } el_device;

typedef struct {
    size_t threads; /* 0 for all that are available */
    el_isa isa;     /* EL_ISA_COUNT for the best */
    el_device device;
    size_t cache_size;
    el_precision precision;
    el_confidence confidence;
    el_readout readout;
    const char *name; /* NULL for the model's own; it lives as long as the options */
} el_settings;

/* `options` may be NULL. */
el_settings el_settings_of(const eligo_options *options);

const char *el_precision_name(el_precision precision);

#endif
