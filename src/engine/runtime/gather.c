/* A request's media, from its JSON and from beside it. */
#include "base/base64.h"
#include "engine/runtime/engine.h"

typedef struct {
    el_attached attached;
    bool claimed[EL_MAX_MEDIA];
    el_error *err;
} gatherer;

static const char *name_of(const gatherer *g, size_t i)
{
    return g->attached.names ? g->attached.names[i] : NULL;
}

static bool claim(el_medium **medium, gatherer *g, const el_media_ref *ref)
{
    for (size_t i = 0; i < g->attached.count; i++) {
        if (!name_of(g, i) || strcmp(name_of(g, i), ref->part) != 0)
            continue;
        if (g->claimed[i])
            return el_fail(g->err, ELIGO_ERR_REQUEST, "the part \"%.100s\" is another asset's",
                           ref->part);
        g->claimed[i] = true;
        *medium = el_medium_hold(g->attached.media[i]);
        return true;
    }
    return el_fail(g->err, ELIGO_ERR_REQUEST, "the request has no part named \"%.100s\"",
                   ref->part);
}

static bool decode(el_medium **medium, el_str base64, el_error *err)
{
    char *bytes = el_new(base64.size / 4 * 3 + 3, 1);
    size_t size;
    if (!bytes)
        return el_fail_memory(err);
    if (el_base64_decode(bytes, &size, base64))
        return el_medium_of_file_bytes(medium, bytes, size, err);
    free(bytes);
    return el_fail_media(err, "this is not base64, from character %zu on", size + 1);
}

static bool blame(const gatherer *g, const el_media_ref *ref)
{
    if (g->err->status != ELIGO_ERR_MEMORY)
        el_blame(g->err, NULL, ref->field);
    return false;
}

static bool open_media_ref(el_medium **medium, gatherer *g, const el_media_ref *ref)
{
    if (!ref->frames)
        return (ref->part ? claim(medium, g, ref) : decode(medium, ref->base64, g->err)) ||
               blame(g, ref);
    el_medium **frames = el_new(ref->frame_count, sizeof(el_medium *));
    bool ok = frames || el_fail_memory(g->err);
    for (size_t i = 0; ok && i < ref->frame_count; i++)
        ok = open_media_ref(&frames[i], g, &ref->frames[i]);
    ok = ok && (el_medium_of_frames(medium, frames, ref->frame_count, 0, g->err) || blame(g, ref));
    for (size_t i = 0; frames && i < ref->frame_count; i++)
        el_medium_release(frames[i]);
    free(frames);
    return ok;
}

/* Keeps the images before the videos, each in the order given. */
static void add_item(eligo_request *request, el_medium *medium, const char *field)
{
    el_media_item *place = request->media + request->media_count++;
    for (; place > request->media &&
           el_medium_is_video(place[-1].medium) > el_medium_is_video(medium);
         place--)
        *place = place[-1];
    *place = (el_media_item){medium, field};
}

static bool add_attached(eligo_request *request, const gatherer *g, size_t i)
{
    if (name_of(g, i))
        return g->claimed[i] || el_refuse(g->err, NULL, "assets",
                                          "none of them is the part \"%.100s\"", name_of(g, i));
    const char *field = el_arena_format(&request->request.arena, "media[%zu]", i);
    if (!field)
        return el_fail_memory(g->err);
    add_item(request, el_medium_hold(g->attached.media[i]), field);
    return true;
}

bool el_gather_media(eligo_request *request, el_attached attached, el_error *err)
{
    const el_request *json = &request->request;
    if (!json->media_ref_count && !attached.count)
        return true;
    if (attached.count > EL_MAX_MEDIA)
        return el_fail_over(err, ELIGO_ERR_MEDIA, EL_MAX_MEDIA,
                            "a request can hold %d photos and videos", EL_MAX_MEDIA);
    for (size_t i = 0; i < attached.count; i++)
        if (!attached.media || !attached.media[i])
            return el_fail_null(err);
    gatherer g = {.attached = attached, .err = err};
    request->media = el_new(json->media_ref_count + attached.count, sizeof *request->media);
    bool ok = request->media || el_fail_memory(err);
    for (size_t i = 0; ok && i < json->media_ref_count; i++) {
        el_medium *medium = NULL;
        ok = open_media_ref(&medium, &g, &json->media_refs[i]);
        if (ok)
            add_item(request, medium, json->media_refs[i].field);
    }
    for (size_t i = 0; ok && i < attached.count; i++)
        ok = add_attached(request, &g, i);
    return ok;
}
