#include "kit/common/decision.h"

#include <math.h>

#include "kit/common/questions.h"

const char *el_action_of(const eligo_decider *decider, const eligo_result *result)
{
    const double threshold = eligo_decider_threshold(decider, eligo_result_question_set(result));
    if (isnan(threshold))
        return NULL;
    return el_top_probability(result) >= threshold ? "act" : "review";
}

static void put_if_any(el_buffer *out, const char *key, const char *text)
{
    if (text)
        el_put_member_text(out, key, text);
}

void el_put_stages_and_fallback(el_buffer *out, const eligo_result *result)
{
    if (eligo_result_stage(result, 0)) {
        el_put(out, ",\"stages\":{");
        for (size_t i = 0; eligo_result_stage(result, i); i++) {
            el_put_json_key(out, el_question_at(eligo_result_question_set(result), i).id);
            el_put_json_string(out, el_str_of(eligo_result_stage(result, i)));
        }
        el_put(out, "}");
    }
    put_if_any(out, "fallback", eligo_result_fallback(result));
}

void el_put_decision(el_buffer *out, const eligo_decider *decider, const eligo_result *result)
{
    const char *reply = eligo_result_json(result);
    if (!reply) {
        out->failed = true;
        return;
    }
    el_put_str(out, (el_str){reply + 1, strlen(reply) - 2}); /* without its braces */
    el_put_stages_and_fallback(out, result);
    put_if_any(out, "action", el_action_of(decider, result));
    put_if_any(out, "caveat", eligo_decider_caveat(decider, eligo_result_question_set(result)));
}
