/* Finding a model's family. */
#include "engine/families/family.h"

#define SUPPORTED "the families are " EL_FAMILY_NAMES

/* In the order in which they are tried. NULL after the last. */
static const el_family *family_at(size_t i)
{
    const el_family *families[] = {
        el_d3_family(),      el_clef_family(), el_decision2_family(),  el_nimble_family(),
        el_openjev_family(), el_lev_family(),  el_pplx_joint_family(), el_pplx_family(),
        el_kev_family(),     el_tev1_family(), el_d1_family(),         el_chat_family(),
        el_encoder_family()};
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
        {"schema_config.json", "a Nimble with a prompt other than that of v3"}};
    for (size_t i = 0; i < EL_COUNT(others); i++)
        if (el_checkpoint_has(checkpoint, others[i][0]))
            return el_fail(err, ELIGO_ERR_UNSUPPORTED,
                           "the folder has %s, so it holds a model that is not supported: %s",
                           others[i][0], others[i][1]);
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
    if (model->family && detected && !is_chat && detected != model->family)
        return el_fail(err, ELIGO_ERR_ARGUMENT, "its files say that its family is %s, not %s",
                       detected->name, named);
    if (!detected && (!model->family || type_of(checkpoint).size))
        return refuse_unknown(checkpoint, decision, err);
    if (!model->family && is_chat && !refuse_lookalikes(checkpoint, err))
        return false;
    model->family = model->family ? model->family : detected;
    const char *backbones = model->family->backbones;
    const char *backbone = model->backbone.architecture->name;
    if (!el_is_listed(NULL, backbones ? backbones : "qwen3.5, qwen3, llama", el_str_of(backbone)))
        return el_fail(err, ELIGO_ERR_UNSUPPORTED,
                       "the %s family is not supported on the %s backbone", model->family->name,
                       backbone);
    return check_wording(model->family, checkpoint, err);
}
