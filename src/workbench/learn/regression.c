#include "workbench/learn/regression.h"

#include <lbfgs.h>
#include <math.h>

enum { FEATURES_PER_TASK = 32, MAX_STEPS = 200, ALIGNED_COUNT = 16 };

typedef float four __attribute__((vector_size(16), aligned(4), may_alias));

typedef struct {
    const ln_problem *problem;
    double penalty, reliance;
    size_t held_out;
    float *weights, *gradient; /* [width, stride] */
    float *residuals;          /* [rows, stride]: logits, and then the loss's slopes along them */
    struct sums {
        double loss, reliance_slope;
    } * sums; /* by block */
} objective;

/* A matrix whose element (i, j) is at[i * down + j * across]. */
typedef struct {
    const float *at;
    size_t down, across;
} view;

/* out[4, 8] += a[4, depth] . b[depth, 8], where `out` and `b` have that stride. */
static void add_tile(float *out, view a, const float *b, size_t depth, size_t stride)
{
    four sums[LN_TILE_ROWS][2] = {0};
    for (size_t j = 0; j < depth; j++) {
        const four *row = (const four *)(b + j * stride);
#pragma GCC unroll 4
        for (size_t i = 0; i < LN_TILE_ROWS; i++) {
            const float factor = a.at[i * a.down + j * a.across];
            sums[i][0] += factor * row[0];
            sums[i][1] += factor * row[1];
        }
    }
#pragma GCC unroll 4
    for (size_t i = 0; i < LN_TILE_ROWS; i++) {
        four *row = (four *)(out + i * stride);
        row[0] += sums[i][0];
        row[1] += sums[i][1];
    }
}

/* out[rows, stride] += a[rows, depth] . b[depth, stride] */
static void add_product(float *out, view a, const float *b, size_t rows, size_t depth,
                        size_t stride)
{
    for (size_t column = 0; column < stride; column += LN_TILE_COLUMNS)
        for (size_t row = 0; row < rows; row += LN_TILE_ROWS)
            add_tile(out + row * stride + column, (view){a.at + row * a.down, a.down, a.across},
                     b + column, depth, stride);
}

static void set_logits(float *logits, const objective *o, const ln_block *block)
{
    const ln_problem *p = o->problem;
    const size_t start = block->first * p->stride;
    for (size_t i = start; i < start + block->count * p->stride; i++)
        logits[i] = p->offsets ? (float)o->reliance * p->offsets[i] : 0;
    add_product(logits + start, (view){p->x + block->first * p->width, p->width, 1}, o->weights,
                block->count, p->width, p->stride);
}

/* Replaces a row's logits with the slopes of its loss, which it returns. */
static double take_loss(float *z, const float *target, const ln_problem *p)
{
    float largest = -INFINITY;
    double weight = 0, loss = 0, sum = 0;
    for (size_t k = 0; k < p->option_count; k++)
        if (p->taught[k] != 0 && z[k] > largest)
            largest = z[k];
    for (size_t k = 0; k < p->option_count; k++) {
        weight += target[k];
        loss += target[k] * (double)(largest - z[k]);
        z[k] = p->taught[k] != 0 ? expf(z[k] - largest) : 0;
        sum += z[k];
    }
    for (size_t k = 0; k < p->option_count; k++)
        z[k] = z[k] * (float)(weight / sum) - target[k];
    return loss + weight * log(sum);
}

static void forward(void *context, size_t index, size_t worker)
{
    const objective *o = context;
    const ln_problem *p = o->problem;
    const ln_block *block = &p->blocks[index];
    struct sums sums = {0};
    (void)worker;
    if (block->fold == o->held_out)
        return;
    set_logits(o->residuals, o, block);
    for (size_t row = block->first; row < block->first + block->count; row++) {
        float *slopes = o->residuals + row * p->stride;
        sums.loss += take_loss(slopes, p->targets + row * p->stride, p);
        for (size_t k = 0; p->offsets && k < p->option_count; k++)
            sums.reliance_slope += (double)slopes[k] * p->offsets[row * p->stride + k];
    }
    o->sums[index] = sums;
}

