#include "kit/common/yaml_scalar.h"

#include <string.h>

static bool is_one_of(el_str text, const char *const words[3])
{
    return el_str_is(text, words[0]) || el_str_is(text, words[1]) || el_str_is(text, words[2]);
}

bool el_yaml_resolve(el_json *value, el_arena *arena, el_error *err)
{
    const el_str text = el_json_str(value);
    const el_json *number;
    if (!text.size || el_str_is(text, "~") ||
        is_one_of(text, (const char *[]){"null", "Null", "NULL"}))
        *value = (el_json){.type = EL_JSON_NULL, .text = text.data};
    else if (is_one_of(text, (const char *[]){"true", "True", "TRUE"}))
        *value = (el_json){.type = EL_JSON_TRUE, .text = text.data};
    else if (is_one_of(text, (const char *[]){"false", "False", "FALSE"}))
        *value = (el_json){.type = EL_JSON_FALSE, .text = text.data};
    else if (strspn(text.data, "0123456789+-.eE") != text.size)
        return true;
    else if (el_json_parse(&number, arena, text, ELIGO_ERR_REQUEST, err))
        *value = *number;
    else
        return err->status == ELIGO_ERR_REQUEST;
    return true;
}
