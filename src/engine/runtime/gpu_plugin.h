/* Finding the GPU plug-in. */
#ifndef EL_GPU_PLUGIN_H
#define EL_GPU_PLUGIN_H

#include "engine/backends/gpu.h"

/* Fails with ELIGO_ERR_NOT_FOUND if none is installed. */
bool el_load_gpu_plugin(const el_gpu_plugin **plugin, el_error *err);

#endif
