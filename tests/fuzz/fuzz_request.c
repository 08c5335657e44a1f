/* A request that is accepted gives prompts with only our own control tokens, and a valid reply. */
#include "engine/families/d3_prompt.h"
#include "fuzz.h"
#include "protocol/reply.h"

static void check_prompts(const el_request *request)
{
    el_d3_codes codes;
    el_buffer text = {0};
    size_t marks = 0;
    el_d3_codes_init(&codes);
    el_d3_put_shared_prefix(&text, request, true);
    for (size_t i = 0; i < request->question_count; i++)
        el_d3_put_suffix(&text, &request->questions[i], &codes);
    for (size_t at = 0; at < text.size; at++)
        marks += text.data[at] == EL_MARK[0];
    require(marks == 8 * request->question_count);
    el_buffer_free(&text);
}

static void check_reply(el_request *request)
{
    double *p = el_arena_new(&request->arena, request->option_count, sizeof *p);
    el_buffer text = {0};
    el_error err;
    const el_json *reply;
    for (size_t i = 0; i < request->question_count; i++)
        p[request->questions[i].first_option] = 1;
    el_put_reply(&text, request->question_set, &(el_reply){"model", p, 1, EL_CONFIDENCE_ENTROPY});
    require(el_json_parse(&reply, &request->arena, el_buffer_str(&text), ELIGO_ERR_FORMAT, &err));
    require(el_json_get(reply, "answers")->count == request->question_count);
    el_buffer_free(&text);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    el_request request;
    el_error err;
    if (el_request_parse(&request, (el_str){(const char *)data, size}, NULL, false, &err)) {
        check_prompts(&request);
        check_reply(&request);
    } else {
        require_clear(&err);
    }
    el_request_free(&request);
    return 0;
}
