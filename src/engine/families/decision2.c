/* Decision 2.0: no chat template, pieces that are tokenized one by one, and a head that compares
 * the end of each option with the prompt's last token. */
#include <math.h>
#include <stdio.h>

#include "engine/families/letters.h"

#define REQUEST "Select the single option best supported by the context and instructions."
#define PROMPT_VERSION "decision2-segmented-options-global-query-v1"

typedef struct {
    el_norm option_norm, query_norm;
    el_dense key, query, option_mlp, query_mlp, scalar;
} head;

static bool recognises(el_checkpoint *checkpoint, const el_json *decision)
{
    (void)decision;
    return el_json_get(checkpoint->package, "decision_format") != NULL;
}

static bool configure(el_model_spec *model, const el_json *decision, el_error *err)
{
    const el_json *version = el_json_get(decision, "prompt_version"), *file;
    uint64_t max_tokens;
    if (version && !el_str_is(el_json_str(version), PROMPT_VERSION))
        return el_fail(
            err, ELIGO_ERR_UNSUPPORTED,
            "its prompt_version \"%.*s\" is not the wording that is known, " PROMPT_VERSION,
            EL_SHOW(el_json_str(version)));
    if (el_json_unsigned(el_json_get(model->checkpoint.package, "max_input_tokens"), &max_tokens) &&
        max_tokens)
        model->context = el_min(model->context, max_tokens);
    bool ok = el_checkpoint_json(&model->checkpoint, "score_bias.json", &file, err);
    const el_json *offsets = el_json_get(file, "offsets");
    for (size_t i = 0; i < el_json_size(offsets, EL_JSON_OBJECT); i++)
        for (size_t k = 0; ok && el_json_at(el_json_value(offsets, i), k); k++)
            ok = el_bias_level(&model->calibration, el_json_key(offsets, i), k,
                               el_json_at(el_json_value(offsets, i), k), err);
    return ok;
}

static void load_head(el_model_spec *model, el_loader *l)
{
    head *h = model->impl;
    const bool renamed = el_find_tensor(l->checkpoint, "decision.key.weight"); /* by llama.cpp */
    snprintf(l->prefix, sizeof l->prefix, "%s", renamed ? "decision." : "decision2.");
    const size_t width = model->backbone.width, rows = el_rows_of(l, "key");
    h->key = el_load_dense(l, "key", rows, width, false);
    h->query = el_load_dense(l, "query", rows, width, false);
    h->option_norm = el_load_norm(l, renamed ? "option_norm" : "candidate_norm", width);
    h->query_norm = el_load_norm(l, "query_norm", width);
    h->option_mlp = el_load_dense(l, renamed ? "option_mlp" : "candidate_mlp", rows, width, true);
    h->query_mlp = el_load_dense(l, "query_mlp", rows, width, false);
    h->scalar = el_load_dense(l, renamed ? "scorer_out" : "scalar", 1, rows, false);
}

static void put_option(el_buffer *out, const el_question *q, const el_option *option)
{
    el_put(out, "\n<option>\n{\"description\":");
    if (q->type == ELIGO_NOUL && el_json_is_nothing(option->description))
        el_put(out, option == q->options ? "\"No\"" : "\"Yes\"");
    else
        el_put_json(out, option->description, EL_JSON_SORTED);
    el_put_json_key(out, el_str_of("key"));
    el_put_json_string(out, option->key);
    el_put(out, "}\n</option>");
}

static bool add_prompt(el_plan *plan, const el_model_spec *model, const el_question *q,
                       el_buffer *text, el_error *err)
{
    const size_t first = plan->suffixes.count;
    /* A noul that describes both answers keeps their order, which is that of their places in
     * memory. */
    if (q->type == ELIGO_NOUL && q->options[0].description && q->options[1].description &&
        q->options[1].description < q->options[0].description)
        el_plan_true_first(plan, q);
    el_putf(text, ": %s\nQuestion:\n", el_question_type_name(q->type));
    el_put_or(text, q->instructions, EL_JSON_SORTED, el_str_of(EL_NO_INSTRUCTIONS));
    el_put(text, "\nOptions:");
    bool ok = el_prompt_flush(text, model->tokenizer, &plan->suffixes, err);
    for (size_t k = 0; ok && k < q->option_count; k++) {
        put_option(text, q, el_option_in_place(plan, q, k));
        ok = el_prompt_flush(text, model->tokenizer, &plan->suffixes, err);
        el_plan_end_option(plan, q, k, first);
    }
    el_put(text, "\n\n" REQUEST "\nDecision:");
    return ok && el_prompt_flush(text, model->tokenizer, &plan->suffixes, err) &&
           el_plan_add_for_options(plan, q, first, err);
}

static bool plan_prompts(el_plan *plan, const el_model_spec *model, const el_request *request,
                         el_buffer *text, el_error *err)
{
    el_put(text, "Context:\n");
    el_put_content(text, request->state, EL_JSON_SORTED);
    el_put(text, "\n\nTask type");
    bool ok = el_end_shared_prefix(plan, model, text, err);
    for (size_t i = 0; ok && i < request->question_count; i++)
        ok = add_prompt(plan, model, &request->questions[i], text, err);
    return ok;
}

static bool read_out(const el_readout_context *r, el_error *err)
{
    const head *h = r->model->impl;
    const el_question *q = r->prompt->question;
    const size_t count = q->option_count, size = h->key.matrix.rows;
    double logits[EL_MAX_OPTIONS];
    el_head_run run = el_head_run_begin(r->compute);
    const float *ends = el_option_ends(&run, r),
                *last = el_row_at(r, el_prompt_length(r->plan, r->prompt) - 1);
    const float *keys = el_apply(&run, &h->key, &h->option_norm, ends, count);
    const float *query = el_apply(&run, &h->query, &h->query_norm, last, 1);
    const float *shared = el_apply(&run, &h->query_mlp, &h->query_norm, last, 1);
    float *inner = el_apply(&run, &h->option_mlp, &h->option_norm, ends, count);
    for (size_t i = 0; !run.failed && i < count * size; i++)
        inner[i] += shared[i % size];
    el_gelu(&run, inner, count * size);
    const float *scalars = el_apply(&run, &h->scalar, NULL, inner, count);
    for (size_t k = 0; !run.failed && k < count; k++)
        logits[k] = el_dot(keys + k * size, query, size) / sqrt((double)size) + scalars[k];
    el_arena_free(&run.arena);
    return run.failed ? el_fail_memory(err) : el_answer(r, q, logits, err);
}

const el_family *el_decision2_family(void)
{
    static const el_family family = {.name = "decision2",
                                     .impl_size = sizeof(head),
                                     .types = {"vllm-decision2", "decision2"},
                                     .recognises = recognises,
                                     .wording = {"Context:", "Task type: ", "<option>", REQUEST},
                                     .configure = configure,
                                     .load_head = load_head,
                                     .plan = plan_prompts,
                                     .read_out = read_out};
    return &family;
}
