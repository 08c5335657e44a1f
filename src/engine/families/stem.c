/* Each family spells a state in its own way, and tokens merge across the state's end. So the family
 * plans the request once more, with the state changed where it would grow, and the stem is what the
 * two plans have in common. */
#include "engine/families/stem.h"

#include <string.h>

/* Text that is appended may merge with the tokens of the last few bytes. */
enum { LOOSE_BYTES = 4 };

/* The value of "messages", or else one that is most of the object, or else NULL. */
static const el_json *growing_member(const el_json *object)
{
    const el_json *messages = el_json_get(object, "messages");
    if (messages)
        return messages;
    const size_t half = el_json_text_size(object, true) / 2;
    for (size_t i = 0; i < object->count; i++)
        if (el_json_text_size(el_json_value(object, i), true) > half)
            return el_json_value(object, i);
    return NULL;
}

static bool shorten_text(el_json *string, el_arena *arena)
{
    size_t size = string->count - el_min(string->count, LOOSE_BYTES);
    while (size && ((unsigned char)string->text[size] & 0xC0) == 0x80) /* inside a character */
        size--;
    const el_json *shorter = el_json_new_string(arena, (el_str){string->text, size});
    if (shorter)
        *string = *shorter;
    return shorter != NULL;
}

/* Gives an array or an object its own copy of its `count` items, with room for one more. */
static el_json *copy_items(el_json *value, size_t count, el_arena *arena)
{
    el_json *items = el_arena_new(arena, count + 1, sizeof *items);
    if (items && count)
        memcpy(items, value->items, count * sizeof *items);
    value->items = items;
    return items;
}

/* Changes a shallow copy of a value at the place where it would grow. False if it has none. */
static bool change_end(el_json *value, el_arena *arena)
{
    if (value->type == EL_JSON_STRING)
        return shorten_text(value, arena);
    if (value->type == EL_JSON_ARRAY) {
        el_json *items = copy_items(value, value->count, arena);
        if (items)
            items[value->count++] = el_json_of_text("more");
        return items != NULL;
    }
    const el_json *member = value->type == EL_JSON_OBJECT ? growing_member(value) : NULL;
    if (!member)
        return false;
    const ptrdiff_t place = member - value->items;
    el_json *items = copy_items(value, 2 * (size_t)value->count, arena);
    return items && change_end(&items[place], arena);
}

/* How many tokens the plan's shared prefix has in common with that of another request, which has
 * the same pictures. 0 if that cannot be planned. */
static size_t common_tokens(const el_plan *plan, const el_model_spec *model,
                            const el_request *request)
{
    el_plan other;
    el_error ignored;
    size_t count = 0;
    const bool ready = el_plan_init(&other, request, SIZE_MAX, &ignored);
    other.images = plan->images; /* borrowed */
    if (ready && el_model_spec_plan(&other, model, request, &ignored)) {
        const size_t limit = el_min(plan->shared_prefix.count, other.shared_prefix.count);
        while (count < limit && plan->shared_prefix.ids[count] == other.shared_prefix.ids[count])
            count++;
    }
    other.images = (el_image_list){0};
    el_plan_free(&other);
    return count;
}

size_t el_find_stem(const el_plan *plan, const el_model_spec *model, const el_request *request)
{
    el_arena arena = {0};
    el_json state = request->state ? *request->state : (el_json){.type = EL_JSON_NULL};
    el_request changed = *request;
    changed.state = &state;
    const size_t common = change_end(&state, &arena) ? common_tokens(plan, model, &changed) : 0;
    el_arena_free(&arena);
    /* The real next turn may also merge with the last token that this one has left alone. */
    return common > plan->system_prefix + 1 ? common - 1 : plan->shared_prefix.count;
}
