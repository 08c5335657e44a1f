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

static bool claim(el_medium **medium, gatherer *g, const el_sent *sent)
{
    for (size_t i = 0; i < g->attached.count; i++) {
        if (!name_of(g, i) || strcmp(name_of(g, i), sent->part) != 0)
            continue;
        if (g->claimed[i])
            return el_fail(g->err, ELIGO_ERR_REQUEST, "the part \"%.100s\" is another asset's",
                           sent->part);
        g->claimed[i] = true;
        *medium = el_medium_hold(g->attached.media[i]);
        return true;
    }
    return el_fail(g->err, ELIGO_ERR_REQUEST, "the request has no part named \"%.100s\"",
                   sent->part);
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

static bool blame(const gatherer *g, const el_sent *sent)
{
    if (g->err->status != ELIGO_ERR_MEMORY)
        el_blame(g->err, NULL, sent->field);
    return false;
}

static bool open_sent(el_medium **medium, gatherer *g, const el_sent *sent)
{
    if (!sent->frames)
        return (sent->part ? claim(medium, g, sent) : decode(medium, sent->base64, g->err)) ||
               blame(g, sent);
    el_medium **frames = el_new(sent->frame_count, sizeof(el_medium *));
    bool ok = frames || el_fail_memory(g->err);
    for (size_t i = 0; ok && i < sent->frame_count; i++)
        ok = open_sent(&frames[i], g, &sent->frames[i]);
    ok =
        ok && (el_medium_of_frames(medium, frames, sent->frame_count, 0, g->err) || blame(g, sent));
    for (size_t i = 0; frames && i < sent->frame_count; i++)
        el_medium_release(frames[i]);
    free(frames);
    return ok;
}

/* An image goes in front of the videos. */
static void show(eligo_request *request, el_medium *medium, const char *field)
{
    el_shown *place = request->shown + request->shown_count++;
    for (; place > request->shown &&
           el_medium_is_video(place[-1].medium) > el_medium_is_video(medium);
         place--)
        *place = place[-1];
    *place = (el_shown){medium, field};
}

static bool show_attached(eligo_request *request, const gatherer *g, size_t i)
{
    if (name_of(g, i))
        return g->claimed[i] || el_refuse(g->err, NULL, "assets",
                                          "none of them is the part \"%.100s\"", name_of(g, i));
    const char *field = el_arena_format(&request->request.arena, "media[%zu]", i);
    if (!field)
        return el_fail_memory(g->err);
    show(request, el_medium_hold(g->attached.media[i]), field);
    return true;
}

bool el_gather_media(eligo_request *request, el_attached attached, el_error *err)
{
    const el_request *json = &request->request;
    if (!json->sent_count && !attached.count)
        return true;
    if (attached.count > EL_MAX_MEDIA)
        return el_fail_over(err, ELIGO_ERR_MEDIA, EL_MAX_MEDIA,
                            "a request can hold %d photos and videos", EL_MAX_MEDIA);
    for (size_t i = 0; i < attached.count; i++)
        if (!attached.media || !attached.media[i])
            return el_fail_null(err);
    gatherer g = {attached, .err = err};
    request->shown = el_new(json->sent_count + attached.count, sizeof *request->shown);
    bool ok = request->shown || el_fail_memory(err);
    for (size_t i = 0; ok && i < json->sent_count; i++) {
        el_medium *medium = NULL;
        ok = open_sent(&medium, &g, &json->sent[i]);
        if (ok)
            show(request, medium, json->sent[i].field);
    }
    for (size_t i = 0; ok && i < attached.count; i++)
        ok = show_attached(request, &g, i);
    return ok;
}
