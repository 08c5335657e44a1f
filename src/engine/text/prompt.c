#include "engine/text/prompt.h"

#include <string.h>

void el_put_content(el_buffer *prompt, const el_json *value, el_json_style style)
{
    if (el_json_is(value, EL_JSON_STRING))
        el_put_str(prompt, el_json_str(value));
    else
        el_put_json(prompt, value, style);
}

void el_put_with_spaces(el_buffer *prompt, el_str name)
{
    const size_t start = prompt->size;
    el_put_str(prompt, name);
    for (size_t i = start; i < prompt->size; i++)
        if (prompt->data[i] == '_')
            prompt->data[i] = ' ';
}

bool el_is_given(const el_json *value)
{
    return !el_json_is_nothing(value) && (value->type != EL_JSON_STRING || value->count);
}

void el_put_or(el_buffer *prompt, const el_json *value, el_json_style style, el_str fallback)
{
    if (el_is_given(value))
        el_put_content(prompt, value, style);
    else
        el_put_str(prompt, fallback);
}

void el_put_given(el_buffer *prompt, const char *prefix, const el_json *value, el_json_style style)
{
    if (!el_is_given(value))
        return;
    el_put(prompt, prefix);
    el_put_content(prompt, value, style);
}

el_buffer el_take_back(el_buffer *prompt, size_t from)
{
    el_buffer taken = {0};
    const el_str all = el_buffer_str(prompt);
    if (from < all.size) {
        el_put_str(&taken, (el_str){all.data + from, all.size - from});
        el_buffer_cut(prompt, from);
    }
    prompt->failed |= taken.failed;
    return taken;
}

static bool add_control(const el_tokenizer *tokenizer, el_str spelling, el_tokens *out,
                        el_error *err)
{
    const int32_t id = el_control_token(tokenizer, spelling);
    if (id < 0)
        return el_fail(err, ELIGO_ERR_UNSUPPORTED,
                       "the vocabulary has no %.*s token, which the model's prompts need",
                       EL_SHOW(spelling));
    return el_tokens_append(out, &id, 1, err);
}

bool el_prompt_flush(el_buffer *prompt, const el_tokenizer *tokenizer, el_tokens *out,
                     el_error *err)
{
    const el_str text = el_buffer_str(prompt);
    bool ok = el_buffer_ok(prompt, err), control = false;
    for (size_t at = 0; ok && at < text.size; control = !control) {
        const char *mark = memchr(text.data + at, EL_MARK[0], text.size - at);
        const el_str run = {text.data + at,
                            mark ? (size_t)(mark - text.data) - at : text.size - at};
        ok = (control ? add_control : el_tokenize)(tokenizer, run, out, err);
        at += run.size + 1;
    }
    el_buffer_cut(prompt, 0);
    return ok;
}
