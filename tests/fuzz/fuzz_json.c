/* What is read can be written, and reads back the same. */
#include "base/json.h"
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    el_arena arena = {0};
    el_buffer first = {0}, second = {0};
    el_error err;
    const el_json *value;
    if (el_json_parse(&value, &arena, (el_str){(const char *)data, size}, ELIGO_ERR_FORMAT, &err)) {
        el_put_json(&first, value, EL_JSON_INDENTED);
        require(el_json_parse(&value, &arena, el_buffer_str(&first), ELIGO_ERR_FORMAT, &err));
        el_put_json(&second, value, EL_JSON_INDENTED);
        require(el_str_equal(el_buffer_str(&first), el_buffer_str(&second)));
    } else {
        require_clear(&err);
        require(el_str_contains(el_str_of(err.message), "byte"));
    }
    el_buffer_free(&first);
    el_buffer_free(&second);
    el_arena_free(&arena);
    return 0;
}
