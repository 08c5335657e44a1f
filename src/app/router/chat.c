#include "app/router/chat.h"

#include <assert.h>

enum { MAX_IMAGES = 4, BYTES_PER_MESSAGE = 32 /* for its role and punctuation */ };

#define GAP " [...] "

/* ---- The state ---- */

static void put_line(el_buffer *out, el_str text)
{
    el_put(out, out->size && text.size ? "\n" : "");
    el_put_str(out, text);
}

static el_buffer text_of(const el_json *message)
{
    const el_json *content = el_json_get(message, "content"),
                  *calls = el_json_get(message, "tool_calls");
    el_buffer text = {0};
    put_line(&text, el_json_str(content));
    for (size_t i = 0; i < el_json_size(content, EL_JSON_ARRAY); i++)
        put_line(&text, el_json_str(el_json_get(&content->items[i], "text")));
    for (size_t i = 0; i < el_json_size(calls, EL_JSON_ARRAY); i++) {
        const el_json *function = el_json_get(&calls->items[i], "function");
        put_line(&text, el_json_str(el_json_get(function, "name")));
        el_putf(&text, "(%s)", el_json_str(el_json_get(function, "arguments")).data);
    }
    return text;
}

static size_t size_of(const el_json *message)
{
    el_buffer text = text_of(message);
    const size_t size = text.size;
    el_buffer_free(&text);
    return size;
}

/* Text that is too long loses its middle. */
static bool put_text(el_buffer *out, const el_json *message, size_t bytes)
{
    el_buffer text = text_of(message), kept = {0};
    const el_str whole = el_buffer_str(&text);
    const bool cut = whole.size > bytes;
    size_t tail = cut ? whole.size - bytes / 2 : whole.size;
    while ((whole.data[tail] & 0xC0) == 0x80)
        tail++;
    el_put_str(&kept, (el_str){whole.data, cut ? el_utf8_valid_size((el_str){whole.data, bytes / 2})
                                               : whole.size});
    el_put(&kept, cut ? GAP : "");
    el_put_str(&kept, (el_str){whole.data + tail, whole.size - tail});
    el_put_json_string(out, el_buffer_str(&kept));
    out->failed |= text.failed || kept.failed;
    el_buffer_free(&text);
    el_buffer_free(&kept);
    return cut;
}

static bool put_message(el_buffer *out, const el_json *message, size_t bytes)
{
    el_put_json_comma(out);
    el_put(out, "{");
    const el_str role = el_json_str(el_json_get(message, "role"));
    el_put_json_key(out, el_str_of("role"));
    el_put_json_string(out, (el_str){role.data, el_min(role.size, BYTES_PER_MESSAGE)});
    el_put_json_key(out, el_str_of("content"));
    const bool cut = put_text(out, message, bytes);
    el_put(out, "}");
    return cut;
}

bool rt_put_state(el_buffer *out, const el_json *messages, size_t bytes)
{
    assert(el_json_size(messages, EL_JSON_ARRAY) > 0);
    const el_json *all = messages->items;
    const size_t count = messages->count;
    if (count == 1)
        return put_text(out, all, bytes);
    const size_t first = size_of(all);
    size_t left = bytes - el_min(first, bytes / 4), oldest = count, share = 0;
    while (oldest > 1 && (left > BYTES_PER_MESSAGE || oldest == count)) {
        oldest--;
        share = el_min(size_of(&all[oldest]), left);
        left -= el_min(share + BYTES_PER_MESSAGE, left);
    }
    el_put(out, "[");
    bool cut = put_message(out, all, el_min(first, bytes / 4) + left) || oldest > 1;
    for (size_t i = oldest; i < count; i++)
        cut |= put_message(out, &all[i], i == oldest ? share : SIZE_MAX);
    el_put(out, "]");
    return cut;
}

/* ---- Media ---- */

static void put_last(el_buffer *out, const el_json *messages, const char *type, const char *key,
                     size_t max_count)
{
    assert(max_count <= MAX_IMAGES);
    el_str found[MAX_IMAGES];
    size_t count = 0;
    for (size_t m = messages->count; m-- && count < max_count;) {
        const el_json *content = el_json_get(&messages->items[m], "content");
        for (size_t i = el_json_size(content, EL_JSON_ARRAY); i-- && count < max_count;) {
            const el_json *given = el_json_get(&content->items[i], type),
                          *url = el_json_get(given, "url");
            found[count] = el_json_str(url ? url : given);
            count += el_str_starts(found[count], "data:");
        }
    }
    if (!count)
        return;
    el_putf(out, ",\"%s\":[", key);
    while (count--) {
        el_put_json_comma(out);
        el_put_json_string(out, found[count]);
    }
    el_put(out, "]");
}

void rt_put_media(el_buffer *out, const el_json *messages)
{
    put_last(out, messages, "image_url", "images", MAX_IMAGES);
    put_last(out, messages, "video_url", "videos", 1);
}

/* ---- The model's name ---- */

/* Finds the next of the delimiters that is outside any string, array or object. The text must be
 * valid JSON. */
static const char *next_top_level(const char *at, const char *delimiters)
{
    for (int depth = 0; depth || !strchr(delimiters, *at); at++) {
        depth += (*at == '{' || *at == '[') - (*at == '}' || *at == ']');
        if (*at == '"')
            for (at++; *at != '"';)
                at += 1 + (*at == '\\');
    }
    return at;
}

void rt_put_with_model(el_buffer *out, el_str json, const el_json *root, const char *model)
{
    const el_json *given = el_json_get(root, "model");
    const char *start = (const char *)memchr(json.data, '{', json.size) + 1, *end = start;
    for (size_t i = 0; given && el_json_value(root, i) <= given; i++) {
        start = next_top_level(end + (i > 0), ":") + 1;
        end = next_top_level(start, ",}");
    }
    const el_str value = el_str_trim((el_str){start, (size_t)(end - start)});
    el_put_str(out, (el_str){json.data, (size_t)(value.data - json.data)});
    el_put(out, given ? "" : "\"model\":");
    el_put_json_string(out, el_str_of(model));
    el_put(out, given ? "" : ",");
    el_put_str(out, (el_str){value.data + value.size,
                             (size_t)(json.data + json.size - value.data) - value.size});
}
