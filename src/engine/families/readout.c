/* From a prompt's rows to probabilities. */
#include <math.h>

#include "engine/families/family.h"

bool el_check_finite(const el_model_spec *model, const double *values, size_t count, el_error *err)
{
    for (size_t i = 0; i < count; i++)
        if (!isfinite(values[i]))
            return el_fail(err, ELIGO_ERR_FORMAT,
                           "%s: the model's output is not a finite number, so its weights are "
                           "corrupt; download it again",
                           model->checkpoint.path);
    return true;
}

const float *el_row_at(const el_readout_context *r, size_t token)
{
    const size_t first = el_prompt_length(r->plan, r->prompt) - r->prompt->want;
    return r->hidden + (token - first) * r->model->backbone.width;
}

const float *el_option_ends(el_head_run *run, const el_readout_context *r)
{
    const el_question *q = r->prompt->question;
    const size_t width = r->model->backbone.width;
    float *rows = el_rows(run, q->option_count + 1, width);
    for (size_t k = 0; rows && k <= q->option_count; k++) {
        const size_t token = k < q->option_count ? r->plan->option_tokens[q->first_option + k].first
                                                 : el_prompt_length(r->plan, r->prompt) - 1;
        memcpy(rows + k * width, el_row_at(r, token), width * sizeof *rows);
    }
    return rows;
}

bool el_logit(double *logit, const el_model_spec *model, size_t row, const float *hidden,
              el_error *err)
{
    const size_t width = model->backbone.width;
    float *weights = el_new(width, sizeof *weights);
    const bool ok = (weights || el_fail_memory(err)) &&
                    el_read_row(weights, model->readout_matrix, row, width, err);
    *logit = ok ? el_dot(weights, hidden, width) : 0;
    free(weights);
    return ok && el_check_finite(model, logit, 1, err);
}

bool el_label_probabilities(double *probabilities, const el_readout_context *r, el_error *err)
{
    const el_label *labels = r->plan->labels + r->prompt->labels.first;
    for (size_t i = 0; i < r->prompt->labels.count; i++) {
        if (!el_logit(&probabilities[i], r->model, labels[i].row, r->hidden, err))
            return false;
        for (size_t j = 0; j < labels[i].other_count; j++) {
            double other;
            if (!el_logit(&other, r->model, labels[i].other_rows[j], r->hidden, err))
                return false;
            probabilities[i] = fmax(probabilities[i], other);
        }
        probabilities[i] += labels[i].bias;
    }
    el_softmax(probabilities, r->prompt->labels.count, r->prompt->temperature);
    return true;
}

bool el_answer(const el_readout_context *r, const el_question *q, double *logits, el_error *err)
{
    const el_calibration *calibration = &r->model->calibration;
    if (!el_check_finite(r->model, logits, q->option_count, err))
        return false;
    for (size_t k = 0; k < q->option_count; k++)
        logits[k] += el_bias(calibration, q, k);
    el_softmax(logits, q->option_count, el_temperature(calibration, q, r->plan->images.count));
    for (size_t k = 0; k < q->option_count; k++)
        r->plan->probabilities[r->plan->order[q->first_option + k]] = logits[k];
    return true;
}

bool el_read_out(const el_readout_context *r, el_error *err)
{
    double probabilities[EL_MAX_OPTIONS];
    if (r->model->family->read_out)
        return r->model->family->read_out(r, err);
    if (!el_label_probabilities(probabilities, r, err))
        return false;
    const el_label *labels = r->plan->labels + r->prompt->labels.first;
    for (size_t i = 0; i < r->prompt->labels.count; i++)
        for (size_t j = 0; j < labels[i].options.count; j++)
            r->plan->probabilities[r->plan->order[labels[i].options.first + j]] *= probabilities[i];
    return true;
}
