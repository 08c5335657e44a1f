/* The handles for requests and their results. */
#include <math.h>

#include "base/system.h"
#include "engine/engine.h"

static bool parse(eligo_request **out, el_str json, el_attached attached, el_error *err)
{
    eligo_request *request = el_new(1, sizeof *request);
    if (!request)
        return el_fail_memory(err);
    request->deadline = HUGE_VAL;
    fenv_t host;
    el_float_enter(&host);
    const bool ok = el_request_parse(&request->request, json, attached.count, err) &&
                    el_gather_media(request, attached, err);
    el_float_leave(&host);
    if (ok)
        *out = request;
    else
        eligo_request_free(request);
    return ok;
}

eligo_status eligo_request_parse_with(eligo_request **request, const char *json, size_t length,
                                      eligo_medium *const *media, const char *const *names,
                                      size_t count, eligo_error **error)
{
    const el_attached attached = {media, names, count};
    el_error err;
    if (request)
        *request = NULL;
    const bool ok = request && json ? parse(request, (el_str){json, length}, attached, &err)
                                    : el_fail_null(&err);
    return ok ? ELIGO_OK : el_error_export(&err, error);
}

eligo_status eligo_request_parse(eligo_request **request, const char *json, size_t length,
                                 eligo_error **error)
{
    return eligo_request_parse_with(request, json, length, NULL, NULL, 0, error);
}

void eligo_request_set_max_pixels(eligo_request *request, size_t pixels)
{
    if (request)
        request->max_pixels =
            pixels ? el_min(el_max(pixels, EL_LEAST_MAX_PIXELS), EL_MOST_MAX_PIXELS) : 0;
}

void eligo_request_set_max_tokens(eligo_request *request, size_t tokens)
{
    if (request)
        request->max_tokens = tokens;
}

void eligo_request_set_deadline(eligo_request *request, double seconds)
{
    if (request)
        request->deadline = el_now() + seconds;
}

void eligo_request_cancel(eligo_request *request)
{
    if (request)
        request->cancelled = true;
}

void eligo_request_free(eligo_request *request)
{
    if (!request)
        return;
    for (size_t i = 0; i < request->shown_count; i++)
        el_medium_release(request->shown[i].medium);
    free(request->shown);
    el_request_free(&request->request);
    free(request);
}

eligo_result *el_result_out_of_memory(void)
{
    static const eligo_result result = {.error = EL_OUT_OF_MEMORY};
    return (eligo_result *)&result;
}

bool el_result_fill(eligo_result *result, const eligo_model *model, const el_request *request,
                    el_plan *plan, el_error *err)
{
    const el_reply reply = {model->name, plan->probabilities, plan->input_tokens,
                            model->confidence};
    el_buffer out = {0};
    result->starts = el_new(request->question_count + 1, sizeof *result->starts);
    if (!result->starts)
        return el_fail_memory(err);
    el_put_reply(&out, request, &reply);
    if (!el_buffer_take(&out, &result->json, err))
        return false;
    for (size_t i = 0; i < request->question_count; i++)
        result->starts[i + 1] = result->starts[i] + request->questions[i].option_count;
    result->question_count = request->question_count;
    result->probabilities = plan->probabilities;
    plan->probabilities = NULL;
    result->measures[ELIGO_INPUT_TOKENS] = (double)plan->input_tokens;
    return true;
}

const eligo_error *eligo_result_error(const eligo_result *result)
{
    return result && result->error.status != ELIGO_OK ? &result->error : NULL;
}

const char *eligo_result_json(const eligo_result *result)
{
    return result ? result->json : NULL;
}

size_t eligo_result_question_count(const eligo_result *result)
{
    return result ? result->question_count : 0;
}

const double *eligo_result_probabilities(const eligo_result *result, size_t question, size_t *count)
{
    const bool exists = question < eligo_result_question_count(result);
    if (count)
        *count = exists ? result->starts[question + 1] - result->starts[question] : 0;
    return exists ? result->probabilities + result->starts[question] : NULL;
}

double eligo_result_measure(const eligo_result *result, eligo_measure measure)
{
    return result && (unsigned)measure < EL_MEASURES ? result->measures[measure] : 0;
}

void eligo_result_free(eligo_result *result)
{
    if (!result || result->error.constant)
        return;
    free(result->json);
    free(result->probabilities);
    free(result->starts);
    free(result);
}
