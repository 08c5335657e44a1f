#include "protocol/reply.h"

#include <assert.h>
#include <math.h>

#include "base/number.h"

size_t el_winner(const double *p, size_t count)
{
    size_t winner = 0;
    for (size_t i = 1; i < count; i++)
        if (p[i] > p[winner])
            winner = i;
    return winner;
}

void el_temper(double *p, size_t count, double temperature)
{
    assert(temperature > 0);
    if (temperature == 1)
        return;
    const double top = p[el_winner(p, count)];
    double sum = 0;
    for (size_t i = 0; i < count; i++) {
        p[i] = pow(p[i] / top, 1 / temperature);
        sum += p[i];
    }
    for (size_t i = 0; i < count; i++)
        p[i] /= sum;
}

double el_expected_level(const double *p, size_t count)
{
    double level = 0;
    for (size_t i = 0; i < count; i++)
        level += (double)i * p[i];
    return level;
}

/* 1 - spread / uniform, where `uniform` is the spread of a uniform distribution. The spread is the
 * entropy, or for a score the expected distance from the winning level, or else 1 - max(p). */
double el_confidence_of(const double *p, size_t count, eligo_question_type type, el_confidence kind)
{
    const double n = (double)count;
    const size_t winner = el_winner(p, count);
    double spread = 0, uniform = 0;
    if (count == 1)
        return 1;
    if (kind == EL_CONFIDENCE_ENTROPY) {
        for (size_t i = 0; i < count; i++)
            spread -= p[i] > 0 ? p[i] * log(p[i]) : 0;
        uniform = log(n);
    } else if (type == ELIGO_SCORE) {
        for (size_t i = 0; i < count; i++) {
            spread += p[i] * fabs((double)i - (double)winner);
            uniform += fabs((double)i - (n - 1) / 2) / n;
        }
    } else {
        spread = 1 - p[winner];
        uniform = 1 - 1 / n;
    }
    return fmin(fmax(1 - spread / uniform, 0), 1);
}

/* Echoes a score's levels. Clients refuse a null, number or boolean there, so those become
 * strings. */
static void put_legend(el_buffer *out, const el_question *q)
{
    el_put(out, ",\"legend\":{");
    for (size_t i = 0; i < q->option_count; i++) {
        const el_json *level = q->options[i].description;
        const char *quote = level->type < EL_JSON_STRING ? "\"" : "";
        el_put_json_key(out, q->options[i].key);
        el_put(out, quote);
        if (level->type != EL_JSON_NULL)
            el_put_json(out, level, EL_JSON_COMPACT);
        el_put(out, quote);
    }
    el_put_char(out, '}');
}

static void put_answer_members(el_buffer *out, const el_question *q, const double *p,
                               el_confidence kind)
{
    const size_t count = q->option_count;
    el_put_member_text(out, "type", el_question_type_name(q->type));
    if (q->type == ELIGO_NOUL) {
        el_put_member_double(out, "noul", p[1]);
        return;
    }
    if (q->type == ELIGO_CHOICE) {
        el_put(out, ",\"choice\":");
        el_put_json_string(out, q->options[el_winner(p, count)].key);
    } else {
        el_put_member_double(out, "score", el_expected_level(p, count));
    }
    el_put_member_double(out, "confidence", el_confidence_of(p, count, q->type, kind));
    if (q->type == ELIGO_SCORE)
        put_legend(out, q);
    el_put(out, ",\"probabilities\":{");
    for (size_t i = 0; i < count; i++) {
        el_put_json_key(out, q->options[i].key);
        el_put_double(out, p[i]);
    }
    el_put_char(out, '}');
}

void el_put_answer(el_buffer *out, const el_question *q, const el_reply *reply)
{
    el_put_char(out, '{');
    put_answer_members(out, q, reply->probabilities + q->first_option, reply->confidence);
    el_put_char(out, '}');
}

void el_put_reply(el_buffer *out, const el_question_set *set, const el_reply *reply)
{
    el_put_char(out, '{');
    el_put_member_text(out, "model", reply->model);
    el_put(out, ",\"answers\":{");
    for (const el_question *q = set->questions; q < set->questions + set->count; q++) {
        el_put_json_key(out, q->id);
        el_put_answer(out, q, reply);
    }
    el_putf(out, "},\"usage\":{\"input_tokens\":%zu,\"output_tokens\":0}}", reply->input_tokens);
}
