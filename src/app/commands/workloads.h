/* The requests that `eligo bench` times. */
#ifndef CLI_WORKLOADS_H
#define CLI_WORKLOADS_H

#include "base/buffer.h"

typedef struct {
    const char *name;
    size_t prompt_tokens; /* the whole prompt's length, or 0 if `state_tokens` is given */
    size_t state_tokens;
    size_t questions;
    bool same_state; /* in every run, so that the cache can supply it */
    size_t turns; /* if not 0, a run is a chat of so many requests, and each adds `state_tokens` */

    size_t frames;     /* 1 for a photo, more for a video, or 0 */
    size_t new_frames; /* frames in each run that the run before did not have */
    size_t width, height;
} cli_workload;

/* Finds a workload by its name. A number stands for one prompt of that many tokens. */
bool cli_find_workload(cli_workload *workload, const char *name);

/* Writes a request whose state has exactly `state_tokens` tokens, and differs with the seed. In a
 * chat, that is the text of each message, and `turn` counts from 0. */
void cli_put_workload(el_buffer *out, const cli_workload *workload, size_t state_tokens,
                      uint64_t seed, size_t turn);

/* Whether the workload is meant to hit the cache. */
bool cli_workload_is_cached(const cli_workload *workload);

/* The RGB pixels of all its frames, for the run with this number. The caller frees them. NULL when
 * out of memory. */
uint8_t *cli_draw_workload(const cli_workload *workload, uint64_t run);

/* Makes the workload's photo or video from those pixels. */
bool cli_workload_medium(eligo_medium **medium, const cli_workload *workload, const uint8_t *pixels,
                         el_error *err);

#endif
