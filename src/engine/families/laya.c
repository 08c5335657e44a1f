/* Laya and Julia-1: ModernBERT, a few more layers that know the question's type, and a score for
 * the marker before each option:
 *
 *     logit = scorer_out(gelu(scorer(norm(the marker's row)))) */
#include "engine/families/laya.h"

#include <string.h>

#include "base/model_folder.h"
#include "engine/weights/settings.h"

#define LAYA_WORDING "the statement holds"

enum { MIN_BUDGET = 32 };

/* Both have one type in GGUF, and differ in their templates. */
static bool recognises_julia(el_checkpoint *checkpoint, const el_json *decision)
{
    const el_json *template =
        el_json_get(checkpoint->settings, "tokenizer.chat_template.systemone");
    (void)decision;
    return template && !el_str_contains(el_json_str(template), LAYA_WORDING) &&
           el_str_is(el_json_str(el_architecture_setting(checkpoint, "decision.type")), "laya");
}

/* Neither GGUF nor Julia's folder has the context, so it is that of the published models. */
static bool read_budgets(el_model_spec *model, const el_source *s)
{
    el_laya *laya = model->impl;
    const bool julia = model->family == el_julia_family();
    if (!el_read_size(s, EL_KEY("head_max_len", "decision.max_head_tokens"), julia ? 256 : 192,
                      &laya->question_budget))
        return false;
    const size_t in_laya = s->checkpoint->gguf && laya->question_budget > 192
                               ? el_max(1024, 2 * laya->question_budget)
                               : 512;
    const size_t usual = el_min(julia ? 8192 : in_laya, model->backbone.context);
    if (!el_read_size(s, EL_KEY("max_len", NULL), usual, &model->context))
        return false;
    return (laya->question_budget >= MIN_BUDGET && model->context <= model->backbone.context) ||
           el_fail(
               s->err, ELIGO_ERR_FORMAT,
               "its head_max_len of %zu must be at least %d, and its max_len of %zu at most %zu",
               laya->question_budget, MIN_BUDGET, model->context, model->backbone.context);
}

static bool configure(el_model_spec *model, const el_json *decision, el_error *err)
{
    const el_checkpoint *c = &model->checkpoint;
    const el_source s = {.checkpoint = c, .config = c->package, .err = err};
    (void)decision;
    model->mask = EL_MASK_FULL;
    el_clamp_as_laya(&model->calibration);
    if (model->family == el_julia_family() &&
        (!el_require_word(&s, el_json_get(c->package, "architecture"), "the architecture",
                          "JuliaDecisionModel") ||
         !el_require_size(&s, EL_KEY("format_version", NULL), 1)))
        return false;
    return read_budgets(model, &s) &&
           el_require_word(&s, el_json_get(c->package, "option_layout"), "option_layout",
                           "sequential") &&
           (c->gguf || el_read_laya_temperatures(&model->calibration, c->package, 1, err));
}

static void load_head(el_model_spec *model, el_loader *l)
{
    el_laya *laya = model->impl;
    const bool gguf = l->checkpoint->gguf;
    const size_t width = model->backbone.width;
    laya->norm = el_load_norm(l, gguf ? "cls.norm" : "scorer.0", width);
    laya->scorer = el_load_dense(l, gguf ? "cls" : "scorer.1", width, width, true);
    laya->scorer_out = el_load_dense(l, gguf ? "cls.output" : "scorer.3", 1, width, true);
    if (!model->backbone.head_layers)
        laya->types = el_load_floats(l, gguf ? "token_types.weight" : "type_emb.weight",
                                     EL_PROMPT_TYPES, width);
}

/* The network's own settings name the wrong tokens for mmBERT. */
static bool find_token(int32_t *id, el_model_spec *model, const char *in_folder,
                       const char *in_gguf, el_error *err)
{
    const el_json *config,
        *tokens = el_json_get(model->checkpoint.settings, "tokenizer.ggml.tokens");
    uint64_t number;
    if (!el_checkpoint_json(&model->checkpoint, "tokenizer/tokenizer_config.json", &config, err))
        return false;
    const el_json *named = el_json_get(config, in_folder);
    if (el_json_is(named, EL_JSON_OBJECT))
        named = el_json_get(named, "content");
    if (el_json_unsigned(el_json_get(model->checkpoint.settings, in_gguf), &number))
        named = el_json_at(tokens, number);
    *id = el_control_token(model->tokenizer, el_json_str(named));
    return *id >= 0 || el_fail(err, ELIGO_ERR_FORMAT,
                               "%s%s is missing, or is no special token of the vocabulary",
                               model->checkpoint.gguf ? "" : "tokenizer/tokenizer_config.json: ",
                               model->checkpoint.gguf ? in_gguf : in_folder);
}

static bool bind(el_model_spec *model, el_error *err)
{
    el_laya *laya = model->impl;
    return find_token(&laya->cls, model, "cls_token", "tokenizer.ggml.bos_token_id", err) &&
           find_token(&laya->sep, model, "sep_token", "tokenizer.ggml.seperator_token_id", err) &&
           find_token(&laya->mask, model, "mask_token", "tokenizer.ggml.mask_token_id", err);
}

static bool read_out(const el_readout_context *r, el_error *err)
{
    const el_laya *laya = r->model->impl;
    const el_question *q = r->prompt->question;
    const size_t count = q->option_count, width = r->model->backbone.width;
    double logits[EL_MAX_OPTIONS];
    el_head_run run = el_head_run_begin(r->compute);
    float *markers = el_rows(&run, count, width);
    for (size_t k = 0; markers && k < count; k++) {
        float *row = markers + k * width;
        memcpy(row, el_row_at(r, r->plan->option_tokens[q->first_option + k].first),
               width * sizeof *row);
        if (laya->types)
            run.kernels.add(row, row, laya->types + r->prompt->type * width, width);
    }
    float *inner = el_apply(&run, &laya->scorer, &laya->norm, markers, count);
    el_gelu(&run, inner, count * width);
    const float *scores = el_apply(&run, &laya->scorer_out, NULL, inner, count);
    for (size_t k = 0; !run.failed && k < count; k++)
        logits[k] = scores[k];
    el_arena_free(&run.arena);
    return run.failed ? el_fail_memory(err) : el_answer(r, q, logits, err);
}

#define SHARED                                                                           \
    .impl_size = sizeof(el_laya), .context_shapes_prompts = true,                        \
    .tokenizer_folder = "tokenizer/", .backbones = "modernbert", .configure = configure, \
    .load_head = load_head, .bind = bind, .plan = el_plan_laya, .read_out = read_out,    \
    .caveat = el_laya_caveat

const el_family *el_laya_family(void)
{
    static const el_family family = {.name = "laya",
                                     .types = {"laya"},
                                     .marker = EL_LAYA_CONFIG,
                                     .wording = {" question: ", LAYA_WORDING},
                                     SHARED};
    return &family;
}

const el_family *el_julia_family(void)
{
    static const el_family family = {.name = "julia",
                                     .marker = EL_JULIA_CONFIG,
                                     .recognises = recognises_julia,
                                     .wording = {" question: "},
                                     SHARED};
    return &family;
}
