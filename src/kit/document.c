/* The public way to read a JSON or YAML file. */
#include "kit/common/document.h"
#include "eligo_kit.h"
#include "kit/common/errors.h"

eligo_status eligo_read_document(char **json, const char *path, eligo_error **error)
{
    el_buffer text = {0};
    el_arena arena = {0};
    const el_json *root;
    el_error err;
    if (json)
        *json = NULL;
    const bool ok = ((json && path) || el_fail_null(&err)) &&
                    el_read_document(&root, &text, &(el_text_file){.path = path}, &arena, &err) &&
                    el_export_string(json, el_buffer_str(&text), &err);
    el_arena_free(&arena);
    el_buffer_free(&text);
    return ok ? ELIGO_OK : el_export_error(&err, error);
}
