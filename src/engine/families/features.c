#include "engine/families/features.h"

bool el_plan_features(el_plan *plan, const el_model_spec *model, const el_request *request,
                      el_error *err)
{
    const size_t end = plan->shared_prefix.count;
    plan->feature_count = (1 + request->question_count) * model->backbone.width;
    plan->features = el_new(plan->feature_count, sizeof *plan->features);
    if (!plan->features)
        return el_fail_memory(err);
    /* A cached prefix takes its kept rows from any prompt, which must then want them all. */
    const el_prompt state = {.want = plan->kept_width ? end : end - plan->system_prefix,
                             .ends_with_state = true};
    return end == plan->system_prefix || el_plan_add(plan, state, err);
}

static bool keep_mean(const el_readout_context *r, el_error *err)
{
    const size_t first = r->plan->system_prefix, end = r->plan->shared_prefix.count;
    float *mean = r->plan->features;
    double sum = 0;
    for (size_t token = first; token < end; token++)
        r->compute.kernels->add(mean, mean, el_row_at(r, token), r->model->backbone.width);
    for (size_t i = 0; i < r->model->backbone.width; i++) {
        mean[i] /= (float)(end - first);
        sum += mean[i];
    }
    return el_check_finite(r->model, &sum, 1, err);
}

static bool asks(const el_plan *plan, const el_prompt *prompt, const el_question *q)
{
    if (!prompt->labels.count)
        return !prompt->question || prompt->question == q;
    const size_t place = plan->labels[prompt->labels.first].options.first;
    return place >= q->first_option && place < q->first_option + q->option_count;
}

bool el_read_out_features(const el_readout_context *r, el_error *err)
{
    const el_plan *plan = r->plan;
    const size_t width = r->model->backbone.width;
    if (r->prompt->ends_with_state)
        return keep_mean(r, err);
    const float *last = el_row_at(r, el_prompt_length(plan, r->prompt) - 1);
    for (size_t i = 0; i < r->request->question_count; i++) {
        const el_question *q = &r->request->questions[i];
        if (asks(plan, r->prompt, q) &&
            (r->prompt == plan->prompts || !asks(plan, r->prompt - 1, q)))
            memcpy(plan->features + (1 + i) * width, last, width * sizeof *last);
    }
    return el_read_out(r, err);
}
