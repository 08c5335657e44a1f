/* Where a model runs. */
#ifndef EL_DEVICES_H
#define EL_DEVICES_H

#include "base/buffer.h"
#include "engine/backends/gpu.h"

/* Fails if the option "device" asks for what this machine lacks. */
bool el_check_device(const char *wanted, el_error *err);

/* The devices but the CPU, as they were when a runtime opened. */
typedef struct {
    el_device devices[EL_MAX_DEVICES];
    size_t count;
    const char *preferred; /* a device's name, or "cpu" */
} el_device_list;

void el_find_devices(el_device_list *list, const char *wanted);

/* Adds the members "device", "ggml" and "devices" to an object. */
void el_put_devices(el_buffer *out, const el_device_list *list);

/* A member of one of those "devices" by a key such as "devices.1.name", or NULL or NaN. */
const char *el_device_text(const el_device_list *list, const char *key);
double el_device_number(const el_device_list *list, const char *key);

/* The bytes that a GPU must have free for a model. `tower` may be NULL. */
size_t el_gpu_need(const el_backbone *backbone, const el_tower *tower);

typedef struct {
    char device[128];
    char note[1024]; /* why there, for people; empty if there was no choice */
} el_placement;

/* Opens the back end on the wanted device, and says where it is. Under
 * "auto", it falls back to the CPU if the GPU lacks memory or fails. */
bool el_open_backend(el_backend **backend, el_placement *placement, const el_backbone *backbone,
                     el_cpu_settings settings, const char *wanted, el_meter *meter, el_error *err);

#endif
