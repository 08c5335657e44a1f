#include "kit/common/learned.h"

#include <math.h>

#include "kit/common/questions.h"

el_features el_features_of(const eligo_result *result, size_t question, size_t width)
{
    size_t count;
    const float *all = eligo_result_features(result, &count);
    return (el_features){.state = all,
                         .question = count > width ? all + (1 + question) * width : NULL,
                         .start = eligo_result_probabilities(result, question, NULL)};
}

double el_log_start(double probability)
{
    return log(fmax(probability, 1e-9));
}

void el_finish_head(double *values, size_t count, const float *taught, const double *start)
{
    double largest = -HUGE_VAL, sum = 0, rest = 1;
    for (size_t k = 0; k < count; k++)
        if (taught[k] != 0)
            largest = fmax(largest, values[k]);
    for (size_t k = 0; k < count; k++) {
        if (taught[k] != 0) {
            values[k] = exp(values[k] - largest);
            sum += values[k];
        } else {
            values[k] = start ? start[k] : 0;
            rest -= values[k];
        }
    }
    for (size_t k = 0; k < count; k++)
        if (taught[k] != 0)
            values[k] = values[k] / sum * fmax(rest, 0);
}

static void add_products(double *logits, const float *features, size_t width, const float *weights,
                         size_t option_count)
{
    for (size_t i = 0; i < width; i++)
        for (size_t k = 0; k < option_count; k++)
            logits[k] += (double)features[i] * weights[i * option_count + k];
}

void el_apply_head(double *p, const el_learned_head *head, size_t option_count, size_t width,
                   el_features f)
{
    for (size_t k = 0; k < option_count; k++)
        p[k] = head->bias[k] + (f.start ? head->reliance * el_log_start(f.start[k]) : 0);
    add_products(p, f.state, width, head->weights, option_count);
    if (f.question)
        add_products(p, f.question, width, head->weights + width * option_count, option_count);
    el_finish_head(p, option_count, head->taught, f.start);
}

const char *el_base_option(size_t index)
{
    static const char keys[EL_BASE_OPTIONS][12] = {"precision", "readout",    "family", "base",
                                                   "mmproj",    "max-pixels", "context"};
    return keys[index];
}

bool el_learned_allocate(el_learned *l, el_error *err)
{
    const size_t count = eligo_questions_count(l->questions);
    l->heads = el_arena_new(&l->arena, count, sizeof *l->heads);
    for (size_t i = 0; l->heads && i < count; i++) {
        const size_t options = el_question_at(l->questions, i).option_count;
        float *all = el_arena_new(&l->arena, 2 + el_feature_count(l), options * sizeof *all);
        if (!all)
            return el_fail_memory(err);
        l->heads[i] =
            (el_learned_head){.bias = all, .taught = all + options, .weights = all + 2 * options};
    }
    return l->heads || el_fail_memory(err);
}

static int by_value(const void *a, const void *b)
{
    const uint64_t x = *(const uint64_t *)a, y = *(const uint64_t *)b;
    return (x > y) - (x < y);
}

void el_learned_sort_inputs(el_learned *l)
{
    if (l->input_count)
        qsort(l->inputs, l->input_count, sizeof *l->inputs, by_value);
}

bool el_learned_has_input(const el_learned *l, uint64_t input)
{
    return l->input_count && bsearch(&input, l->inputs, l->input_count, sizeof input, by_value);
}

void el_learned_free(el_learned *l)
{
    eligo_questions_free(l->questions);
    el_arena_free(&l->arena);
    *l = (el_learned){0};
}
