#include "kit/common/document.h"

#include <string.h>

#include "base/file.h"
#include "kit/common/yaml.h"
#include "protocol/request.h"

/* Picks one parser up front. Invalid JSON is often valid YAML with another meaning, so there is no
 * fallback from one to the other. */
static bool is_json(const char *path, el_str text)
{
    const char first = text.data[strspn(text.data, " \t\r\n")];
    if (el_path_has_ending(path, ".yaml") || el_path_has_ending(path, ".yml"))
        return false;
    return el_path_has_ending(path, ".json") || first == '{' || first == '[';
}

/* Sets *root if the text is YAML, or if `parse_json` is on. */
static bool convert(const el_json **root, el_buffer *text, const char *path, bool parse_json,
                    el_arena *arena, el_error *err)
{
    const el_str source = el_buffer_str(text);
    if (strspn(source.data, " \t\r\n") == source.size)
        return el_fail(err, ELIGO_ERR_REQUEST, "it is empty");
    if (is_json(path, source))
        return el_json_check_values(source, err) &&
               (!parse_json || el_json_parse(root, arena, source, ELIGO_ERR_REQUEST, err));
    if (!el_yaml_parse(root, arena, source, EL_MAX_REQUEST_BYTES, NULL, err))
        return false;
    el_buffer_cut(text, 0);
    el_put_json(text, *root, EL_JSON_COMPACT);
    return el_buffer_ok(text, err);
}

static bool read_file(const el_json **root, el_buffer *text, el_text_file *file, bool parse_json,
                      el_arena *arena, el_error *err)
{
    return el_read_text(text, file, EL_MAX_REQUEST_BYTES, err) &&
           (convert(root, text, file->path, parse_json, arena, err) ||
            el_fail_in(err, "%s", el_input_name(file->path)));
}

bool el_read_document_text(el_buffer *text, el_text_file *file, el_error *err)
{
    el_arena arena = {0};
    const el_json *root;
    const bool ok = read_file(&root, text, file, false, &arena, err);
    el_arena_free(&arena);
    return ok;
}

bool el_read_document(const el_json **root, el_buffer *text, el_text_file *file, el_arena *arena,
                      el_error *err)
{
    el_buffer own = {0};
    const bool ok = read_file(root, text ? text : &own, file, true, arena, err);
    el_buffer_free(&own);
    return ok;
}
