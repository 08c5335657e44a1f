/* Each option gathers evidence from the prompt. Each question then sums its options up, and attends
 * to the other questions and to the prompt. A logit is how well an option fits its question. */
#include "engine/families/joint_head.h"

#include <math.h>

typedef struct {
    el_head_run run;
    const el_joint_head *head;
    const el_plan *plan;
    const el_request *request;
    size_t tokens, questions, options;

    float *question_means, *last, *lexical; /* [hidden] by question, once, and by option */
    float *memory, *keys, *values;          /* [width] by token */
    float *fields, *choices;                /* [width] by question, and by option */
    float *scores;                          /* [tokens] by worker */
} pass;

static void add_scaled(float *out, const float *x, float share, size_t count)
{
    for (size_t i = 0; i < count; i++)
        out[i] += share * x[i];
}

/* ---- Attention ---- */

typedef struct {
    const pass *pass;
    const float *queries;
    float *out;
    size_t count; /* of keys */
} attention;

static void attend_task(void *context, size_t task, size_t worker)
{
    const attention *a = context;
    const pass *p = a->pass;
    const size_t width = p->head->width, dim = width / p->head->heads, column = task * dim % width;
    float *scores = p->scores + worker * p->tokens, largest = -INFINITY;
    double sum = 0;
    for (size_t t = 0; t < a->count; t++) {
        scores[t] = (float)(el_dot(a->queries + task * dim, p->keys + t * width + column, dim) /
                            sqrt((double)dim));
        largest = fmaxf(largest, scores[t]);
    }
    for (size_t t = 0; t < a->count; t++) {
        scores[t] = expf(scores[t] - largest);
        sum += scores[t];
    }
    for (size_t t = 0; t < a->count; t++)
        add_scaled(a->out + task * dim, p->values + t * width + column, (float)(scores[t] / sum),
                   dim);
}

/* x += attention(norm(x), source_norm(source)) */
static void attend(pass *p, float *x, size_t rows, const el_head_attention *weights,
                   const float *source, size_t count, const el_norm *source_norm)
{
    el_head_run *run = &p->run;
    const size_t width = p->head->width;
    const float *queries = el_apply(run, &weights->query, &weights->norm, x, rows);
    attention a = {.pass = p, .queries = queries, .out = el_rows(run, rows, width), .count = count};
    if (run->failed)
        return;
    memset(p->keys, 0, count * width * sizeof *p->keys);
    memset(p->values, 0, count * width * sizeof *p->values);
    el_add_dense(run, p->keys, &weights->key, source_norm, source, count);
    el_add_dense(run, p->values, &weights->value, source_norm, source, count);
    el_pool_run(run->pool, rows * p->head->heads, attend_task, &a);
    el_add_dense(run, x, &weights->out, NULL, a.out, rows);
}

static void run_layer(pass *p, float *x, size_t rows, const el_head_layer *layer)
{
    const bool routing = layer->memory_norm.weight;
    if (!routing)
        attend(p, x, rows, &layer->self, x, rows, &layer->self.norm);
    attend(p, x, rows, &layer->cross, p->memory, p->tokens, routing ? &layer->memory_norm : NULL);
    float *inner = el_apply(&p->run, &layer->up, &layer->ffn_norm, x, rows);
    el_gelu(&p->run, inner, rows * layer->up.matrix.rows);
    el_add_dense(&p->run, x, &layer->down, NULL, inner, rows);
}

/* ---- The steps ---- */

/* The mean of the normalised rows of each range. */
static float *pool_rows(pass *p, const float *rows, const el_range *ranges, size_t count)
{
    const size_t hidden = p->head->hidden;
    float *row = el_rows(&p->run, 1, hidden), *means = el_rows(&p->run, count, hidden);
    for (size_t i = 0; means && i < count; i++) {
        for (size_t t = 0; t < ranges[i].count; t++) {
            el_normalise(&p->run, row, &p->head->hidden_norm,
                         rows + (ranges[i].first + t) * hidden);
            add_scaled(means + i * hidden, row, 1 / (float)ranges[i].count, hidden);
        }
    }
    return means;
}

static bool pool_lexicon(pass *p, el_error *err)
{
    const size_t hidden = p->head->hidden;
    float *row = el_rows(&p->run, 1, hidden);
    p->lexical = el_rows(&p->run, p->options, hidden);
    for (size_t j = 0; p->lexical && j < p->options; j++) {
        const el_range range = p->plan->option_tokens[j];
        for (size_t t = range.first; t < range.first + range.count; t++) {
            if (!el_read_row(row, p->head->lexicon,
                             (size_t)el_prompt_token(p->plan, p->plan->prompts, t), hidden, err))
                return false;
            add_scaled(p->lexical + j * hidden, row, 1 / (float)range.count, hidden);
        }
    }
    return true;
}

