/* d3 (Decision 3.0): a prompt for each question, read through a matrix with a row for each code. */
#include "engine/families/d3_prompt.h"
#include "engine/families/letters.h"
#include "engine/families/vision.h"

enum { MAX_TIERS = 16 };

typedef struct {
    el_d3_codes codes;
    size_t rows[EL_MAX_OPTIONS];
    bool header;

    /* If there are tiers, the number of questions sets the temperature instead. */
    struct {
        uint64_t max_questions;
        double temperature;
    } tiers[MAX_TIERS];
    size_t tier_count;
} d3;

static bool recognises(el_checkpoint *checkpoint, const el_json *decision)
{
    (void)checkpoint;
    return el_str_is(el_json_str(el_json_get(decision, "format_id")), "d3-code-readout-v1");
}

/* ---- Settings ---- */

static bool read_tiers(d3 *impl, const el_json *setting, el_error *err)
{
    const el_json *limits = el_json_get(setting, "max_questions");
    const el_json *temperatures = el_json_get(setting, "temperature");
    if (el_json_is_nothing(setting))
        return true;
    impl->tier_count = el_json_size(temperatures, EL_JSON_ARRAY);
    bool ok = impl->tier_count <= MAX_TIERS &&
              impl->tier_count == el_json_size(limits, EL_JSON_ARRAY) + 1;
    for (size_t i = 0; ok && i < impl->tier_count; i++) {
        impl->tiers[i].max_questions = UINT64_MAX;
        ok = el_read_temperature(&impl->tiers[i].temperature, el_json_at(temperatures, i), err) &&
             (i + 1 == impl->tier_count ||
              el_json_unsigned(el_json_at(limits, i), &impl->tiers[i].max_questions));
    }
    return ok || el_fail(err, ELIGO_ERR_FORMAT, "temperature_by_questions is malformed");
}

/* Finds the setting among `words`, of which the first is the default. */
static bool read_word(size_t *index, const el_json *decision, const char *key,
                      const char *const *words, el_error *err)
{
    const el_json *value = el_json_get(decision, key);
    for (*index = 0; words[*index]; ++*index)
        if (el_json_is_nothing(value) || el_str_is(el_json_str(value), words[*index]))
            return true;
    return el_fail(err, ELIGO_ERR_UNSUPPORTED,
                   "%s \"%.*s\" in decision_config.json is not supported", key,
                   EL_SHOW(el_json_str(value)));
}

#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})

static bool read_format(el_model_spec *model, const el_json *decision, el_error *err)
{
    d3 *impl = model->impl;
    const el_json *codes = el_json_get(decision, "codes");
    size_t mask, layout, only;
    uint64_t number;
    if (el_json_unsigned(el_json_get(decision, "format_version"), &number) && number != 1)
        return el_fail(err, ELIGO_ERR_UNSUPPORTED,
                       "the format_version of decision_config.json is not supported, only 1");
    if (!read_word(&mask, decision, "attention_mode",
                   WORDS("causal", "prefix_bidir", "noncausal_full_attention"), err) ||
        !read_word(&layout, decision, "prompt_layout", WORDS("default", "header-v1"), err) ||
        !read_word(&only, decision, "prompt", WORDS("d3"), err) ||
        !read_word(&only, decision, "pooling", WORDS("last"), err))
        return false;
    model->mask = (el_mask)mask;
    model->joint = impl->header = layout == 1;
    if (el_json_unsigned(el_json_get(decision, "max_length"), &number) && number)
        model->context = el_min(model->context, number);
    for (size_t i = 0; codes && i < EL_MAX_OPTIONS; i++)
        if (!el_str_is(el_json_str(el_json_at(codes, i)), impl->codes.text[i]))
            return el_fail(err, ELIGO_ERR_UNSUPPORTED,
                           "answer code %zu in decision_config.json is not d3's \"%s\"", i,
                           impl->codes.text[i]);
    return true;
}

static bool configure_folder(el_model_spec *model, const el_json *decision, el_error *err)
{
    d3 *impl = model->impl;
    const el_json *manifest;
    if (!read_format(model, decision, err) ||
        !read_tiers(impl, el_json_get(decision, "temperature_by_questions"), err) ||
        !el_calibrate_all(&model->calibration, el_json_get(decision, "temperature"), err) ||
        !el_checkpoint_json(&model->checkpoint, "MODEL_MANIFEST.json", &manifest, err))
        return false;
    model->joint |= impl->tier_count > 1; /* the number of questions sets the temperature */
    const el_str name = el_json_str(el_json_get(manifest, "model_name"));
    if (name.size) {
        model->name = el_arena_copy(&model->checkpoint.names, name);
        if (!model->name)
            return el_fail_memory(err);
    }
    if (!el_find_tensor(&model->checkpoint, "readout.weight"))
        return el_fail(err, ELIGO_ERR_NOT_FOUND, "the folder has no readout.safetensors");
    return el_require_tensor(&model->readout_matrix, &model->checkpoint, "readout.weight",
                             EL_MAX_OPTIONS, model->backbone.width, err);
}

