/* Errors, in a body that each kind of client can read. */
#include <string.h>

#include "app/server/exchange.h"
#include "app/server/redact.h"
#include "app/terminal/output.h"

#define USAGE "api_usage_error"
#define INVALID "invalid_request_error"

static const struct {
    unsigned status;
    const char *typesafe, *llama, *code; /* each API's name for the error */
    unsigned cloudflare;
} causes[] = {
    [SV_NO_ERROR] = {200},
    [SV_INVALID] = {422, USAGE, INVALID, "invalid_request", 5012},
    [SV_TOO_MANY_TOKENS] = {400, "max_tokens_exceeded", "exceed_context_size_error",
                            "max_length_exceeded", 5021},
    [SV_BAD_MEDIA] = {400, USAGE, INVALID, "invalid_request", 5012},
    [SV_BAD_ENCODING] = {400, USAGE, INVALID, "invalid_request", 6003},
    [SV_UNSUPPORTED] = {400, USAGE, INVALID, "invalid_request", 5006},
    [SV_MODEL_TOO_LARGE] = {400, USAGE, INVALID, "model_too_large", 7000},
    [SV_NO_KEY] = {401, "authentication_error", "authentication_error", "invalid_api_key", 10000},
    [SV_FORBIDDEN] = {403, "authentication_error", "permission_error", "forbidden", 10000},
    [SV_NO_MODEL] = {404, USAGE, "not_found_error", "model_not_found", 7000},
    [SV_NO_ROUTE] = {404, USAGE, "not_found_error", "not_found", 7000},
    [SV_WRONG_METHOD] = {405, USAGE, INVALID, "method_not_allowed", 7000},
    [SV_CONFLICT] = {409, USAGE, INVALID, "conflict", 7000},
    [SV_TOO_LARGE] = {413, USAGE, INVALID, "request_too_large", 5021},
    [SV_UNKNOWN_ENCODING] = {415, USAGE, INVALID, "unsupported_media_type", 6003},
    [SV_QUEUE_FULL] = {429, "overloaded", "unavailable_error", "overloaded", 3040},
    [SV_CLIENT_LEFT] = {499, USAGE, INVALID, "client_closed_request", 5012},
    [SV_INTERNAL] = {500, "server_error", "server_error", "server_error", 5012},
    [SV_NOT_READY] = {503, "not_ready", "unavailable_error", "not_ready", 3040},
    [SV_LATE] = {504, "deadline_exceeded", "server_error", "deadline_exceeded", 5012},
    [SV_BAD_GATEWAY] = {502, "server_error", "server_error", "bad_gateway", 5012}};

unsigned sv_status_of(sv_cause cause)
{
    return causes[cause].status;
}

sv_cause sv_cause_of(const el_error *err)
{
    static const sv_cause by_status[] = {
        [ELIGO_ERR_REQUEST] = SV_INVALID,  [ELIGO_ERR_TOO_LONG] = SV_TOO_MANY_TOKENS,
        [ELIGO_ERR_MEDIA] = SV_BAD_MEDIA,  [ELIGO_ERR_UNSUPPORTED] = SV_UNSUPPORTED,
        [ELIGO_ERR_MEMORY] = SV_NOT_READY, [ELIGO_ERR_CANCELLED] = SV_CLIENT_LEFT,
        [ELIGO_ERR_DEADLINE] = SV_LATE,    [ELIGO_ERR_NETWORK] = SV_BAD_GATEWAY};
    const size_t status = err->status;
    return status < EL_COUNT(by_status) && by_status[status] ? by_status[status] : SV_INTERNAL;
}

bool sv_fail_with_error(sv_exchange *x)
{
    x->cause = sv_cause_of(&x->error);
    return false;
}

bool sv_fail_memory(sv_exchange *x)
{
    (void)el_fail_memory(&x->error);
    return sv_fail_with_error(x);
}

bool sv_check_ready(sv_exchange *x)
{
    const sv_phase phase = x->server->phase;
    return phase == SV_READY || (phase == SV_STARTING && x->route->while_starting) ||
           sv_fail(x, SV_NOT_READY, "%s",
                   phase == SV_STARTING ? "Loading model" : "the server is stopping");
}

bool sv_check_unique(sv_exchange *x, const el_json *object, const char *field)
{
    size_t repeat;
    if (!el_json_find_repeat(object, &repeat))
        return sv_fail_memory(x);
    return repeat == object->count ||
           sv_fail_field(x, field, "\"%.*s\" is given twice", EL_SHOW(el_json_key(object, repeat)));
}

