/* Preloaded, it makes every device give wrong numbers, or refuse buffers over a size. */
#include <dlfcn.h>
#include <ggml-backend.h>
#include <stdlib.h>
#include <string.h>

static void find_real(void *function, const char *name)
{
    void *found = dlsym(RTLD_NEXT, name);
    memcpy(function, &found, sizeof found);
}

void ggml_backend_tensor_get(const struct ggml_tensor *tensor, void *data, size_t offset,
                             size_t size)
{
    void (*real)(const struct ggml_tensor *, void *, size_t, size_t);
    find_real(&real, __func__);
    real(tensor, data, offset, size);
    for (size_t i = 0; getenv("BAD_DRIVER_ERRS") && i < size / sizeof(float); i += 8)
        ((float *)data)[i] = 0;
}

ggml_backend_buffer_t ggml_backend_buft_alloc_buffer(ggml_backend_buffer_type_t type, size_t size)
{
    ggml_backend_buffer_t (*real)(ggml_backend_buffer_type_t, size_t);
    const char *most = getenv("BAD_DRIVER_BYTES");
    find_real(&real, __func__);
    return most && size > strtoull(most, NULL, 10) ? NULL : real(type, size);
}

/* So that a software device passes for a GPU. */
const char *ggml_backend_dev_description(ggml_backend_dev_t device)
{
    (void)device;
    return "a made-up card";
}

void ggml_backend_dev_memory(ggml_backend_dev_t device, size_t *free, size_t *total)
{
    const char *given = getenv("BAD_DRIVER_FREE");
    (void)device;
    *total = (size_t)8 << 30;
    *free = given ? strtoull(given, NULL, 10) : *total;
}
