#include "kit/hub/preflight.h"

#include <string.h>

#include "base/file.h"
#include "base/store.h"
#include "kit/common/errors.h"

bool el_has_header(const el_repo_file *file)
{
    const el_str path = el_str_of(file->path);
    return el_str_ends(path, ".gguf") || el_str_ends(path, ".safetensors") ||
           el_str_ends(path, ".pt");
}

static bool copy_start(const char *to, const char *from, uint64_t size, el_error *err)
{
    el_output copy = {.descriptor = -1};
    el_file *file = NULL;
    const bool ok = el_make_parents(to, err) && el_file_open(&file, from, err) &&
                    el_output_open(&copy, to, err) && el_output_cut(&copy, 0, err) &&
                    el_output_write(&copy, file->data, el_min(size, file->size), err);
    el_output_close(&copy);
    el_file_close(file);
    return ok;
}

/* The copies' folder would tell the user nothing. */
static void leave_out(el_error *err, const char *scratch)
{
    const size_t size = strlen(scratch);
    for (char *at; (at = strstr(err->message, scratch));) {
        const char *rest = at + size + strspn(at + size, "/: ");
        memmove(at, rest, strlen(rest) + 1);
    }
}

bool el_preflight(const el_repo_files *files, const char *const *sources, uint64_t start,
                  const char *scratch, el_purpose purpose, el_arena *arena, el_error *err)
{
    const char **copies = el_arena_new(arena, files->count, sizeof *copies);
    const char *entry = el_files_entry(files, scratch, arena);
    eligo_error *error = NULL;
    bool ok = (copies && entry) || el_fail_memory(err);
    for (size_t i = 0; ok && i < files->count; i++) {
        copies[i] = el_arena_format(arena, "%s/%s", scratch, files->items[i].path);
        ok = (copies[i] || el_fail_memory(err)) &&
             copy_start(copies[i], sources[i], el_has_header(&files->items[i]) ? start : UINT64_MAX,
                        err);
    }
    ok = ok && el_check(eligo_check_headers(entry, purpose.options, purpose.as_base, &error),
                        &error, err);
    for (size_t i = 0; copies && i < files->count && copies[i]; i++)
        el_remove(copies[i], &(el_error){0});
    el_prune(scratch);
    if (!ok)
        leave_out(err, scratch);
    return ok;
}
