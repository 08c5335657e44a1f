/* A sentence encoder as a decider. It answers a choice by similarity:
 *
 *     vector(text) = the mean of the text's rows, scaled to length 1
 *     probabilities = softmax(20 * vector(state) . vector(option))
 *
 * The state's prompts come first, and serve all questions. A question's options get prompts only if
 * the cache lacks their vectors. A text that is longer than the model's window has a
 * prompt for each part of it, and the mean is over the rows of them all. */
#include "engine/families/encoder.h"

#include <assert.h>
#include <math.h>

#include "engine/backends/embedding.h"
#include "engine/text/prompt.h"

/* sentence-transformers trains with this factor on the cosine. */
#define SCALE 20

typedef struct {
    el_digest key;
    const el_embedding *cached; /* held until the plan ends, or NULL */
} option_vectors;

/* A request on its way. */
typedef struct {
    double *sum;            /* of the rows of the text that is being read */
    float *window_sum;      /* the same for one of its windows */
    el_embedding *encoding; /* the vectors so far of the question whose options are being read */
    size_t question_count;
    option_vectors questions[];
} progress;

/* ---- Planning ---- */

/* Writes the values in some JSON, without its keys and punctuation. */
static void put_values(el_buffer *out, const el_json *value)
{
    if (el_json_is(value, EL_JSON_ARRAY)) {
        for (size_t i = 0; i < value->count; i++)
            put_values(out, el_json_at(value, i));
    } else if (el_json_is(value, EL_JSON_OBJECT)) {
        for (size_t i = 0; i < value->count; i++)
            put_values(out, el_json_value(value, i));
    } else if (!el_json_is_nothing(value)) {
        el_put_content(out, value, EL_JSON_AS_READ);
        el_put(out, "\n");
    }
}

static void put_option(el_buffer *out, const el_option *option)
{
    const size_t start = out->size;
    put_values(out, option->description);
    const el_str all = el_buffer_str(out);
    if (!el_str_trim((el_str){all.data + start, all.size - start}).size)
        el_put_with_spaces(out, option->key);
}

/* Where the window that starts at `first` ends. Windows are about equally long, and end between
 * words unless one word fills all of it. */
static size_t end_of_window(const el_model_spec *model, const el_tokens *tokens, size_t first)
{
    const el_encoder *encoder = model->impl;
    const size_t left = tokens->count - first;
    const size_t even = first + el_div_up(left, el_div_up(left, encoder->window - 2));
    for (size_t end = even; end > first; end--)
        if (end == tokens->count || !el_continues_word(model->tokenizer, tokens->ids[end]))
            return end;
    return even;
}

/* Adds copies of `prompt` for the windows of a text. */
static bool add_windows(el_plan *plan, const el_model_spec *model, const el_tokens *tokens,
                        el_prompt prompt, el_error *err)
{
    const el_encoder *encoder = model->impl;
    for (size_t first = 0, end; first < tokens->count; first = end) {
        end = end_of_window(model, tokens, first);
        prompt.want = end - first + 2;
        prompt.suffix = (el_range){plan->suffixes.count, prompt.want};
        if (!el_tokens_append(&plan->suffixes, &encoder->cls, 1, err) ||
            !el_tokens_append(&plan->suffixes, tokens->ids + first, end - first, err) ||
            !el_tokens_append(&plan->suffixes, &encoder->sep, 1, err) ||
            !el_plan_add(plan, prompt, err))
            return false;
    }
    return true;
}

/* A text without a known word would still get a vector, and so a confident answer. */
static bool has_known_word(const el_model_spec *model, const el_tokens *tokens)
{
    for (size_t i = 0; i < tokens->count; i++)
        if (tokens->ids[i] != el_unknown_token(model->tokenizer))
            return true;
    return false;
}