static void backward(void *context, size_t task, size_t worker)
{
    const objective *o = context;
    const ln_problem *p = o->problem;
    const size_t first = task * FEATURES_PER_TASK;
    const size_t count = el_min(FEATURES_PER_TASK, p->width - first);
    float *out = o->gradient + first * p->stride;
    (void)worker;
    memset(out, 0, count * p->stride * sizeof *out);
    for (const ln_block *block = p->blocks; block < p->blocks + p->block_count; block++)
        if (block->fold != o->held_out)
            add_product(out, (view){p->x + block->first * p->width + first, 1, p->width},
                        o->residuals + block->first * p->stride, count, block->count, p->stride);
}

size_t ln_parameter_count(const ln_problem *p)
{
    return el_round_up(p->width * p->stride + 1, ALIGNED_COUNT); /* as liblbfgs with SSE wants */
}

double ln_reliance_of(const ln_problem *p, const double *parameters)
{
    return p->offsets ? 1 + parameters[p->width * p->stride] / p->offset_size : 0;
}

static void take_parameters(objective *o, const double *parameters)
{
    for (size_t i = 0; i < o->problem->width * o->problem->stride; i++)
        o->weights[i] = (float)parameters[i];
    o->reliance = ln_reliance_of(o->problem, parameters);
}

static double evaluate(void *context, const double *parameters, double *gradient, const int count,
                       const double step)
{
    objective *o = context;
    const ln_problem *p = o->problem;
    const size_t weights = p->width * p->stride;
    double loss = 0;
    (void)step;
    take_parameters(o, parameters);
    el_pool_run(p->pool, p->block_count, forward, o);
    el_pool_run(p->pool, el_div_up(p->width, FEATURES_PER_TASK), backward, o);
    for (size_t i = 0; i < (size_t)count; i++) {
        gradient[i] = o->penalty * parameters[i] + (i < weights ? o->gradient[i] : 0);
        loss += o->penalty / 2 * parameters[i] * parameters[i];
    }
    for (size_t i = 0; i < p->block_count; i++) {
        loss += o->sums[i].loss;
        gradient[weights] += p->offsets ? o->sums[i].reliance_slope / p->offset_size : 0;
    }
    return loss;
}

/* Any other status than a lack of memory leaves the best point so far, which will do: near the
 * minimum, rounding ends a line search. */
static bool minimise(double *parameters, objective *o, el_error *err)
{
    const size_t count = ln_parameter_count(o->problem);
    double *aligned = lbfgs_malloc((int)count);
    lbfgs_parameter_t settings;
    if (!aligned)
        return el_fail_memory(err);
    lbfgs_parameter_init(&settings);
    settings.past = 4; /* it ends once so many steps gain less than `delta` of the loss */
    settings.delta = 1e-3;
    settings.max_iterations = MAX_STEPS;
    memcpy(aligned, parameters, count * sizeof *aligned);
    const int status = lbfgs((int)count, aligned, NULL, evaluate, NULL, o, &settings);
    memcpy(parameters, aligned, count * sizeof *aligned);
    lbfgs_free(aligned);
    return status != LBFGSERR_OUTOFMEMORY || el_fail_memory(err);
}

bool ln_regress(double *parameters, float *logits, const ln_problem *p, double penalty,
                size_t held_out, el_error *err)
{
    objective o = {.problem = p,
                   .penalty = penalty,
                   .held_out = held_out,
                   .weights = el_new(p->width, p->stride * sizeof(float)),
                   .gradient = el_new(p->width, p->stride * sizeof(float)),
                   .residuals = el_new(p->row_count, p->stride * sizeof(float)),
                   .sums = el_new(p->block_count, sizeof *o.sums)};
    const bool ok = ((o.weights && o.gradient && o.residuals && o.sums) || el_fail_memory(err)) &&
                    minimise(parameters, &o, err);
    if (ok)
        take_parameters(&o, parameters);
    for (size_t i = 0; ok && i < p->block_count; i++)
        if (p->blocks[i].fold == held_out)
            set_logits(logits, &o, &p->blocks[i]);
    free(o.sums);
    free(o.residuals);
    free(o.gradient);
    free(o.weights);
    return ok;
}
