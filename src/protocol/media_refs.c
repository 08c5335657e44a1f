#include "protocol/media_refs.h"
#include "base/base64.h"

#include <assert.h>
#include <string.h>

static bool read_text(el_media_ref *ref, el_str text, el_error *err)
{
    const el_str start = {text.data, el_min(text.size, 256)};
    if (el_is_data_url(text)) {
        text = el_data_url_content(text);
        if (!text.data)
            return el_refuse(err, NULL, ref->field,
                             "a data URL must be in base64, as in data:image/png;base64,...");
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

/* A client may use these names for something else, so a value that is plainly no medium, such as a
 * label, is ignored like any unknown member. */
static bool read_singular(el_request *request, const el_json *root, const char *name, el_error *err)
{
    const el_json *value = el_json_get(root, name);
    return !el_json_truthy(value) || (value->type < EL_JSON_ARRAY && !el_may_be_medium(value)) ||
           read_list(request, root, name, err);
}

bool el_may_be_medium(const el_json *value)
{
    enum { MIN_BASE64_BYTES = 32 };
    const el_str text = el_json_str(value);
    return text.size >= MIN_BASE64_BYTES || el_str_contains(text, ".") ||
           el_str_contains(text, ":");
}

el_json *el_json_detach(el_json *value, el_arena *arena)
{
    assert(value->type == EL_JSON_ARRAY || value->type == EL_JSON_OBJECT);
    const size_t count = (value->type == EL_JSON_OBJECT ? 2 : 1) * (size_t)value->count;
    el_json *items = el_arena_new(arena, count, sizeof *items);
    if (items && count)
        value->items = memcpy(items, value->items, count * sizeof *items);
    return items;
}

bool el_read_media_refs(el_request *request, const el_json *root, el_error *err)
{
    return read_list(request, root, "files", err) && read_list(request, root, "images", err) &&
           read_singular(request, root, "image", err) &&
           read_singular(request, root, "image_url", err) &&
           el_read_chat_parts(request, root, err) && read_list(request, root, "videos", err) &&
           read_singular(request, root, "video", err) &&
           read_singular(request, root, "video_url", err);
}
