/* A family of models: how to recognise one, and how it turns a request into a plan. */
#ifndef EL_FAMILY_H
#define EL_FAMILY_H

#include "engine/families/calibration.h"
#include "engine/families/head.h"
#include "engine/families/plan.h"
#include "engine/weights/backbone.h"
#include "engine/weights/tower.h"

#define EL_FAMILY_NAMES                                                                         \
    "d3, clef, nimble, tev1, openjev, lev, pplx-v1, pplx-v1.2, pplx-v1.3, kev, decision2, d1, " \
    "laya, julia, chat, encoder"

typedef enum {
    EL_READOUT_DEFAULT,
    EL_READOUT_LETTERS,
    EL_READOUT_NAMES,
    EL_READOUT_HEAD,
    EL_READOUT_SIMILARITY
} el_readout;

typedef struct el_family el_family;

/* A model as its family sees it. It does not change once it is loaded. */
typedef struct {
    el_checkpoint checkpoint;
    el_backbone backbone;
    el_tokenizer *tokenizer;

    const el_family *family;
    void *impl; /* the family's settings */
    const char *name;
    const char *notice; /* what every user of the model should be told, or NULL */
    el_mask mask;
    bool joint; /* a question's answer depends on the others */
    el_split split;
    size_t context;
    size_t usual_context; /* if the user has set another, and that changes its prompts; else 0 */
    el_calibration calibration;
    el_readout readout;
    const el_tensor *readout_matrix;
    el_arena head;
    size_t head_bytes;
    size_t feature_count; /* of a sentence encoder; 0 for a decoder */

    el_checkpoint projector; /* empty unless the tower has a file of its own */
    el_tower *tower;
    el_media_rules media;
    el_error no_vision_reason; /* if there is no tower, why */
} el_model_spec;

/* What a readout works on: a prompt that has run, and its hidden states. */
typedef struct {
    el_plan *plan;
    const el_model_spec *model;
    const el_request *request;
    const el_prompt *prompt;
    const float *hidden; /* the rows that it wants */
    el_compute compute;
} el_readout_context;

/* Every member but `name` and `plan` is optional. */
struct el_family {
    const char *name;
    size_t impl_size;
    bool joint;
    bool context_shapes_prompts;  /* and is no mere limit */
    const char *tokenizer_folder; /* with its slash, if that is not the model's own */
    /* The architectures that it runs on, with ", " between them. NULL stands for the decoders that
     * most families use: Qwen3.5, Qwen3 and Llama. */
    const char *backbones;

    const char *types[2]; /* the values of decision.type that mark its GGUF files */
    const char *marker;   /* a file that marks its folders */
    /* Recognises its models by any other sign. `decision` is a folder's decision_config.json, or
     * NULL. */
    bool (*recognises)(el_checkpoint *checkpoint, const el_json *decision);
    /* The members of decision_config.json that it knows, as el_refuse_unknown_settings() takes
     * them. */
    const char *settings;
    const char *wording[6]; /* what a GGUF file's template must say, if it has one */

    /* Reads what the headers say. Until then, the mask is causal. */
    bool (*configure)(el_model_spec *model, const el_json *decision, el_error *err);
    /* Called once to check the head's tensors, and once to read them. */
    void (*load_head)(el_model_spec *model, el_loader *loader);
    /* Finishes the setup that needs the tokenizer, such as finding the labels' tokens. */
    bool (*bind)(el_model_spec *model, el_error *err);

    /* `text` is an empty buffer to write prompts in. */
    bool (*plan)(el_plan *plan, const el_model_spec *model, const el_request *request,
                 el_buffer *text, el_error *err);
    /* Replaces the default readout, which multiplies each label's probability into its options'. */
    bool (*read_out)(const el_readout_context *readout, el_error *err);
    /* A sentence for those who ask this question, if the model does not read all of it; or NULL. */
    const char *(*caveat)(const el_model_spec *model, const el_question *question);
    /* Frees plan->impl, if `plan` has set it. */
    void (*end_plan)(el_plan *plan);
    const el_media_rules *(*media)(void);
    /* Changes the model's copy of those rules as the files of the tower say. */
    bool (*adjust_media)(el_model_spec *model, el_checkpoint *tower, el_error *err);
};

const el_family *el_d3_family(void);
const el_family *el_clef_family(void);
const el_family *el_nimble_family(void);
const el_family *el_tev1_family(void);
const el_family *el_openjev_family(void);
const el_family *el_lev_family(void);
const el_family *el_pplx_family(void);
const el_family *el_pplx_joint_family(void);
const el_family *el_pplx_chunked_family(void);
const el_family *el_kev_family(void);
const el_family *el_decision2_family(void);
const el_family *el_d1_family(void);
const el_family *el_laya_family(void);
const el_family *el_julia_family(void);
const el_family *el_chat_family(void);
const el_family *el_encoder_family(void);

/* Sets model->family from its files. `named` is the user's word for it, or NULL. */
bool el_find_family(el_model_spec *model, const el_json *decision, const char *named,
                    el_error *err);

/* Fails if a file has a setting that is not `known` ("a, b, c"), and whose name says that it bears
 * on the prompt or the readout. Files also hold notes, such as the base model's name, which pass.
 */
bool el_refuse_unknown_settings(const el_json *settings, const char *file, const char *known,
                                el_error *err);

/* What a user may say about a model. */
typedef struct {
    el_readout readout;
    const char *projector; /* NULL for the model's own */
    const char *family, *base;
    size_t context; /* 0 for the model's own */
} el_spec_options;

/* Reads and checks a model's headers. Close the model spec even after a failure. */
bool el_model_spec_open(el_model_spec *model, const char *path, el_spec_options options,
                        el_error *err);
/* As eligo_check_headers(). */
bool el_check_headers(const char *path, el_spec_options options, bool as_base, el_error *err);
/* Adds the tokenizer and the head. The checkpoint's settings are gone afterwards. */
bool el_model_spec_load(el_model_spec *model, el_error *err);
void el_model_spec_close(el_model_spec *model);

/* Of its weights, the projector's included. */
bool el_model_spec_fingerprint(uint64_t *hash, const el_model_spec *model, el_error *err);

/* Adds the prompts to an initialised plan whose image list is complete. */
bool el_model_spec_plan(el_plan *plan, const el_model_spec *model, const el_request *request,
                        el_error *err);

/* ---- Reading out ---- */

/* Applies a prompt's rows to the plan's probabilities. Prompts must come in the plan's order. */
bool el_read_out(const el_readout_context *readout, el_error *err);

/* Fails, blaming the weights, unless all the values are finite. */
bool el_check_finite(const el_model_spec *model, const double *values, size_t count, el_error *err);

/* A wanted row, by its token's place in the prompt. */
const float *el_row_at(const el_readout_context *readout, size_t token);

/* The rows at the end of each option of the prompt's question, and then its last row. */
const float *el_option_ends(el_head_run *run, const el_readout_context *readout);

/* The dot product of a row of the readout matrix and a hidden state. */
bool el_logit(double *logit, const el_model_spec *model, size_t row, const float *hidden,
              el_error *err);

/* The softmax over the prompt's labels. */
bool el_label_probabilities(double *probabilities, const el_readout_context *readout,
                            el_error *err);

/* Calibrates a question's logits, which come in the order of plan->order, and takes their softmax.
 */
bool el_answer(const el_readout_context *readout, const el_question *question, double *logits,
               el_error *err);

#endif
