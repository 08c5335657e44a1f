/* A repository's files, and which of them make up a model. */
#ifndef EL_FILES_H
#define EL_FILES_H

#include "kit/hub/names.h"

typedef struct {
    const char *path; /* in the repository */
    const char *hash; /* of the content if it is in LFS, else git's; NULL for a local file */
    uint64_t size;
    bool in_lfs;
} el_repo_file;

/* A zeroed list is empty. Release `items` with free(); the strings are borrowed. */
typedef struct {
    el_repo_file *items;
    size_t count, capacity;
} el_repo_files;

bool el_files_add(el_repo_files *files, el_repo_file file, el_error *err);
bool el_files_has(const el_repo_files *files, const char *path);

/* The GGUF file that a name without a type means. */
#define EL_USUAL_TYPE "Q8_0"

/* For a whole repository that has no such file: the tag to take instead, which is Q4_K_M or that of
 * its only model. Otherwise it is empty. */
el_str el_files_other_choice(const el_repo_files *files);

/* Drops the files that the named model does not need. What remains is either a model folder's
 * files, or one GGUF model's shards, the first one first, followed by any projector. The message of
 * ELIGO_ERR_NOT_FOUND says what the repository has instead. */
bool el_files_choose(el_repo_files *files, const el_name *name, el_error *err);

/* The vision projector that lies beside a GGUF model's file, or NULL. */
const el_repo_file *el_files_projector(const el_repo_files *files, const char *model);

/* The path to open for the chosen files, which lie in `folder`. NULL when out of memory. */
const char *el_files_entry(const el_repo_files *files, const char *folder, el_arena *arena);

/* A GGUF model's file name without folder, shard suffix and extension; empty for any other file. */
el_str el_gguf_stem(const char *path);

/* Whether the files are a LoRA adapter without the base model's weights. */
bool el_files_are_adapter(const el_repo_files *files);

#endif
