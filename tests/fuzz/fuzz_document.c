/* A file in any encoding becomes UTF-8, and YAML becomes valid JSON. */
#include "base/encoding.h"
#include "fuzz.h"
#include "kit/common/yaml.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    el_arena arena = {0};
    el_buffer text = {0}, json = {0};
    el_error err;
    const el_json *value;
    if (el_decode_text(&text, (el_str){(const char *)data, size}, &err) &&
        el_yaml_parse(&value, &arena, el_buffer_str(&text), 1 << 16, NULL, &err)) {
        el_put_json(&json, value, EL_JSON_COMPACT);
        require(is_utf8(el_buffer_str(&text)));
        require(el_json_parse(&value, &arena, el_buffer_str(&json), ELIGO_ERR_FORMAT, &err));
    } else {
        require_clear(&err);
    }
    el_buffer_free(&text);
    el_buffer_free(&json);
    el_arena_free(&arena);
    return 0;
}
