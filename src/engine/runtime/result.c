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
    el_buffer out = {0};
    result->starts = el_new(request->question_count + 1, sizeof *result->starts);
    result->probabilities = el_new(request->option_count, sizeof *result->probabilities);
    if (!result->starts || !result->probabilities)
        return el_fail_memory(err);
    el_put_reply(&out, request, reply);
    if (!el_buffer_take(&out, &result->json, err))
        return false;
    for (size_t i = 0; i < request->question_count; i++)
        result->starts[i + 1] = result->starts[i] + request->questions[i].option_count;
    result->question_count = request->question_count;
    memcpy(result->probabilities, reply->probabilities, request->option_count * sizeof(double));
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
        result->stages = el_new(result->question_count, sizeof *result->stages);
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

const char *eligo_result_json(const eligo_result *result)
{
    return is_answered(result) ? result->json : NULL;
}

size_t eligo_result_question_count(const eligo_result *result)
{
    return is_answered(result) ? result->question_count : 0;
}

const double *eligo_result_probabilities(const eligo_result *result, size_t question, size_t *count)
{
    const bool exists = question < eligo_result_question_count(result);
    if (count)
        *count = exists ? result->starts[question + 1] - result->starts[question] : 0;
    return exists ? result->probabilities + result->starts[question] : NULL;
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
    for (size_t i = 0; result->stages && i < result->question_count; i++)
        free(result->stages[i]);
    free(result->stages);
    free(result->fallback);
    free(result->features);
    free(result->json);
    free(result->probabilities);
    free(result->starts);
    free(result);
}
