/* The devices that a runtime may use. */
#ifndef EL_DEVICES_H
#define EL_DEVICES_H

#include "base/buffer.h"
#include "engine/backends/gpu.h"

/* The devices but the CPU, as they were when they were listed. */
typedef struct {
    char wanted[128];            /* the option "device" */
    const el_gpu_plugin *plugin; /* NULL if there is none, or the CPU is wanted */
    el_device devices[EL_MAX_DEVICES];
    size_t count;
    el_error faults;  /* why the plug-in or a driver gave no device; its message may be empty */
    bool should_warn; /* someone set a GPU up, and would want to hear of them */
} el_device_list;

/* Fails if the option "device" asks for what this machine lacks. */
bool el_find_devices(el_device_list *list, const char *wanted, el_error *err);

/* Whether a model may fall back to the CPU. */
bool el_device_is_optional(const el_device_list *list);

/* The device for a model that needs so many bytes, which it may not have free. NULL for the CPU. */
const el_device *el_choose_device(const el_device_list *list, size_t need);

/* Adds the members "device", "ggml", "gpu_note" and "devices" to an object. */
void el_put_devices(el_buffer *out, const el_device_list *list);

/* "device", or a member of one of those "devices" by a key such as "devices.1.name". Else NULL or
 * NaN. */
const char *el_device_text(const el_device_list *list, const char *key);
double el_device_number(const el_device_list *list, const char *key);

#endif