static bool check_text(const el_model_spec *model, const el_tokens *tokens, el_prompt prompt,
                       el_error *err)
{
    const el_question *q = prompt.question;
    const char *lacking = tokens->count ? "word that the model's vocabulary can spell" : "text";
    if (tokens->count > model->context) {
        el_error_set(err, ELIGO_ERR_TOO_LONG, "it has %zu tokens, and the limit is %zu",
                     tokens->count, model->context);
        err->limit = model->context;
    } else if (has_known_word(model, tokens)) {
        return true;
    } else if (q) {
        el_error_set(err, ELIGO_ERR_REQUEST,
                     "option %zu has no %s, so a sentence encoder cannot compare it",
                     prompt.option + 1, lacking);
    } else {
        el_error_set(err, ELIGO_ERR_REQUEST,
                     "it has no %s, so a sentence encoder cannot compare it", lacking);
    }
    return el_blame(err, q, q ? "criteria" : "state");
}

/* Takes the text so far as that of the state, or of the prompt's option. */
static bool add_text(el_plan *plan, const el_model_spec *model, el_buffer *text, el_prompt prompt,
                     el_error *err)
{
    el_tokens tokens = {.context = model->context};
    const bool ok = el_prompt_flush(text, model->tokenizer, &tokens, err) &&
                    check_text(model, &tokens, prompt, err) &&
                    add_windows(plan, model, &tokens, prompt, err);
    free(tokens.ids);
    return ok;
}

static bool plan_options(el_plan *plan, const el_model_spec *model, const el_question *q,
                         option_vectors *vectors, el_buffer *text, el_error *err)
{
    for (size_t i = 0; i < q->option_count; i++) {
        put_option(text, &q->options[i]);
        el_put(text, EL_MARK); /* which no text holds */
    }
    if (!el_buffer_ok(text, err) ||
        !el_digest_of(&vectors->key, el_str_of("options"), el_buffer_str(text), err))
        return false;
    el_buffer_cut(text, 0);
    vectors->cached = el_embedding_cache_find(plan->option_cache, plan->backend, &vectors->key);
    for (size_t i = 0; !vectors->cached && i < q->option_count; i++) {
        put_option(text, &q->options[i]);
        if (!add_text(plan, model, text, (el_prompt){.question = q, .option = i}, err))
            return false;
    }
    return true;
}

static bool check_type(const el_question *q, el_error *err)
{
    if (q->type == ELIGO_CHOICE)
        return true;
    el_error_set(err, ELIGO_ERR_UNSUPPORTED,
                 "a sentence encoder cannot answer a %s: it measures how alike two texts are, not "
                 "%s; ask a choice whose options describe the cases, or use a decision model such "
                 "as d3-lite",
                 el_question_type_name(q->type),
                 q->type == ELIGO_NOUL ? "whether a statement holds"
                                       : "how much of something there is");
    return el_blame(err, q, "type");
}

static bool plan_prompts(el_plan *plan, const el_model_spec *model, const el_request *request,
                         el_buffer *text, el_error *err)
{
    const size_t count = plan->wants_features ? 0 : request->question_count;
    for (size_t i = 0; i < count; i++)
        if (!check_type(&request->questions[i], err))
            return false;
    progress *p = plan->impl = el_new(1, sizeof *p + count * sizeof *p->questions);
    if (!p)
        return el_fail_memory(err);
    p->question_count = count;
    p->sum = el_new(model->feature_count, sizeof *p->sum);
    p->window_sum = el_new(model->feature_count, sizeof *p->window_sum);
    plan->feature_count = model->feature_count;
    plan->features = el_new(model->feature_count, sizeof *plan->features);
    if (!p->sum || !p->window_sum || !plan->features)
        return el_fail_memory(err);
    put_values(text, request->state);
    bool ok = add_text(plan, model, text, (el_prompt){0}, err);
    plan->input_tokens = plan->suffixes.count; /* without the options, which a cache may have */
    for (size_t i = 0; ok && i < count; i++)
        ok = plan_options(plan, model, &request->questions[i], &p->questions[i], text, err);
    return ok;
}

static void end_plan(el_plan *plan)
{
    progress *p = plan->impl;
    for (size_t i = 0; i < p->question_count; i++)
        el_embedding_cache_release(plan->option_cache, p->questions[i].cached);
    free(p->encoding);
    free(p->window_sum);
    free(p->sum);
    free(p);
}

