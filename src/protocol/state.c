#include "protocol/state.h"

/* `total` sums the bytes of the state's strings. */
static bool copy_string(el_json *value, el_str text, size_t *total, el_arena *arena, el_error *err)
{
    *total += text.size;
    if (!el_check_request_size(*total, err))
        return false;
    if (el_utf8_valid_size(text) < text.size)
        return el_refuse(err, NULL, "state", "byte %zu is not UTF-8", el_utf8_valid_size(text));
    *value = el_json_of_str((el_str){el_arena_copy(arena, text), text.size});
    return value->text || el_fail_memory(err);
}

bool el_state_of_text(el_request *request, el_str text, el_error *err)
{
    el_json *state = el_arena_new(&request->arena, 1, sizeof *state);
    size_t total = 0;
    if (!state)
        return el_fail_memory(err);
    *state = (el_json){.type = EL_JSON_NULL};
    request->state = state;
    return !text.data || copy_string(state, text, &total, &request->arena, err);
}

bool el_state_of_record(el_request *request, const char *const *names, const char *const *values,
                        size_t count, el_error *err)
{
    size_t total = count; /* so that empty fields have a limit too */
    if (!el_check_request_size(total, err))
        return false;
    el_json *state = el_arena_new(&request->arena, 1 + 2 * count, sizeof *state);
    if (!state)
        return el_fail_memory(err);
    el_json *items = state + 1;
    for (size_t i = 0; i < count; i++) {
        if (!names || !values || !names[i] || !values[i])
            return el_fail_null(err);
        if (!copy_string(&items[2 * i], el_str_of(names[i]), &total, &request->arena, err) ||
            !copy_string(&items[2 * i + 1], el_str_of(values[i]), &total, &request->arena, err))
            return el_fail_in(err, "field %zu", i);
    }
    *state = el_json_of_members(items, count);
    request->state = state;
    return true;
}
