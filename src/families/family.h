/* A family of models: how to recognise one, and how it turns a request into a plan. */
#ifndef EL_FAMILY_H
#define EL_FAMILY_H

#include "families/plan.h"
#include "weights/backbone.h"
#include "weights/tower.h"

typedef enum { EL_READOUT_DEFAULT, EL_READOUT_LETTERS, EL_READOUT_NAMES } el_readout;

typedef struct el_family el_family;

/* A model as its family sees it. It does not change once it is loaded. */
typedef struct {
    el_checkpoint checkpoint;
    el_backbone backbone;
    el_tokenizer *tokenizer;

    const el_family *family;
    void *own; /* the family's settings */
    const char *name;
    el_mask mask;
    el_split split;
    size_t context;
    el_readout readout;
    const el_tensor *readout_matrix;

    el_checkpoint projector; /* empty unless the tower has a file of its own */
    el_tower *tower;
    el_error blindness; /* if there is no tower, why */
} el_profile;

struct el_family {
    const char *name;
    size_t own_size;
    /* `decision` is a folder's decision_config.json, or NULL. */
    bool (*recognises)(const el_checkpoint *checkpoint, const el_json *decision);
    /* Reads what the headers say. */
    bool (*configure)(el_profile *model, const el_json *decision, el_error *err);
    /* Reads what needs the tokenizer. */
    bool (*bind)(el_profile *model, el_error *err);
    /* `text` is an empty buffer to write prompts in. */
    bool (*plan)(el_plan *plan, const el_profile *model, const el_request *request, el_buffer *text,
                 el_error *err);
    const el_media_rules *media; /* NULL if it reads none */
};

/* What a user may say about a model. */
typedef struct {
    el_readout readout;
    const char *projector; /* NULL for the model's own */
} el_profile_options;

const el_family *el_d3_family(void);
const el_family *el_chat_family(void);

/* Reads and checks a model's headers. Close the profile even after a failure. */
bool el_profile_open(el_profile *model, const char *path, el_profile_options options,
                     el_error *err);
/* Adds the tokenizer. The checkpoint's settings are gone afterwards. */
bool el_profile_load(el_profile *model, el_error *err);
void el_profile_close(el_profile *model);

/* Adds the prompts to a plan that has been begun, and has its scene. */
bool el_profile_plan(el_plan *plan, const el_profile *model, const el_request *request,
                     el_error *err);

/* Applies a prompt's last row to the plan's probabilities. Prompts must come in the plan's order.
 */
bool el_profile_read_out(el_plan *plan, const el_profile *model, const el_prompt *prompt,
                         const float *hidden, el_error *err);

#endif