static void seed_options(pass *p, const float *rows)
{
    const el_joint_head *h = p->head;
    const float *context = pool_rows(p, rows, p->plan->option_tokens, p->options);
    const float *projected =
        el_apply(&p->run, &h->option_question, NULL, p->question_means, p->questions);
    p->choices = el_apply(&p->run, &h->option_context, NULL, context, p->options);
    el_add_dense(&p->run, p->choices, &h->option_lexical, NULL, p->lexical, p->options);
    for (size_t i = 0, j = 0; !p->run.failed && i < p->questions; i++)
        for (size_t k = 0; k < p->request->questions[i].option_count; k++)
            add_scaled(p->choices + j++ * h->width, projected + i * h->width, 1, h->width);
}

static void seed_fields(pass *p)
{
    const el_joint_head *h = p->head;
    const size_t width = h->width;
    const float *global = el_apply(&p->run, &h->global, NULL, p->last, 1);
    float *summary = el_rows(&p->run, 1, width);
    p->fields = el_apply(&p->run, &h->question, NULL, p->question_means, p->questions);
    for (size_t i = 0; !p->run.failed && i < p->questions; i++) {
        const el_question *q = &p->request->questions[i];
        const float *choices = p->choices + q->first_option * width;
        float *field = p->fields + i * width;
        double shares[EL_MAX_OPTIONS];
        for (size_t k = 0; k < q->option_count; k++)
            shares[k] = el_dot(choices + k * width, field, width);
        el_softmax(shares, q->option_count, sqrt((double)width));
        memset(summary, 0, width * sizeof *summary);
        for (size_t k = 0; k < q->option_count; k++)
            add_scaled(summary, choices + k * width, (float)shares[k], width);
        el_normalise(&p->run, summary, &h->summary_norm, summary);
        for (size_t c = 0; c < width;
             c++) /* the rows of `types` are in eligo_question_type's order */
            field[c] += summary[c] + global[c] + h->types[q->type * width + c];
    }
}

static double cosine(const float *a, const float *b, size_t count)
{
    return el_dot(a, b, count) / fmax(sqrt(el_dot(a, a, count) * el_dot(b, b, count)), 1e-24);
}

static void score(pass *p, double *logits)
{
    const el_joint_head *h = p->head;
    const size_t width = h->width, hidden = h->hidden;
    float *pairs = el_rows(&p->run, p->options, 4 * width);
    for (size_t i = 0, j = 0; pairs && i < p->questions; i++) {
        add_scaled(p->question_means + i * hidden, p->last, 1, hidden);
        for (size_t k = 0; k < p->request->questions[i].option_count; k++, j++) {
            float *u = pairs + j * 4 * width, *v = u + width;
            el_normalise(&p->run, u, &h->field_norm, p->fields + i * width);
            el_normalise(&p->run, v, &h->option_norm, p->choices + j * width);
            for (size_t c = 0; c < width; c++) {
                u[2 * width + c] = u[c] * v[c];
                u[3 * width + c] = fabsf(u[c] - v[c]);
            }
            logits[j] = h->prior_scale * cosine(p->lexical + j * hidden,
                                                p->question_means + i * hidden, hidden) +
                        h->gate * h->joint_scale * cosine(u, v, width);
        }
    }
    float *inner = el_apply(&p->run, &h->scorer, NULL, pairs, p->options);
    el_gelu(&p->run, inner, p->options * width);
    const float *residuals = el_apply(&p->run, &h->scorer_out, NULL, inner, p->options);
    for (size_t j = 0; !p->run.failed && j < p->options; j++)
        logits[j] += h->gate * residuals[j];
}

bool el_run_joint_head(double *logits, const el_joint_head *h, const el_plan *plan,
                       const el_request *request, const float *rows, el_compute compute,
                       el_error *err)
{
    pass p = {.run = el_head_run_begin(compute),
              .head = h,
              .plan = plan,
              .request = request,
              .tokens = el_prompt_length(plan, plan->prompts),
              .questions = request->question_count,
              .options = request->option_count};
    p.question_means = pool_rows(&p, rows, plan->question_tokens, p.questions);
    p.last = pool_rows(&p, rows, &(el_range){p.tokens - 1, 1}, 1);
    p.memory = el_apply(&p.run, &h->memory, &h->hidden_norm, rows, p.tokens);
    p.keys = el_rows(&p.run, p.tokens, h->width);
    p.values = el_rows(&p.run, p.tokens, h->width);
    p.scores = el_rows(&p.run, el_pool_size(compute.pool), p.tokens);
    const bool ok = pool_lexicon(&p, err);
    if (ok) {
        seed_options(&p, rows);
        for (size_t i = 0; i < h->routing_count; i++)
            run_layer(&p, p.choices, p.options, &h->layers[i]);
        seed_fields(&p);
        for (size_t i = 0; i < h->joint_count; i++)
            run_layer(&p, p.fields, p.questions, &h->layers[h->routing_count + i]);
        score(&p, logits);
    }
    el_arena_free(&p.run.arena);
    return ok && (!p.run.failed || el_fail_memory(err));
}
