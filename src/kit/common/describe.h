/* A description from across a library's edge, as a struct. Its texts are copied into `arena`. */
#ifndef EL_DESCRIBE_H
#define EL_DESCRIBE_H

#include "eligo_kit.h"
#include "protocol/description.h"

bool el_description_of_model(el_description *d, const eligo_description *description,
                             el_arena *arena, el_error *err);
bool el_description_of_decider(el_description *d, const eligo_decider *decider, el_arena *arena,
                               el_error *err);

/* The same for a decider that is not open, as eligo_decider_inspect() finds it. */
bool el_inspect_decider(el_description *d, const eligo_hub *hub, const char *name,
                        const eligo_options *options, eligo_fetch fetch, el_arena *arena,
                        el_error *err);

/* The most bytes that the decider's models have held on GPUs. */
static inline double el_device_memory(const eligo_decider *decider)
{
    return (double)eligo_runtime_count(eligo_decider_runtime(decider), ELIGO_PEAK_DEVICE_BYTES);
}

#endif
