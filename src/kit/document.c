/* Reads a JSON or YAML file, in any common encoding, as JSON text. */
#include <string.h>

#include "base/encoding.h"
#include "base/file.h"
#include "eligo_kit.h"
#include "kit/common/errors.h"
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

static bool convert(el_buffer *text, const char *path, el_error *err)
{
    const el_str source = el_buffer_str(text);
    const bool json = is_json(path, source);
    el_arena arena = {0};
    const el_json *root;
    if (strspn(source.data, " \t\r\n") == source.size)
        return el_fail(err, ELIGO_ERR_REQUEST, "it is empty");
    const bool ok = json ? el_json_parse(&root, &arena, source, ELIGO_ERR_REQUEST, err)
                         : el_yaml_parse(&root, &arena, source, EL_MAX_REQUEST_BYTES, NULL, err);
    if (ok && !json) {
        el_buffer_cut(text, 0);
        el_put_json(text, root, EL_JSON_COMPACT);
    }
    el_arena_free(&arena);
    return ok;
}

eligo_status eligo_read_document(char **json, const char *path, eligo_error **error)
{
    el_buffer text = {0};
    el_error err;
    if (json)
        *json = NULL;
    const bool ok = ((json && path) || el_fail_null(&err)) &&
                    el_read_text(&text, path, EL_MAX_REQUEST_BYTES, &err) &&
                    (convert(&text, path, &err) || el_fail_in(&err, "%s", el_input_name(path))) &&
                    el_buffer_ok(&text, &err) && el_export_string(json, el_buffer_str(&text), &err);
    el_buffer_free(&text);
    return ok ? ELIGO_OK : el_export_error(&err, error);
}
