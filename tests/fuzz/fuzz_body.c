/* A body is multipart and its parts lie inside it, or is decompressed within a bound, or is
 * refused. The input's first line is the header Content-Type. */
#include "app/server/body.h"
#include "fuzz.h"

static bool take_a_little(void *total, el_str piece, el_error *err)
{
    return (*(size_t *)total += piece.size) < 1 << 18 || el_fail(err, ELIGO_ERR_TOO_LONG, "enough");
}

static bool is_inside(el_str part, el_str body)
{
    return part.data >= body.data && part.data + part.size <= body.data + body.size;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    el_str body = {size ? (const char *)data : "", size}, json;
    el_arena arena = {0};
    el_error err;
    sv_parts parts;
    sv_encoding encoding;
    const char *header = el_arena_copy(&arena, el_str_next(&body, '\n'));
    bool ok = true;
    if (sv_is_multipart(header)) {
        ok = sv_read_multipart(&json, &parts, header, body, &arena, &err);
        require(!ok || (is_inside(json, body) && sv_count_values(json) <= json.size));
        for (size_t i = 0; ok && i < parts.count; i++)
            require(is_inside(parts.items[i].content, body));
    } else if (sv_encoding_of(&encoding, header) && encoding != SV_PLAIN) {
        ok = sv_decompress(encoding, body, take_a_little, &(size_t){0}, &err);
    }
    if (!ok)
        require_clear(&err);
    el_arena_free(&arena);
    return 0;
}
