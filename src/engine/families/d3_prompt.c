#include "engine/families/d3_prompt.h"

#include <string.h>

void el_d3_codes_init(el_d3_codes *codes)
{
    /* The pairs that are not one token in the Qwen3.5 vocabulary. */
    static const char gaps[] =
        "BQ BZ CJ CQ CZ DQ DZ EJ EY FJ FQ FV FZ GJ GK GQ GZ HJ IY JF JG JH JL JN JQ";
    memset(codes, 0, sizeof *codes);
    for (size_t n = 0, count = 0; count < EL_MAX_OPTIONS; n++) {
        char *code = codes->text[count];
        code[0] = (char)('A' + (n < 26 ? n : n / 26 - 1));
        code[1] = (char)(n < 26 ? 0 : 'A' + n % 26);
        count += n < 26 || !strstr(gaps, code);
    }
}

static void put_or(el_buffer *out, const el_json *value, const char *fallback)
{
    if (el_json_truthy(value))
        el_put_content(out, value, EL_JSON_SPACED);
    else
        el_put(out, fallback);
}

void el_d3_put_instructions(el_buffer *out, const el_question *q)
{
    put_or(out, q->instructions, EL_NO_INSTRUCTIONS);
}

void el_d3_put_option(el_buffer *out, const el_question *q, size_t i)
{
    const el_option *option = &q->options[i];
    if (q->type == ELIGO_NOUL) {
        put_or(out, option->description, i ? "Yes / true" : "No / false");
        return;
    }
    if (q->type == ELIGO_CHOICE) {
        el_put_str(out, option->key);
        if (el_json_is_nothing(option->description))
            return;
        el_put(out, ": ");
    }
    el_put_content(out, option->description, EL_JSON_SPACED);
}

static void put_header(el_buffer *out, const el_request *request)
{
    el_put(out, "Questions in this request:");
    for (size_t j = 0; j < request->question_count; j++) {
        const el_question *q = &request->questions[j];
        el_putf(out, "\n%zu. ", j + 1);
        el_d3_put_instructions(out, q);
        for (size_t i = 0; q->type != ELIGO_NOUL && i < q->option_count; i++) {
            el_put(out, "\n   - ");
            el_d3_put_option(out, q, i);
        }
    }
    el_put(out, "\n\n");
}

void el_d3_put_system_prefix(el_buffer *out)
{
    el_put(out, EL_CHAT_OPEN(EL_D3_SYSTEM));
}

void el_d3_put_shared_prefix(el_buffer *out, const el_request *request, bool header)
{
    const el_json *state = request->state;
    if (header)
        put_header(out, request);
    el_put(out, "State:\n");
    if (el_json_is_nothing(state) || (state->type == EL_JSON_STRING && !state->count))
        el_put(out, "(empty)");
    else
        el_put_content(out, state, EL_JSON_SPACED);
    el_put(out, EL_D3_AFTER_STATE);
}

void el_d3_put_suffix(el_buffer *out, const el_question *question, const el_d3_codes *codes)
{
    el_put(out, ":\n");
    el_d3_put_instructions(out, question);
    el_put(out, "\n\nOptions:");
    for (size_t i = 0; i < question->option_count; i++) {
        el_putf(out, "\n%s: ", codes->text[i]);
        el_d3_put_option(out, question, i);
    }
    el_put(out, "\n\n" EL_D3_REQUEST EL_CHAT_CLOSE EL_NO_THINKING);
}
