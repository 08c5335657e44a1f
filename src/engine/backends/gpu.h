/* The back end that runs on ggml's devices. A build without ggml has none. */
#ifndef EL_GPU_H
#define EL_GPU_H

#include <stdatomic.h>

#include "engine/backends/cpu/cpu.h"

enum { EL_MAX_DEVICES = 32 };

/* In order of preference. */
typedef enum { EL_DISCRETE, EL_INTEGRATED, EL_SOFTWARE } el_device_kind;

/* Its strings last as long as the process. */
typedef struct {
    const char *name, *description;
    el_device_kind kind;
    size_t free, total; /* bytes */
    void *handle;
} el_device;

/* The bytes that are held on devices. */
typedef struct {
    atomic_uint_least64_t used, peak;
} el_meter;

/* NULL in a build without it. */
const char *el_ggml_version(void);

size_t el_list_devices(el_device devices[EL_MAX_DEVICES]);

/* Uploads the weights, and checks the device against a CPU back end opened with `settings`. The
 * rules of el_cpu_open() hold. */
bool el_gpu_open(el_backend **backend, const el_backbone *backbone, el_cpu_settings settings,
                 const el_device *device, el_meter *meter, el_error *err);

/* The type that a matrix has on a device: its own, or for one of MLX's the nearest that ggml has.
 */
static inline el_type el_device_type(el_type type)
{
    const int bits = el_type_of(type)->code_bits;
    if (type < EL_GGUF_TYPES)
        return type;
    if (type < EL_AFFINE || bits > 5)
        return EL_Q8_0;
    return bits == 5 ? EL_Q5_1 : EL_Q4_1;
}

#endif
