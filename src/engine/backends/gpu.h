/* The GPU plug-in, which runs the back end in ggml/ on ggml's devices.
 *
 * It has its own copy of the floors below it, and works on the library's structs. So the two must
 * come from the same sources, which they prove by a digest. */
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
    const char *api; /* as ggml names it, such as "CUDA" or "Vulkan" */
    el_device_kind kind;
    size_t free, total; /* bytes */
    void *handle;
} el_device;

/* The bytes that are held on devices. */
typedef struct {
    atomic_uint_least64_t used, peak;
} el_meter;

typedef struct {
    const char *(*ggml_version)(void);
    size_t (*list_devices)(el_device devices[EL_MAX_DEVICES]);

    /* Says why each driver that gave no device failed. Returns whether to warn of that: Vulkan
     * comes with every package, but another back end means that the user expects a GPU. */
    bool (*explain_drivers)(el_error *why);

    /* Uploads the weights, and checks the device against a CPU back end opened with `settings`. The
     * rules of el_cpu_open() hold. */
    bool (*open)(el_backend **backend, const el_backbone *backbone, el_cpu_settings settings,
                 const el_device *device, el_meter *meter, el_error *err);
} el_gpu_plugin;

/* Of the sources that both have. The build writes it. */
extern const char el_source_digest[];

/* The plug-in exports this as EL_GPU_ENTRY, and its form never changes. `folder` is the one that it
 * lies in. Returns NULL if `digest` is not its own. */
typedef const el_gpu_plugin *el_gpu_entry(const char *digest, const char *folder);
#define EL_GPU_ENTRY "eligo_gpu_plugin"

/* About the most bytes that a pass takes on a device for each of its rows. */
static inline size_t el_gpu_row_size(const el_backbone *backbone)
{
    return 12 * backbone->width * sizeof(float);
}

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
