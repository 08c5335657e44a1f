/* Photos and videos in a state that is shaped as a chat, as these clients send them:
 *
 *   OpenAI's chat       {"type": "image_url", "image_url": {"url": ...}}, and video_url and file
 *   OpenAI's responses  {"type": "input_image", "image_url": ...}, and input_file
 *   Anthropic           {"type": "image", "source": {"data": ...}}, and document
 *   Qwen                {"type": "image", "image": ...}, and video, with or without the type
 *   transformers, MCP   {"type": "image", "url": ...}, or "base64", "path" or "data"
 *   Gemini              {"inline_data": {"data": ...}}
 *   Ollama              {"role": "user", "content": ..., "images": [...]}
 *
 * Other JSON has such shapes too, as a page's blocks do. So outside a message's content, only a
 * part that holds a file itself is taken, and one with a URL stays text. */
#include "protocol/embedded.h"
#include "protocol/media_refs.h"
#include "protocol/refusal.h"

typedef struct {
    el_request *request;
    const el_json *assets;
    el_buffer field; /* the path of the value at hand, such as state[0].content */
    el_error *err;
} extractor;

/* ---- One part ---- */

static const el_json *first_member(const el_json *object, const char *keys)
{
    for (size_t i = 0; i < el_json_size(object, EL_JSON_OBJECT); i++)
        if (el_is_listed(NULL, keys, el_json_key(object, i)) &&
            el_json_truthy(el_json_value(object, i)))
            return el_json_value(object, i);
    return NULL;
}

/* What a part gives as its medium: text, or a list of frames. NULL if it is no such part. */
static const el_json *content_of(const el_json *part)
{
    const el_str type = el_json_str(el_json_get(part, "type"));
    const el_json *found = NULL;
    if (el_is_listed(NULL, "image_url, video_url, input_image, input_video, image, video", type))
        found = first_member(part,
                             "image_url, video_url, image, video, source, url, base64, path, data");
    else if (el_is_listed(NULL, "file, input_file, document", type))
        found = first_member(part, "file, file_data, source");
    else if (el_json_size(part, EL_JSON_OBJECT) == 1)
        found = first_member(part, "image, video, inline_data, inlineData");
    if (el_str_is(el_json_str(el_json_get(found, "type")), "text")) /* a document of plain text */
        return NULL;
    return el_json_is(found, EL_JSON_OBJECT) ? first_member(found, "url, data, base64, file_data")
                                             : found;
}

static bool is_taken(const extractor *x, const el_json *content, bool in_message)
{
    const el_json *first = el_json_is(content, EL_JSON_ARRAY) ? el_json_at(content, 0) : content;
    const el_str text = el_json_str(first);
    if (!el_may_be_medium(first) || el_json_get(x->assets, text.data))
        return false;
    return in_message || el_starts_with_medium(text);
}

static bool add(extractor *x, const el_json *given)
{
    const char *field =
        x->field.failed ? NULL : el_arena_copy(&x->request->arena, el_buffer_str(&x->field));
    return el_add_media_ref(x->request, given, field, x->err);
}

static bool refuse(const extractor *x, const char *why)
{
    el_error_set(x->err, ELIGO_ERR_MEDIA, "%s", why);
    return el_blame(x->err, NULL, el_buffer_str(&x->field).data);
}

/* *taken is whether it was a medium, and is now among the request's. */
static bool take_part(bool *taken, extractor *x, const el_json *part, bool in_message)
{
    const el_str type = el_json_str(el_json_get(part, "type"));
    const el_json *content = content_of(part);
    *taken = true;
    if (in_message && el_str_is(type, "input_audio"))
        return refuse(x, "audio is not supported");
    if (in_message && el_is_listed(NULL, "image_url, video_url", type))
        return add(x, el_json_get(part, type.data));
    /* A file that is not a PDF or a photo, such as a table, is left for the state's notice. */
    if (content &&
        is_taken(x, content, in_message && !el_is_listed(NULL, "file, input_file, document", type)))
        return add(x, content);
    if (in_message && el_is_listed(NULL, "image, input_image", type) &&
        (first_member(part, "file_id") || first_member(el_json_get(part, "source"), "file_id")))
        return refuse(x, "this names a file on another service; give its content, in base64");
    *taken = false;
    return true;
}

