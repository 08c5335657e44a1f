#include "protocol/embedded.h"

#include <string.h>

#include "base/base64.h"

enum { MIN_BASE64_BYTES = 24 };

/* The base64 of the first bytes of PNG, JPEG, GIF, RIFF, PDF, Matroska, TIFF and MP3 files. */
static bool starts_as_file(el_str text)
{
    static const char starts[][12] = {"iVBORw0KGgo", "/9j/",  "R0lGOD", "UklGR", "JVBERi0",
                                      "GkXfo",       "SUkqA", "TU0AK",  "SUQz"};
    if (text.size < MIN_BASE64_BYTES)
        return false;
    bool found = !memcmp(text.data, "AAAA", 4) && !memcmp(text.data + 6, "Z0eX", 4); /* "ftyp" */
    for (size_t i = 0; !found && i < EL_COUNT(starts); i++)
        found = *text.data == *starts[i] && el_str_starts(text, starts[i]);
    char bytes[MIN_BASE64_BYTES];
    size_t size;
    return found && !memchr(text.data, ' ', MIN_BASE64_BYTES) &&
           el_base64_decode(bytes, &size, (el_str){text.data, MIN_BASE64_BYTES});
}

bool el_starts_with_medium(el_str text)
{
    const el_str content = el_data_url_content(text);
    if (!content.data)
        return starts_as_file(text);
    const bool is_typed = el_str_starts(text, "data:image/") || el_str_starts(text, "data:video/");
    return (is_typed && !el_str_starts(text, "data:image/svg")) || starts_as_file(content);
}

/* In the middle of a text, as in Markdown or a tool's arguments, one follows a quote or a comma. */
static bool holds_medium(el_str text)
{
    for (size_t at = 0; at + MIN_BASE64_BYTES <= text.size; at++) {
        const el_str rest = {text.data + at, text.size - at};
        const unsigned char before = at ? (unsigned char)text.data[at - 1] : ' ';
        if (*rest.data == ';' && el_str_starts(rest, ";base64,"))
            return true;
        if ((before <= '(' || before == ',' || before == ':' || before == '=' || before == '>') &&
            starts_as_file(rest))
            return true;
    }
    return false;
}

/* Appends the path to the first string that holds one, if there is any. */
static bool find(el_buffer *path, const el_json *value)
{
    const size_t members = el_json_size(value, EL_JSON_OBJECT), size = path->size;
    for (size_t i = 0; i < members + el_json_size(value, EL_JSON_ARRAY); i++) {
        const el_json *item = members ? el_json_value(value, i) : &value->items[i];
        if (item->type < EL_JSON_ARRAY && !holds_medium(el_json_str(item)))
            continue;
        if (members)
            el_putf(path, ".%.*s", EL_SHOW(el_json_key(value, i)));
        else
            el_putf(path, "[%zu]", i);
        if (item->type < EL_JSON_ARRAY || find(path, item))
            return true;
        el_buffer_cut(path, size);
    }
    return holds_medium(el_json_str(value));
}

bool el_note_embedded_media(el_request *request, const el_json *root, el_error *err)
{
    el_buffer path = {0};
    const char *fate = NULL;
    el_put(&path, "state");
    if (find(&path, request->state))
        fate = "the model reads as text, and does not see";
    for (size_t i = 0; !fate && i < el_json_size(root, EL_JSON_OBJECT); i++) {
        const el_str key = el_json_key(root, i);
        if (el_is_listed(NULL, "state, assets, " EL_MEDIA_MEMBERS, key))
            continue;
        el_buffer_cut(&path, 0);
        el_putf(&path, "%.*s", EL_SHOW(key));
        if (find(&path, el_json_value(root, i)))
            fate = "the model does not see";
    }
    char *notice =
        fate ? el_arena_format(&request->arena,
                               "%.300s holds a file in base64, which %s; give it in "
                               "\"images\" or \"videos\", or for a table with --image-column",
                               el_buffer_str(&path).data, fate)
             : NULL;
    if (notice)
        el_utf8_make_printable(notice);
    request->notice = notice;
    const bool ok = !path.failed && (notice || !fate);
    el_buffer_free(&path);
    return ok || el_fail_memory(err);
}
