/* A header that is accepted has every tensor inside the file. */
#ifndef FUZZ_WEIGHTS_H
#define FUZZ_WEIGHTS_H

#include "engine/weights/checkpoint.h"
#include "fuzz.h"

static inline void check_header(const uint8_t *data, size_t size, bool gguf)
{
    const el_file file = {"fuzz", data, size, -1};
    el_checkpoint checkpoint = {0};
    el_error err;
    if (!(gguf ? el_read_gguf(&checkpoint, &file, &checkpoint.settings, &err)
               : el_read_safetensors(&checkpoint, &file, "", &err)))
        require_clear(&err);
    for (size_t i = 0; i < checkpoint.tensor_count; i++) {
        const el_tensor *tensor = &checkpoint.tensors[i];
        require(tensor->offset <= size && tensor->size <= size - tensor->offset);
    }
    el_checkpoint_close(&checkpoint);
}

#endif
