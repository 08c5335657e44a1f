/* Clef: one prompt for all questions, whose pieces are tokenized one by one, and the joint head. */
#include "engine/families/joint_head.h"
#include "engine/families/letters.h"
#include "engine/families/vision.h"

#define SYSTEM                                                                                     \
    "Read the complete state and schema. Decide every field jointly. Each answer must be exactly " \
    "one of that field's allowed options."

enum { CONTEXT = 16384 };

static bool recognises(el_checkpoint *checkpoint, const el_json *decision)
{
    (void)decision;
    return el_find_tensor(checkpoint, "clef.hidden_norm.weight") != NULL;
}

/* Reads a size of the head. `key` is its name in a folder and in Ollama's files, and `renamed` in
 * llama.cpp's. */
static bool read_count(size_t *count, const el_checkpoint *checkpoint, const el_json *config,
                       const char *key, const char *renamed, el_error *err)
{
    const el_json *value = config ? el_json_get(config, key + strlen("decision."))
                                  : el_architecture_setting(checkpoint, key);
    uint64_t number;
    if (!el_json_unsigned(value ? value : el_architecture_setting(checkpoint, renamed), &number) ||
        !number || number > UINT16_MAX)
        return el_fail(err, ELIGO_ERR_FORMAT, "the joint head's setting %s is missing or malformed",
                       checkpoint->gguf ? renamed : key + strlen("decision."));
    *count = number;
    return true;
}

/* Unsloth's fine-tunes have temperatures of their own. */
static bool read_unsloth(el_model_spec *model, el_error *err)
{
    static const char file[] = "unsloth_decision_config.json";
    const el_json *config;
    double factor;
    return el_checkpoint_json(&model->checkpoint, file, &config, err) &&
           (!config ||
            (el_refuse_unknown_settings(config, file,
                                        "layout, temperature, temperature_by_options, "
                                        "head_temperature, folded_temperature",
                                        err) &&
             el_require_word(&(el_source){.err = err}, el_json_get(config, "layout"),
                             "Unsloth's layout", "clef") &&
             el_read_temperature(&factor, el_json_get(config, "head_temperature"), err) &&
             el_read_laya_temperatures(&model->calibration, config, factor, err)));
}

static bool check_head(const el_json *config, el_error *err)
{
    const el_str type = el_json_str(el_json_get(config, "head_type"));
    if (type.size && !el_str_starts(type, "joint"))
        return el_fail(err, ELIGO_ERR_UNSUPPORTED,
                       "the head_type \"%.*s\" in joint_head_config.json is not supported, only "
                       "Clef's joint head",
                       EL_SHOW(type));
    return el_refuse_unknown_settings(config, "joint_head_config.json", "", err);
}

static bool configure(el_model_spec *model, const el_json *decision, el_error *err)
{
    el_joint_head *head = model->impl;
    el_checkpoint *c = &model->checkpoint;
    const el_json *config;
    (void)decision;
    model->split = EL_SPLIT_QWEN2; /* whatever a GGUF file says */
    model->context = el_min(model->context, CONTEXT);
    head->hidden = model->backbone.width;
    if (!el_checkpoint_json(c, "joint_head_config.json", &config, err) ||
        !check_head(config, err) || !read_unsloth(model, err) ||
        !read_count(&head->heads, c, config, "decision.heads", "decision.head_count", err) ||
        !read_count(&head->routing_count, c, config, "decision.routing_layers",
                    "decision.routing_block_count", err) ||
        !read_count(&head->joint_count, c, config, "decision.layers", "decision.block_count",
                    err) ||
        !el_use_output_matrix(model, err))
        return false;
    head->lexicon = model->readout_matrix;
    return head->routing_count + head->joint_count <= EL_MAX_HEAD_LAYERS ||
           el_fail(err, ELIGO_ERR_UNSUPPORTED, "a joint head of over %d layers is not supported",
                   EL_MAX_HEAD_LAYERS);
}

static void load_head(el_model_spec *model, el_loader *loader)
{
    el_load_joint_head(model->impl, loader);
}

/* ---- The prompt ---- */

static void sort_options(el_plan *plan, const el_question *q)
{
    size_t *order = plan->order + q->first_option;
    el_plan_true_first(plan, q);
    for (size_t i = 1; q->type == ELIGO_CHOICE && i < q->option_count; i++) {
        size_t k = i;
        for (; k && el_str_compare(el_option_in_place(plan, q, k - 1)->key, q->options[i].key) > 0;
             k--)
            order[k] = order[k - 1];
        order[k] = q->first_option + i;
    }
}

