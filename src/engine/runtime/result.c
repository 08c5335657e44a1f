/* The handle for a result. */
#include "base/system.h"
#include "engine/runtime/engine.h"

eligo_result *el_result_out_of_memory(void)
{
    static const eligo_result result = {.error = EL_OUT_OF_MEMORY};
    return (eligo_result *)&result;
}

bool el_result_fill(eligo_result *result, const el_request *request, const el_reply *reply,
                    el_error *err)
{
    result->model = el_copy(el_str_of(reply->model));
    result->probabilities = el_new(request->option_count, sizeof *result->probabilities);
    if (!result->model || !result->probabilities)
        return el_fail_memory(err);
    memcpy(result->probabilities, reply->probabilities, request->option_count * sizeof(double));
    result->question_set = el_question_set_hold(request->question_set);
    result->confidence = reply->confidence;
    result->input_tokens = reply->input_tokens;
    result->measures[ELIGO_INPUT_TOKENS] = (double)reply->input_tokens;
    return true;
}

eligo_result *eligo_result_new(const eligo_request *request, const double *probabilities,
                               size_t input_tokens, const eligo_options *options)
{
    eligo_result *result = el_new(1, sizeof *result);
    if (!result)
        return el_result_out_of_memory();
    const el_settings settings = el_settings_of(options);
    const el_reply reply = {.model = settings.name ? settings.name : "",
                            .probabilities = probabilities,
                            .input_tokens = input_tokens,
                            .confidence = settings.confidence};
    fenv_t host;
    el_float_enter(&host);
    bool ok = (request && probabilities) || el_fail_null(&result->error);
    for (size_t i = 0; ok && i < request->request.option_count; i++)
        ok = (probabilities[i] >= 0 && probabilities[i] <= 1) ||
             el_fail(&result->error, ELIGO_ERR_ARGUMENT, "probability %zu is not from 0 to 1", i);
    if (ok)
        el_result_fill(result, &request->request, &reply, &result->error);
    el_float_leave(&host);
    return result;
}

eligo_result *eligo_result_new_failure(eligo_status status, const char *message)
{
    eligo_result *result = el_new(1, sizeof *result);
    if (!result)
        return el_result_out_of_memory();
    el_error_set(&result->error, status == ELIGO_OK ? ELIGO_ERR_ARGUMENT : status, "%s",
                 message ? message : "");
    return result;
}

static bool is_answered(const eligo_result *result)
{
    return result && result->error.status == ELIGO_OK;
}

static void set_text(eligo_result *result, char **place, const char *text)
{
    char *copy = text && place ? el_copy(el_str_of(text)) : NULL;
    if (!place || (text && !copy)) {
        (void)el_fail_memory(&result->error);
        return;
    }
    free(*place);
    *place = copy;
}

void eligo_result_set_measure(eligo_result *result, eligo_measure measure, double value)
{
    if (is_answered(result) && (unsigned)measure < EL_MEASURES)
        result->measures[measure] = value;
}

void eligo_result_set_stage(eligo_result *result, size_t question, const char *stage)
{
    if (question >= eligo_result_question_count(result) || (!stage && !result->stages))
        return;
    if (!result->stages)
        result->stages = el_new(result->question_set->count, sizeof *result->stages);
    set_text(result, result->stages ? &result->stages[question] : NULL, stage);
}

void eligo_result_set_fallback(eligo_result *result, const char *fallback)
{
    if (is_answered(result))
        set_text(result, &result->fallback, fallback);
}

const char *eligo_result_stage(const eligo_result *result, size_t question)
{
    return question < eligo_result_question_count(result) && result->stages
               ? result->stages[question]
               : NULL;
}

const char *eligo_result_fallback(const eligo_result *result)
{
    return is_answered(result) ? result->fallback : NULL;
}

const eligo_error *eligo_result_error(const eligo_result *result)
{
    return result && result->error.status != ELIGO_OK ? el_error_handle(&result->error) : NULL;
}

const eligo_questions *eligo_result_question_set(const eligo_result *result)
{
    return is_answered(result) ? el_questions_handle(result->question_set) : NULL;
}

size_t eligo_result_question_count(const eligo_result *result)
{
    return eligo_questions_count(eligo_result_question_set(result));
}

const char *eligo_result_model(const eligo_result *result)
{
    return is_answered(result) ? result->model : NULL;
}

static const el_question *question_at(const eligo_result *result, size_t index)
{
    return index < eligo_result_question_count(result) ? &result->question_set->questions[index]
                                                       : NULL;
}

const double *eligo_result_probabilities(const eligo_result *result, size_t question, size_t *count)
{
    const el_question *q = question_at(result, question);
    if (count)
        *count = q ? q->option_count : 0;
    return q ? result->probabilities + q->first_option : NULL;
}

double eligo_result_confidence(const eligo_result *result, size_t question)
{
    const el_question *q = question_at(result, question);
    fenv_t host;
    if (!q)
        return 0;
    el_float_enter(&host);
    const double confidence = el_confidence_of(result->probabilities + q->first_option,
                                               q->option_count, q->type, result->confidence);
    el_float_leave(&host);
    return confidence;
}

/* Writes one question's answer, or if `q` is NULL the whole reply. */
static void put_json(el_buffer *out, const eligo_result *result, const el_question *q)
{
    const el_reply reply = {.model = result->model,
                            .probabilities = result->probabilities,
                            .input_tokens = result->input_tokens,
                            .confidence = result->confidence};
    fenv_t host;
    el_float_enter(&host);
    if (q)
        el_put_answer(out, q, &reply);
    else
        el_put_reply(out, result->question_set, &reply);
    el_float_leave(&host);
}

/* If threads race to write it, the first one's stays. */
const char *eligo_result_json(const eligo_result *result)
{
    if (!eligo_result_question_set(result))
        return NULL;
    eligo_result *cache = (eligo_result *)result;
    el_buffer out = {0};
    char *json, *none = NULL;
    if (cache->json)
        return cache->json;
    put_json(&out, result, NULL);
    if (el_buffer_take(&out, &json, &(el_error){0}) &&
        !atomic_compare_exchange_strong(&cache->json, &none, json))
        free(json);
    return cache->json;
}

eligo_status eligo_result_answer_json(const eligo_result *result, size_t question, char **json,
                                      eligo_error **error)
{
    const el_question *q = question_at(result, question);
    el_buffer out = {0};
    el_error err;
    if (q)
        put_json(&out, result, q);
    const bool ok = q || el_fail(&err, ELIGO_ERR_ARGUMENT, "there is no answer %zu", question);
    return el_string_export(json, &out, ok, &err, error);
}

const float *eligo_result_features(const eligo_result *result, size_t *count)
{
    if (count)
        *count = is_answered(result) ? result->feature_count : 0;
    return is_answered(result) ? result->features : NULL;
}

double eligo_result_measure(const eligo_result *result, eligo_measure measure)
{
    return result && (unsigned)measure < EL_MEASURES ? result->measures[measure] : 0;
}

void eligo_result_free(eligo_result *result)
{
    if (!result || result == el_result_out_of_memory())
        return;
    for (size_t i = 0; result->stages && i < result->question_set->count; i++)
        free(result->stages[i]);
    free(result->stages);
    free(result->fallback);
    free(result->features);
    free(result->json);
    free(result->probabilities);
    free(result->model);
    el_question_set_release(result->question_set);
    free(result);
}
