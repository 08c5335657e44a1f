/* What the probe's commands share. */
#ifndef PROBE_H
#define PROBE_H

#include "engine/runtime/engine.h"

typedef struct {
    const char *path;
    eligo_options *options;
    el_str input, *lines;
    size_t line_count;
    el_arena arena;
    el_buffer out;
    el_error err;
} probe;

#define need(p, ok) ((ok) ? (void)0 : give_up(p))

_Noreturn void give_up(const probe *p);
const el_json *line_json(probe *p, size_t i);
void put_floats(el_buffer *out, const float *values, size_t count);

/* A member that is a whole number, or 0. */
size_t count_of(const el_json *object, const char *key);

/* The request on a line. Beside the usual members, it may have "paths" of files to attach, and
 * "max_pixels". NULL, with p->err set, if it is refused. */
eligo_request *line_request(probe *p, size_t i);

/* In network.c */
void probe_forward(probe *p);
void probe_encode_images(probe *p);

/* In head.c */
void probe_head(probe *p);
void probe_answer(probe *p);

/* In media.c */
el_media_rules d3_rules(void);

void probe_draw(probe *p);
void probe_choose(probe *p);

#endif
