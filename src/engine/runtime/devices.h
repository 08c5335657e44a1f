/* Where a model runs. */
#ifndef EL_DEVICES_H
#define EL_DEVICES_H

#include "base/buffer.h"
#include "engine/backends/gpu.h"

/* Fails if the option "device" asks for what this machine lacks. */
bool el_check_device(const char *wanted, el_error *err);

/* Adds the members "device", "ggml" and "devices" to an object. */
void el_describe_devices(el_buffer *out, const char *wanted);

/* The bytes that a GPU must have free for a model. `tower` may be NULL. */
size_t el_gpu_need(const el_backbone *backbone, const el_tower *tower);

/* Opens the back end on the wanted device, and adds "device" and "device_note" to an object. Under
 * "auto", it falls back to the CPU if the GPU lacks memory or fails. */
bool el_open_backend(el_backend **backend, el_buffer *info, const el_backbone *backbone,
                     el_cpu_settings settings, const char *wanted, el_meter *meter, el_error *err);

#endif
