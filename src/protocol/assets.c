/* A request's "assets" maps placeholders to media. A model sees media only before the text, so each
 * asset goes there, and its placeholder in the state becomes "[image 1]", "[video 1]" and so on. */
#include <string.h>

#include "protocol/media_refs.h"

enum {
    MAX_ASSETS = 256,
    MAX_PLACEHOLDER_BYTES = 1024,
    MAX_SEARCH_COST = 1 << 28,
    COST_PER_SEARCH = 32
};

typedef struct {
    el_str placeholder;
    const el_json *given;
    bool is_video;
    size_t number; /* among the images or the videos, from 1; 0 until it is used */
    size_t next;   /* offset of its next occurrence in the current string */
} asset;

typedef struct {
    el_request *request;
    asset assets[MAX_ASSETS];
    size_t count;
    size_t used[2]; /* images and videos so far */
    size_t search_cost;
    el_error *err;
} replacer;

static bool use_asset(replacer *p, asset *a)
{
    if (a->number)
        return true;
    a->number = ++p->used[a->is_video];
    return el_add_media_ref(
        p->request, a->given,
        el_arena_format(&p->request->arena, "assets.%.*s", EL_SHOW(a->placeholder)), p->err);
}

/* Finds the first placeholder at or after `at`. If several start there, the longest wins. */
static bool find_next(asset **found, replacer *p, el_str text, size_t at)
{
    *found = NULL;
    for (asset *a = p->assets; a < p->assets + p->count; a++) {
        if (!at || a->next < at) {
            const char *hit =
                el_find(text.data + at, text.size - at, a->placeholder.data, a->placeholder.size);
            a->next = hit ? (size_t)(hit - text.data) : text.size;
            p->search_cost += a->next - at + a->placeholder.size + COST_PER_SEARCH;
        }
        p->search_cost++;
        if (p->search_cost > MAX_SEARCH_COST)
            return el_refuse(p->err, NULL, "assets",
                             "there is too much text to search for %zu placeholders; give the "
                             "media as \"images\" and \"videos\"",
                             p->count);
        if (a->next < text.size &&
            (!*found || a->next < (*found)->next ||
             (a->next == (*found)->next && a->placeholder.size > (*found)->placeholder.size)))
            *found = a;
    }
    return true;
}

static bool replace_in_string(replacer *p, el_json *string)
{
    const el_str text = el_json_str(string);
    el_buffer out = {0};
    size_t at = 0;
    asset *a;
    bool ok;
    for (;;) {
        ok = find_next(&a, p, text, at) && (!a || use_asset(p, a));
        if (!ok || !a)
            break;
        el_put_str(&out, (el_str){text.data + at, a->next - at});
        el_putf(&out, "[%s %zu]", a->is_video ? "video" : "image", a->number);
        at = a->next + a->placeholder.size;
    }
    if (ok && at) {
        el_put_str(&out, (el_str){text.data + at, text.size - at});
        string->text = out.failed ? NULL : el_arena_copy(&p->request->arena, el_buffer_str(&out));
        string->count = (uint32_t)out.size;
        ok = string->text || el_fail_memory(p->err);
    }
    el_buffer_free(&out);
    return ok;
}

/* Replaces placeholders in values, recursively. Keys are left alone. */
static bool replace(replacer *p, el_json *value)
{
    const size_t step = value->type == EL_JSON_OBJECT ? 2 : 1;
    if (value->type == EL_JSON_STRING)
        return replace_in_string(p, value);
    if (value->type != EL_JSON_ARRAY && value->type != EL_JSON_OBJECT)
        return true;
    el_json *items = el_json_detach(value, &p->request->arena);
    bool ok = items || el_fail_memory(p->err);
    for (size_t i = 1; ok && i <= value->count; i++)
        ok = replace(p, &items[i * step - 1]);
    return ok;
}

