/* Headers that a route adds to its reply. */
#include "app/server/exchange.h"

enum { MAX_VALUE_BYTES = 2000 };

void sv_pass_header(sv_exchange *x, const char *name, const char *value)
{
    if (!value || !*value || strlen(value) > MAX_VALUE_BYTES)
        return;
    el_put_str(&x->headers, (el_str){name, strlen(name) + 1});
    el_put_str(&x->headers, (el_str){value, strlen(value) + 1});
}

void sv_add_header(sv_exchange *x, const char *name, el_str text)
{
    el_buffer value = {0};
    for (size_t i = 0; i < text.size; i++) {
        const unsigned char c = (unsigned char)text.data[i];
        if (value.size > MAX_VALUE_BYTES - strlen("%00...")) {
            el_put(&value, "...");
            break;
        }
        el_putf(&value, c < ' ' || c > '~' || c == '%' ? "%%%02X" : "%c", c);
    }
    sv_pass_header(x, name, value.failed ? NULL : value.data);
    el_buffer_free(&value);
}
