/* The files that sentence-transformers adds to a model's folder. Whatever would change a vector and
 * is not known here is refused. */
#include "engine/families/encoder.h"

enum { MIN_WINDOW = 8, MAX_TOKENS = 1 << 20 };

#define POOLING_FOLDER "1_Pooling"

/* A Transformer, a Pooling, and perhaps a Normalize, which changes no cosine. */
static bool check_modules(el_checkpoint *checkpoint, el_error *err)
{
    static const struct {
        const char *type, *path;
    } expected[] = {{".Transformer", ""}, {".Pooling", POOLING_FOLDER}, {".Normalize", NULL}};
    const el_json *modules;
    if (!el_checkpoint_json(checkpoint, "modules.json", &modules, err))
        return false;
    const size_t count = el_json_size(modules, EL_JSON_ARRAY);
    if (count < 2)
        return el_fail(err, ELIGO_ERR_UNSUPPORTED,
                       "it has no modules.json that lists a Transformer and a Pooling, so it is no "
                       "sentence encoder");
    for (size_t i = 0; i < count; i++) {
        const el_str type = el_json_str(el_json_get(el_json_at(modules, i), "type"));
        const el_str path = el_json_str(el_json_get(el_json_at(modules, i), "path"));
        if (i >= EL_COUNT(expected) || !el_str_ends(type, expected[i].type) ||
            (expected[i].path && !el_str_is(path, expected[i].path)))
            return el_fail(
                err, ELIGO_ERR_UNSUPPORTED,
                "the module \"%.*s\" in \"%.*s\" is not supported, only a Transformer, a "
                "Pooling in " POOLING_FOLDER " and a Normalize",
                EL_SHOW(type), EL_SHOW(path));
    }
    return true;
}

/* Older folders have a switch for each mode, and newer ones its name. */
static bool read_pooling(el_encoder *encoder, el_checkpoint *checkpoint, el_error *err)
{
    const el_json *config;
    if (!el_checkpoint_json(checkpoint, POOLING_FOLDER "/config.json", &config, err))
        return false;
    if (!config)
        return el_fail(err, ELIGO_ERR_NOT_FOUND,
                       "the folder has no " POOLING_FOLDER "/config.json");
    el_str mode = el_json_str(el_json_get(config, "pooling_mode"));
    size_t modes = mode.size > 0;
    for (size_t i = 0; i < el_json_size(config, EL_JSON_OBJECT); i++) {
        if (el_str_starts(el_json_key(config, i), "pooling_mode_") &&
            el_json_truthy(el_json_value(config, i))) {
            mode = el_json_key(config, i);
            modes++;
        }
    }
    encoder->pools_cls = el_is_listed(NULL, "cls, pooling_mode_cls_token", mode);
    if (modes == 1 &&
        (encoder->pools_cls || el_is_listed(NULL, "mean, pooling_mode_mean_tokens", mode)))
        return true;
    return el_fail(err, ELIGO_ERR_UNSUPPORTED,
                   "its pooling (%.*s) is not supported, only the mean alone or CLS alone",
                   EL_SHOW(mode));
}

bool el_encoder_configure(el_model_spec *model, const el_json *decision, el_error *err)
{
    el_encoder *encoder = model->impl;
    el_checkpoint *checkpoint = &model->checkpoint;
    el_source transformer = {.checkpoint = checkpoint, .err = err}, general = transformer;
    (void)decision;
    if (!check_modules(checkpoint, err) || !read_pooling(encoder, checkpoint, err) ||
        !el_checkpoint_json(checkpoint, "sentence_bert_config.json", &transformer.config, err) ||
        !el_checkpoint_json(checkpoint, "config_sentence_transformers.json", &general.config,
                            err) ||
        !el_read_size(&transformer, EL_KEY("max_seq_length", NULL), model->backbone.context,
                      &encoder->window) ||
        !el_require_off(&general, EL_KEY("default_prompt_name", NULL),
                        "a prompt before every text"))
        return false;
    if (encoder->window < MIN_WINDOW || encoder->window > model->backbone.context)
        return el_fail(err, ELIGO_ERR_FORMAT, "max_seq_length is %zu, and must be from %d to %zu",
                       encoder->window, MIN_WINDOW, model->backbone.context);
    encoder->needs_lowercase = el_json_truthy(el_json_get(transformer.config, "do_lower_case"));
    model->mask = EL_MASK_FULL;
    model->readout = EL_READOUT_SIMILARITY;
    model->context = MAX_TOKENS;
    model->feature_count = model->backbone.width;
    model->notice = "is a sentence encoder: it picks the option that is most like the state, and "
                    "reads no instructions";
    return true;
}

bool el_encoder_bind(el_model_spec *model, el_error *err)
{
    el_encoder *encoder = model->impl;
    encoder->cls = el_control_token(model->tokenizer, el_str_of("[CLS]"));
    encoder->sep = el_control_token(model->tokenizer, el_str_of("[SEP]"));
    if (encoder->cls < 0 || encoder->sep < 0 || !el_is_wordpiece(model->tokenizer))
        return el_fail(err, ELIGO_ERR_UNSUPPORTED,
                       "a sentence encoder is supported only with WordPiece, [CLS] and [SEP]");
    if (encoder->needs_lowercase && !el_lowers_case(model->tokenizer))
        return el_fail(err, ELIGO_ERR_UNSUPPORTED,
                       "do_lower_case is not supported with a tokenizer that keeps case");
    return true;
}
