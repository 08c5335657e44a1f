/* Finding a model's family, and the steps that all families have in common. */
#include "families/family.h"

#include <math.h>

#include "base/gguf_names.h"
#include "families/vision.h"

static bool refuse_unknown(const el_checkpoint *checkpoint, const el_json *decision, el_error *err)
{
    static const char supported[] = "only d3 and ordinary chat models are";
    const el_str type = el_json_str(el_architecture_setting(checkpoint, "decision.type"));
    const el_str format = el_json_str(el_json_get(decision, "format_id"));
    const el_str class =
        el_json_str(el_json_at(el_json_get(checkpoint->settings, "architectures"), 0));
    if (checkpoint->gguf)
        return el_fail(err, ELIGO_ERR_UNSUPPORTED,
                       "the decision type \"%.*s\" is not supported; %s", EL_SHOW(type), supported);
    if (decision)
        return el_fail(
            err, ELIGO_ERR_UNSUPPORTED,
            "decision_config.json has the format_id \"%.*s\", which is not supported; %s",
            EL_SHOW(format), supported);
    return el_fail(err, ELIGO_ERR_UNSUPPORTED,
                   "the folder holds a \"%.*s\", which is no chat model, and has no "
                   "decision_config.json; %s supported",
                   EL_SHOW(class), supported);
}

static bool find_family(el_profile *model, el_error *err)
{
    const el_family *families[] = {el_d3_family(), el_chat_family()};
    const el_json *decision = NULL;
    if (!model->checkpoint.gguf &&
        !el_checkpoint_json(&model->checkpoint, "decision_config.json", &decision, err))
        return false;
    for (size_t i = 0; i < EL_COUNT(families) && !model->family; i++)
        if (families[i]->recognises(&model->checkpoint, decision))
            model->family = families[i];
    if (!model->family)
        return refuse_unknown(&model->checkpoint, decision, err);
    model->own = el_new(1, model->family->own_size);
    model->context = model->backbone.context;
    return (model->own || el_fail_memory(err)) &&
           el_backbone_bind(&model->backbone, &model->checkpoint, err) &&
           model->family->configure(model, decision, err);
}

static bool in_model(const el_profile *model, el_error *err)
{
    const char *path = model->checkpoint.path;
    return !el_str_starts(el_str_of(err->message), path) && el_fail_in(err, "%s", path);
}

bool el_profile_open(el_profile *model, const char *path, el_profile_options options, el_error *err)
{
    *model = (el_profile){.split = EL_SPLIT_FROM_FILE, .readout = options.readout};
    if (!el_checkpoint_open(&model->checkpoint, path, err))
        return false;
    if (!el_backbone_read_settings(&model->backbone, &model->checkpoint, err) ||
        !find_family(model, err))
        return in_model(model, err);
    if (!model->name)
        model->name =
            el_arena_copy(&model->checkpoint.names, el_path_model_name(model->checkpoint.path));
    return (model->name || el_fail_memory(err)) && el_find_tower(model, options.projector, err);
}

static bool open_tokenizer(el_profile *model, el_error *err)
{
    el_checkpoint *checkpoint = &model->checkpoint;
    const size_t ids = model->backbone.vocabulary;
    const el_json *json, *config;
    if (checkpoint->gguf)
        return el_tokenizer_from_gguf(&model->tokenizer, checkpoint->settings, model->split, ids,
                                      err);
    if (!el_checkpoint_json(checkpoint, "tokenizer.json", &json, err) ||
        !el_checkpoint_json(checkpoint, "tokenizer_config.json", &config, err))
        return false;
    if (!json)
        return el_fail(err, ELIGO_ERR_NOT_FOUND, "the folder has no tokenizer.json");
    return el_tokenizer_from_json(&model->tokenizer, json, config, model->split, ids, err);
}

bool el_profile_load(el_profile *model, el_error *err)
{
    const bool ok = open_tokenizer(model, err) && model->family->bind(model, err);
    el_checkpoint_drop_settings(&model->checkpoint);
    return ok || in_model(model, err);
}

void el_profile_close(el_profile *model)
{
    free(model->own);
    free(model->tower);
    el_checkpoint_close(&model->projector);
    el_tokenizer_close(model->tokenizer);
    el_backbone_free(&model->backbone);
    el_checkpoint_close(&model->checkpoint);
}

bool el_profile_plan(el_plan *plan, const el_profile *model, const el_request *request,
                     el_error *err)
{
    el_buffer text = {0};
    const bool ok = model->family->plan(plan, model, request, &text, err);
    el_buffer_free(&text);
    return ok;
}

static bool find_logits(double *logits, const el_profile *model, const el_label *labels,
                        size_t count, const float *hidden, el_error *err)
{
    const size_t width = model->backbone.width;
    float *row = el_new(width, sizeof *row);
    bool ok = row || el_fail_memory(err);
    for (size_t i = 0; ok && i < count; i++) {
        ok = el_read_row(row, model->readout_matrix, labels[i].row, width, err);
        logits[i] = 0;
        for (size_t j = 0; j < width; j++)
            logits[i] += (double)row[j] * (double)hidden[j];
        if (ok && !isfinite(logits[i]))
            ok = el_fail(err, ELIGO_ERR_FORMAT,
                         "%s: the model's output is not a finite number, so its weights are "
                         "corrupt; download it again",
                         model->checkpoint.path);
    }
    free(row);
    return ok;
}

bool el_profile_read_out(el_plan *plan, const el_profile *model, const el_prompt *prompt,
                         const float *hidden, el_error *err)
{
    const el_label *labels = plan->labels + prompt->labels.first;
    const size_t count = prompt->labels.count;
    double z[EL_MAX_OPTIONS], largest = -HUGE_VAL, sum = 0;
    if (!find_logits(z, model, labels, count, hidden, err))
        return false;
    for (size_t i = 0; i < count; i++)
        largest = fmax(largest, z[i]);
    for (size_t i = 0; i < count; i++) {
        z[i] = exp((z[i] - largest) / prompt->temperature);
        sum += z[i];
    }
    for (size_t i = 0; i < count; i++)
        for (size_t j = 0; j < labels[i].options.count; j++)
            plan->probabilities[plan->order[labels[i].options.first + j]] *= z[i] / sum;
    return true;
}
