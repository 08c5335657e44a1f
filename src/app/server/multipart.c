/* A parser for multipart/form-data. libmicrohttpd's own is of no use here, since clients compress
 * the whole body. */
#include <string.h>

#include "app/server/body.h"
#include "app/server/settings.h"

enum { MAX_BOUNDARY_BYTES = 200, MAX_HEADER_BYTES = 8192 };

#define refuse(err, ...) el_fail(err, ELIGO_ERR_REQUEST, "multipart: " __VA_ARGS__)

bool sv_is_multipart(const char *content_type)
{
    el_str rest = el_str_of(content_type ? content_type : "");
    return el_str_is_nocase(el_str_next(&rest, ';'), "multipart/form-data");
}

static el_str after(el_str text, size_t count)
{
    return (el_str){text.data + count, text.size - count};
}

/* The value of a header's parameter, as in: form-data; name="request" */
static el_str parameter(el_str header, const char *wanted)
{
    for (el_str_next(&header, ';'); header.size;) {
        const el_str name = el_str_next(&header, '=');
        const bool quoted = el_str_starts(header, "\"");
        header = after(header, quoted);
        const el_str value = el_str_next(&header, quoted ? '"' : ';');
        if (el_str_is_nocase(name, wanted))
            return value;
        if (quoted)
            el_str_next(&header, ';');
    }
    return (el_str){"", 0};
}

/* `text` starts with the rest of its boundary's line. */
static bool read_part(sv_part *part, el_str text, el_arena *arena, el_error *err)
{
    const char *gap = el_find(text.data, el_min(text.size, MAX_HEADER_BYTES), "\r\n\r\n", 4);
    el_str name = {"", 0};
    if (!gap)
        return refuse(err, "a part's headers do not end");
    for (el_str lines = {text.data, (size_t)(gap - text.data)}; lines.size;) {
        el_str line = el_str_next(&lines, '\n');
        if (el_str_is_nocase(el_str_next(&line, ':'), "content-disposition"))
            name = parameter(line, "name");
    }
    if (!name.size)
        return refuse(err, "a part has no name");
    *part = (sv_part){el_arena_copy(arena, name), after(text, (size_t)(gap + 4 - text.data))};
    return part->name || el_fail_memory(err);
}

static bool add_part(el_str *json, sv_parts *parts, sv_part part, el_error *err)
{
    const bool is_request = strcmp(part.name, "request") == 0;
    bool repeated = is_request && json->data;
    for (size_t i = 0; i < parts->count; i++)
        repeated |= strcmp(parts->items[i].name, part.name) == 0;
    if (repeated)
        return refuse(err, "two parts are named \"%.100s\"", part.name);
    if (!is_request && parts->count == SV_MAX_PARTS)
        return refuse(err, "there are more than %d parts", SV_MAX_PARTS);
    if (is_request)
        *json = part.content;
    else
        parts->items[parts->count++] = part;
    return true;
}

bool sv_read_multipart(el_str *json, sv_parts *parts, const char *content_type, el_str body,
                       el_arena *arena, el_error *err)
{
    const el_str boundary = parameter(el_str_of(content_type), "boundary");
    if (!boundary.size || boundary.size > MAX_BOUNDARY_BYTES)
        return refuse(err, "Content-Type gives no boundary of 1 to %d bytes", MAX_BOUNDARY_BYTES);
    const char *delimiter = el_arena_format(arena, "\r\n--%.*s", (int)boundary.size, boundary.data);
    *json = (el_str){0};
    *parts = (sv_parts){el_arena_new(arena, SV_MAX_PARTS, sizeof(sv_part)), 0};
    if (!delimiter || !parts->items)
        return el_fail_memory(err);

    /* The first delimiter needs no CRLF before it. */
    const size_t size = strlen(delimiter);
    const char *at = el_find(body.data, body.size, delimiter + 2, size - 2);
    if (!at)
        return refuse(err, "the body does not hold its boundary");
    for (body = after(body, (size_t)(at - body.data) + size - 2); !el_str_starts(body, "--");) {
        sv_part part;
        at = el_find(body.data, body.size, delimiter, size);
        if (!at)
            return refuse(err, "the body ends inside a part");
        const el_str text = {body.data, (size_t)(at - body.data)};
        if (!read_part(&part, text, arena, err) || !add_part(json, parts, part, err))
            return false;
        body = after(body, text.size + size);
    }
    return json->data || refuse(err, "there is no part named \"request\"");
}
