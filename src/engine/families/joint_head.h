/* Clef's joint head: from the rows of a whole prompt to a logit for each option of each question.
 */
#ifndef EL_JOINT_HEAD_H
#define EL_JOINT_HEAD_H

#include "engine/families/head.h"
#include "engine/families/plan.h"

enum { EL_MAX_HEAD_LAYERS = 32 };

typedef struct {
    el_norm norm; /* of the queries */
    el_dense query, key, value, out;
} el_head_attention;

typedef struct {
    el_head_attention self; /* only in a joint layer */
    el_norm memory_norm;    /* only in a routing layer */
    el_head_attention cross;
    el_norm ffn_norm;
    el_dense up, down;
} el_head_layer;

typedef struct {
    /* The caller's */
    size_t hidden, heads, routing_count, joint_count;
    const el_tensor *lexicon; /* the backbone's output matrix */

    size_t width;
    el_norm hidden_norm, summary_norm, field_norm, option_norm;
    el_dense memory, question, option_question, global, option_context, option_lexical;
    el_dense scorer, scorer_out;
    const float *types;
    double prior_scale, joint_scale, gate;
    el_head_layer layers[EL_MAX_HEAD_LAYERS]; /* the routing ones first */
} el_joint_head;

/* Under llama.cpp's names, or else those of the folder. */
void el_load_joint_head(el_joint_head *head, el_loader *loader);

/* `rows` are those of the plan's one prompt. The logits come in the order of plan->order. */
bool el_run_joint_head(double *logits, const el_joint_head *head, const el_plan *plan,
                       const el_request *request, const float *rows, el_compute compute,
                       el_error *err);

#endif