static void put_option(el_buffer *out, const el_question *q, const el_option *option)
{
    el_put(out, "{");
    if (q->type == ELIGO_NOUL && !option->description) {
        el_put_member_text(out, "description",
                           option == q->options ? "The proposition is false or the answer is no."
                                                : "The proposition is true or the answer is yes.");
    } else if (!el_json_is_nothing(option->description)) {
        el_put(out, "\"description\":");
        el_put_json(out, option->description, EL_JSON_SORTED);
    }
    el_put_json_key(out, el_str_of("option_id"));
    el_put_json_string(out, option->key);
    el_put(out, "}");
}

typedef struct {
    el_plan *plan;
    const el_tokenizer *tokenizer;
    el_buffer *text;
    el_error *err;
} writer;

/* Tokenizes the piece written so far and stores its token range in `place`, if given. Then adds
 * `then` as a piece of its own. */
static bool end_piece(const writer *w, el_range *place, const char *then)
{
    el_tokens *suffixes = &w->plan->suffixes;
    const size_t first = suffixes->count;
    if (!el_prompt_flush(w->text, w->tokenizer, suffixes, w->err))
        return false;
    if (place)
        *place = (el_range){w->plan->shared_prefix.count + first, suffixes->count - first};
    el_put(w->text, then);
    return el_prompt_flush(w->text, w->tokenizer, suffixes, w->err);
}

static bool add_question(const writer *w, const el_question *q, size_t index)
{
    el_putf(w->text, "\nFIELD %zu\nID: ", index + 1);
    el_put_str(w->text, q->id);
    el_putf(w->text, "\nTYPE: %s\nINSTRUCTION: ", el_question_type_name(q->type));
    bool ok = end_piece(w, NULL, "");
    el_put_or(w->text, q->instructions, EL_JSON_SORTED, q->id);
    ok = ok && end_piece(w, &w->plan->question_tokens[index], "\nALLOWED OPTIONS:\n");
    sort_options(w->plan, q);
    for (size_t k = 0; ok && k < q->option_count; k++) {
        el_putf(w->text, "OPTION %zu: ", k + 1);
        ok = end_piece(w, NULL, "");
        put_option(w->text, q, el_option_in_place(w->plan, q, k));
        ok = ok && end_piece(w, &w->plan->option_tokens[q->first_option + k], "\n");
    }
    return ok && end_piece(w, NULL, "END FIELD\n");
}

static bool plan_prompt(el_plan *plan, const el_model_spec *model, const el_request *request,
                        el_buffer *text, el_error *err)
{
    const writer w = {.plan = plan, .tokenizer = model->tokenizer, .text = text, .err = err};
    plan->kept_width = model->backbone.width;
    el_put(text, EL_CHAT_OPEN(SYSTEM) "STATE:\n");
    bool ok =
        el_end_system_prefix(plan, model, text, err) && el_plan_qwen_images(plan, model, text, err);
    el_put(text, plan->images.count ? "\n" : "");
    ok = ok && el_end_shared_prefix(plan, model, text, err);
    el_put_content(text, request->state, EL_JSON_SORTED);
    ok = ok && el_end_shared_prefix(plan, model, text, err) &&
         end_piece(&w, NULL, "\n\nSCHEMA FIELDS:\n");
    for (size_t i = 0; ok && i < request->question_count; i++)
        ok = add_question(&w, &request->questions[i], i);
    return ok && end_piece(&w, NULL, "\n" EL_CHAT_CLOSE EL_NO_THINKING "JOINT SCHEMA DECISIONS:") &&
           el_plan_add_for_head(plan, NULL, (el_range){0, plan->suffixes.count}, 0, err);
}

static bool read_out(const el_readout_context *r, el_error *err)
{
    const el_request *request = r->request;
    double *logits = el_new(request->option_count, sizeof *logits);
    bool ok =
        (logits || el_fail_memory(err)) &&
        el_run_joint_head(logits, r->model->impl, r->plan, request, r->hidden, r->compute, err);
    for (size_t i = 0; ok && i < request->question_count; i++)
        ok = el_answer(r, &request->questions[i], logits + request->questions[i].first_option, err);
    free(logits);
    return ok;
}

const el_family *el_clef_family(void)
{
    static const el_family family = {
        .name = "clef",
        .impl_size = sizeof(el_joint_head),
        .types = {"clef"},
        .marker = "joint_head_config.json",
        .recognises = recognises,
        .wording = {SYSTEM, "SCHEMA FIELDS:", "ALLOWED OPTIONS:", "JOINT SCHEMA DECISIONS:"},
        .configure = configure,
        .load_head = load_head,
        .plan = plan_prompt,
        .read_out = read_out,
        .media = el_qwen_media,
        .joint = true};
    return &family;
}
