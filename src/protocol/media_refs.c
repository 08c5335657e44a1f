#include "protocol/media_refs.h"

#include <assert.h>
#include <string.h>

static bool read_text(el_media_ref *ref, el_str text, el_error *err)
{
    const el_str start = {text.data, el_min(text.size, 256)};
    if (text.size >= 5 && el_str_is_nocase((el_str){text.data, 5}, "data:")) {
        const char *comma = memchr(start.data, ',', start.size);
        if (!comma || comma - text.data < 12 ||
            !el_str_is_nocase((el_str){comma - 7, 7}, ";base64"))
            return el_refuse(err, NULL, ref->field,
                             "a data URL must be in base64, as in data:image/png;base64,...");
        text = (el_str){comma + 1, text.size - (size_t)(comma + 1 - text.data)};
    } else if (el_str_contains(start, ".") || el_str_contains(start, ":")) {
        el_error_set(err, ELIGO_ERR_MEDIA,
                     "this is a URL or a path, and none is ever opened; give the file's content, "
                     "in base64 or as a data URL");
        return el_blame(err, NULL, ref->field);
    }
    ref->base64 = text;
    return true;
}

static bool read_file(el_media_ref *ref, const el_json *given, const char *field, el_error *err)
{
    static const char content_keys[][12] = {"url", "base64", "data_base64"};
    *ref = (el_media_ref){.field = field};
    if (!field)
        return el_fail_memory(err);
    if (el_json_is(el_json_get(given, "part"), EL_JSON_STRING)) {
        ref->part = el_json_get(given, "part")->text;
        return true;
    }
    for (size_t i = 0; i < EL_COUNT(content_keys); i++)
        if (el_json_is(el_json_get(given, content_keys[i]), EL_JSON_STRING))
            return read_text(ref, el_json_str(el_json_get(given, content_keys[i])), err);
    if (!el_json_is(given, EL_JSON_STRING))
        return el_refuse(err, NULL, field,
                         "must be a data URL, base64 text, or an object that holds one, but got %s",
                         el_json_kind(given));
    return read_text(ref, el_json_str(given), err);
}

static bool read_frames(el_request *request, el_media_ref *ref, const el_json *list,
                        const char *field, el_error *err)
{
    size_t total = list->count;
    for (size_t i = 0; i < request->media_ref_count; i++)
        total += request->media_refs[i].frame_count;
    if (total > EL_MAX_LISTED_FRAMES) {
        (void)el_fail_over(err, ELIGO_ERR_MEDIA, EL_MAX_LISTED_FRAMES,
                           "a request's lists can hold %d frames", EL_MAX_LISTED_FRAMES);
        return el_blame(err, NULL, field);
    }
    *ref = (el_media_ref){.field = field,
                          .frames = el_arena_new(&request->arena, list->count, sizeof *ref),
                          .frame_count = list->count};
    bool ok = ref->frames || el_fail_memory(err);
    for (size_t i = 0; ok && i < list->count; i++)
        ok = read_file(&ref->frames[i], &list->items[i],
                       el_arena_format(&request->arena, "%s[%zu]", field, i), err);
    return ok;
}

bool el_add_media_ref(el_request *request, const el_json *given, const char *field, el_error *err)
{
    el_media_ref ref;
    if (!field || !el_reserve(&request->media_refs, &request->media_ref_capacity,
                              request->media_ref_count + 1, sizeof ref))
        return el_fail_memory(err);
    if (request->media_ref_count == EL_MAX_MEDIA) {
        (void)el_fail_over(err, ELIGO_ERR_MEDIA, EL_MAX_MEDIA,
                           "a request can hold %d photos and videos", EL_MAX_MEDIA);
        return el_blame(err, NULL, field);
    }
    const bool ok = el_json_is(given, EL_JSON_ARRAY) ? read_frames(request, &ref, given, field, err)
                                                     : read_file(&ref, given, field, err);
    if (!ok)
        return false;
    request->media_refs[request->media_ref_count++] = ref;
    return true;
}

static bool read_list(el_request *request, const el_json *root, const char *name, el_error *err)
{
    const el_json *list = el_json_get(root, name);
    if (!el_json_is(list, EL_JSON_ARRAY))
        return el_json_is_nothing(list) || el_add_media_ref(request, list, name, err);
    for (size_t i = 0; i < list->count; i++)
        if (!el_add_media_ref(request, &list->items[i],
                              el_arena_format(&request->arena, "%s[%zu]", name, i), err))
            return false;
    return true;
}

/* ---- The parts of chat messages, as llama.cpp's clients send them ---- */

el_json *el_json_detach(el_json *value, el_arena *arena)
{
    assert(value->type == EL_JSON_ARRAY || value->type == EL_JSON_OBJECT);
    const size_t count = (value->type == EL_JSON_OBJECT ? 2 : 1) * (size_t)value->count;
    el_json *items = el_arena_new(arena, count, sizeof *items);
    if (items && count)
        value->items = memcpy(items, value->items, count * sizeof *items);
    return items;
}

/* Detaches `object`, and returns the editable copy of `member`, which el_json_get() found in it. */
static el_json *detach_member(el_json *object, const el_json *member, el_arena *arena)
{
    const ptrdiff_t index = member - object->items;
    el_json *items = el_json_detach(object, arena);
    return items ? items + index : NULL;
}

/* Moves the media out of one message. */
static bool extract_media_parts(el_request *request, el_json *message, const char *list,
                                size_t number, el_error *err)
{
    const el_json *given = el_json_get(message, "content");
    el_json *content = detach_member(message, given, &request->arena);
    el_json *kept = content ? el_json_detach(content, &request->arena) : NULL;
    if (!kept)
        return el_fail_memory(err);
    content->count = 0;
    for (size_t i = 0; i < given->count; i++) {
        const el_str type = el_json_str(el_json_get(&given->items[i], "type"));
        const bool audio = el_str_is(type, "input_audio");
        if (!audio && !el_str_is(type, "image_url") && !el_str_is(type, "video_url")) {
            kept[content->count++] = given->items[i];
            continue;
        }
        const char *field =
            el_arena_format(&request->arena, "%s[%zu].content[%zu]", list, number, i);
        if (field && audio) {
            el_error_set(err, ELIGO_ERR_MEDIA, "audio is not supported");
            return el_blame(err, NULL, field);
        }
        if (!el_add_media_ref(request, el_json_get(&given->items[i], type.data), field, err))
            return false;
    }
    return true;
}

static bool read_chat(el_request *request, el_error *err)
{
    const el_json *inner = el_json_get(request->state, "messages");
    const el_json *given = inner ? inner : request->state;
    el_json *messages = NULL;
    for (size_t i = 0; i < el_json_size(given, EL_JSON_ARRAY); i++) {
        if (!el_json_size(el_json_get(&given->items[i], "content"), EL_JSON_ARRAY))
            continue;
        if (!messages) {
            el_json *state = el_arena_new(&request->arena, 1, sizeof *state);
            if (!state)
                return el_fail_memory(err);
            *state = *request->state;
            request->state = state;
            el_json *list = inner ? detach_member(state, inner, &request->arena) : state;
            messages = list ? el_json_detach(list, &request->arena) : NULL;
        }
        if (!messages)
            return el_fail_memory(err);
        if (!extract_media_parts(request, &messages[i], inner ? "state.messages" : "state", i, err))
            return false;
    }
    return true;
}

bool el_read_media_refs(el_request *request, const el_json *root, el_error *err)
{
    return read_list(request, root, "files", err) && read_list(request, root, "images", err) &&
           read_chat(request, err) && read_list(request, root, "videos", err);
}
