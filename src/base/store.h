/* Changing files and folders. An error's message starts with the path. */
#ifndef EL_STORE_H
#define EL_STORE_H

#include "base/file.h"

/* Creates the parent folders of `path`, as `mkdir -p` does. */
bool el_make_parents(const char *path, el_error *err);

/* Creates a folder for its owner alone, unless it is there. On Windows it has its parent's
 * permissions. */
bool el_make_private_folder(const char *path, el_error *err);

/* Called with a path below the folder that is walked, such as "a/b.txt". */
typedef bool el_visit_fn(void *context, const char *relative, el_error *err);

/* Visits a folder's entries, sorted by name. With `deep`, it recurses into subfolders and visits
 * only files. A link counts as a file, and a missing folder as an empty one. */
bool el_walk(const char *folder, bool deep, el_visit_fn *visit, void *context, el_error *err);

/* Removes a file or a link. One that is missing is no error. */
bool el_remove(const char *path, el_error *err);
/* Removes every folder at or below `folder` that holds no file. */
void el_prune(const char *folder);

bool el_rename(const char *from, const char *to, el_error *err);

/* For a file that will replace `from`, so that it is no less private. Its owner may still write
 * it. */
void el_copy_permissions(const char *to, const char *from);
/* These two replace `path` atomically, so that no reader sees a partial file. el_replace_link()
 * fails with ELIGO_ERR_UNSUPPORTED on a file system without symbolic links. */
bool el_replace_text(const char *path, el_str text, el_error *err);
bool el_replace_link(const char *path, const char *target, el_error *err);

/* Fails now if el_replace_text() would be refused later. It creates the parent folders. */
bool el_check_writable(const char *path, el_error *err);

/* The last component of a link's target. False if `path` is no link. */
bool el_link_name(const char *path, char name[256]);

/* The bytes that are free on a folder's disk, or UINT64_MAX if that is unknown. */
uint64_t el_free_space(const char *folder);

/* A file that is open for appending. */
typedef struct {
    const char *path; /* borrowed */
    int descriptor;
    uint64_t size;
} el_output;

/* Opens without truncating; "-" is standard output. Close it even after a failure. */
bool el_output_open(el_output *output, const char *path, el_error *err);
/* The same, but a new file is for its owner alone. On Windows it has its folder's permissions. */
bool el_output_open_private(el_output *output, const char *path, el_error *err);
bool el_output_write(el_output *output, const void *data, size_t size, el_error *err);
/* Truncates the file to `size` bytes. */
bool el_output_cut(el_output *output, uint64_t size, el_error *err);
/* Returns once the bytes are on the disk. */
bool el_output_sync(el_output *output, el_error *err);
/* Takes an advisory lock, which lasts until the file is closed or the process ends. *held is false
 * if someone else has it. */
bool el_output_try_lock(el_output *output, bool *held, el_error *err);
void el_output_close(el_output *output);

#endif
