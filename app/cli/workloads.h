/* The requests that `eligo bench` times. */
#ifndef CLI_WORKLOADS_H
#define CLI_WORKLOADS_H

#include "base/buffer.h"

typedef struct {
    const char *name;
    size_t prompt_tokens; /* of its one prompt, or 0 if the state's are given instead */
    size_t state_tokens;
    size_t questions;
    bool same_state; /* in every run, so that the cache can supply it */
} cli_workload;

/* Finds a workload by its name. A number stands for one prompt of that many tokens. */
bool cli_find_workload(cli_workload *workload, const char *name);

/* Writes a request whose state has exactly `state_tokens` tokens, and differs with the seed. */
void cli_put_workload(el_buffer *out, const cli_workload *workload, size_t state_tokens,
                      uint64_t seed);

#endif
