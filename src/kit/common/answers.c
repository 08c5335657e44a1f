/* From another server's reply to probabilities. */
#include <math.h>

#include "kit/common/questions.h"

static bool read_probability(double *p, const el_json *value)
{
    return el_json_double(value, p) && *p >= 0 && *p <= 1;
}

static const el_json *member(const el_json *object, el_str key)
{
    for (size_t i = 0; i < el_json_size(object, EL_JSON_OBJECT); i++)
        if (el_str_equal(el_json_key(object, i), key))
            return el_json_value(object, i);
    return NULL;
}

/* What is wrong with the answer, or NULL. */
static const char *read_answer(double *p, const el_question_ref *q, const el_json *answer)
{
    const el_json *given = el_json_get(answer, "probabilities");
    double sum = 0;
    if (!answer)
        return "is missing";
    if (q->type == ELIGO_NOUL) {
        const bool ok = read_probability(&p[1], el_json_get(answer, "noul"));
        p[0] = 1 - p[1];
        return ok ? NULL : "has no \"noul\" from 0 to 1";
    }
    for (size_t i = 0; i < q->option_count; i++) {
        if (!read_probability(&p[i], member(given, el_option_key(q, i))))
            return "lacks a probability from 0 to 1 for each option";
        sum += p[i];
    }
    if (given->count != q->option_count)
        return "has options that were not asked about";
    /* The tolerance allows for rounding: TypeSafe's service prints only two decimals. */
    if (sum <= 0 || fabs(sum - 1) > fmax(0.02, 0.005 * ((double)q->option_count - 2)) + 1e-9)
        return "has probabilities that do not sum to 1";
    if (fabs(sum - 1) > 0.001)
        for (size_t i = 0; i < q->option_count; i++)
            p[i] /= sum;
    return NULL;
}

bool el_read_answers(double *probabilities, const eligo_questions *set, const el_json *reply,
                     el_error *err)
{
    const el_json *answers = el_json_get(reply, "answers");
    for (size_t i = 0; i < eligo_questions_count(set); i++) {
        const el_question_ref q = el_question_at(set, i);
        const char *fault = read_answer(probabilities + q.first_option, &q, member(answers, q.id));
        if (fault)
            return el_fail(err, ELIGO_ERR_FORMAT, "the answer to \"%.*s\" %s", EL_SHOW(q.id),
                           fault);
    }
    return true;
}
