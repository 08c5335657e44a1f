/* A model's files as one checked view of named tensors and settings, whether they are a Hugging
 * Face folder or GGUF. The files are untrusted. Every tensor of a known type lies inside its file.
 *
 * The files are read and never mapped, since a mapping raises SIGBUS once its file has shrunk. */
#ifndef EL_CHECKPOINT_H
#define EL_CHECKPOINT_H

#include "base/file.h"
#include "base/json.h"
#include "engine/kernels/types.h"

enum { EL_MAX_RANK = 8, EL_MAX_SHARDS = 1000 };

/* Where one of MLX's matrices has its scales, or its biases. */
typedef struct {
    const el_file *file; /* NULL if it has none */
    uint64_t offset;
    size_t bytes; /* for each block */
} el_factors;

typedef struct {
    el_str name;
    const el_file *file;
    uint64_t offset, size;
    uint64_t shape[EL_MAX_RANK]; /* outermost first */
    size_t rank;
    el_type type;
    const char *foreign_type;  /* the name of a type that we cannot read, or NULL */
    el_factors scales, biases; /* with those, `offset` and `size` are the codes' */
} el_tensor;

typedef struct {
    char *path; /* as it was given */
    bool gguf;
    bool headers_only;       /* its files may end after their headers, so no tensor may be read */
    const el_json *settings; /* config.json, or the GGUF metadata as a flat object */
    const el_json *adapter;  /* adapter_config.json, if the folder is an adapter */
    const char *base;        /* and then the folder that it adapts */
    const el_json *package;  /* the settings at the top, if the network's lie in a folder below */
    el_tensor *tensors;      /* sorted by name */
    size_t tensor_count, tensor_capacity;
    el_file **files;
    size_t file_count, file_capacity;
    el_arena names, settings_arena;
} el_checkpoint;

/* Reads the headers of a folder, a safetensors file in one, or any part of a GGUF. `base` is needed
 * if the folder is an adapter. The tensors of a folder's adapter or head get a prefix: "adapter.",
 * "readout.", "clef." or "decision2.". Close it even after a failure. */
bool el_checkpoint_open(el_checkpoint *checkpoint, const char *path, const char *base,
                        el_error *err);
/* The same for files of which only the starts are there. */
bool el_checkpoint_open_headers(el_checkpoint *checkpoint, const char *path, el_error *err);
void el_checkpoint_close(el_checkpoint *checkpoint);

/* Frees the settings, most of which are the vocabulary. The tensors stay. */
void el_checkpoint_drop_settings(el_checkpoint *checkpoint);

/* Whether the model's folder, or else its base, has a file. */
bool el_checkpoint_has(const el_checkpoint *checkpoint, const char *name);

/* Reads such a file. If there is none, *text or *json is NULL and that is no
 * error. The result lives as long as the settings. */
bool el_checkpoint_text(el_checkpoint *checkpoint, const char *name, const char **text,
                        el_error *err);
bool el_checkpoint_json(el_checkpoint *checkpoint, const char *name, const el_json **json,
                        el_error *err);

/* The GGUF setting "<general.architecture>.<key>", or NULL. */
const el_json *el_architecture_setting(const el_checkpoint *checkpoint, const char *key);

/* NULL if there is none. */
const el_tensor *el_find_tensor(const el_checkpoint *checkpoint, const char *name);

/* Finds a tensor that must exist, have a type we read, and be `rows` by `columns` once dimensions
 * of 1 are left out. */
bool el_require_tensor(const el_tensor **tensor, const el_checkpoint *checkpoint, const char *name,
                       size_t rows, size_t columns, el_error *err);

bool el_require_shape(const el_tensor **tensor, const el_checkpoint *checkpoint, const char *name,
                      const uint64_t *shape, size_t rank, el_error *err);

/* Fails because of a tensor that would go unused, so that the answers would be wrong. */
bool el_refuse_tensor(const el_tensor *tensor, el_error *err);

/* Reads `count` values as they are stored, from value `first` on. Both are whole blocks. */
bool el_read_blocks(void *out, const el_tensor *tensor, size_t first, size_t count, el_error *err);

/* Reads `total` values as floats, from value `first` on. */
bool el_read_floats(float *out, const el_tensor *tensor, size_t first, size_t total, el_error *err);

static inline bool el_read_row(float *out, const el_tensor *tensor, size_t row, size_t columns,
                               el_error *err)
{
    return el_read_floats(out, tensor, row * columns, columns, err);
}

/* Continues a hash with every tensor's name, type, shape and a sample of its bytes. It tells models
 * apart; it is no checksum. */
bool el_checkpoint_fingerprint(uint64_t *hash, const el_checkpoint *checkpoint, el_error *err);

/* ---- For the readers of the two formats ---- */

bool el_read_folder(el_checkpoint *checkpoint, const char *base, el_error *err);

/* Opens a file for as long as the checkpoint is open. */
bool el_checkpoint_add_file(el_checkpoint *checkpoint, const char *path, el_file **file,
                            el_error *err);

/* Fails on what people download by mistake: an empty file, a Git LFS pointer or a web page. */
bool el_is_real_file(const el_file *file, el_error *err);

/* Both read the file's header, and add its tensors. */
bool el_read_safetensors(el_checkpoint *checkpoint, const el_file *file, const char *prefix,
                         el_error *err);
bool el_read_gguf(el_checkpoint *checkpoint, const el_file *file, const el_json **metadata,
                  el_error *err);

/* Makes one tensor of each matrix that MLX has quantised. The tensors are sorted, and stay so. */
bool el_join_mlx_tensors(el_checkpoint *checkpoint, el_error *err);

/* Sets the size of a tensor of known type from its shape. */
bool el_size_tensor(el_tensor *tensor, el_error *err);

/* Checks that the tensor lies inside its file, and adds it under prefix + name. Its offset counts
 * from `data_start`. */
bool el_add_tensor(el_checkpoint *checkpoint, el_tensor tensor, const char *prefix,
                   uint64_t data_start, el_error *err);

#endif