/* Ollama's "images", of a message. */
static bool take_images(bool *taken, extractor *x, const el_json *images)
{
    const size_t size = x->field.size;
    *taken = el_json_is(images, EL_JSON_ARRAY) && is_taken(x, images, true);
    for (size_t i = 0; *taken && i < images->count; i++) {
        el_putf(&x->field, "[%zu]", i);
        if (!add(x, &images->items[i]))
            return false;
        el_buffer_cut(&x->field, size);
    }
    return true;
}

/* ---- The state ---- */

typedef enum {
    IN_DATA,   /* any JSON */
    AT_TOP,    /* the state itself */
    IN_CHAT,   /* an item of the state, or of its "messages": a message even without a role */
    IN_CONTENT /* of a message */
} place;

static place place_within(const el_json *parent, place own, el_str key)
{
    if (parent->type == EL_JSON_ARRAY)
        return own == AT_TOP ? IN_CHAT : own;
    if (own == AT_TOP && el_str_is(key, "messages"))
        return AT_TOP;
    if (!el_is_listed(NULL, "content, parts", key))
        return IN_DATA;
    return own >= IN_CHAT || el_json_get(parent, "role") ? IN_CONTENT : IN_DATA;
}

static bool extract(extractor *x, el_json *value, place own);

/* `item` is a copy of the parent's item or member `i`, and is an array or an object. */
static bool extract_item(bool *taken, extractor *x, el_json *item, const el_json *parent, size_t i,
                         place own)
{
    const el_str key = parent->type == EL_JSON_OBJECT ? el_json_key(parent, i) : el_str_of("");
    const size_t field_size = x->field.size;
    bool ok = true;
    if (parent->type == EL_JSON_ARRAY) {
        el_putf(&x->field, "[%zu]", i);
        ok = take_part(taken, x, item, own == IN_CONTENT);
    } else {
        el_putf(&x->field, ".%.*s", EL_SHOW(key));
        if (el_str_is(key, "images") && el_json_get(parent, "role") &&
            el_json_get(parent, "content"))
            ok = take_images(taken, x, item);
    }
    ok = ok && (*taken || extract(x, item, place_within(parent, own, key)));
    el_buffer_cut(&x->field, field_size);
    return ok;
}

/* Takes the media out of an array or object. What changes is copied, since the parsed JSON is
 * shared. */
static bool extract(extractor *x, el_json *value, place own)
{
    const el_json given = *value;
    const size_t step = given.type == EL_JSON_OBJECT ? 2 : 1, refs = x->request->media_ref_count;
    el_json *kept = NULL;
    size_t count = 0;
    for (size_t i = 0; i < given.count; i++) {
        el_json item = given.items[step * i + step - 1];
        bool taken = false;
        if (item.type >= EL_JSON_ARRAY && !extract_item(&taken, x, &item, &given, i, own))
            return false;
        if (!kept && x->request->media_ref_count > refs) {
            kept = el_json_detach(value, &x->request->arena);
            if (!kept)
                return el_fail_memory(x->err);
        }
        if (kept && !taken) {
            kept[step * count] = given.items[step * i];
            kept[step * count + step - 1] = item;
        }
        count += !taken;
    }
    value->count = (uint32_t)count;
    return true;
}

bool el_read_chat_parts(el_request *request, const el_json *root, el_error *err)
{
    if (!request->state || request->state->type < EL_JSON_ARRAY)
        return true;
    extractor x = {.request = request, .assets = el_json_get(root, "assets"), .err = err};
    el_json *state = el_arena_new(&request->arena, 1, sizeof *state);
    if (!state)
        return el_fail_memory(err);
    *state = *request->state;
    request->state = state;
    el_put(&x.field, "state");
    const bool ok = extract(&x, state, AT_TOP);
    el_buffer_free(&x.field);
    return ok;
}
