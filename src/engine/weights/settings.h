/* Reading a network's settings, from config.json or GGUF metadata alike. */
#ifndef EL_SETTINGS_H
#define EL_SETTINGS_H

#include "engine/weights/checkpoint.h"

typedef struct {
    const el_checkpoint *checkpoint;
    const el_json *config; /* the network's part of a folder's config.json */
    el_error *err;
} el_source;

/* A setting's name in config.json, and in GGUF after the architecture's name. Either may be NULL.
 */
typedef struct {
    const char *folder, *gguf;
} el_key;

#define EL_KEY(folder, gguf) ((el_key){folder, gguf})

/* The same source, but reading the top level of config.json. */
static inline el_source el_top_level(const el_source *s)
{
    return (el_source){
        .checkpoint = s->checkpoint, .config = s->checkpoint->settings, .err = s->err};
}

/* NULL if it is absent. */
const el_json *el_setting(const el_source *s, el_key k);

/* A `fallback` of 0 makes the setting required. */
bool el_read_size(const el_source *s, el_key k, size_t fallback, size_t *size);
bool el_read_real(const el_source *s, el_key k, double fallback, float *real);

/* These pass a setting that is absent, or has the one value that is supported. */
bool el_require_size(const el_source *s, el_key k, size_t supported);
bool el_require_word(const el_source *s, const el_json *value, const char *name, const char *word);
bool el_require_off(const el_source *s, el_key k, const char *what);

#endif
