#include "kit/common/questions.h"

#include <math.h>

#include "kit/common/errors.h"
#include "protocol/reply.h"

el_question_ref el_question_at(const eligo_questions *set, size_t index)
{
    el_question_ref q = {.set = set,
                         .index = index,
                         .type = eligo_questions_type(set, index),
                         .option_count = eligo_questions_option_count(set, index),
                         .first_option = eligo_questions_offset(set, index)};
    q.id.data = eligo_questions_id(set, index, &q.id.size);
    return q;
}

el_str el_option_key(const el_question_ref *q, size_t option)
{
    el_str key;
    key.data = eligo_questions_option_key(q->set, q->index, option, &key.size);
    return key;
}

el_str el_option_name(const el_question_ref *q, size_t option)
{
    el_str name;
    name.data = eligo_questions_option_name(q->set, q->index, option, &name.size);
    return name;
}

size_t el_option_total(const eligo_questions *set)
{
    return eligo_questions_offset(set, eligo_questions_count(set));
}

bool el_questions_of_json(eligo_questions **set, const el_json *given, el_error *err)
{
    el_buffer json = {0};
    eligo_error *error = NULL;
    *set = NULL;
    el_put_json(&json, given, EL_JSON_AS_READ);
    const bool ok = el_buffer_ok(&json, err) &&
                    el_check(eligo_questions_parse(set, json.data, json.size, &error), &error, err);
    el_buffer_free(&json);
    return ok;
}

double el_top_probability(const eligo_result *result)
{
    double min = 1;
    for (size_t i = 0, count; i < eligo_result_question_count(result); i++) {
        const double *p = eligo_result_probabilities(result, i, &count);
        min = fmin(min, p[el_winner(p, count)]);
    }
    return min;
}

void el_put_result(el_buffer *out, const eligo_result *result)
{
    const char *json = eligo_result_json(result);
    if (json)
        el_put(out, json);
    else
        out->failed = true;
}
