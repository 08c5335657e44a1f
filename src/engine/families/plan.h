/* What a family makes of a request: prompts, and how their last rows become probabilities.
 *
 * A prompt is the plan's shared prefix, then a suffix, then a path, which is the start of an
 * answer. Its labels are rows of the readout matrix. The softmax over their logits multiplies into
 * the options that each label stands for. A family with a head reads more rows instead, and notes
 * where the questions and options lie among them. */
#ifndef EL_PLAN_H
#define EL_PLAN_H

#include "engine/backends/embedding_cache.h"
#include "engine/media/image_list.h"
#include "engine/text/tokenizer.h"
#include "protocol/request.h"

typedef struct {
    size_t first, count;
} el_range;

typedef struct {
    size_t row;
    el_range options; /* of el_plan.order */
    double bias;
    size_t other_rows[2], other_count; /* of other spellings; the largest logit counts */
} el_label;

typedef struct {
    el_range suffix, path; /* of el_plan.suffixes */
    el_range labels;
    double temperature;
    size_t want;                 /* how many of its last rows are read */
    const el_question *question; /* NULL if the labels suffice, or if it asks all questions */
    size_t option;               /* of that question, if it is the text of one */
    size_t type;                 /* as el_span's; it must follow from the prompt's tokens */
    bool ends_with_state;        /* it asks nothing, and is read for features.h */
} el_prompt;

typedef struct {
    el_tokens shared_prefix, suffixes;
    size_t system_prefix; /* how many of the shared prefix's first tokens all requests have */
    size_t stem;          /* and how many outlast the state's growth (stem.h); 0 if not known */
    el_image_list images;
    el_grids grids; /* the pictures' places in the shared prefix; the runtime adds embeddings */
    el_prompt *prompts;
    size_t prompt_count, prompt_capacity;
    el_label *labels;
    size_t label_count, label_capacity;

    /* By the options' places in the request */
    size_t *order;         /* at first 0, 1, 2, ... */
    double *probabilities; /* at first 1 */

    /* For a head: tokens of their prompt, by question, and by the options' places in `order` */
    el_range *question_tokens, *option_tokens;
    /* If not 0, the head reads every row, so a cached prefix also keeps so many floats of each. */
    size_t kept_width;

    size_t context, input_tokens;

    bool wants_features; /* a sentence encoder then gives no answers */
    float *features;
    size_t feature_count;

    /* For a family that keeps its options' vectors between requests */
    el_embedding_cache *option_cache;
    const el_backend *backend;
    void *impl; /* the family's data, which el_family.end_plan frees */
} el_plan;

/* Free the plan even after a failure. */
bool el_plan_init(el_plan *plan, const el_request *request, size_t context, el_error *err);
void el_plan_free(el_plan *plan);

/* Appends the tokens of the image list's next picture to the shared prefix. */
bool el_plan_add_grid(el_plan *plan, el_error *err);

/* The digest of the picture whose grid starts at this token of the shared prefix. */
const el_digest *el_plan_key_at(const el_plan *plan, size_t token);

/* Fails if the shared prefix and `more` tokens exceed the context. `question` is NULL to check the
 * shared prefix alone. */
bool el_plan_check_length(const el_plan *plan, const el_question *question, size_t more,
                          el_error *err);

/* The same for a prompt that holds all the questions. */
bool el_plan_check_joint_length(const el_plan *plan, size_t length, el_error *err);

/* Adds a prompt as it is. */
bool el_plan_add(el_plan *plan, el_prompt prompt, el_error *err);

/* Labels are added first, and the next prompt takes them. A prompt with one label is left out,
 * since its answer is known. */
bool el_plan_add_label(el_plan *plan, size_t row, el_range options, el_error *err);
bool el_plan_add_prompt(el_plan *plan, el_range suffix, el_range path, double temperature,
                        el_error *err);

/* Adds a prompt without labels, whose rows from token `from` on are read. `question` is NULL if it
 * asks them all. */
bool el_plan_add_for_head(el_plan *plan, const el_question *question, el_range suffix, size_t from,
                          el_error *err);

/* For a head that reads the end of each option, in a suffix that starts at `first` of
 * plan->suffixes. Call the first after tokenizing the option in place k, and the second after the
 * whole suffix. */
void el_plan_end_option(el_plan *plan, const el_question *question, size_t k, size_t first);
bool el_plan_add_for_options(el_plan *plan, const el_question *question, size_t first,
                             el_error *err);

/* Swaps the places in `order` of a noul's options, so that "true" comes first. */
void el_plan_true_first(el_plan *plan, const el_question *question);

/* The option that the prompt shows in place k. */
static inline const el_option *el_option_in_place(const el_plan *plan, const el_question *question,
                                                  size_t k)
{
    return &question->options[plan->order[question->first_option + k] - question->first_option];
}

void el_softmax(double *values, size_t count, double temperature);

static inline size_t el_prompt_length(const el_plan *plan, const el_prompt *prompt)
{
    return plan->shared_prefix.count + prompt->suffix.count + prompt->path.count;
}

static inline int32_t el_prompt_token(const el_plan *plan, const el_prompt *prompt, size_t position)
{
    if (position < plan->shared_prefix.count)
        return plan->shared_prefix.ids[position];
    position -= plan->shared_prefix.count;
    return plan->suffixes.ids[position < prompt->suffix.count
                                  ? prompt->suffix.first + position
                                  : prompt->path.first + position - prompt->suffix.count];
}

#endif
