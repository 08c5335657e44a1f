#include "engine/families/calibration.h"

#include "base/number.h"
#include <math.h>
#include <stdio.h>

static const struct {
    char name[8];
    size_t min_options, max_options;
} buckets[EL_BUCKETS] = {
    {"2", 1, 2},     {"3_5", 3, 5},  {"6_10", 6, 10},        {"11", 11, SIZE_MAX},
    {"small", 1, 8}, {"mid", 9, 26}, {"large", 27, SIZE_MAX}};

bool el_read_temperature(double *temperature, const el_json *value, el_error *err)
{
    *temperature = 1;
    return el_json_is_nothing(value) || (el_json_double(value, temperature) && *temperature > 0) ||
           el_fail(err, ELIGO_ERR_FORMAT, "a temperature is not a positive number");
}

bool el_calibrate_all(el_calibration *c, const el_json *value, el_error *err)
{
    const bool ok = el_read_temperature(c->by_type, value, err);
    c->by_type[ELIGO_CHOICE] = c->by_type[ELIGO_SCORE] = c->by_type[ELIGO_NOUL];
    return ok;
}

bool el_calibrate(el_calibration *c, el_str type, el_str bucket, const el_json *value,
                  el_error *err)
{
    if (el_str_is(type, "image") && !bucket.size)
        return el_read_temperature(&c->with_media, value, err);
    for (eligo_question_type t = ELIGO_NOUL; t <= ELIGO_SCORE; t++) {
        if (!el_str_is(type, el_question_type_name(t)))
            continue;
        if (!bucket.size)
            return el_read_temperature(&c->by_type[t], value, err);
        for (size_t i = 0; i < EL_BUCKETS; i++)
            if (el_str_is(bucket, buckets[i].name))
                return el_read_temperature(&c->by_bucket[t][i], value, err);
    }
    return el_fail(err, ELIGO_ERR_UNSUPPORTED, "a temperature for \"%.*s %.*s\" is not supported",
                   EL_SHOW(type), EL_SHOW(bucket));
}

bool el_bias_level(el_calibration *c, el_str levels, size_t level, const el_json *value,
                   el_error *err)
{
    uint64_t count;
    double bias;
    if (!el_parse_unsigned(levels, &count) || level >= count || !el_json_double(value, &bias))
        return el_fail(err, ELIGO_ERR_FORMAT, "the score bias for %.*s levels is malformed",
                       EL_SHOW(levels));
    if (count <= EL_MAX_LEVELS)
        c->score_bias[count][level] = bias;
    return true;
}

bool el_read_calibration(el_calibration *c, const el_checkpoint *checkpoint, el_error *err)
{
    const el_json *settings = checkpoint->settings;
    const el_str architecture = el_json_str(el_json_get(settings, "general.architecture"));
    bool ok = true;
    for (size_t i = 0; ok && i < el_json_size(settings, EL_JSON_OBJECT); i++) {
        el_str rest = el_json_key(settings, i);
        uint64_t level;
        if (!el_str_equal(el_str_next(&rest, '.'), architecture) ||
            !el_str_is(el_str_next(&rest, '.'), "decision"))
            continue;
        const el_str what = el_str_next(&rest, '.');
        const el_str first = el_str_next(&rest, '.');
        if (el_str_is(what, "temperature"))
            ok = el_calibrate(c, first, rest, el_json_value(settings, i), err);
        else if (el_str_is(what, "score_bias"))
            ok = el_bias_level(c, first, el_parse_unsigned(rest, &level) ? level : SIZE_MAX,
                               el_json_value(settings, i), err);
    }
    return ok;
}

static double clamped(double temperature)
{
    return fmin(fmax(temperature, 0.5), 5);
}

void el_clamp_as_laya(el_calibration *c)
{
    for (eligo_question_type t = ELIGO_NOUL; t <= ELIGO_SCORE; t++) {
        c->by_type[t] = c->by_type[t] > 0 ? clamped(c->by_type[t]) : 0;
        for (double *own = c->by_bucket[t]; own < c->by_bucket[t] + EL_BUCKETS; own++)
            *own = *own > 0 ? clamped(*own) : 0;
    }
}

/* Laya takes what is no number for 1. */
static double as_laya_serves(const el_json *value)
{
    double temperature;
    return el_json_double(value, &temperature) ? clamped(temperature) : 1;
}

bool el_read_laya_temperatures(el_calibration *c, const el_json *config, double factor,
                               el_error *err)
{
    static const eligo_question_type order[] = {ELIGO_CHOICE, ELIGO_SCORE, ELIGO_NOUL};
    static const char sizes[][8] = {
        [EL_TWO] = "2", [EL_TO_FIVE] = "3-5", [EL_TO_TEN] = "6-10", [EL_MORE] = "11+"};
    const el_json *by_type = el_json_get(config, "temperature");
    const el_json *by_options = el_json_get(config, "temperature_by_options");
    if (!el_json_is_nothing(by_type) && el_json_size(by_type, EL_JSON_ARRAY) != EL_COUNT(order))
        return el_fail(err, ELIGO_ERR_FORMAT,
                       "its temperature is not a list of three, for choice, score and noul");
    for (size_t i = 0; i < EL_COUNT(order); i++) {
        c->by_type[order[i]] = factor * as_laya_serves(el_json_at(by_type, i));
        for (size_t bucket = 0; bucket < EL_COUNT(sizes); bucket++) {
            char key[24];
            snprintf(key, sizeof key, "%.8s:%.8s", el_question_type_name(order[i]), sizes[bucket]);
            const el_json *own = el_json_get(by_options, key);
            c->by_bucket[order[i]][bucket] = own ? factor * as_laya_serves(own) : 0;
        }
    }
    return true;
}

double el_temperature(const el_calibration *c, const el_question *q, bool media)
{
    if (media && c->with_media > 0)
        return c->with_media;
    for (size_t i = 0; i < EL_BUCKETS; i++)
        if (c->by_bucket[q->type][i] > 0 && q->option_count >= buckets[i].min_options &&
            q->option_count <= buckets[i].max_options)
            return c->by_bucket[q->type][i];
    return c->by_type[q->type] > 0 ? c->by_type[q->type] : 1;
}

double el_bias(const el_calibration *c, const el_question *q, size_t option)
{
    return q->type == ELIGO_SCORE ? c->score_bias[q->option_count][option] : 0;
}