/* ---- Reading out ---- */

/* With CLS pooling, a window's first row counts once for each of its tokens. */
static void add_rows(progress *p, const el_readout_context *r)
{
    const el_encoder *encoder = r->model->impl;
    const size_t width = r->model->feature_count;
    memset(p->window_sum, 0, width * sizeof *p->window_sum);
    for (size_t t = 0; t < r->prompt->want; t++)
        r->compute.kernels->add(p->window_sum, p->window_sum,
                                el_row_at(r, encoder->pools_cls ? 0 : t), width);
    for (size_t i = 0; i < width; i++)
        p->sum[i] += p->window_sum[i];
}

static bool is_last_window(const el_readout_context *r)
{
    const el_prompt *next = r->prompt + 1;
    return next == r->plan->prompts + r->plan->prompt_count ||
           next->question != r->prompt->question || next->option != r->prompt->option;
}

/* Scales the sum to length 1, and clears it for the next text. */
static bool take_vector(float *vector, double *sum, const el_model_spec *model, el_error *err)
{
    double squares = 0;
    for (size_t i = 0; i < model->feature_count; i++)
        squares += sum[i] * sum[i];
    const double scale = 1 / sqrt(squares);
    for (size_t i = 0; i < model->feature_count; i++) {
        vector[i] = (float)(sum[i] * scale);
        sum[i] = 0;
    }
    return el_check_finite(model, (const double[]){squares, scale}, 2, err);
}

static bool answer(const el_readout_context *r, const el_question *q, const el_embedding *options,
                   el_error *err)
{
    const size_t width = r->model->feature_count;
    double logits[EL_MAX_OPTIONS];
    assert(options->bytes == q->option_count * width * sizeof(float));
    for (size_t k = 0; k < q->option_count; k++)
        logits[k] = SCALE * (double)r->compute.kernels->dot(
                                r->plan->features, el_embedding_rows(options) + k * width, width);
    return el_answer(r, q, logits, err);
}

static bool end_state(const el_readout_context *r, progress *p, el_error *err)
{
    bool ok = take_vector(r->plan->features, p->sum, r->model, err);
    for (size_t i = 0; ok && i < p->question_count; i++)
        ok = !p->questions[i].cached ||
             answer(r, &r->request->questions[i], p->questions[i].cached, err);
    return ok;
}

static bool end_option(const el_readout_context *r, progress *p, el_error *err)
{
    const el_question *q = r->prompt->question;
    const size_t width = r->model->feature_count, option = r->prompt->option;
    if (option == 0)
        p->encoding = el_embedding_new(q->option_count, width);
    if (!p->encoding)
        return el_fail_memory(err);
    if (!take_vector(el_embedding_rows(p->encoding) + option * width, p->sum, r->model, err))
        return false;
    if (option + 1 < q->option_count)
        return true;
    if (!answer(r, q, p->encoding, err))
        return false;
    el_embedding *vectors = p->encoding;
    p->encoding = NULL;
    if (!el_embedding_cache_add(r->plan->option_cache, r->plan->backend,
                                &p->questions[q - r->request->questions].key, vectors, err))
        return false;
    el_embedding_cache_release(r->plan->option_cache, vectors);
    return true;
}

static bool read_out(const el_readout_context *r, el_error *err)
{
    progress *p = r->plan->impl;
    add_rows(p, r);
    if (!is_last_window(r))
        return true;
    return r->prompt->question ? end_option(r, p, err) : end_state(r, p, err);
}

const el_family *el_encoder_family(void)
{
    static const el_family family = {.name = "encoder",
                                     .impl_size = sizeof(el_encoder),
                                     .backbones = "bert, modernbert",
                                     .marker = "modules.json",
                                     .configure = el_encoder_configure,
                                     .bind = el_encoder_bind,
                                     .plan = plan_prompts,
                                     .read_out = read_out,
                                     .end_plan = end_plan};
    return &family;
}
