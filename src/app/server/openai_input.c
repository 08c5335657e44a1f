/* OpenAI's "input" as a state. A single text or JSON part is the state itself. Anything longer
 * becomes an array of {"role", "content"}. */
#include <stdio.h>

#include "app/server/openai.h"

static bool is_type(const el_json *object, const char *type)
{
    return el_str_is(el_json_str(el_json_get(object, "type")), type);
}

static const el_json *value_of(const el_json *part)
{
    if (is_type(part, "input_text") || is_type(part, "output_text"))
        return el_json_get(part, "text");
    if (is_type(part, "input_json"))
        return el_json_get(part, "data");
    return is_type(part, "refusal") ? el_json_get(part, "refusal") : NULL;
}

static size_t count_texts(const el_json *content)
{
    size_t count = el_json_is(content, EL_JSON_STRING);
    for (size_t i = 0; i < el_json_size(content, EL_JSON_ARRAY); i++)
        count += !is_type(&content->items[i], "input_image");
    return count;
}

bool sv_put_content(el_buffer *out, el_buffer *images, sv_exchange *x, const el_json *content,
                    const char *field)
{
    const size_t texts = count_texts(content);
    if (el_json_is(content, EL_JSON_STRING)) {
        el_put_json(out, content, EL_JSON_AS_READ);
        return true;
    }
    if (!el_json_is(content, EL_JSON_ARRAY))
        return sv_fail_field(x, field, "must be text or an array of parts, but got %s",
                             el_json_kind(content));
    if (!texts)
        el_put(out, "\"\"");
    else if (texts > 1)
        el_put(out, "[");
    for (const el_json *part = content->items; part < content->items + content->count; part++) {
        const bool image = is_type(part, "input_image");
        if (image && !images)
            return sv_fail_field(x, field, "the model sees images only in the input");
        if (!image && !value_of(part))
            return sv_fail_field(x, field,
                                 "a part must be input_text, input_json or input_image with its "
                                 "content, but got \"%.*s\"",
                                 EL_SHOW(el_json_str(el_json_get(part, "type"))));
        if (image) {
            el_put_json_comma(images);
            el_put_json(images, el_json_get(part, "image_url"), EL_JSON_AS_READ);
        } else {
            if (texts > 1)
                el_put_json_comma(out);
            el_put_json(out, value_of(part), EL_JSON_AS_READ);
        }
    }
    el_put(out, texts > 1 ? "]" : "");
    return true;
}

static bool is_message(const el_json *item)
{
    return el_json_is_nothing(el_json_get(item, "type")) || is_type(item, "message");
}

static bool put_item(el_buffer *out, el_buffer *images, sv_exchange *x, const el_json *item,
                     const char *field)
{
    const bool output =
        is_type(item, "function_call_output") || is_type(item, "custom_tool_call_output");
    bool ok = true;
    el_put_json_comma(out);
    el_put(out, "{");
    if (is_type(item, "function_call") || is_type(item, "custom_tool_call")) {
        static const char *const members[] = {"call_id", "name", "arguments", "input"};
        el_put(out, "\"role\":\"assistant\",\"content\":{");
        for (size_t i = 0; i < EL_COUNT(members); i++)
            if (el_json_get(item, members[i]))
                el_put_member_json(out, el_str_of(members[i]), el_json_get(item, members[i]));
        el_put(out, "}");
    } else if (output) {
        el_put(out, "\"role\":\"tool\"");
        el_put_member_json(out, el_str_of("call_id"), el_json_get(item, "call_id"));
        el_put(out, ",\"content\":");
        ok = sv_put_content(out, images, x, el_json_get(item, "output"), field);
    } else if (is_message(item) && el_json_is(el_json_get(item, "role"), EL_JSON_STRING)) {
        el_put_member_json(out, el_str_of("role"), el_json_get(item, "role"));
        el_put(out, ",\"content\":");
        ok = sv_put_content(out, images, x, el_json_get(item, "content"), field);
    } else {
        ok = sv_fail_field(x, field, "must be a message with a role, a tool's call or its output");
    }
    el_put(out, "}");
    return ok;
}

static bool put_state(el_buffer *out, el_buffer *images, sv_exchange *x, const el_json *input)
{
    const el_json *first = el_json_at(input, 0), *content = el_json_get(first, "content");
    if (!first)
        return sv_put_content(out, images, x, input, "input");
    if (input->count == 1 && is_message(first) && count_texts(content) <= 1)
        return sv_put_content(out, images, x, content, "input[0].content");
    el_put(out, "[");
    for (size_t i = 0; i < input->count; i++) {
        char field[32];
        snprintf(field, sizeof field, "input[%zu]", i);
        if (!put_item(out, images, x, &input->items[i], field))
            return false;
    }
    el_put(out, "]");
    return true;
}

bool sv_put_input(el_buffer *out, sv_exchange *x, const el_json *input)
{
    el_buffer images = {0};
    el_put(&images, ",\"images\":[");
    el_put_json_key(out, el_str_of("state"));
    const bool ok = put_state(out, &images, x, input);
    el_put(&images, "]");
    el_put_str(out, el_buffer_str(&images));
    out->failed |= images.failed;
    el_buffer_free(&images);
    return ok;
}
