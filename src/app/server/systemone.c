/* The routes that take one System One request. */
#include "app/server/decide.h"

enum { MAX_MESSAGE_BYTES = 300 };

/* Writes the reply without its closing brace, so that members can be added. */
static bool answer(sv_exchange *x, const sv_model **model)
{
    sv_entry entry = {.json = x->json, .root = x->root};
    if (!sv_decide(x, &entry, 1, model))
        return false;
    el_put_str(&x->reply, (el_str){entry.reply_text.data, entry.reply_text.size - 1});
    return true;
}

bool sv_systemone(sv_exchange *x)
{
    const sv_model *model;
    if (el_json_get(x->root, "states"))
        return sv_batch(x);
    if (!answer(x, &model))
        return false;
    sv_end_reply(x, model);
    return true;
}

bool sv_cloudflare(sv_exchange *x)
{
    const sv_model *model;
    el_put(&x->reply, "{\"result\":");
    if (!answer(x, &model))
        return false;
    el_put(&x->reply, "},\"success\":true,\"errors\":[],\"messages\":[]}");
    return true;
}

/* ---- vllm-sr's /v1/decisions, where an invalid question gets an error as its answer ---- */

/* Sets *fault to the reason if question `i` is invalid, and otherwise leaves it NULL. */
static bool check_question(const char **fault, sv_exchange *x, const el_json *questions, size_t i)
{
    el_buffer alone = {0};
    el_request request = {0};
    el_put(&alone, "{\"state\":null,\"questions\":{");
    el_put_member_json(&alone, el_json_key(questions, i), el_json_value(questions, i));
    el_put(&alone, "}}");
    bool ok = el_buffer_ok(&alone, &x->error) &&
              el_request_parse(&request, el_buffer_str(&alone), NULL, false, &x->error);
    if (!ok && x->error.status == ELIGO_ERR_REQUEST) {
        *fault = el_arena_format(&x->arena, "%.*s", MAX_MESSAGE_BYTES, x->error.message);
        ok = *fault || el_fail_memory(&x->error);
    }
    el_request_free(&request);
    el_buffer_free(&alone);
    return ok || sv_fail_with_error(x);
}

static bool without_faults(sv_entry *entry, sv_exchange *x, const el_json *questions,
                           const char **faults)
{
    el_buffer json = {0};
    el_put(&json, "{\"questions\":{");
    for (size_t i = 0; i < questions->count; i++)
        if (!faults[i])
            el_put_member_json(&json, el_json_key(questions, i), el_json_value(questions, i));
    el_put(&json, "}");
    for (size_t i = 0; i < x->root->count; i++)
        if (el_json_value(x->root, i) != questions)
            el_put_member_json(&json, el_json_key(x->root, i), el_json_value(x->root, i));
    el_put(&json, "}");
    return sv_entry_of(entry, x, &json);
}

static void put_with_faults(el_buffer *out, const el_json *reply, const el_json *questions,
                            const char **faults)
{
    const el_json *answers = el_json_get(reply, "answers");
    el_put(out, "{");
    el_put_member_json(out, el_str_of("model"), el_json_get(reply, "model"));
    el_put(out, ",\"answers\":{");
    for (size_t i = 0, answered = 0; i < questions->count; i++) {
        if (!faults[i]) {
            el_put_member_json(out, el_json_key(questions, i), el_json_value(answers, answered++));
            continue;
        }
        el_put_json_key(out, el_json_key(questions, i));
        el_put(out, "{");
        el_put_member_json(out, el_str_of("type"),
                           el_json_get(el_json_value(questions, i), "type"));
        el_put(out, ",\"error\":\"invalid_question\",\"reason\":\"question_malformed\"");
        el_put_member_text(out, "message", faults[i]);
        el_put(out, "}");
    }
    el_put(out, "}");
    el_put_member_json(out, el_str_of("usage"), el_json_get(reply, "usage"));
}

static bool answer_valid_questions(sv_exchange *x, const el_json *questions)
{
    const char **faults = el_arena_new(&x->arena, questions->count, sizeof *faults);
    size_t bad = 0, repeat;
    if (!faults || !el_json_find_repeat(questions, &repeat))
        return sv_fail_memory(x);
    for (size_t i = 0; i < questions->count; i++) {
        if (!check_question(&faults[i], x, questions, i))
            return false;
        bad += faults[i] != NULL;
    }
    if (!bad || repeat < questions->count)
        return sv_systemone(x);
    if (bad == questions->count)
        return sv_fail(x, SV_UNSUPPORTED, "no question is valid; %s", faults[0]);
    sv_entry entry = {0};
    const sv_model *model;
    if (!without_faults(&entry, x, questions, faults) || !sv_decide(x, &entry, 1, &model))
        return false;
    put_with_faults(&x->reply, entry.reply, questions, faults);
    sv_end_reply(x, model);
    return true;
}

/* vllm-sr and OpenAI use this route for unrelated formats, so the body's shape decides. */
bool sv_decisions(sv_exchange *x)
{
    const el_json *questions = el_json_get(x->root, "questions");
    const size_t count = el_json_size(questions, EL_JSON_OBJECT);
    if (el_json_get(x->root, "states"))
        return sv_batch(x);
    if (el_json_is(questions, EL_JSON_ARRAY) || (!questions && el_json_get(x->root, "input")))
        return sv_openai(x);
    return count && count <= EL_MAX_QUESTIONS ? answer_valid_questions(x, questions)
                                              : sv_systemone(x);
}
