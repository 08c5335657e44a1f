/* Reading files. An error's message starts with the path. */
#ifndef EL_FILE_H
#define EL_FILE_H

#include "base/buffer.h"

typedef enum { EL_PATH_MISSING, EL_PATH_FILE, EL_PATH_FOLDER } el_path_kind;

/* Follows links. `size` may be NULL. */
el_path_kind el_path_stat(const char *path, uint64_t *size);

/* The last component of a path, without trailing slashes. */
el_str el_path_name(const char *path);

bool el_path_is_absolute(const char *path);

/* Makes a path absolute, without resolving symbolic links. NULL on failure. */
const char *el_path_absolute(const char *path, el_arena *arena);

/* The absolute path, with every link followed. NULL if there is no such file, or no memory. */
const char *el_path_real(const char *path, el_arena *arena);

/* Whether `path` is below `folder`. Both come from el_path_real(). */
bool el_path_is_inside(const char *path, const char *folder);

/* Resolves `path`, which was read from `file`, relative to that file's folder unless it is
 * absolute. NULL when out of memory. */
const char *el_path_beside(const char *file, const char *path, el_arena *arena);

/* Whether it names a file on a disk, rather than a folder, a pipe or a device. */
bool el_path_is_regular(const char *path);

/* Whether it is a regular file or a folder that every user may read. Never on Windows. */
bool el_path_is_world_readable(const char *path);

/* Whether a path ends in `ending`, such as ".json", in any letter case. */
bool el_path_has_ending(const char *path, const char *ending);

/* The name to use in messages: the path, or "standard input" for "-". */
const char *el_input_name(const char *path);

/* Appends a whole file, or standard input if `path` is NULL. Fails with ELIGO_ERR_TOO_LONG beyond
 * `limit` bytes. */
bool el_read_file(el_buffer *out, const char *path, size_t limit, el_error *err);

/* Continues el_hash() with a file's first `max_bytes` bytes. */
bool el_hash_file(uint64_t *hash, const char *path, uint64_t max_bytes, el_error *err);

/* Whether writing to `output` would change `input`. "-" stands for standard output or input. */
bool el_is_same_file(const char *output, const char *input);

/* What the file system says about a file, for telling whether it has changed. */
typedef struct {
    uint64_t device, number; /* which file it is */
    uint64_t size, written;  /* a write changes these, though a program can set the time back */
    uint64_t touched;        /* a write changes this, and so does a new name, link or owner */
} el_stamp;

/* Follows links. It is zeroed if there is no such file. */
el_stamp el_path_stamp(const char *path);

/* A regular file that is open for reading. */
typedef struct {
    char *path;
    const unsigned char *data; /* all of it, if it is mapped */
    uint64_t size;
    int descriptor;
    el_stamp opened; /* as it was then */
} el_file;

/* Maps it too. Reading the mapping raises SIGBUS if the file has shrunk meanwhile. */
bool el_file_open(el_file **file, const char *path, el_error *err);
/* For el_file_read() alone. */
bool el_file_open_unmapped(el_file **file, const char *path, el_error *err);
/* Creates an anonymous temporary file that holds `bytes`, for a child process to read. It is not
 * mapped. */
bool el_file_of_bytes(el_file **file, el_str bytes, el_error *err);
void el_file_close(el_file *file);

/* Copies bytes without going through the mapping. It makes no pages resident, and it gives an error
 * rather than a signal if the file has shrunk since it was opened. */
bool el_file_read(const el_file *file, void *out, uint64_t offset, size_t size, el_error *err);

/* The same into new pages. Free them even after a failure. */
bool el_file_read_pages(const el_file *file, el_pages *pages, uint64_t offset, size_t size,
                        el_error *err);

/* As it is now, whatever has become of its path. It is zeroed if the system cannot say. */
el_stamp el_file_stamp(const el_file *file);

#endif
