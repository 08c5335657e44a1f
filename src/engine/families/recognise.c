/* Finding a model's family. */
#include "engine/families/family.h"

#define SUPPORTED "the families are " EL_FAMILY_NAMES

/* In the order in which they are tried. NULL after the last. */
static const el_family *family_at(size_t i)
{
    const el_family *families[] = {
        el_d3_family(),      el_clef_family(), el_decision2_family(),    el_nimble_family(),
        el_openjev_family(), el_lev_family(),  el_pplx_chunked_family(), el_pplx_joint_family(),
        el_pplx_family(),    el_kev_family(),  el_tev1_family(),         el_d1_family(),
        el_julia_family(),   el_laya_family(), el_chat_family(),         el_encoder_family()};
    return i < EL_COUNT(families) ? families[i] : NULL;
}

static el_str type_of(const el_checkpoint *checkpoint)
{
    return el_json_str(el_architecture_setting(checkpoint, "decision.type"));
}

static bool matches(const el_family *f, el_checkpoint *checkpoint, const el_json *decision)
{
    for (size_t i = 0; i < EL_COUNT(f->types) && f->types[i]; i++)
        if (el_str_is(type_of(checkpoint), f->types[i]))
            return true;
    return (f->marker && el_checkpoint_has(checkpoint, f->marker)) ||
           (f->recognises && f->recognises(checkpoint, decision));
}

/* These would pass for chat models, and give plausible answers that are not their makers'. */
static bool refuse_lookalikes(const el_checkpoint *checkpoint, el_error *err)
{
    static const char others[][2][56] = {
        {"head.pt", "Kev's PyTorch form; use its GGUF file"},
        {"h2o_lightning_shim.py", "H2O Lightning"},
        {"decider_config.json", "Mapika's decider"},
        {"unsloth_decision_config.json", "an Unsloth fine-tune without its joint head"},
        {"readout.safetensors", "a readout without its decision_config.json"},
        {"schema_config.json", "a Nimble with a prompt other than that of v3"}};
    for (size_t i = 0; i < EL_COUNT(others); i++)
        if (el_checkpoint_has(checkpoint, others[i][0]))
            return el_fail(err, ELIGO_ERR_UNSUPPORTED,
                           "the folder has %s, so it holds a model that is not supported: %s",
                           others[i][0], others[i][1]);
    return true;
}

/* These make a model another than its other files say, whatever family it is given. */
static bool refuse_other_networks(const el_checkpoint *checkpoint, el_error *err)
{
    static const char keys[][2][56] = {
        {"modeling_overrides", "changes to the network, as Base Labs' models have"},
        {"head_config", "a joint head among the backbone's weights"}};
    for (size_t i = 0; i < EL_COUNT(keys); i++)
        if (el_json_truthy(el_json_get(checkpoint->settings, keys[i][0])))
            return el_fail(err, ELIGO_ERR_UNSUPPORTED,
                           "config.json has %s, which is not supported: it stands for %s",
                           keys[i][0], keys[i][1]);
    const el_str architecture =
        el_json_str(el_json_get(checkpoint->settings, "general.architecture"));
    if (type_of(checkpoint).size ||
        !el_is_listed(NULL, "clef, vllm-decision2, modern-bert", architecture))
        return true;
    return el_fail(err, ELIGO_ERR_UNSUPPORTED,
                   "it has the architecture \"%.*s\" but no decision.type, so it holds only a "
                   "backbone, without the head that answers; use a file that has both",
                   EL_SHOW(architecture));
}

static bool bears_on_answers(el_str name)
{
    static const char words[][12] = {"prompt", "template",  "layout",      "marker", "separator",
                                     "order",  "attention", "mask",        "loop",   "override",
                                     "pool",   "readout",   "temperature", "bias",   "scale"};
    for (size_t i = 0; i < EL_COUNT(words); i++)
        if (el_str_contains(name, words[i]))
            return true;
    return false;
}

static bool refuse_setting(el_str name, const char *file, el_error *err)
{
    return el_fail(err, ELIGO_ERR_UNSUPPORTED,
                   "%s has the setting \"%.*s\", which is not supported, and without which the "
                   "answers would not be its makers'",
                   file, EL_SHOW(name));
}

bool el_refuse_unknown_settings(const el_json *settings, const char *file, const char *known,
                                el_error *err)
{
    for (size_t i = 0; i < el_json_size(settings, EL_JSON_OBJECT); i++) {
        const el_str name = el_json_key(settings, i);
        if (el_json_truthy(el_json_value(settings, i)) && bears_on_answers(name) &&
            !el_is_listed(NULL, known, name))
            return refuse_setting(name, file, err);
    }
    return true;
}

