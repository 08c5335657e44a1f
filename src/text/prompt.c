#include "text/prompt.h"

#include <string.h>

void el_put_content(el_buffer *prompt, const el_json *value, el_json_style style)
{
    if (el_json_is(value, EL_JSON_STRING))
        el_put_str(prompt, el_json_str(value));
    else
        el_put_json(prompt, value, style);
}

static bool add_control(const el_tokenizer *tokenizer, el_str spelling, el_tokens *out,
                        el_error *err)
{
    const int32_t id = el_control_token(tokenizer, spelling);
    if (id < 0)
        return el_fail(err, ELIGO_ERR_UNSUPPORTED,
                       "the vocabulary has no %.*s token: only the ChatML prompt format is "
                       "supported",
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
