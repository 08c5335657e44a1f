#include "engine/weights/settings.h"

enum { LARGEST_SIZE = 1 << 24 }; /* so that products of sizes cannot overflow */

static const char *name_of(const el_source *s, el_key k)
{
    return s->checkpoint->gguf ? k.gguf : k.folder;
}

const el_json *el_setting(const el_source *s, el_key k)
{
    if (!name_of(s, k))
        return NULL;
    if (s->checkpoint->gguf)
        return el_architecture_setting(s->checkpoint, k.gguf);
    const el_json *rope = el_json_get(el_json_get(s->config, "rope_parameters"), k.folder);
    return rope ? rope : el_json_get(s->config, k.folder);
}

bool el_read_size(const el_source *s, el_key k, size_t fallback, size_t *size)
{
    const el_json *value = el_setting(s, k);
    uint64_t number = fallback;
    if (!el_json_is_nothing(value) && !el_json_unsigned(value, &number))
        number = 0;
    *size = number;
    return (number > 0 && number <= LARGEST_SIZE) ||
           el_fail(s->err, ELIGO_ERR_FORMAT, "the setting %s is %s", name_of(s, k),
                   value ? "not a whole number from 1 to 16777216" : "missing");
}

bool el_read_real(const el_source *s, el_key k, double fallback, float *real)
{
    const el_json *value = el_setting(s, k);
    double number = fallback;
    if (!el_json_is_nothing(value))
        el_json_double(value, &number);
    if (!(number > 1e-30 && number < 1e30))
        return el_fail(s->err, ELIGO_ERR_FORMAT, "the setting %s is not a positive number",
                       name_of(s, k));
    *real = (float)number;
    return true;
}

bool el_require_size(const el_source *s, el_key k, size_t supported)
{
    size_t size;
    return el_read_size(s, k, supported, &size) &&
           (size == supported ||
            el_fail(s->err, ELIGO_ERR_UNSUPPORTED, "%s = %zu is not supported, only %zu",
                    name_of(s, k), size, supported));
}

bool el_require_word(const el_source *s, const el_json *value, const char *name, const char *word)
{
    return el_json_is_nothing(value) || el_str_is(el_json_str(value), word) ||
           el_fail(s->err, ELIGO_ERR_UNSUPPORTED, "%s \"%.*s\" is not supported, only \"%s\"", name,
                   EL_SHOW(el_json_str(value)), word);
}

bool el_require_off(const el_source *s, el_key k, const char *what)
{
    return !el_json_truthy(el_setting(s, k)) ||
           el_fail(s->err, ELIGO_ERR_UNSUPPORTED, "%s (the setting %s) is not supported", what,
                   name_of(s, k));
}
