/* Parses model names: a path, a short name or a repository, with [:TYPE][@REVISION]. */
#ifndef EL_NAMES_H
#define EL_NAMES_H

#include "base/buffer.h"

typedef struct {
    const char *name, *repository;
    const char *tag;     /* the GGUF file's type, or NULL for safetensors */
    uint64_t parameters; /* exact, or as the makers round it */
    const char *licence;
    const char *readout; /* NULL for the model's own */
    const char *note;
    const char *family; /* given here, since a snapshot may lack the file that tells it */
    const char *inputs; /* beside text and JSON: "", "image" or "image video" */
} el_short_name;

/* Ends with a NULL name. */
const el_short_name *el_short_names(void);

typedef struct {
    const char *given;
    const char *repository; /* "owner/name", or NULL if `given` is a path */
    const char *tag;        /* NULL if none is given */
    const char *revision;   /* "main" if none is given */
    const el_short_name *known;
} el_name;

/* The strings in *name point to `given`, to constants, or into `arena`. */
bool el_name_parse(el_name *name, const char *given, el_arena *arena, el_error *err);

/* Whether an untrusted relative path stays inside the folder that it is joined to. */
bool el_is_safe_path(el_str path);
/* Whether it is a SHA-1 or a SHA-256 in hex, as a commit or a file's hash is. */
bool el_is_hash(el_str text);

#endif