/* The same for GGUF's "<architecture>.decision.<name>". */
static bool refuse_unknown_keys(const el_checkpoint *checkpoint, el_error *err)
{
    const el_json *settings = checkpoint->settings;
    for (size_t i = 0; checkpoint->gguf && i < el_json_size(settings, EL_JSON_OBJECT); i++) {
        el_str rest = el_json_key(settings, i);
        el_str_next(&rest, '.');
        if (!el_str_is(el_str_next(&rest, '.'), "decision"))
            continue;
        const el_str name = el_str_next(&rest, '.');
        if (el_json_truthy(el_json_value(settings, i)) && bears_on_answers(name) &&
            !el_is_listed(NULL, "temperature, score_bias", name))
            return refuse_setting(el_json_key(settings, i), "the file", err);
    }
    return true;
}

static bool refuse_unknown(const el_checkpoint *checkpoint, const el_json *decision, el_error *err)
{
    const el_str format = el_json_str(el_json_get(decision, "format_id"));
    const el_str class =
        el_json_str(el_json_at(el_json_get(checkpoint->settings, "architectures"), 0));
    if (checkpoint->gguf)
        return el_fail(err, ELIGO_ERR_UNSUPPORTED,
                       "the decision type \"%.*s\" is not supported; " SUPPORTED,
                       EL_SHOW(type_of(checkpoint)));
    if (decision)
        return el_fail(
            err, ELIGO_ERR_UNSUPPORTED,
            "decision_config.json has the format_id \"%.*s\", which is not supported; " SUPPORTED,
            EL_SHOW(format));
    return el_fail(err, ELIGO_ERR_UNSUPPORTED,
                   "the folder holds a \"%.*s\", which is no chat model, and has no "
                   "decision_config.json; " SUPPORTED,
                   EL_SHOW(class));
}

/* Other models reuse a decision.type with different wording, and would misread our prompts. */
static bool check_wording(const el_family *f, const el_checkpoint *checkpoint, el_error *err)
{
    const el_json *template =
        el_json_get(checkpoint->settings, "tokenizer.chat_template.systemone");
    for (size_t i = 0; template && i < EL_COUNT(f->wording) && f->wording[i]; i++)
        if (!el_str_contains(el_json_str(template), f->wording[i]))
            return el_fail(err, ELIGO_ERR_UNSUPPORTED,
                           "its template is not the wording that is known for the %s family, so "
                           "its answers would be wrong: it lacks \"%s\"",
                           f->name, f->wording[i]);
    return true;
}

bool el_find_family(el_model_spec *model, const el_json *decision, const char *named, el_error *err)
{
    el_checkpoint *checkpoint = &model->checkpoint;
    const el_family *detected = NULL, *f;
    for (size_t i = 0; (f = family_at(i)); i++) {
        if (!detected && matches(f, checkpoint, decision))
            detected = f;
        if (named && strcmp(named, f->name) == 0)
            model->family = f;
    }
    const bool is_chat = detected == el_chat_family();
    if (!refuse_other_networks(checkpoint, err))
        return false;
    if (model->family && detected && !is_chat && detected != model->family)
        return el_fail(err, ELIGO_ERR_ARGUMENT, "its files say that its family is %s, not %s",
                       detected->name, named);
    if (!detected && (!model->family || type_of(checkpoint).size))
        return refuse_unknown(checkpoint, decision, err);
    if (!model->family && is_chat && !refuse_lookalikes(checkpoint, err))
        return false;
    if (!model->family && is_chat)
        model->notice = "is taken for an ordinary chat model, since its files name no family. If "
                        "it is a decision model, such as Tev1, its answers are wrong until "
                        "--family names that; --family chat ends this notice";
    model->family = model->family ? model->family : detected;
    const char *backbones = model->family->backbones;
    const char *backbone = model->backbone.architecture->name;
    if (!el_is_listed(NULL, backbones ? backbones : "qwen3.5, qwen3, llama", el_str_of(backbone)))
        return el_fail(err, ELIGO_ERR_UNSUPPORTED,
                       "the %s family is not supported on the %s backbone", model->family->name,
                       backbone);
    return check_wording(model->family, checkpoint, err) && refuse_unknown_keys(checkpoint, err) &&
           (!model->family->settings || el_refuse_unknown_settings(decision, "decision_config.json",
                                                                   model->family->settings, err));
}