static bool configure_gguf(el_model_spec *model, el_error *err)
{
    const el_checkpoint *checkpoint = &model->checkpoint;
    const bool causal =
        el_json_is(el_architecture_setting(checkpoint, "attention.causal"), EL_JSON_TRUE);
    model->mask = causal ? EL_MASK_CAUSAL : EL_MASK_FULL;
    /* The readout is trained: the embeddings would be close to it, and wrong. */
    return el_require_tensor(&model->readout_matrix, checkpoint, "output.weight",
                             model->backbone.vocabulary, model->backbone.width, err);
}

static bool configure(el_model_spec *model, const el_json *decision, el_error *err)
{
    el_d3_codes_init(&((d3 *)model->impl)->codes);
    /* The makers' code splits as Qwen2 does, whatever pattern the files name. */
    model->split = EL_SPLIT_QWEN2;
    return model->checkpoint.gguf ? configure_gguf(model, err)
                                  : configure_folder(model, decision, err);
}

/* GGUF scatters the readout over a whole output matrix, at the rows of the codes' tokens. */
static bool bind(el_model_spec *model, el_error *err)
{
    d3 *impl = model->impl;
    for (size_t i = 0; i < EL_MAX_OPTIONS; i++) {
        const int32_t id = el_plain_token(model->tokenizer, el_str_of(impl->codes.text[i]));
        if (id < 0)
            return el_fail(err, ELIGO_ERR_FORMAT, "the answer code %s is not in the vocabulary",
                           impl->codes.text[i]);
        impl->rows[i] = model->checkpoint.gguf ? (size_t)id : i;
    }
    return true;
}

/* ---- Requests ---- */

static double temperature_of(const el_model_spec *model, const el_plan *plan,
                             const el_request *request, const el_question *q)
{
    const d3 *impl = model->impl;
    for (size_t i = 0; i < impl->tier_count; i++)
        if (request->question_count <= impl->tiers[i].max_questions)
            return impl->tiers[i].temperature;
    return el_temperature(&model->calibration, q, plan->images.count);
}

/* With prefix_bidir, the state's block ends with the last token that lies within the state. This
 * removes the later ones from the shared prefix, leaving their ids readable past its end, and
 * returns their number. */
static size_t end_block(el_tokens *shared_prefix, const el_tokenizer *tokenizer)
{
    const size_t before = shared_prefix->count;
    for (size_t bytes = 0; bytes < sizeof EL_D3_AFTER_STATE - 1;)
        bytes += el_token_size(tokenizer, shared_prefix->ids[--shared_prefix->count]);
    return before - shared_prefix->count;
}

static bool plan_prompts(el_plan *plan, const el_model_spec *model, const el_request *request,
                         el_buffer *text, el_error *err)
{
    const d3 *impl = model->impl;
    const bool blocks = model->mask == EL_MASK_BLOCKS;
    el_d3_put_system_prefix(text);
    if (!el_end_system_prefix(plan, model, text, err) ||
        !el_plan_qwen_images(plan, model, text, err))
        return false;
    el_d3_put_shared_prefix(text, request, impl->header && !plan->images.count);
    if (!el_end_shared_prefix(plan, model, text, err))
        return false;
    const size_t moved = blocks ? end_block(&plan->shared_prefix, model->tokenizer) : 0;
    plan->input_tokens = plan->shared_prefix.count * (blocks ? 1 : request->question_count);

    for (size_t j = 0; j < request->question_count; j++) {
        const el_question *q = &request->questions[j];
        el_range suffix = {plan->suffixes.count, 0};
        el_d3_put_suffix(text, q, &impl->codes);
        if (!el_tokens_append(&plan->suffixes, plan->shared_prefix.ids + plan->shared_prefix.count,
                              moved, err) ||
            !el_prompt_flush(text, model->tokenizer, &plan->suffixes, err))
            return false;
        suffix.count = plan->suffixes.count - suffix.first;
        plan->input_tokens += suffix.count;
        for (size_t i = 0; i < q->option_count; i++)
            if (!el_plan_add_label(plan, impl->rows[i], (el_range){q->first_option + i, 1}, err))
                return false;
        if (!el_plan_check_length(plan, q, suffix.count, err) ||
            !el_plan_add_prompt(plan, suffix, (el_range){0},
                                temperature_of(model, plan, request, q), err))
            return false;
    }
    return true;
}

static const el_media_rules *media_rules(void)
{
    static const el_media_rules media = {.min_pixels = 65536,
                                         .max_pixels = 1638400,
                                         .min_video_pixels = 4096,
                                         .max_frame_pixels = 200704,
                                         .rate = 2,
                                         .min_frames = 4,
                                         .max_frames = 32,
                                         .max_seconds = 300,
                                         .max_video_tokens = 16384};
    return &media;
}

const el_family *el_d3_family(void)
{
    static const el_family family = {.name = "d3",
                                     .impl_size = sizeof(d3),
                                     .types = {"vllm-d3"},
                                     .recognises = recognises,
                                     .settings =
                                         "prompt, prompt_layout, attention_mode, pooling, "
                                         "readout_dtype, temperature, temperature_by_questions",
                                     .wording = {EL_D3_SYSTEM, EL_D3_REQUEST},
                                     .configure = configure,
                                     .bind = bind,
                                     .plan = plan_prompts,
                                     .media = media_rules};
    return &family;
}
