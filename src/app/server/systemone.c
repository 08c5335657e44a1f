/* The routes that take one System One request. */
#include "app/server/decide.h"

enum { MAX_MESSAGE_BYTES = 300 };

/* Writes the reply without its closing brace, so that members can be added. */
static bool answer(sv_exchange *x)
{
    sv_entry entry = {.json = x->json, .root = x->root};
    if (!sv_decide(x, &entry, 1))
        return false;
    el_put_result(&x->reply, entry.result);
    el_buffer_cut(&x->reply, x->reply.size - 1);
    eligo_result_free(entry.result);
    return true;
}

/* Beside "questions", "requests" is a member that a single request ignores. */
static bool is_batch(const el_json *root)
{
    return el_json_get(root, "states") ||
           (el_json_get(root, "requests") && !el_json_get(root, "questions"));
}

bool sv_systemone(sv_exchange *x)
{
    if (is_batch(x->root))
        return sv_batch(x);
    if (!answer(x))
        return false;
    sv_end_reply(x);
    return true;
}

bool sv_cloudflare(sv_exchange *x)
{
    el_put(&x->reply, "{\"result\":");
    if (!answer(x))
        return false;
    el_put(&x->reply, "},\"success\":true,\"errors\":[],\"messages\":[]}");
    return true;
}

/* ---- vllm-sr's /v1/decisions, where an invalid question gets an error as its answer ---- */

/* Sets *fault to the reason if question `i` is invalid, and otherwise leaves it NULL. */
static bool check_question(const char **fault, sv_exchange *x, const el_json *questions, size_t i)
{
    if (el_check_question(&questions->items[2 * i], &x->error))
        return true;
    if (x->error.status != ELIGO_ERR_REQUEST)
        return sv_fail_with_error(x);
    *fault = el_arena_format(&x->arena, "%.*s", MAX_MESSAGE_BYTES, x->error.message);
    return *fault || sv_fail_memory(x);
}

static bool without_faults(el_json *valid, sv_exchange *x, const el_json *questions,
                           const char **faults)
{
    el_json *members = el_arena_new(&x->arena, questions->count, 2 * sizeof *members);
    size_t count = 0;
    if (!members)
        return sv_fail_memory(x);
    for (size_t i = 0; i < questions->count; i++)
        if (!faults[i])
            memcpy(&members[2 * count++], &questions->items[2 * i], 2 * sizeof *members);
    *valid = el_json_of_members(members, count);
    return true;
}

static void put_answer(el_buffer *out, const eligo_result *result, size_t index)
{
    char *json;
    if (eligo_result_answer_json(result, index, &json, NULL) == ELIGO_OK)
        el_put(out, json);
    else
        out->failed = true;
    eligo_string_free(json);
}

static void put_with_faults(el_buffer *out, const eligo_result *result, const el_json *questions,
                            const char **faults)
{
    el_put(out, "{");
    el_put_member_text(out, "model", eligo_result_model(result));
    el_put(out, ",\"answers\":{");
    for (size_t i = 0, answered = 0; i < questions->count; i++) {
        el_put_json_key(out, el_json_key(questions, i));
        if (!faults[i]) {
            put_answer(out, result, answered++);
            continue;
        }
        el_put(out, "{");
        el_put_member_json(out, el_str_of("type"),
                           el_json_get(el_json_value(questions, i), "type"));
        el_put(out, ",\"error\":\"invalid_question\",\"reason\":\"question_malformed\"");
        el_put_member_text(out, "message", faults[i]);
        el_put(out, "}");
    }
    el_putf(out, "},\"usage\":{\"input_tokens\":%.0f,\"output_tokens\":0}",
            eligo_result_measure(result, ELIGO_INPUT_TOKENS));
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
    el_json valid;
    sv_entry entry = {.root = x->root, .json = x->json, .questions = &valid};
    if (!without_faults(&valid, x, questions, faults) || !sv_decide(x, &entry, 1))
        return false;
    put_with_faults(&x->reply, entry.result, questions, faults);
    eligo_result_free(entry.result);
    sv_end_reply(x);
    return true;
}

/* vllm-sr and OpenAI use this route for unrelated formats, so the body's shape decides. */
bool sv_decisions(sv_exchange *x)
{
    const el_json *questions = el_json_get(x->root, "questions");
    const size_t count = el_json_size(questions, EL_JSON_OBJECT);
    if (is_batch(x->root))
        return sv_batch(x);
    if (el_json_is(questions, EL_JSON_ARRAY) || (!questions && el_json_get(x->root, "input")))
        return sv_openai(x);
    return count && count <= EL_MAX_QUESTIONS ? answer_valid_questions(x, questions)
                                              : sv_systemone(x);
}
