/* A repository's files, and which of them make up a model. */
#ifndef EL_FILES_H
#define EL_FILES_H

#include "kit/hub/names.h"

typedef struct {
    const char *path; /* in the repository */
    const char *hash; /* SHA-256 of a large file, git's SHA-1 of a small one; NULL on the disk */
    uint64_t size;
} el_repo_file;

/* Zeroed, it is empty. Release `items` with free(); the strings are someone else's. */
typedef struct {
    el_repo_file *items;
    size_t count, capacity;
} el_repo_files;

bool el_files_add(el_repo_files *files, el_repo_file file, el_error *err);
bool el_files_has(const el_repo_files *files, const char *path);

/* Drops the files that the named model does not need. What remains is a folder's, or the parts of
 * one GGUF file with the first part first, and then any projector. ELIGO_ERR_NOT_FOUND says what
 * there is instead. */
bool el_files_choose(el_repo_files *files, const el_name *name, el_error *err);

/* The vision projector that lies beside a GGUF model's file, or NULL. */
const el_repo_file *el_files_projector(const el_repo_files *files, const char *model);

/* What to open of chosen files that lie in `folder`. NULL when out of memory. */
const char *el_files_entry(const el_repo_files *files, const char *folder, el_arena *arena);

/* A GGUF model's file name without folder, part number and ending; empty for any other file. */
el_str el_gguf_stem(const char *path);

/* Whether they are a LoRA adapter without whole weights. */
bool el_files_are_adapter(const el_repo_files *files);

#endif
