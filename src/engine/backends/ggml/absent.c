/* Takes the place of this folder's other files in a build without ggml. */
#include "engine/backends/gpu.h"

const char *el_ggml_version(void)
{
    return NULL;
}

size_t el_list_devices(el_device devices[EL_MAX_DEVICES])
{
    (void)devices;
    return 0;
}

bool el_gpu_open(el_backend **backend, const el_backbone *backbone, el_cpu_settings settings,
                 const el_device *device, el_meter *meter, el_error *err)
{
    (void)backbone, (void)settings, (void)device, (void)meter;
    *backend = NULL;
    return el_fail(err, ELIGO_ERR_UNSUPPORTED, "this build has no GPU support");
}
