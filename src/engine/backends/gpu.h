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

#endif