/* Writes "loc", the path to the field, as pydantic does: a question's type follows its id. */
static void put_location(el_buffer *out, const sv_exchange *x)
{
    const el_error *e = &x->error;
    const el_json *question = el_json_get(el_json_get(x->blamed_request, "questions"), e->question);
    const el_str type = el_json_str(el_json_get(question, "type"));
    el_str rest = el_str_of(e->field);
    el_put(out, "[\"body\"");
    if (*e->question) {
        const size_t lead = el_min(strlen("questions..") + strlen(e->question), rest.size);
        rest = el_str_of(rest.data + lead);
        el_put(out, ",\"questions\",");
        el_put_json_string(out, el_str_of(e->question));
        if (el_str_is(type, "noul") || el_str_is(type, "choice") || el_str_is(type, "score"))
            el_putf(out, ",\"%s\"", type.data);
    }
    while (rest.size) {
        const el_str word = {rest.data, strcspn(rest.data, ".[]")};
        const bool index = rest.data[word.size] == ']' && word.size < 9 &&
                           strspn(word.data, "0123456789") == word.size;
        rest = el_str_of(rest.data + word.size + (word.size < rest.size));
        el_put(out, word.size ? "," : "");
        if (word.size && index)
            el_putf(out, "%lu", strtoul(word.data, NULL, 10));
        else if (word.size)
            el_put_json_string(out, word);
    }
    el_put(out, "]");
}

static void put_detail(el_buffer *out, const sv_exchange *x)
{
    const el_str message = el_str_of(x->error.message);
    if (x->status != 422) {
        el_put(out, ",\"detail\":{");
        el_put_member_text(out, "error_type", causes[x->cause].typesafe);
        el_put_member_text(out, "message", message.data);
        el_put(out, "}");
        return;
    }
    const bool missing =
        el_str_ends(message, "got nothing") || el_str_contains(message, ": is missing");
    const char *type = "value_error";
    if (!x->root)
        type = "json_invalid";
    else if (missing)
        type = "missing";
    el_put(out, ",\"detail\":[{\"loc\":");
    put_location(out, x);
    el_put_member_text(out, "msg", message.data);
    el_put_member_text(out, "type", type);
    el_put(out, "}]");
}

/* The members that vllm-sr's error bodies have. */
static void put_vllm_members(el_buffer *out, const sv_exchange *x)
{
    const el_error *e = &x->error;
    const bool video = el_str_starts(el_str_of(e->field), "videos") ||
                       el_str_contains(el_str_of(e->message), "the video");
    el_put_member_text(out, "code",
                       x->cause == SV_INVALID && *e->question ? "question_failed"
                                                              : causes[x->cause].code);
    if (*e->question)
        el_put_member_text(out, "question", e->question);
    if (x->blamed_entry.data) {
        el_put(out, ",\"state\":");
        el_put_json_string(out, x->blamed_entry);
    }
    if (x->cause == SV_BAD_MEDIA)
        el_putf(out, ",\"reason\":\"%s_%s\"", video ? "video" : "image",
                e->limit ? "too_large" : "malformed");
    if (x->cause == SV_BAD_ENCODING || (x->cause == SV_UNSUPPORTED && *e->field))
        el_put_member_text(out, "reason",
                           x->cause == SV_UNSUPPORTED ? "media_unsupported" : "encoding_malformed");
    if (e->limit)
        el_put_member_count(out, "limit", e->limit);
}

static void put_error(el_buffer *out, const sv_exchange *x)
{
    if (x->dialect == SV_OLLAMA) {
        el_put_member_text(out, "error", x->error.message);
        return;
    }
    el_put(out, "\"error\":{");
    if (x->dialect == SV_OPENAI)
        el_put_member_text(out, "code", causes[x->cause].code);
    else
        el_put_member_count(out, "code", x->status);
    el_put_member_text(out, "message", x->error.message);
    el_put_member_text(out, "type", causes[x->cause].llama);
    if (*x->error.field)
        el_put_member_text(out, "param", x->error.field);
    el_put(out, *x->error.field ? "}" : ",\"param\":null}");
}

/* What fails inside the server may name any of its files, so only its operator is told. */
static void redact_message(sv_exchange *x)
{
    el_buffer message = {0};
    if (x->cause == SV_INTERNAL || (x->cause == SV_BAD_GATEWAY && x->asked))
        cli_say("request %s failed: %s", x->id, x->error.message);
    if (x->cause == SV_INTERNAL) {
        el_putf(&message,
                "%s cannot answer; the server's messages give the cause, under the request's id",
                x->asked ? x->asked->name : "the server");
    } else {
        el_put(&message, x->error.message);
        sv_redact(&message, x->asked);
    }
    const el_str text = el_buffer_str(&message);
    const size_t size =
        el_utf8_valid_size((el_str){text.data, el_min(text.size, sizeof x->error.message - 1)});
    memcpy(x->error.message, text.data, size);
    x->error.message[size] = '\0';
    el_buffer_free(&message);
}

void sv_put_fault(sv_exchange *x)
{
    el_buffer *out = &x->reply;
    const bool plain_400 =
        x->cause == SV_INVALID && (x->dialect == SV_OPENAI || x->dialect == SV_OLLAMA);
    x->status = plain_400 ? 400 : causes[x->cause].status;
    x->content_type = "application/json";
    redact_message(x);
    el_buffer_free(out);
    el_put(out, "{");
    if (x->dialect == SV_CLOUDFLARE) {
        el_putf(out, "\"result\":null,\"success\":false,\"errors\":[{\"code\":%u",
                causes[x->cause].cloudflare);
        el_put_member_text(out, "message", x->error.message);
        el_put(out, "}],\"messages\":[]");
    } else {
        put_error(out, x);
        put_detail(out, x);
        put_vllm_members(out, x);
    }
    el_put(out, "}");
}