static bool check_absent(replacer *p, const el_json *value, const el_question *q, const char *field)
{
    const size_t members = el_json_size(value, EL_JSON_OBJECT);
    asset *a = NULL;
    bool ok = !el_json_is(value, EL_JSON_STRING) || find_next(&a, p, el_json_str(value), 0);
    if (ok && a)
        return el_refuse(p->err, q, field,
                         "\"%.*s\" stands for an asset, but the model sees media only in the state",
                         EL_SHOW(a->placeholder));
    for (size_t i = 0; ok && i < members + el_json_size(value, EL_JSON_ARRAY); i++)
        ok = check_absent(p, members ? el_json_value(value, i) : &value->items[i], q, field);
    return ok;
}

static bool check_questions(replacer *p)
{
    const el_request *request = p->request;
    bool ok = true;
    for (const el_question *q = request->questions;
         ok && q < request->questions + request->question_count; q++) {
        ok = check_absent(p, q->instructions, q, "instructions");
        for (size_t i = 0; ok && i < q->option_count; i++)
            ok = check_absent(p, q->options[i].description, q, "criteria");
    }
    return ok;
}

static asset *asset_named(replacer *p, const el_json *value)
{
    for (asset *a = p->assets; a < p->assets + p->count; a++)
        if (el_str_equal(a->placeholder, el_json_str(value)))
            return a;
    return NULL;
}

/* A state of the form [placeholder, ..., item] becomes just that item, with the media before it. */
static bool unwrap(replacer *p, el_json *state)
{
    const size_t count = el_json_size(state, EL_JSON_ARRAY);
    size_t leading = 0;
    while (leading < el_min(count, MAX_ASSETS) && asset_named(p, &state->items[leading]))
        leading++;
    if (!leading || leading + 1 != count)
        return true;
    for (size_t i = 0; i < leading; i++)
        if (!use_asset(p, asset_named(p, &state->items[i])))
            return false;
    *state = state->items[leading];
    return true;
}

static bool list_assets(replacer *p, const el_json *given)
{
    if (given->type != EL_JSON_OBJECT || given->count > MAX_ASSETS)
        return el_refuse(p->err, NULL, "assets", "must be an object of up to %d placeholder: asset",
                         MAX_ASSETS);
    for (size_t i = 0; i < given->count; i++) {
        const el_str key = el_json_key(given, i);
        const el_json *value = el_json_value(given, i);
        if (!key.size || key.size > MAX_PLACEHOLDER_BYTES)
            return el_refuse(p->err, NULL, "assets", "a placeholder has 1 to %d bytes",
                             MAX_PLACEHOLDER_BYTES);
        if (asset_named(p, &given->items[2 * i]))
            return el_refuse(p->err, NULL, "assets", "\"%.*s\" is given twice", EL_SHOW(key));
        p->assets[p->count++] =
            (asset){.placeholder = key,
                    .given = value,
                    .is_video = el_str_is(el_json_str(el_json_get(value, "type")), "video")};
    }
    for (size_t i = 0; i < p->request->media_ref_count; i++)
        p->used[el_str_starts(el_str_of(p->request->media_refs[i].field), "videos")]++;
    return true;
}

bool el_read_assets(el_request *request, const el_json *root, el_error *err)
{
    const el_json *given = el_json_get(root, "assets");
    if (!el_json_truthy(given))
        return true;
    replacer *p = el_arena_new(&request->arena, 1, sizeof *p);
    el_json *state = el_arena_new(&request->arena, 1, sizeof *state);
    if (!p || !state)
        return el_fail_memory(err);
    p->request = request;
    p->err = err;
    if (request->state)
        *state = *request->state;
    request->state = state;
    if (!list_assets(p, given) || !check_questions(p) || !unwrap(p, state) || !replace(p, state))
        return false;
    for (const asset *a = p->assets; a < p->assets + p->count; a++)
        if (!a->number)
            return el_refuse(err, NULL, "assets",
                             "the state does not hold the placeholder \"%.*s\"",
                             EL_SHOW(a->placeholder));
    return true;
}
